//! One equation to find, and the ways to find it.

use std::time::Instant;

use sr_model::Result;

use crate::backend::Devices;
use crate::data::Dataset;
use crate::estimate::Evidence;
use crate::found::Found;
use crate::generate;
use crate::large;
use crate::moments::Moments;
use crate::nonlinear;
use crate::problem::Problem;
use crate::report::Report;
use crate::resample;
use crate::settings::Settings;
use crate::strategy::select;
use crate::wide;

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
    Ok(Report::new(job, resample::find(job, |job| job.find())?, started))
}

impl Job<'_> {
    /// Whether one factor of the whole library is all that the search reads.
    pub(crate) fn is_narrow(self) -> Result<bool> {
        let Self { data, settings, .. } = self;
        let is_special = || Ok(wide::is_wide(data, settings)? || large::is_large(data, settings));
        Ok(data.is_fixed_and_linear() && !(self.evidence.is_dataset() && is_special()?))
    }

    /// Searches in the way that suits the library.
    pub(crate) fn find(self) -> Result<Found> {
        let Self { data, settings, devices, .. } = self;
        if generate::is_needed(self) {
            generate::find(self)
        } else if !data.parametric.is_empty() || self.is_narrow()? {
            self.find_among_all()
        } else if large::is_large(data, settings) {
            large::find(self)?.map_or_else(|| self.find_among_all(), Ok)
        } else {
            let (problem, outcome) = wide::select(data, settings, devices)?;
            Found::of(self, &problem, outcome)
        }
    }

    fn find_among_all(self) -> Result<Found> {
        self.find_from(&Moments::of_library(self.evidence, self.data, self.devices)?)
    }

    /// `moments` are those of all plain terms.
    pub(crate) fn find_from(self, moments: &Moments) -> Result<Found> {
        let Self { data, settings, .. } = self;
        self.find_in(&Problem::of_moments(data, moments, settings.intercept, settings.ridge)?)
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
