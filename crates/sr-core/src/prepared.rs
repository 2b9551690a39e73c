//! A table that is read once, for many fits and for subsets that the caller chooses.

use std::time::Instant;

use sr_model::internal::{Warnings, error, setting_error};
use sr_model::{Diagnostic, ErrorKind, Result};

use crate::backend::{Batch, Devices};
use crate::data::{Dataset, Library, Roles};
use crate::found::Found;
use crate::gram::Side;
use crate::job::Job;
use crate::judge::Judge;
use crate::monitor::Monitor;
use crate::problem::Problem;
use crate::report::Report;
use crate::resample;
use crate::rules::Rules;
use crate::settings::{Intercept, Settings};
use crate::strategy::{Resident, select_on};
use crate::stream::Recipe;

/// A device's score is kept if it is provably within this share of the truth.
const TOLERANCE: f64 = 1e-3;

/// What shapes a problem.
type Origin = (Roles, Library, Intercept, f64, Rules);

fn origin(recipe: Recipe<'_>, settings: &Settings) -> Origin {
    let Settings { intercept, ridge, rules, .. } = settings.clone();
    (recipe.roles.clone(), recipe.library.clone(), intercept, ridge, rules)
}

/// A table and a library, reduced to their Gram matrix on a device.
pub struct Prepared<'a> {
    data: Dataset<'a>,
    origin: Origin,
    /// As the rules left it.
    intercept: Intercept,
    problem: Problem,
    resident: Resident,
    warnings: Warnings,
    candidates: Vec<String>,
}

/// The residual sum of squares of one subset, with any ridge penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SubsetScore {
    rss: f64,
    error_bound: f64,
}

impl SubsetScore {
    /// The value.
    pub fn rss(self) -> f64 {
        self.rss
    }

    /// How far a QR refit can be from the value: at most a thousandth of it, and 0 where the
    /// device could not promise that and the subset was refitted.
    pub fn error_bound(self) -> f64 {
        self.error_bound
    }
}

/// Reads the rows and forms the Gram matrix.
pub fn prepare<'a>(
    mut data: Dataset<'a>,
    recipe: Recipe<'_>,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Prepared<'a>> {
    if !data.is_fixed_and_linear() {
        let message =
            "only a library with no parameters, generated terms or screen has one Gram matrix";
        return Err(error(ErrorKind::Usage, message));
    }
    let Devices { backend, monitor, .. } = devices;
    let intercept = data.learn_alone(settings)?.intercept;
    let mut problem = Problem::new(&data, intercept, settings.ridge, devices)?;
    let resident = Resident::new(&problem, backend, monitor)?;
    problem.warnings.extend(monitor.take_warnings());
    let candidates = (0..problem.free as u32)
        .map(|candidate| data.terms[problem.position(candidate)].to_string())
        .collect();
    Ok(Prepared {
        data,
        origin: origin(recipe, settings),
        intercept,
        warnings: problem.warnings.iter().cloned().collect(),
        problem,
        resident,
        candidates,
    })
}

/// Runs a strategy on what is `prepared`, on the device that holds it.
pub fn fit_prepared(
    prepared: &Prepared<'_>,
    recipe: Recipe<'_>,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    let (Prepared { data, problem, resident, .. }, started) = (prepared, Instant::now());
    if prepared.origin != origin(recipe, settings) {
        let message = "the table was prepared with other columns or rules, or another library, intercept or ridge";
        return Err(error(ErrorKind::Usage, message));
    }
    if settings.calibration > 0.0 {
        return Err(setting_error(
            "calibration",
            "all rows were prepared; calibrate on another table",
        ));
    }
    data.check_rules(settings)?;
    let settings = &Settings { intercept: prepared.intercept, ..settings.clone() };
    let job = Job { evidence: data, data, settings, devices };
    let found = resample::find(job, |job| {
        Found::of(job, problem, select_on(problem, job.settings, || Ok(resident), devices.monitor)?)
    })?;
    Ok(Report::new(job, found, started))
}

impl Prepared<'_> {
    /// The terms that subsets index. Those that are in every model are not among them.
    pub fn candidates(&self) -> &[String] {
        &self.candidates
    }

    /// What was left out or assumed.
    pub fn warnings(&self) -> &[String] {
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }

    /// Scores a batch. `subsets` holds `size` indices into [`candidates`](Self::candidates) for
    /// each subset, one subset after another. A subset of dependent terms has no score, nor has one
    /// that breaks a rule.
    pub fn score(&self, size: usize, subsets: &[u32]) -> Result<Vec<Option<SubsetScore>>> {
        self.check(size, subsets)?;
        let (batch, monitor) = (Batch::Listed { size, subsets }, Monitor::default());
        let bounds = |side| -> Result<Vec<f64>> {
            let mut bounds = vec![0.0; batch.count()];
            for survivor in self.resident.screen.score(batch, side, f64::INFINITY, &monitor)? {
                bounds[survivor.index] = survivor.bound;
            }
            Ok(bounds)
        };
        let brackets = bounds(Side::Lower)?.into_iter().zip(bounds(Side::Upper)?);
        let (mut judge, unit) = (Judge::default(), self.problem.in_target_units(1.0));
        let score = |((lower, upper), subset): ((f64, f64), &[u32])| {
            let is_plain = self.problem.rules.is_none();
            if is_plain && lower > 0.0 && (lower..=lower * (1.0 + TOLERANCE)).contains(&upper) {
                return Some(SubsetScore {
                    rss: lower.midpoint(upper) * unit,
                    error_bound: (upper - lower) / 2.0 * unit,
                });
            }
            let mut subset = subset.to_vec();
            subset.sort_unstable();
            let fit = judge.fit_admissible(&self.problem, &subset)?;
            Some(SubsetScore {
                rss: self.problem.in_target_units(fit.residual * fit.residual),
                error_bound: 0.0,
            })
        };
        Ok(brackets.zip(subsets.chunks(size)).map(score).collect())
    }

    fn check(&self, size: usize, subsets: &[u32]) -> Result<()> {
        let refuse = |message: String| Err(error(ErrorKind::Usage, message));
        let largest = self.problem.free.min(self.problem.rows - 1 - self.problem.forced().len());
        if !(1..=largest).contains(&size) {
            return refuse(format!(
                "the size of a subset must be between 1 and {largest}, not {size}"
            ));
        }
        if !subsets.len().is_multiple_of(size) {
            return refuse(format!(
                "{} indices do not make whole subsets of {size}",
                subsets.len()
            ));
        }
        for (number, subset) in subsets.chunks(size).enumerate() {
            for (place, &index) in subset.iter().enumerate() {
                if index as usize >= self.problem.free {
                    return refuse(format!(
                        "subset {number} holds index {index}, but there are {} candidates",
                        self.problem.free
                    ));
                }
                if subset[..place].contains(&index) {
                    return refuse(format!("subset {number} holds index {index} twice"));
                }
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for Prepared<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prepared").field("candidates", &self.candidates).finish_non_exhaustive()
    }
}
