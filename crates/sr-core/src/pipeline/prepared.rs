//! A table that is read once, for many fits and for subsets that the caller chooses.

use sr_model::internal::{Warnings, error, setting_error};
use sr_model::{Diagnostic, ErrorKind, Result, Table};

use super::fit::{apply_rules, resampled};
use super::plan::{check_prepared, check_reuse, rule_limits};
use super::report::Report;
use crate::backend::{Batch, Devices};
use crate::estimate::estimate;
use crate::library::{Candidates, Library};
use crate::problem::{Judge, Problem, Side};
use crate::rows::{Recipe, Roles, RowSource, TableRows};
use crate::run::Monitor;
use crate::select::{Job, Resident, select_here};
use crate::settings::{Intercept, Rules, Settings};

/// A device's score is kept if it is provably within this share of the truth.
const TOLERANCE: f64 = 1e-3;

/// What shapes a problem.
type Shaping = (Roles, Library, Intercept, f64, Rules);

fn shaping(recipe: &Recipe, settings: &Settings) -> Shaping {
    let Settings { intercept, ridge, rules, .. } = settings.clone();
    (recipe.roles.clone(), recipe.library.clone(), intercept, ridge, rules)
}

/// A table and a library, reduced to their Gram matrix on a device.
pub struct Prepared<'a> {
    rows: TableRows<'a>,
    library: Candidates,
    shaping: Shaping,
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

/// The rows of `table`, its candidates, the settings as the rules leave them, and their problem.
pub fn stored_problem<'a>(
    table: &'a Table<'a>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<(TableRows<'a>, Candidates, Settings, Problem)> {
    let (rows, mut candidates) = TableRows::read(table, recipe, &[])?;
    check_prepared(&candidates)?;
    let settings = apply_rules(&rows, &mut candidates, settings)?;
    let job = Job { rows: &rows, candidates: &candidates, settings: &settings, devices };
    let problem = job.problem(&job.factor()?)?;
    Ok((rows, candidates, settings, problem))
}

/// Reads the rows and forms the Gram matrix.
pub fn prepare<'a>(
    table: &'a Table<'a>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Prepared<'a>> {
    let (rows, library, Settings { intercept, .. }, mut problem) =
        stored_problem(table, recipe, settings, devices)?;
    let resident = Resident::default();
    resident.screen(&problem, devices)?;
    problem.warnings.extend(devices.monitor.take_warnings());
    Ok(Prepared {
        warnings: rows.info().warnings.iter().chain(&problem.warnings).cloned().collect(),
        candidates: (0..problem.free)
            .map(|column| problem.term(&library, column).to_string())
            .collect(),
        shaping: shaping(recipe, settings),
        rows,
        library,
        intercept,
        problem,
        resident,
    })
}

/// Runs a strategy on what is `prepared`, on the device that holds it.
pub fn fit_prepared(
    prepared: &Prepared<'_>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    let Prepared { rows, library: candidates, problem, resident, .. } = prepared;
    if prepared.shaping != shaping(recipe, settings) {
        let message = "the table was prepared with other columns or rules, or another library, intercept or ridge";
        return Err(error(ErrorKind::Usage, message));
    }
    if settings.calibration > 0.0 {
        let message = "all rows were prepared; calibrate on another table";
        return Err(setting_error("calibration", message));
    }
    candidates.check_rules(rule_limits(settings))?;
    let settings = &Settings { intercept: prepared.intercept, ..settings.clone() };
    let search = |job: Job<'_>| {
        estimate(job, problem, select_here(problem, job.settings, resident, devices)?)
    };
    check_reuse(settings)?;
    resampled(Job { rows, candidates, settings, devices }, search)?.by_criterion()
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
            for survivor in self.resident.prepared()?.score(batch, side, f64::INFINITY, &monitor)? {
                bounds[survivor.index] = survivor.bound;
            }
            Ok(bounds)
        };
        let brackets = bounds(Side::Lower)?.into_iter().zip(bounds(Side::Upper)?);
        let (mut judge, unit) = (Judge::default(), self.problem.in_target_units(1.0));
        let score = |((lower, upper), subset): ((f64, f64), &[u32])| {
            let is_plain = self.problem.rules.is_none();
            if is_plain && lower > 0.0 && (lower..=lower * (1.0 + TOLERANCE)).contains(&upper) {
                let error_bound = (upper - lower) / 2.0 * unit;
                return Some(SubsetScore { rss: lower.midpoint(upper) * unit, error_bound });
            }
            let mut subset = subset.to_vec();
            subset.sort_unstable();
            let fit = judge.fit_admissible(&self.problem, &subset)?;
            let rss = self.problem.in_target_units(fit.residual * fit.residual);
            Some(SubsetScore { rss, error_bound: 0.0 })
        };
        Ok(brackets.zip(subsets.chunks(size)).map(score).collect())
    }

    fn check(&self, size: usize, subsets: &[u32]) -> Result<()> {
        let refuse = |message: String| Err(error(ErrorKind::Usage, message));
        let (free, count) = (self.problem.free, subsets.len());
        let largest = free.min(self.problem.rows - 1 - self.problem.forced().len());
        if !(1..=largest).contains(&size) {
            let message =
                format!("the size of a subset must be between 1 and {largest}, not {size}");
            return refuse(message);
        }
        if !count.is_multiple_of(size) {
            return refuse(format!("{count} indices do not make whole subsets of {size}"));
        }
        for (number, subset) in subsets.chunks(size).enumerate() {
            for (place, &index) in subset.iter().enumerate() {
                if index as usize >= free {
                    return refuse(format!(
                        "subset {number} holds index {index}, but there are {free} candidates"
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
