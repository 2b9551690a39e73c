//! What a selection is asked to do.

use sr_model::internal::setting_error;
use sr_model::named_enum;
use sr_model::{Criterion, Result};

use crate::rules::Rules;

/// The most terms that a searched model may have.
pub const MAX_TERMS: usize = 128;
/// The most models kept of one size.
pub const MAX_TOP: usize = 1000;
const MAX_FOLDS: usize = 1000;
const MAX_BOOTSTRAP: usize = 10_000;

named_enum! {
    /// How subsets of the library are searched.
    #[derive(Default)]
    Strategy as "strategy" {
        /// Exact search for each size that fits a fixed budget of work; forward steps and swaps beyond.
        #[default]
        Auto = "auto",
        /// Exact search for every size, however long it takes.
        Exhaustive = "exhaustive",
        /// Adds the best term, one at a time.
        Forward = "forward",
        /// Forward regression by orthogonal least squares: `forward`, with each term's error
        /// reduction ratio.
        Frols = "frols",
        /// Accelerated orthogonal least squares: adds several terms a round, and keeps those with
        /// the largest coefficients.
        Aols = "aols",
        /// Starts from every candidate and removes the least useful, one at a time.
        Backward = "backward",
        /// Refits each support on the exact lasso path.
        Lasso = "lasso",
        /// Fits every candidate, with no search.
        Full = "full",
    }
}

named_enum! {
    /// How rows are dealt to folds, bootstrap samples and calibration.
    #[derive(Default)]
    Split as "split" {
        /// `random` for a plain fit, and `contiguous` for a dynamic system.
        #[default]
        Auto = "auto",
        /// One by one, for rows that are independent.
        Random = "random",
        /// In runs of neighbouring rows, for a time series.
        Contiguous = "contiguous",
    }
}

named_enum! {
    /// The role of the constant term.
    #[derive(Default)]
    Intercept as "intercept" {
        /// A candidate like any other.
        #[default]
        Auto = "auto",
        /// In every model.
        Always = "always",
        /// In no model.
        Never = "never",
    }
}

named_enum! {
    /// What happens to a row with a missing cell in a column that the fit uses.
    #[derive(Default)]
    Missing as "missing" {
        /// It is left out, with a warning.
        #[default]
        Drop = "drop",
        /// It is an error.
        Error = "error",
    }
}

named_enum! {
    /// How a library is thinned before the search.
    #[derive(Default)]
    Screening as "screen" {
        /// Sure independence screening: size by size, the terms that best fit the residuals of the
        /// best models so far.
        #[default]
        Sis = "sis",
        /// The same by mutual information, with most relevance and least redundancy.
        Mrmr = "mrmr",
    }
}

named_enum! {
    /// The arithmetic in which a GPU screens subsets. It changes the speed, never the model.
    #[derive(Default)]
    Precision as "precision" {
        /// f32 while that discards enough, and the adapter's widest type after.
        #[default]
        Auto = "auto",
        /// Single precision.
        F32 = "f32",
        /// Pairs of f32, good for about 46 bits.
        Df64 = "df64",
        /// Native double precision, where the adapter has it.
        F64 = "f64",
    }
}

/// The settings of one selection.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How subsets are searched.
    pub strategy: Strategy,
    /// How sizes are compared.
    pub criterion: Criterion,
    /// The role of the constant.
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
    pub rules: Rules,
    /// The folds of `cv`; by default 10, or one for each row or group if those are fewer.
    pub folds: Option<usize>,
    /// How rows are resampled.
    pub split: Split,
    /// The samples on which the search is repeated, to see which terms are stable.
    pub bootstrap: usize,
    /// The share of the rows that is kept from the fit, for conformal bands.
    pub calibration: f64,
    /// The seed of all that is drawn at random.
    pub seed: u64,
    /// Whether exact search skips branches by their bounds. Off only to measure kernels.
    pub pruning: bool,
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
            max_terms: 8,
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
            pruning: true,
            proves_every_size: false,
            largest_untiled: 2048,
        }
    }
}

impl Settings {
    /// Refuses settings that no table could satisfy.
    pub fn check(&self) -> Result<()> {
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
        if !(0.0..1.0).contains(&self.calibration) {
            let message = format!("{} is not a share from 0 to below 1", self.calibration);
            return Err(setting_error("calibration", message));
        }
        if self.min_terms > self.max_terms && self.strategy != Strategy::Full {
            let message = format!("{} is more than max-terms, {}", self.min_terms, self.max_terms);
            return Err(setting_error("min-terms", message));
        }
        if self.strategy == Strategy::Aols && self.max_terms * self.aols_picks > MAX_TERMS {
            let message = format!(
                "{} rounds (max-terms) of {} terms make more than {MAX_TERMS} terms",
                self.max_terms, self.aols_picks
            );
            return Err(setting_error("aols-picks", message));
        }
        for (setting, value) in [("ridge", self.ridge), ("aols-threshold", self.aols_threshold)] {
            if !(value.is_finite() && value >= 0.0) {
                let message = format!("{value} is not a finite number of 0 or more");
                return Err(setting_error(setting, message));
            }
        }
        Ok(())
    }

    /// The setting that needs the rows themselves, and not just their moments.
    pub(crate) fn needs_rows(&self) -> Option<&'static str> {
        let uses = [
            ("criterion", self.criterion == Criterion::Cv),
            ("bootstrap", self.bootstrap > 0),
            ("calibration", self.calibration > 0.0),
        ];
        uses.into_iter().find(|own| own.1).map(|own| own.0)
    }
}
