//! Fits of rows that are never in memory together.
//!
//! One pass merges the moments of the parts, and the search needs nothing else. Further passes
//! refine the coefficients of all reported models at once.

mod moments;
mod partitions;
mod passes;
mod source;

use std::sync::Arc;
use std::time::Instant;

use sr_model::diagnostic;
use sr_model::internal::{Term, data_error, quoted, setting_error};
use sr_model::{Diagnostic, Error, ErrorKind, Result, RowStream, Table};

use self::moments::Columns;
pub use self::moments::RowMoments;
pub use self::partitions::{Partitions, combine_answers};
use self::passes::{Passes, Reading, Slopes, Streamed};
use crate::backend::Devices;
use crate::data::{Layout, Library, Roles, RowBlocks};
use crate::estimate::{Draft, Gradient, MOST_REFINEMENTS, Probe};
use crate::found::Found;
use crate::job::Job;
use crate::problem::{MAX_STORED, Problem};
use crate::report::Report;
use crate::settings::{Precision, Settings};
use crate::strategy::select;

/// After a step of this share, the next would change no digit that is promised.
const LAST_STEP: f64 = 1e-6;
/// Late features can drop rows, and so levels.
const MOST_LAYOUTS: usize = 4;

/// How the rows of any table become columns of moments.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    /// The parts that the columns play.
    pub roles: &'a Roles,
    /// The candidates.
    pub library: &'a Library,
}

fn changed() -> Error {
    data_error("the rows changed between two passes over the stream")
}

fn check_streamable(settings: &Settings) -> Result<()> {
    settings.needs_rows().map_or(Ok(()), |setting| {
        Err(setting_error(
            setting,
            "resampling needs the table in memory, and not a stream or moments",
        ))
    })
}

impl Recipe<'_> {
    fn columns(
        self,
        (layout, written): (&Layout, &[Term]),
        is_final: bool,
    ) -> Result<(Arc<Columns>, Vec<Diagnostic>)> {
        if !self.library.is_fixed_and_linear() {
            let message = "parameters, generated terms and screens need the table in memory";
            return Err(setting_error("stream", message));
        }
        let (terms, warnings) = layout.candidates((self.library, written), is_final)?;
        if terms.len() > MAX_STORED {
            let message = format!(
                "the library has {} candidates, and over {MAX_STORED} need the table in memory",
                terms.len()
            );
            return Err(setting_error("stream", message));
        }
        let (target, levels) = (layout.target.clone(), layout.levels.clone());
        Ok((Arc::new(Columns { target, terms, levels }), warnings))
    }

    /// The number of candidates, for a stream that begins with `first`.
    pub fn candidates(self, first: &Table<'_>, settings: &Settings) -> Result<usize> {
        if settings.needs_rows().is_some() {
            return Err(setting_error("stream", "resampling needs the table in memory"));
        }
        let (layout, written) = Layout::new(first, self.roles, self.library)?;
        Ok(self.columns((&layout, &written), false)?.0.terms.len())
    }

    /// The moments of one table.
    pub fn moments(self, table: &Table<'_>, devices: Devices<'_>) -> Result<RowMoments> {
        let (layout, written) = Layout::new(table, self.roles, self.library)?;
        let (columns, warnings) = self.columns((&layout, &written), true)?;
        let factor = |rows: &dyn RowBlocks| devices.host.factor(rows, devices.monitor);
        let mut moments = self.read_part(table, (&layout, columns), factor)?.moments;
        moments.warn(warnings);
        Ok(moments)
    }

    /// The moments of all rows, and the layout that all of them agree with.
    fn read_all(self, passes: &mut dyn Passes) -> Result<Reading> {
        let (mut layout, written) = Layout::new(passes.first(), self.roles, self.library)?;
        for _ in 0..MOST_LAYOUTS {
            let (columns, _) = self.columns((&layout, &written), false)?;
            let mut reading = passes.read(&layout, columns)?;
            if reading.needed == layout {
                reading.moments.warn(self.columns((&layout, &written), true)?.1);
                return Ok(reading);
            }
            layout = reading.needed;
        }
        Err(changed())
    }

    /// Finds the best models of `stream`. The fit began at `started`.
    pub fn fit(
        self,
        stream: &RowStream<'_>,
        settings: &Settings,
        devices: Devices<'_>,
        started: Instant,
    ) -> Result<Report> {
        check_streamable(settings)?;
        let mut passes =
            devices.monitor.on_cpu("moments", || Streamed::new(self, stream, devices))?;
        self.fit_in_passes(&mut passes, (settings, devices, started))
    }

    fn fit_in_passes(
        self,
        passes: &mut dyn Passes,
        fit @ (_, devices, _): (&Settings, Devices<'_>, Instant),
    ) -> Result<Report> {
        let (started, Reading { moments, needed }) = (Instant::now(), self.read_all(passes)?);
        devices.monitor.record("moments", passes.device(), Precision::F64, started);
        fit_with(&moments, fit, |drafts| {
            let probes: Vec<Probe> = drafts.iter().map(|own| own.probe()).collect();
            match passes.slopes(&needed, &probes) {
                Err(stop) if stop.kind() == ErrorKind::Cancelled => Ok(None),
                Ok(Some(Slopes { rows, .. })) if rows != moments.rows() => Err(changed()),
                found => Ok(found?.map(|own| own.gradients)),
            }
        })
    }

    /// Finds the best models of `moments`, which must be of this target.
    pub fn fit_moments(
        self,
        moments: &RowMoments,
        settings: &Settings,
        devices: Devices<'_>,
        started: Instant,
    ) -> Result<Report> {
        check_streamable(settings)?;
        let target = &moments.columns.target;
        if target.to_lowercase() != self.roles.target.to_lowercase() {
            let message = format!("the moments are those of {}", quoted(target));
            return Err(setting_error("target", message));
        }
        fit_with(moments, (settings, devices, started), |_| Ok(None))
    }
}

/// `gradients` makes a pass for some drafts, or gives `None` if the rows cannot be read again.
fn fit_with(
    moments: &RowMoments,
    (settings, devices, started): (&Settings, Devices<'_>, Instant),
    gradients: impl Fn(&[&mut Draft<'_>]) -> Result<Option<Vec<Gradient>>>,
) -> Result<Report> {
    let table = Table::new();
    let (mut data, moments) = moments.unpacked(&table)?;
    let settings = &data.learn_alone(settings)?;
    let problem = Problem::of_moments(&data, &moments, settings.intercept, settings.ridge)?;
    let outcome = select(&problem, settings, devices.backend, devices.monitor)?;
    let mut unrefined = Vec::new();
    let refine = |drafts: &mut Vec<Draft<'_>>| {
        for _ in 0..MOST_REFINEMENTS {
            let mut rough: Vec<_> = drafts.iter_mut().filter(|own| own.is_rough).collect();
            if rough.is_empty() {
                break;
            }
            let Some(found) = gradients(&rough)? else {
                unrefined = drafts.iter().map(|own| own.is_rough).collect();
                break;
            };
            rough.iter_mut().zip(found).for_each(|(draft, own)| draft.correct(&own, LAST_STEP));
        }
        Ok(())
    };
    let job = Job { evidence: &data, data: &data, settings, devices };
    let mut found = Found::refined_by(job, &problem, outcome, refine)?;
    if unrefined.get(found.favourite()) == Some(&true) {
        found.warnings.push(diagnostic!(
            IllConditioned,
            "the rows were not read again to refine the best model, so its coefficients or its RSS \
             may have fewer than eleven correct digits"
        ));
    }
    Ok(Report::new(job, found, started))
}
