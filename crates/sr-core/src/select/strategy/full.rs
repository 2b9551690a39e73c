//! The fit of every candidate.

use sr_model::Result;

use super::{Approach, Definition, Proof, Selection};

pub(super) const DEFINITION: Definition = Definition::new(fit_all, Approach::Full);

fn fit_all(selection: &mut Selection<'_>) -> Result<()> {
    let all = selection.start_from_all()?;
    (selection.sizes, selection.proofs[all.len()]) = (all.len()..=all.len(), Proof::Proved);
    selection.evaluator.consider_only(&all)
}
