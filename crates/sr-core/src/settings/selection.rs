//! What a selection is asked to do.

use serde::{Deserialize, Serialize};
use sr_model::internal::setting_error;
use sr_model::{Criterion, Errors, Loss, Result};

use super::choices::{Intercept, Prove, Split};
use super::rules::Rules;
use super::strategies::Strategy;

/// The most terms that a searched model may have.
pub const MAX_TERMS: usize = 128;
/// The default of `max_terms`.
pub const USUAL_MAX_TERMS: usize = 8;
/// The default of `max_terms` for difference equations.
pub const NARX_MAX_TERMS: usize = 15;
/// The most models kept of one size.
const MAX_TOP: usize = 1000;
const MAX_FOLDS: usize = 1000;
const MAX_BOOTSTRAP: usize = 10_000;
const MAX_EFFORT: f64 = 1e6;

/// The settings of one selection. A worker gets them whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// How subsets are searched.
    #[serde(with = "crate::run::by_name")]
    pub strategy: Strategy,
    /// How sizes are compared.
    #[serde(with = "crate::run::by_name")]
    pub criterion: Criterion,
    /// The role of the constant.
    #[serde(with = "crate::run::by_name")]
    pub intercept: Intercept,
    /// The smallest size, the constant included.
    pub min_terms: usize,
    /// The largest size, the constant included.
    pub max_terms: usize,
    /// Models kept of each size.
    pub top: usize,
    /// The penalty on the squared raw coefficients.
    pub ridge: f64,
    /// The terms that `aols` adds in a round: its L.
    pub aols_picks: usize,
    /// `aols` stops once the residual's norm, in the target's units, is no more than this.
    pub aols_threshold: f64,
    /// Prior knowledge.
    #[serde(with = "super::rules::SentRules")]
    pub rules: Rules,
    /// The folds of `cv`; by default 10, or one for each row or group if those are fewer.
    pub folds: Option<usize>,
    /// How rows are resampled.
    #[serde(with = "crate::run::by_name")]
    pub split: Split,
    /// The samples on which the search is repeated, to see which terms are stable.
    pub bootstrap: usize,
    /// The share of the rows that is kept from the fit, for conformal bands.
    pub calibration: f64,
    /// The seed of all that is drawn at random.
    pub seed: u64,
    /// How the errors of the target are spread.
    #[serde(with = "crate::run::by_name")]
    pub errors: Errors,
    /// What is minimised.
    #[serde(with = "crate::run::by_name")]
    pub loss: Loss,
    /// The constants that all groups share.
    pub shared: Vec<String>,
    /// Whether it seeks forms for groups on their rows as one. No constant is then snapped.
    pub pools_groups: bool,
    /// Multiplies the counted work of a search over forms, or of a formula's constants.
    pub effort: f64,
    /// The row of the table of models, counted from 1, that takes the place of the chosen one.
    pub pick: Option<usize>,
    /// Whether exact search skips branches by their bounds. Off only to measure kernels.
    pub pruning: bool,
    /// Whether the diagonal bound takes every size that it can, whatever that costs. Only to test it.
    pub relaxes_all: bool,
    /// What an exact search must prove.
    #[serde(with = "crate::run::by_name")]
    pub prove: Prove,
    /// Whether exact search also proves the sizes that the criterion cannot choose.
    pub proves_every_size: bool,
    /// `full` and `backward` solve a library of more terms in tiles.
    pub largest_untiled: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            criterion: Criterion::default(),
            intercept: Intercept::default(),
            min_terms: 1,
            max_terms: USUAL_MAX_TERMS,
            top: 1,
            ridge: 0.0,
            aols_picks: 1,
            aols_threshold: 1e-9,
            rules: Rules::default(),
            folds: None,
            split: Split::default(),
            bootstrap: 0,
            calibration: 0.0,
            seed: 0,
            errors: Errors::default(),
            loss: Loss::default(),
            shared: Vec::new(),
            pools_groups: false,
            effort: 1.0,
            pick: None,
            pruning: true,
            relaxes_all: false,
            prove: Prove::default(),
            proves_every_size: false,
            largest_untiled: 2048,
        }
    }
}

impl Settings {
    /// Refuses a value that is wrong whatever the strategy.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let counts = [
            ("min-terms", self.min_terms, 1, MAX_TERMS),
            ("max-terms", self.max_terms, 1, MAX_TERMS),
            ("top", self.top, 1, MAX_TOP),
            ("aols-picks", self.aols_picks, 1, MAX_TERMS),
            ("folds", self.folds.unwrap_or(2), 2, MAX_FOLDS),
            ("bootstrap", self.bootstrap, 0, MAX_BOOTSTRAP),
        ];
        for (setting, value, least, most) in counts {
            if !(least..=most).contains(&value) {
                let message = format!("{value} is not between {least} and {most}");
                return Err(setting_error(setting, message));
            }
        }
        if self.folds.is_some() && self.criterion != Criterion::Cv {
            return Err(setting_error("folds", "only the criterion cv has folds"));
        }
        if self.pick == Some(0) {
            return Err(setting_error("pick", "the rows are counted from 1"));
        }
        if !(self.effort > 0.0 && self.effort <= MAX_EFFORT) {
            let message = format!("{} is not above 0 and at most {MAX_EFFORT}", self.effort);
            return Err(setting_error("effort", message));
        }
        if !(0.0..1.0).contains(&self.calibration) {
            let message = format!("{} is not a share from 0 to below 1", self.calibration);
            return Err(setting_error("calibration", message));
        }
        for (setting, value) in [("ridge", self.ridge), ("aols-threshold", self.aols_threshold)] {
            if !(value.is_finite() && value >= 0.0) {
                let message = format!("{value} is not a finite number of 0 or more");
                return Err(setting_error(setting, message));
            }
        }
        Ok(())
    }
}
