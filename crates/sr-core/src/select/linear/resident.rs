//! A problem's Gram matrix on a device.

use std::sync::OnceLock;

use sr_model::internal::error;
use sr_model::{ErrorKind, Result};

use crate::backend::{Devices, Screen};
use crate::problem::{Gram, Problem, Projection};

/// It is formed when first needed, and then serves any number of searches of one problem.
#[derive(Default)]
pub(crate) struct Resident {
    screen: OnceLock<Result<Box<dyn Screen>>>,
    /// The one for forecasts, which depends on no device.
    pub(super) reference: OnceLock<Gram>,
}

impl Resident {
    /// The screen, once it has been formed.
    pub(crate) fn prepared(&self) -> Result<&dyn Screen> {
        let unformed = || error(ErrorKind::Usage, "the Gram matrix was not formed");
        self.screen.get().ok_or_else(unformed)?.as_deref().map_err(Clone::clone)
    }

    pub(crate) fn screen(&self, problem: &Problem, devices: Devices<'_>) -> Result<&dyn Screen> {
        self.screen
            .get_or_init(|| devices.backend.prepare(&Projection::of_all(problem), devices.monitor));
        self.prepared()
    }
}
