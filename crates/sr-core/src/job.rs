//! One equation to find, and the ways to find it.

use std::time::Instant;

use crate::backend::Devices;
use crate::data::Dataset;
use crate::error::Result;
use crate::estimate::Evidence;
use crate::found::Found;
use crate::moments::Moments;
use crate::problem::Problem;
use crate::report::Report;
use crate::settings::Settings;
use crate::strategy::select;
use crate::{generate, large, nonlinear, wide};

/// The candidates of `data` on the rows of `evidence`.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) evidence: &'a dyn Evidence,
    pub(crate) data: &'a Dataset<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) devices: Devices<'a>,
}

/// Reads the rows, selects subsets and makes models of them. The fit began at `started`.
pub fn fit(
    data: &Dataset<'_>,
    settings: &Settings,
    devices: Devices<'_>,
    started: Instant,
) -> Result<Report> {
    let job = Job { evidence: data, data, settings, devices };
    let found = if data.is_fixed_and_linear() && wide::is_wide(data, settings)? {
        let (problem, outcome) = wide::select(data, settings, devices)?;
        Found::of(job, &problem, outcome)?
    } else if data.is_fixed_and_linear() && large::is_large(data, settings) {
        large::find(job)?.map_or_else(|| job.find(), Ok)?
    } else {
        job.find()?
    };
    Ok(Report::new(job, found, started))
}

impl Job<'_> {
    /// Screens the library if that is asked for or needed, and searches what is left.
    pub(crate) fn find(self) -> Result<Found> {
        if generate::is_needed(self) { generate::find(self) } else { self.find_among_all() }
    }

    pub(crate) fn find_among_all(self) -> Result<Found> {
        let Self { evidence, data, settings, devices } = self;
        let moments = Moments::of_library(evidence, data, devices)?;
        self.find_in(&Problem::of_moments(data, &moments, settings.intercept, settings.ridge)?)
    }

    /// `problem` holds the plain candidates.
    pub(crate) fn find_in(self, problem: &Problem) -> Result<Found> {
        if !self.data.parametric.is_empty() {
            return nonlinear::select(self, problem);
        }
        let Devices { backend, monitor, .. } = self.devices;
        Found::of(self, problem, select(problem, self.settings, backend, monitor)?)
    }
}
