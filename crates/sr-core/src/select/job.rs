//! One equation to find.

use sr_model::Result;

use crate::backend::Devices;
use crate::library::Candidates;
use crate::problem::Problem;
use crate::rows::{HeldRows, RowSource, TermFactor, not_held};
use crate::settings::Settings;

/// Some candidates on some rows, and how and where to search them.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) rows: &'a dyn RowSource,
    pub(crate) candidates: &'a Candidates,
    pub(crate) settings: &'a Settings,
    pub(crate) devices: Devices<'a>,
}

impl<'a> Job<'a> {
    /// The rows, for a stage that the planner allows only where they are in memory.
    pub(crate) fn held(self) -> Result<&'a dyn HeldRows> {
        self.rows.held().ok_or_else(not_held)
    }

    /// The column whose levels get constants of their own.
    pub(crate) fn per(self) -> Option<&'a str> {
        self.rows.info().per.as_deref().filter(|_| !self.settings.pools_groups)
    }

    /// The factor of all plain terms.
    pub(crate) fn factor(self) -> Result<TermFactor> {
        self.rows.factor(&self.candidates.terms, self.devices.host, self.devices.monitor)
    }

    /// The factor of the terms at `positions`, of which the constant's must be the first.
    pub(crate) fn factor_at(self, positions: &[usize]) -> Result<TermFactor> {
        let Devices { host, monitor, .. } = self.devices;
        self.held()?.factor_at(&self.candidates.terms, positions, host, monitor)
    }

    /// The problem of the `factor` of all plain terms.
    pub(crate) fn problem(self, factor: &TermFactor) -> Result<Problem> {
        Problem::new(self.rows, self.candidates, factor, self.settings)
    }
}
