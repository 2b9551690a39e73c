//! Exact search of every size.

use super::{Approach, Definition};

pub(super) const DEFINITION: Definition =
    Definition::new(|selection| selection.search_exactly(false), Approach::WholeGram);
