//! What the fit of a dynamic system found.

use super::{Kind, System};
use crate::report::Report;

/// One [`Report`] for each equation of a dynamic system.
#[derive(Clone, Debug)]
pub struct SystemReport {
    pub(crate) equations: Vec<Report>,
    pub(crate) kind: Kind,
    pub(crate) run: Option<String>,
}

impl SystemReport {
    /// The best model of every equation, together.
    pub fn best(&self) -> System {
        System {
            equations: self.equations.iter().map(|report| report.best().clone()).collect(),
            kind: self.kind.clone(),
            run: self.run.clone(),
        }
    }

    /// One report an output.
    pub fn equations(&self) -> &[Report] {
        &self.equations
    }

    /// The report of one output.
    pub fn equation(&self, output: &str) -> Option<&Report> {
        self.equations.iter().find(|report| report.best().target() == output)
    }
}
