//! Fits of rows that are never in memory together.
//!
//! One pass merges the moments of the parts, and the search needs nothing else. Further passes
//! refine the coefficients of all reported models at once.

use std::sync::Arc;
use std::time::Instant;

use sr_model::internal::{Term, quoted, setting_error};
use sr_model::{Diagnostic, DiagnosticCode, ErrorKind, Result, RowStream, Table};

use super::fit::{SharedFactor, fit_equation};
use super::lack_of_fit::residual_doubts;
use super::plan::{check_plain, check_streamed, check_unheld, prefers_stream};
use super::report::Report;
use super::size_choice::PendingReport;
use crate::backend::Devices;
use crate::library::{Candidates, Library};
use crate::rows::{
    Gradients, Layout, MomentColumns, Partitions, Passes, Probe, Reading, Recipe, Refinement,
    RowBlocks, RowMoments, Streamed, TableRows, changed,
};
use crate::run::Precision;
use crate::settings::Settings;

/// A late feature has late levels, and can drop rows and so levels of others.
const MOST_LAYOUTS: usize = 5;

/// The columns of the moments under `layout`, and what they leave out.
fn moment_columns(
    layout: &Layout,
    library: &Library,
    written: &[Term],
) -> Result<(Arc<MomentColumns>, Vec<Diagnostic>)> {
    let (terms, warnings) = layout.terms(library, written)?;
    check_streamed(library, terms.len())?;
    let (target, levels) = (layout.target.clone(), layout.levels.clone());
    Ok((Arc::new(MomentColumns { target, terms, levels }), warnings))
}

/// Whether a large file that begins with `first` is best streamed.
pub fn prefers_streaming(first: &Table<'_>, recipe: &Recipe, settings: &Settings) -> bool {
    if check_plain(Some(first), recipe, settings, "").is_err() {
        return false;
    }
    let terms = Layout::new(first, recipe)
        .and_then(|(layout, written)| layout.terms(&recipe.library, &written));
    // A stream reports a mistake without reading the whole file.
    terms.map_or(true, |(terms, _)| prefers_stream(&recipe.library, terms.len(), settings))
}

/// The moments of all rows, and the layout that all of them agree with. `read` makes one pass.
fn read_all(
    mut layout: Layout,
    written: &[Term],
    recipe: &Recipe,
    mut read: impl FnMut(&Layout, Arc<MomentColumns>) -> Result<Reading>,
) -> Result<(RowMoments, Layout)> {
    for _ in 0..MOST_LAYOUTS {
        let (columns, _) = moment_columns(&layout, &recipe.library, written)?;
        let Reading { mut moments, observed } = read(&layout, columns)?;
        let revised = layout.revised(observed, recipe, written)?;
        if revised.reads_like(&layout) {
            revised.check_levels(written)?;
            moments.warn(moment_columns(&revised, &recipe.library, written)?.1);
            return Ok((moments, revised));
        }
        layout = revised;
    }
    Err(changed())
}

/// The moments of one table.
pub fn table_moments(
    table: &Table<'_>,
    recipe: &Recipe,
    devices: Devices<'_>,
) -> Result<RowMoments> {
    let factor = |rows: &dyn RowBlocks| devices.host.factor(rows, devices.monitor);
    let read = |layout: &Layout, columns| layout.read_part(table, recipe, columns, factor);
    let (layout, written) = Layout::new(table, recipe)?;
    Ok(read_all(layout, &written, recipe, read)?.0)
}

/// Finds the best models of `stream`.
pub fn fit_stream(
    stream: &RowStream<'_>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    check_unheld(settings)?;
    let Devices { host, monitor, .. } = devices;
    let mut passes = monitor.on_cpu("moments", || Streamed::new(recipe, stream, host, monitor))?;
    fit_in_passes(&mut passes, recipe, settings, devices)
}

/// Finds the best models of all `partitions`, which must answer by the same recipe.
pub fn fit_remote_rows(
    mut partitions: Partitions<'_>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    check_unheld(settings)?;
    fit_in_passes(&mut partitions, recipe, settings, devices)
}

fn fit_in_passes(
    passes: &mut dyn Passes,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    check_plain(Some(passes.first()), recipe, settings, "a stream")?;
    let (started, (layout, written)) = (Instant::now(), Layout::new(passes.first(), recipe)?);
    let read = |layout: &Layout, columns| passes.read(layout, columns);
    let (moments, layout) = read_all(layout, &written, recipe, read)?;
    devices.monitor.record("moments", passes.device(), Precision::F64, started);
    let gradients = |probes: &[Probe]| match passes.gradients(&layout, probes) {
        Err(stop) if stop.kind() == ErrorKind::Cancelled => Ok(None),
        Ok(Some(Gradients { rows, .. })) if rows != moments.rows() => Err(changed()),
        answer => Ok(answer?.map(|pass| pass.gradients)),
    };
    let mut pending = fit_summary(&moments, settings, devices, &gradients)?;
    // Only the first rows are at hand, and by themselves they may be too few to read.
    if let Ok((rows, candidates)) = TableRows::read(passes.first(), recipe, &[]) {
        let of_first = |doubt: Diagnostic| match doubt.code() {
            DiagnosticCode::Outliers if passes.first().rows() < moments.rows() => {
                doubt.reworded(format!("in its first {} rows, {doubt}", passes.first().rows()))
            }
            _ => doubt,
        };
        pending.doubts.extend(
            residual_doubts(&rows, &candidates, &pending.result, settings, devices)?
                .into_iter()
                .map(of_first),
        );
    }
    pending.by_criterion()
}

/// Finds the best models of `moments`, which must be of the recipe's target.
pub fn fit_moments(
    moments: &RowMoments,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    check_unheld(settings)?;
    let target = &moments.columns.target;
    if target.to_lowercase() != recipe.roles.target.to_lowercase() {
        let message = format!("the moments are those of {}", quoted(target));
        return Err(setting_error("target", message));
    }
    fit_summary(moments, settings, devices, &|_| Ok(None))?.by_criterion()
}

fn fit_summary(
    moments: &RowMoments,
    settings: &Settings,
    devices: Devices<'_>,
    gradients: &Refinement<'_>,
) -> Result<PendingReport> {
    let (candidates, shared) =
        (&mut Candidates::of(moments.columns.terms.clone()), &mut SharedFactor::default());
    moments.as_rows(gradients, |rows| fit_equation(rows, candidates, settings, devices, shared))
}
