//! Exact search within a budget.

use crate::select::selection::{Approach, Definition};

pub(super) const DEFINITION: Definition =
    Definition::new(|selection| selection.search_exactly(true), Approach::Budgeted);
