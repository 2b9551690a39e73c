//! Backward elimination.

use sr_model::Result;

use super::{Approach, Definition, Selection};
use crate::select::stopped_too_early;

pub(super) const DEFINITION: Definition = Definition::new(eliminate, Approach::Shrinking);

fn eliminate(selection: &mut Selection<'_>) -> Result<()> {
    let (mut subset, sizes) = (selection.start_from_all()?, selection.sizes.clone());
    // The step down to the largest reported size tries every removal, like all after it.
    while subset.len() > sizes.end() + 1 {
        if selection.stop.is_stopped() {
            return Err(stopped_too_early(selection.settings, selection.stop.monitor));
        }
        let Some(smaller) = selection.evaluator.without_weakest(&subset)? else { return Ok(()) };
        subset = smaller;
    }
    while !subset.is_empty() {
        if subset.len() <= *sizes.end() {
            selection.evaluator.consider_one(&subset)?;
        }
        if subset.len() <= (*sizes.start()).max(1) {
            break;
        }
        selection.try_removals(&subset)?;
        let is_within = |best: &Vec<u32>| best.iter().all(|candidate| subset.contains(candidate));
        subset = match selection.best(subset.len() - 1).filter(is_within) {
            Some(best) => best,
            None => nearer_to_admissible(selection, &subset)?.unwrap_or_default(),
        };
    }
    Ok(())
}

/// `subset` without a term of the wrong sign, or else without its weakest.
fn nearer_to_admissible(selection: &mut Selection<'_>, subset: &[u32]) -> Result<Option<Vec<u32>>> {
    if let Some(rules) = selection.rules
        && let Some(wrong) = selection.evaluator.fit(subset)?.and_then(|fit| fit.wrong_sign)
    {
        return Ok(Some(rules.without(subset, wrong)));
    }
    selection.evaluator.without_weakest(subset)
}
