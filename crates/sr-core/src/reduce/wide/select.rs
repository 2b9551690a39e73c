//! The steps of a selection in a wide library.

use sr_model::Result;

use super::bounds::GainBounds;
use super::degenerate_columns::UsableColumns;
use super::factored::ScaledLibrary;
use super::formulas::Formulas;
use super::gather::Gathering;
use super::moves::Moves;
use super::passes::LibraryPasses;
use super::reader::Reader;
use super::weights::Weights;
use crate::backend::Devices;
use crate::problem::Problem;
use crate::select::{Job, Outcome};

/// The problem of the candidates that passes could not discard, and what the strategy found in it.
pub(crate) fn select_wide(job: Job<'_>) -> Result<(Problem, Outcome)> {
    let Job { candidates, settings, devices: Devices { host, backend, monitor }, .. } = job;
    let reader = Reader { rows: job.held()?, candidates, settings, host, monitor };
    let weights = Weights::new(reader.rows);
    let formulas = Formulas::new(reader, &weights, backend)?;
    let factored = monitor
        .on_cpu("moments", || ScaledLibrary::new(reader.rows, candidates, formulas.is_some()));
    let rows = reader.row_count() as f64;
    monitor.expect("moments", None, 2.0 * rows, rows * settings.max_terms as f64);
    let correlator = backend.correlator(&factored.products, monitor)?;
    let passes = LibraryPasses::new(reader, &factored, correlator, formulas, weights)?;
    let UsableColumns { free, warnings } = UsableColumns::find(reader, &passes)?;
    if !candidates.rules.forced.is_empty() {
        reader.problem(&[])?.check_forced(candidates)?;
    }
    let moves = Moves::new(reader, GainBounds::new(reader, passes), free);
    let (problem, outcome) = Gathering::run(moves, job.devices)?;
    Ok((Problem { warnings, ..problem }, outcome))
}
