//! Selection in a library that is too wide to store, or to form the Gram matrix of.
//!
//! A backend multiplies the whole library by one vector at a time. That bounds what each candidate
//! could gain, the judge reads the rows of the few that might be best, and the strategy then runs
//! on a narrow problem of those.

mod base;
mod bounds;
mod degenerate_columns;
mod duplicates;
mod factored;
mod formulas;
mod gather;
mod moves;
mod passes;
mod reader;
mod weights;

use sr_model::Result;

use self::degenerate_columns::usable_columns;
use self::factored::ScaledLibrary;
use self::formulas::Formulas;
use self::gather::Gathering;
pub(crate) use self::gather::gathered_per_step;
use self::moves::Moves;
use self::passes::LibraryPasses;
use self::reader::Reader;
use self::weights::Weights;
use crate::problem::Problem;
use crate::select::{Job, Outcome};

/// The problem of the candidates that passes could not discard, and what the strategy found in it.
pub(crate) fn select_wide(job: Job<'_>) -> Result<(Problem, Outcome)> {
    let Job { candidates, settings, devices, .. } = job;
    let reader = Reader { rows: job.held()?, candidates, settings, devices };
    let weights = Weights::new(reader.rows);
    let formulas = Formulas::new(reader, &weights)?;
    let factorise = || ScaledLibrary::new(reader.rows, &candidates.terms, formulas.is_some());
    let factored = devices.monitor.on_cpu("moments", factorise);
    let rows = reader.row_count() as f64;
    devices.monitor.expect("moments", None, 2.0 * rows, rows * settings.max_terms as f64);
    let passes = LibraryPasses::new(reader, &factored, formulas, weights)?;
    let (free, warnings) = usable_columns(&passes)?;
    if !candidates.rules.forced.is_empty() {
        reader.problem(&[])?.check_forced(candidates)?;
    }
    let (problem, outcome) = Gathering::run(Moves::new(passes, free))?;
    Ok((Problem { warnings, ..problem }, outcome))
}
