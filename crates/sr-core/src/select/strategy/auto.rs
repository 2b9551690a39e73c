//! Exact search within a budget.

use super::{Approach, Definition};

pub(super) const DEFINITION: Definition =
    Definition::new(|selection| selection.search_exactly(true), Approach::Budgeted);
