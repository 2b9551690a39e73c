//! Accelerated orthogonal least squares (Hashemi and Vikalo, 2018).
//!
//! A round adds the L candidates that would each be the best single addition. The model of size k
//! is what k rounds took, cut down to the k terms with the largest raw coefficients.

use sr_model::Result;

use super::{Approach, Definition, Proof, Selection};
use crate::select::Rounds;

pub(super) const DEFINITION: Definition = Definition::new(select, Approach::Rounds);

fn select(selection: &mut Selection<'_>) -> Result<()> {
    let (settings, largest) = (selection.settings, *selection.sizes.end());
    let plan = Rounds::new(settings, Approach::Rounds, selection.problem.forced().len(), largest);
    let rounds = plan.run(selection.evaluator)?;
    let Some(last) = rounds.last() else { return Ok(()) };
    let reached = last.by_coefficient.len().min(largest);
    if plan.ends_at(last, last.by_coefficient.len()) {
        selection.sizes = *selection.sizes.start()..=reached;
    }
    for size in 1..=reached {
        let round = rounds.get(size - 1).unwrap_or(last);
        selection.evaluator.consider_one(&round.by_coefficient[..size])?;
    }
    if settings.aols_picks == 1 {
        selection.proofs[1] = Proof::Proved;
    }
    Ok(())
}
