//! The best additions and swaps in a whole wide library: bounded by passes, decided by the judge.

use super::bounds::{Base, Bounds};
use super::reader::Reader;
use crate::backend::Survivor;
use crate::error::{Result, cancelled_reading};
use crate::judge::{Fit, Judge};
use crate::shortlist::Shortlist;

/// The most survivors that are read together.
const BATCH: usize = 32;
/// A move must gain this many tie widths. Below that nearly all candidates tie, and the judge would
/// have to read every one of them.
const LEAST_GAIN: f64 = 3.0;

/// Subsets here are lists of positions in the library.
pub(super) struct Moves<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) bounds: Bounds<'a>,
    /// The free candidates.
    pub(super) free: Vec<u32>,
    /// The number of subsets that were bounded.
    pub(super) scored: f64,
}

impl Moves<'_> {
    /// The `top` best additions to `chosen`, whose fit is `base`, best first.
    pub(super) fn additions(
        &mut self,
        chosen: &[u32],
        base: &Base,
        top: usize,
    ) -> Result<Vec<u32>> {
        let beside = self.bounds.beside(base)?;
        let survivors = self.bounds.survivors(base, &beside, self.others(chosen));
        // The first step is a proof, and so it hears every candidate.
        let ceiling = if chosen.is_empty() { f64::INFINITY } else { ceiling(base) };
        self.judge(chosen, survivors, top, ceiling, base)
    }

    /// For each of `chosen`, whose fit is `base`, the candidate that best replaces it, if any helps.
    pub(super) fn replacements(&mut self, chosen: &[u32], base: &Base) -> Result<Vec<u32>> {
        let (beside, mut found) = (self.bounds.beside(base)?, Vec::new());
        for place in 0..chosen.len() {
            let without = self.bounds.without(base, &beside, place);
            let survivors = self.bounds.survivors(base, &without, self.others(chosen));
            let kept = [&chosen[..place], &chosen[place + 1..]].concat();
            found.extend(self.judge(&kept, survivors, 1, ceiling(base), base)?);
        }
        Ok(found)
    }

    fn others(&self, chosen: &[u32]) -> impl Iterator<Item = u32> {
        self.free.iter().copied().filter(|candidate| !chosen.contains(candidate))
    }

    /// Refits `kept` with each survivor, from the lowest bound up, and returns the `top` of those
    /// whose residual is below `ceiling`.
    fn judge(
        &mut self,
        kept: &[u32],
        mut survivors: Vec<Survivor>,
        top: usize,
        ceiling: f64,
        base: &Base,
    ) -> Result<Vec<u32>> {
        self.scored += survivors.len() as f64;
        let mut list = Shortlist::new(top, base.problem.rounding());
        let mut batch_size = top.min(BATCH);
        loop {
            let limit = ceiling.min(list.present_threshold().sqrt());
            survivors.retain(|survivor| survivor.bound <= limit);
            if survivors.is_empty() {
                return Ok(list.ranked().filter_map(|fit| fit.addition_to(kept)).collect());
            }
            let monitor = self.reader.monitor;
            if monitor.is_cancelled() || (ceiling.is_finite() && monitor.is_stopped()) {
                return Err(cancelled_reading());
            }
            let rest = survivors.len().saturating_sub(batch_size);
            survivors.select_nth_unstable_by(rest, |a, b| b.bound.total_cmp(&a.bound));
            let batch = survivors.drain(rest..).map(|survivor| survivor.index as u32);
            let positions: Vec<u32> = kept.iter().copied().chain(batch).collect();
            for fit in self.fit_each(&positions, kept.len())? {
                if fit.residual < ceiling {
                    list.offer(fit);
                }
            }
            batch_size = BATCH;
        }
    }

    /// The fits of the first `kept` of `positions` with each later one that is independent of them.
    fn fit_each(&self, positions: &[u32], kept: usize) -> Result<Vec<Fit>> {
        let (problem, mut judge) = (self.reader.problem(positions)?, Judge::default());
        let fit_with = |added: usize| {
            let mut subset: Vec<u32> = (0..kept).chain([added]).map(|own| own as u32).collect();
            subset.sort_unstable_by_key(|&own| positions[own as usize]);
            let fit = judge.fit(&problem, &subset)?;
            Some(Fit { subset: subset.iter().map(|&own| positions[own as usize]).collect(), ..fit })
        };
        Ok((kept..positions.len()).filter_map(fit_with).collect())
    }
}

fn ceiling(base: &Base) -> f64 {
    base.fit.residual - LEAST_GAIN * base.doubt()
}
