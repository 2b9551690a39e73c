//! Forward selection.

use super::{Approach, Definition};

pub(super) const DEFINITION: Definition =
    Definition::new(|selection| selection.step_forward(), Approach::Stepwise);
