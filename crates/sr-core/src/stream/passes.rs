//! The two kinds of pass over rows that come in parts, and how a stream makes them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::{Part, Parts, data_error, error};
use sr_model::{ErrorKind, Result, RowStream, Table};

use super::moments::{Columns, RowMoments};
use super::source::pass;
use super::{Recipe, changed};
use crate::backend::Devices;
use crate::data::{Factor, Layout, RowBlocks};
use crate::estimate::{Gradient, Probe};

/// The moments of some parts under one layout, and the layout that they call for.
pub(super) struct Reading {
    pub(super) moments: RowMoments,
    pub(super) needed: Layout,
}

impl Reading {
    pub(super) fn add(&mut self, later: Self) -> Result<()> {
        self.moments.merge(later.moments)?;
        self.needed.widen(later.needed)
    }
}

/// The gradient of each probe on so many rows.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Slopes {
    pub(super) rows: usize,
    pub(super) gradients: Vec<Gradient>,
}

impl Slopes {
    pub(super) fn add(&mut self, later: &Self) {
        self.rows += later.rows;
        self.gradients.resize_with(later.gradients.len(), Gradient::default);
        self.gradients.iter_mut().zip(&later.gradients).for_each(|(sum, own)| sum.add(own));
    }
}

/// Rows that can be gone through, here or elsewhere.
pub(super) trait Passes {
    /// What reads them, as a stage names it.
    fn device(&self) -> &'static str;

    /// Some of the first rows. It is called before any pass.
    fn first(&self) -> &Table<'_>;

    fn read(&mut self, layout: &Layout, columns: Arc<Columns>) -> Result<Reading>;

    /// `None` if the rows cannot be read again.
    fn slopes(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Slopes>>;
}

impl Recipe<'_> {
    pub(super) fn read_part(
        self,
        part: &Table<'_>,
        (layout, columns): (&Layout, Arc<Columns>),
        factor: impl Fn(&dyn RowBlocks) -> Result<Factor>,
    ) -> Result<Reading> {
        let (data, seen) = layout.rows_of(part, self.roles, self.library)?;
        let mut needed = layout.without_levels();
        needed.widen(seen)?;
        Ok(Reading { moments: RowMoments::new(columns, &data, factor)?, needed })
    }

    pub(super) fn probe_part(
        self,
        part: &Table<'_>,
        layout: &Layout,
        probes: &[Probe],
    ) -> Result<Slopes> {
        let (data, _) = layout.rows_of(part, self.roles, self.library)?;
        let gradients = probes.iter().map(|own| own.gradient(&data)).collect();
        Ok(Slopes { rows: data.rows, gradients })
    }
}

pub(super) struct Streamed<'a, 's> {
    recipe: Recipe<'a>,
    stream: &'a RowStream<'s>,
    devices: Devices<'a>,
    first: Table<'static>,
    /// Until the first pass, the share of the first part and the parts after it.
    begun: Option<(f64, Parts<'s>)>,
}

impl<'a, 's> Streamed<'a, 's> {
    pub(super) fn new(
        recipe: Recipe<'a>,
        stream: &'a RowStream<'s>,
        devices: Devices<'a>,
    ) -> Result<Self> {
        let spent = || error(ErrorKind::Usage, "the stream can be read only once, and has been");
        let mut rest = stream.open().ok_or_else(spent)?;
        let Part { read, share } =
            rest.next().ok_or_else(|| data_error("the stream has no rows"))??;
        Ok(Self { recipe, stream, devices, first: read()?, begun: Some((share, rest)) })
    }

    fn parts(&mut self) -> Result<Parts<'s>> {
        let Some((share, rest)) = self.begun.take() else {
            return self.stream.open().ok_or_else(|| {
                data_error(
                    "a level of a category, or the first value of a column, comes after the first \
                     part of a stream that can be read only once",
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

    fn read(&mut self, layout: &Layout, columns: Arc<Columns>) -> Result<Reading> {
        let (recipe, devices, mut total) = (self.recipe, self.devices, None::<Reading>);
        let factor = |rows: &dyn RowBlocks| devices.host.factor_alone(rows);
        let work = |part: &Table<'_>| recipe.read_part(part, (layout, columns.clone()), factor);
        pass(self.parts()?, devices, work, |reading| {
            match &mut total {
                Some(total) => total.add(reading)?,
                None => total = Some(reading),
            }
            Ok(())
        })?;
        total.ok_or_else(changed)
    }

    fn slopes(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Slopes>> {
        let Some(parts) = self.stream.open() else { return Ok(None) };
        let (recipe, mut total) = (self.recipe, Slopes::default());
        let work = |part: &Table<'_>| recipe.probe_part(part, layout, probes);
        pass(parts, self.devices, work, |slopes| {
            total.add(&slopes);
            Ok(())
        })?;
        Ok(Some(total))
    }
}
