//! The two kinds of pass over rows that come in parts, and how a stream makes them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::{Part, Parts, data_error, error};
use sr_model::{Error, ErrorKind, Result, RowStream, Table};

use super::layout::{Layout, Observed};
use super::moments::{MomentColumns, RowMoments};
use super::parts::pass;
use crate::rows::blocks::{Factor, RowBlocks};
use crate::rows::gradient::{Gradient, Probe};
use crate::rows::processor::Processor;
use crate::rows::recipe::Recipe;
use crate::rows::source::RowSource;
use crate::run::Monitor;

/// The moments of some parts under one layout, and what they hold.
pub(crate) struct Reading {
    pub(crate) moments: RowMoments,
    pub(crate) observed: Observed,
}

impl Reading {
    pub(super) fn add(&mut self, later: Self) -> Result<()> {
        self.moments.merge(later.moments)?;
        self.observed.add(later.observed);
        Ok(())
    }
}

/// The gradient of each probe on so many rows.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Gradients {
    pub(crate) rows: usize,
    pub(crate) gradients: Vec<Gradient>,
}

impl Gradients {
    pub(super) fn add(&mut self, later: &Self) {
        self.rows += later.rows;
        self.gradients.resize_with(later.gradients.len(), Gradient::default);
        self.gradients.iter_mut().zip(&later.gradients).for_each(|(sum, own)| sum.add(own));
    }
}

/// Rows that can be gone through, here or elsewhere.
pub(crate) trait Passes {
    /// What reads them, as a stage names it.
    fn device(&self) -> &'static str;

    /// Some of the first rows. It is called before any pass.
    fn first(&self) -> &Table<'_>;

    fn read(&mut self, layout: &Layout, columns: Arc<MomentColumns>) -> Result<Reading>;

    /// `None` if the rows cannot be read again.
    fn gradients(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Gradients>>;
}

/// The error of rows that differ from those of an earlier pass.
pub(crate) fn changed() -> Error {
    data_error("the rows changed between two passes over the stream")
}

impl Layout {
    pub(crate) fn read_part(
        &self,
        part: &Table<'_>,
        recipe: &Recipe,
        columns: Arc<MomentColumns>,
        factor: impl Fn(&dyn RowBlocks) -> Result<Factor>,
    ) -> Result<Reading> {
        let rows = self.rows_of(part, recipe)?;
        Ok(Reading {
            moments: RowMoments::new(columns, &rows, factor)?,
            observed: self.observe(&rows, recipe)?,
        })
    }

    pub(super) fn probe_part(
        &self,
        part: &Table<'_>,
        recipe: &Recipe,
        probes: &[Probe],
    ) -> Result<Gradients> {
        let rows = self.rows_of(part, recipe)?;
        Ok(Gradients {
            rows: rows.info().count,
            gradients: rows.gradients(probes)?.unwrap_or_default(),
        })
    }
}

pub(crate) struct Streamed<'a, 's> {
    recipe: &'a Recipe,
    stream: &'a RowStream<'s>,
    host: &'a dyn Processor,
    monitor: &'a Monitor,
    first: Table<'static>,
    /// Until the first pass, the share of the first part and the parts after it.
    begun: Option<(f64, Parts<'s>)>,
}

impl<'a, 's> Streamed<'a, 's> {
    pub(crate) fn new(
        recipe: &'a Recipe,
        stream: &'a RowStream<'s>,
        host: &'a dyn Processor,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let spent = || error(ErrorKind::Usage, "the stream can be read only once, and has been");
        let mut rest = stream.open().ok_or_else(spent)?;
        let Part { read, share } =
            rest.next().ok_or_else(|| data_error("the stream has no rows"))??;
        Ok(Self { recipe, stream, host, monitor, first: read()?, begun: Some((share, rest)) })
    }

    fn parts(&mut self) -> Result<Parts<'s>> {
        let Some((share, rest)) = self.begun.take() else {
            return self.stream.open().ok_or_else(|| {
                data_error(
                    "a level of a category, or a value that makes or unmakes a feature, comes after \
                 the first part of a stream that can be read only once",
                )
            });
        };
        let first = std::mem::take(&mut self.first);
        Ok(Box::new(std::iter::once(Ok(Part { read: Box::new(|| Ok(first)), share })).chain(rest)))
    }
}

impl Passes for Streamed<'_, '_> {
    fn device(&self) -> &'static str {
        "cpu"
    }

    fn first(&self) -> &Table<'_> {
        &self.first
    }

    fn read(&mut self, layout: &Layout, columns: Arc<MomentColumns>) -> Result<Reading> {
        let (&mut Self { recipe, host, monitor, .. }, mut total) = (&mut *self, None::<Reading>);
        let factor = |rows: &dyn RowBlocks| host.factor_alone(rows);
        let work = |part: &Table<'_>| layout.read_part(part, recipe, columns.clone(), factor);
        pass(self.parts()?, host, monitor, work, |reading| {
            match &mut total {
                Some(total) => total.add(reading)?,
                None => total = Some(reading),
            }
            Ok(())
        })?;
        total.ok_or_else(changed)
    }

    fn gradients(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Gradients>> {
        let Some(parts) = self.stream.open() else { return Ok(None) };
        let (recipe, mut total) = (self.recipe, Gradients::default());
        let work = |part: &Table<'_>| layout.probe_part(part, recipe, probes);
        pass(parts, self.host, self.monitor, work, |gradients| {
            total.add(&gradients);
            Ok(())
        })?;
        Ok(Some(total))
    }
}
