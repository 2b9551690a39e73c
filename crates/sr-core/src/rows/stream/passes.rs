//! The two kinds of pass over rows that come in parts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::data_error;
use sr_model::{Error, Result, Table};

use super::layout::{Layout, Observed};
use super::moments::{MomentColumns, RowMoments};
use crate::rows::{Factor, Gradient, Probe, Recipe, RowBlocks, RowSource};

/// The moments of some parts under one layout, and what they hold.
pub(crate) struct Reading {
    pub(crate) moments: RowMoments,
    pub(crate) observed: Observed,
}

impl Reading {
    pub(super) fn add(mut self, later: Self) -> Result<Self> {
        self.moments.merge(later.moments)?;
        self.observed.add(later.observed);
        Ok(self)
    }
}

/// The gradient of each probe on so many rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct Gradients {
    pub(crate) rows: usize,
    pub(crate) gradients: Vec<Gradient>,
}

impl Gradients {
    pub(super) fn add(mut self, later: Self) -> Self {
        self.rows += later.rows;
        self.gradients.iter_mut().zip(&later.gradients).for_each(|(sum, more)| sum.add(more));
        self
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
        let moments = RowMoments::new(columns, &rows, factor)?;
        Ok(Reading { moments, observed: self.observe(&rows, recipe)? })
    }

    pub(super) fn probe_part(
        &self,
        part: &Table<'_>,
        recipe: &Recipe,
        probes: &[Probe],
    ) -> Result<Gradients> {
        let rows = self.rows_of(part, recipe)?;
        let gradients = rows.gradients(probes)?.unwrap_or_default();
        Ok(Gradients { rows: rows.info().count, gradients })
    }
}
