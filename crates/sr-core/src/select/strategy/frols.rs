//! Forward regression by orthogonal least squares. It takes the steps of forward selection.

use super::Definition;

pub(super) const DEFINITION: Definition =
    Definition { reports_ratios: true, ..super::forward::DEFINITION };
