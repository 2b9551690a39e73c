//! The best parameters within signs and bounds, of which a swarm knows nothing.

use super::swarm::Basin;
use crate::problem::{FIRST_DAMPING, Polisher, Subset, VarProProblem, VarProSolution};

/// The starts that are polished, of those that look best.
const MOST_POLISHED: usize = 6;
/// Starts lie at least this share of some parameter's range apart.
const APART: f64 = 0.05;

impl Polisher {
    /// Polishes `basin`. If limits spoil it, a better minimum may be anywhere, and the best of
    /// `starts` are polished too. A result with a wrong sign means that none kept the signs.
    pub(super) fn within_limits(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        basin: &Basin,
        starts: &[f64],
    ) -> Option<VarProSolution> {
        let mut best = self.polish(varpro, subset, &basin.position)?;
        let rank = |fit: &VarProSolution| (!fit.is_admissible(varpro), fit.objective);
        if starts.is_empty() || (best.is_admissible(varpro) && basin.reaches(best.objective)) {
            return Some(best);
        }
        let ends = &varpro.form.ends;
        let look = |at| Some((rank(&self.descend(varpro, subset, at, 0, FIRST_DAMPING)?), at));
        let mut looks: Vec<_> = starts.chunks_exact(ends.len()).filter_map(look).collect();
        looks.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut tried: Vec<&[f64]> = Vec::new();
        for (_, start) in looks {
            let is_apart = |other: &&[f64]| {
                let mut parameters = subset.shape.parameters.iter();
                parameters.any(|&i| (start[i] - other[i]).abs() > APART * (ends[i][1] - ends[i][0]))
            };
            if tried.len() < MOST_POLISHED && tried.iter().all(is_apart) {
                tried.push(start);
                let other = self.polish(varpro, subset, start);
                best = other.filter(|fit| rank(fit) < rank(&best)).unwrap_or(best);
            }
        }
        Some(best)
    }
}
