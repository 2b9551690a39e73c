//! Exact search of every size.

use crate::select::selection::{Approach, Definition};

pub(super) const DEFINITION: Definition =
    Definition::new(|selection| selection.search_exactly(false), Approach::WholeGram);
