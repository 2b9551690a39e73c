//! The best fits of one size. The ranking does not depend on the order in which they arrive.

use super::judge::Fit;

/// The weight that counts towards a tie is capped, so that a threshold can allow for any tie.
pub(crate) const MAX_TIE_WEIGHT: f64 = 1e6;

#[derive(Clone, Debug)]
struct Entry {
    fit: Fit,
    /// How many others fit at least as well and would win a tie against it.
    dominators: usize,
}

/// Keeps just the fits that could still be among the `top`.
#[derive(Clone, Debug)]
pub(crate) struct Shortlist {
    top: usize,
    rounding: f64,
    /// By rising residual.
    entries: Vec<Entry>,
}

/// A tie goes to the lower complexity, then to library order.
fn tie_rank(fit: &Fit) -> (u32, &[u32]) {
    (fit.complexity, &fit.subset)
}

impl Shortlist {
    pub(crate) fn new(top: usize, rounding: f64) -> Self {
        Self { top, rounding, entries: Vec::new() }
    }

    /// The largest residual that ties with one of `residual` and `weight`.
    pub(crate) fn tie_limit(&self, residual: f64, weight: f64) -> f64 {
        residual + 2.0 * self.rounding * weight.min(MAX_TIE_WEIGHT)
    }

    pub(crate) fn contains(&self, subset: &[u32]) -> bool {
        self.entries.iter().any(|entry| entry.fit.subset == subset)
    }

    pub(crate) fn offer(&mut self, fit: Fit) {
        if fit.residual > self.limit(MAX_TIE_WEIGHT) || self.contains(&fit.subset) {
            return;
        }
        let place = self.entries.partition_point(|entry| {
            (entry.fit.residual, tie_rank(&entry.fit)) < (fit.residual, tie_rank(&fit))
        });
        let (better, worse) = self.entries.split_at_mut(place);
        let dominators =
            better.iter().filter(|entry| tie_rank(&entry.fit) < tie_rank(&fit)).count();
        if dominators >= self.top {
            return;
        }
        for entry in worse {
            entry.dominators += usize::from(tie_rank(&fit) < tie_rank(&entry.fit));
        }
        self.entries.insert(place, Entry { fit, dominators });
        let (limit, top) = (self.limit(MAX_TIE_WEIGHT), self.top);
        self.entries.retain(|entry| entry.dominators < top && entry.fit.residual <= limit);
    }

    pub(crate) fn top(&self) -> usize {
        self.top
    }

    /// Every subset that could still be ranked.
    pub(crate) fn into_subsets(self) -> Vec<Vec<u32>> {
        self.entries.into_iter().map(|entry| entry.fit.subset).collect()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.entries.into_iter().for_each(|entry| self.offer(entry.fit));
    }

    /// Just the best fit, and the one that sets its tie limit.
    pub(crate) fn into_best(self) -> Self {
        let mut kept = Self::new(self.top, self.rounding);
        let lowest = self.entries.first().map(|entry| &entry.fit);
        lowest.into_iter().chain(self.best()).for_each(|fit| kept.offer(fit.clone()));
        kept
    }

    pub(crate) fn least_residual(&self) -> f64 {
        self.entries.first().map_or(f64::INFINITY, |entry| entry.fit.residual)
    }

    fn limit(&self, weight: f64) -> f64 {
        let last = self.entries.get(self.top - 1);
        last.map_or(f64::INFINITY, |last| self.tie_limit(last.fit.residual, weight))
    }

    /// No subset with an objective above this can enter, if no leader's weight passes `weight`.
    pub(crate) fn threshold(&self, weight: f64) -> f64 {
        self.limit(weight).powi(2).next_up()
    }

    /// The threshold while the leaders stay as they are.
    pub(crate) fn present_threshold(&self) -> f64 {
        self.threshold(self.leading_weight())
    }

    /// Forgets the fits that only a heavier leader could tie with.
    pub(crate) fn drop_stragglers(&mut self) {
        let limit = self.limit(self.leading_weight());
        self.entries.retain(|entry| entry.fit.residual <= limit);
    }

    /// The largest weight among the fits that set a tie limit.
    pub(crate) fn leading_weight(&self) -> f64 {
        let weights = self.entries.iter().take(self.top).map(|entry| entry.fit.weight);
        weights.fold(1.0, f64::max).min(MAX_TIE_WEIGHT)
    }

    /// The `top` fits, best first.
    pub(crate) fn ranked(&self) -> impl Iterator<Item = &Fit> {
        let mut rest: Vec<&Fit> = self.entries.iter().map(|entry| &entry.fit).collect();
        let next = move || {
            let leader = rest.first()?;
            let limit = self.tie_limit(leader.residual, leader.weight);
            let tied = rest.partition_point(|fit| fit.residual <= limit);
            (0..tied).min_by_key(|&place| tie_rank(rest[place])).map(|winner| rest.remove(winner))
        };
        std::iter::from_fn(next).take(self.top)
    }

    pub(crate) fn best(&self) -> Option<&Fit> {
        self.ranked().next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranking_ignores_arrival_order_and_memory_stays_small() {
        let mut random = fastrand::Rng::with_seed(3);
        for top in [1, 2, 5] {
            let mut fits: Vec<Fit> = (0..2000)
                .map(|id| Fit {
                    subset: vec![id],
                    residual: 1.0 + f64::from(random.u32(0..300)) * 1e-3,
                    weight: f64::from(random.u32(1..50)),
                    complexity: random.u32(0..9),
                })
                .collect();
            fits.sort_by(|a, b| {
                (a.residual, tie_rank(a)).partial_cmp(&(b.residual, tie_rank(b))).unwrap()
            });
            let entries =
                fits.iter().map(|fit| Entry { fit: fit.clone(), dominators: 0 }).collect();
            let everything = Shortlist { top, rounding: 1e-3, entries };
            let subsets =
                |list: &Shortlist| list.ranked().map(|fit| fit.subset.clone()).collect::<Vec<_>>();
            for _ in 0..10 {
                random.shuffle(&mut fits);
                let mut list = Shortlist::new(top, 1e-3);
                fits.iter().chain(&fits).for_each(|fit| list.offer(fit.clone()));
                assert_eq!(subsets(&list), subsets(&everything));
                assert!(list.entries.len() < 20 * top);
            }
        }
    }

    #[test]
    fn a_tie_goes_to_the_simpler_fit_and_a_clear_lead_does_not() {
        for (gap, winner) in [(1e-15, 1), (1e-12, 0)] {
            let mut list = Shortlist::new(1, 1e-14);
            list.offer(Fit { subset: vec![0], residual: 0.1, weight: 2.0, complexity: 3 });
            list.offer(Fit { subset: vec![1], residual: 0.1 + gap, weight: 2.0, complexity: 2 });
            assert_eq!(list.best().unwrap().subset, [winner]);
        }
    }
}
