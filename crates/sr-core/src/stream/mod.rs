//! Fits of rows that are never in memory together.
//!
//! One pass merges the moments of the parts, and the search needs nothing else. Further passes
//! refine the coefficients of all reported models at once.

mod moments;
mod source;

use std::sync::Arc;
use std::time::Instant;

use self::moments::Columns;
pub use self::moments::RowMoments;
use self::source::pass;
pub use self::source::{Part, Parts, RowStream, stream_of_parts};
use crate::backend::Devices;
use crate::data::{Layout, Library, Roles};
use crate::error::{ErrorKind, Result, data_error, error, setting_error};
use crate::estimate::{Draft, Gradient, MOST_REFINEMENTS};
use crate::found::Found;
use crate::job::Job;
use crate::problem::{MAX_STORED, Problem};
use crate::report::Report;
use crate::settings::Settings;
use crate::strategy::select;
use crate::table::Table;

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

fn changed() -> crate::Error {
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
    fn columns(self, layout: &Layout, is_final: bool) -> Result<(Arc<Columns>, Vec<String>)> {
        if !self.library.is_fixed_and_linear() {
            let message = "parameters, generated terms and screens need the table in memory";
            return Err(setting_error("stream", message));
        }
        let (terms, warnings) = layout.candidates(self.library, is_final)?;
        if terms.len() > MAX_STORED {
            let message = format!(
                "the library has {} candidates, and over {MAX_STORED} need the table in memory",
                terms.len()
            );
            return Err(setting_error("stream", message));
        }
        let (target, levels) = (layout.target().to_owned(), layout.levels.clone());
        Ok((Arc::new(Columns { target, terms, levels }), warnings))
    }

    /// The number of candidates, for a stream that begins with `first`.
    pub fn candidates(self, first: &Table<'_>) -> Result<usize> {
        Ok(self.columns(&Layout::new(first, self.roles, self.library)?, false)?.0.terms.len())
    }

    /// The moments of one table.
    pub fn moments(self, table: &Table<'_>, devices: Devices<'_>) -> Result<RowMoments> {
        let layout = Layout::new(table, self.roles, self.library)?;
        let ((columns, warnings), (data, _)) =
            (self.columns(&layout, true)?, layout.rows_of(table, self.library)?);
        let mut moments =
            RowMoments::new(columns, &data, |rows| devices.host.factor(rows, devices.monitor))?;
        moments.warn(warnings);
        Ok(moments)
    }

    /// One pass under `layout`: the moments, and the layout that the rows call for.
    fn read(
        self,
        parts: Parts<'_>,
        layout: &Layout,
        devices: Devices<'_>,
    ) -> Result<(Option<RowMoments>, Layout)> {
        let (columns, _) = self.columns(layout, false)?;
        let (mut total, mut needed) = (None::<RowMoments>, layout.without_levels());
        let work = |part: &Table<'_>| {
            let (data, seen) = layout.rows_of(part, self.library)?;
            let factor = |rows: &dyn crate::data::RowBlocks| devices.host.factor_alone(rows);
            Ok((RowMoments::new(columns.clone(), &data, factor)?, seen))
        };
        pass(parts, devices, work, |(moments, seen)| {
            match &mut total {
                Some(total) => total.merge(moments)?,
                None => total = Some(moments),
            }
            needed.widen(seen)
        })?;
        Ok((total, needed))
    }

    fn moments_of_stream(
        self,
        stream: &RowStream<'_>,
        devices: Devices<'_>,
    ) -> Result<(RowMoments, Layout)> {
        let spent = || error(ErrorKind::Usage, "the stream can be read only once, and has been");
        let mut rest = stream.open().ok_or_else(spent)?;
        let Part { read, share } =
            rest.next().ok_or_else(|| data_error("the stream has no rows"))??;
        let first = read()?;
        let mut layout = Layout::new(&first, self.roles, self.library)?;
        let first = Part { read: Box::new(|| Ok(first)), share };
        let mut parts: Parts<'_> = Box::new(std::iter::once(Ok(first)).chain(rest));
        for _ in 0..MOST_LAYOUTS {
            let (moments, needed) = self.read(parts, &layout, devices)?;
            if needed == layout {
                let mut moments = moments.ok_or_else(changed)?;
                moments.warn(self.columns(&layout, true)?.1);
                return Ok((moments, layout));
            }
            layout = needed;
            parts = stream.open().ok_or_else(|| {
                data_error(
                    "a level of a category, or the first value of a column, comes after the first \
                     part of a stream that can be read only once",
                )
            })?;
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
        let read = || self.moments_of_stream(stream, devices);
        let (moments, layout) = devices.monitor.on_cpu("moments", read)?;
        let gradients = |drafts: &[&mut Draft<'_>]| {
            let Some(parts) = stream.open() else { return Ok(None) };
            let (mut sums, mut rows) = (Vec::<Gradient>::new(), 0);
            sums.resize_with(drafts.len(), Gradient::default);
            let work = |part: &Table<'_>| {
                let (data, _) = layout.rows_of(part, self.library)?;
                Ok((data.rows, drafts.iter().map(|own| own.gradient(&data)).collect::<Vec<_>>()))
            };
            let added = pass(parts, devices, work, |(count, gradients)| {
                rows += count;
                sums.iter_mut().zip(&gradients).for_each(|(sum, own)| sum.add(own));
                Ok(())
            });
            match added {
                Err(stop) if stop.kind() == ErrorKind::Cancelled => Ok(None),
                Ok(()) if rows != moments.rows() => Err(changed()),
                added => added.map(|()| Some(sums)),
            }
        };
        fit_with(&moments, (settings, devices, started), gradients)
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
            let message = format!("the moments are those of {}", crate::text::quoted(target));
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
        found.warnings.push(
            "the rows were not read again to refine the best model, so its coefficients or its RSS \
             may have fewer than eleven correct digits"
                .to_owned(),
        );
    }
    Ok(Report::new(job, found, started))
}
