//! The best additions and swaps in a whole wide library: bounded by passes, decided by the judge.

use sr_model::Result;

use super::base::Base;
use super::bounds::GainBounds;
use super::passes::LibraryPasses;
use super::reader::Reader;
use crate::backend::Survivor;
use crate::library::Admission;
use crate::problem::{Fit, Judge, MAX_TIE_WEIGHT, Shortlist, rounding};
use crate::rows::TermFactor;
use crate::settings::Intercept;

/// The most survivors that are read together.
const BATCH: usize = 32;
/// Reading one survivor costs about as much as a pass in full accuracy adds for this many terms.
const TERMS_PER_READING: usize = 128;
/// A move must gain this many tie widths. Below that nearly all candidates tie, and the judge would
/// have to read every one of them.
const LEAST_GAIN: f64 = 3.0;

/// Subsets here are lists of positions in the library.
pub(super) struct Moves<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) bounds: GainBounds<'a>,
    /// The free candidates.
    pub(super) free: Vec<u32>,
    /// On positions in the library.
    pub(super) rules: Option<Admission>,
    /// The number of subsets that were bounded.
    pub(super) scored: f64,
    /// Of the terms that the judge read last.
    recent: Option<TermFactor>,
}

impl<'a> Moves<'a> {
    pub(super) fn new(passes: LibraryPasses<'a>, free: Vec<u32>) -> Self {
        let reader @ Reader { candidates, .. } = passes.reader;
        let rules = candidates.rules.tests_subsets().then(|| {
            let mut forced = candidates.forced_positions();
            forced.extend((reader.settings.intercept == Intercept::Always).then_some(0));
            let terms: Vec<_> = candidates.terms.iter().collect();
            Admission::new(&candidates.rules, &terms, |at| forced.contains(&at))
        });
        Self { reader, bounds: GainBounds::new(passes), free, rules, scored: 0.0, recent: None }
    }

    /// The fit of `chosen`.
    pub(super) fn base(&self, chosen: &[u32]) -> Result<Base> {
        let others = self.reader.with_forced(chosen);
        let are_the_same =
            |factor: &&TermFactor| others == factor.positions[1..factor.norms.len() - 1];
        let problem = match self.recent.as_ref().filter(are_the_same) {
            Some(factor) => self.reader.problem_within(factor, chosen),
            None => self.reader.problem(chosen)?,
        };
        Ok(Base::new(chosen.to_vec(), problem))
    }

    /// The `top` best additions to `base`, best first.
    pub(super) fn additions(&mut self, base: &Base, top: usize) -> Result<Vec<u32>> {
        let chosen = &base.chosen;
        self.scored += (self.free.len() - chosen.len()) as f64;
        // The first step is a proof, and so it hears every candidate.
        let ceiling = if chosen.is_empty() { f64::INFINITY } else { ceiling(base) };
        loop {
            let beside = self.bounds.beside(base)?;
            let survivors = self.bounds.survivors(base, &beside, self.others(chosen, chosen));
            match self.judge(chosen, survivors, top, ceiling)? {
                Some(best) => return Ok(best),
                None => self.bounds.sharpen()?,
            }
        }
    }

    /// For each free term of `base`, the candidate that best replaces it, if any helps.
    pub(super) fn replacements(&mut self, base: &Base) -> Result<Vec<u32>> {
        let chosen = &base.chosen;
        self.scored += (chosen.len() * (self.free.len() - chosen.len())) as f64;
        let (mut beside, mut replacements, mut place) = (self.bounds.beside(base)?, Vec::new(), 0);
        while place < chosen.len() {
            let without = self.bounds.without(base, &beside, place);
            let kept = [&chosen[..place], &chosen[place + 1..]].concat();
            let survivors = self.bounds.survivors(base, &without, self.others(chosen, &kept));
            if let Some(best) = self.judge(&kept, survivors, 1, ceiling(base))? {
                replacements.extend(best);
                place += 1;
            } else {
                self.bounds.sharpen()?;
                beside = self.bounds.beside(base)?;
            }
        }
        Ok(replacements)
    }

    /// The candidates beyond `chosen` that could be in one model with `kept`.
    fn others(&self, chosen: &[u32], kept: &[u32]) -> impl Iterator<Item = u32> {
        let room = self.reader.settings.max_terms - self.reader.forced();
        let has_room = move |&at: &u32| {
            self.rules.as_ref().is_none_or(|rules| {
                rules.completed([kept, &[at]].concat()).is_some_and(|all| all.len() <= room)
            })
        };
        let mut is_chosen = vec![false; self.reader.candidates.terms.len()];
        chosen.iter().for_each(|&at| is_chosen[at as usize] = true);
        self.free.iter().copied().filter(move |&at| !is_chosen[at as usize]).filter(has_room)
    }

    /// Refits `kept` with each survivor, from the lowest bound up, and returns the `top` of those
    /// whose residual is below `ceiling`; or `None`, if sharper bounds would be the cheaper way.
    fn judge(
        &mut self,
        kept: &[u32],
        mut survivors: Vec<Survivor>,
        top: usize,
        ceiling: f64,
    ) -> Result<Option<Vec<u32>>> {
        let mut list = Shortlist::new(top, rounding(self.reader.row_count()));
        let worth_reading = 2 * top + BATCH.max(self.free.len() / TERMS_PER_READING);
        let by_bound = |a: &Survivor, b: &Survivor| a.bound.total_cmp(&b.bound);
        // The first batch usually settles it, so the rest are sorted only once that is known.
        let (first, mut read) = (top.min(BATCH).min(survivors.len()), 0);
        if first < survivors.len() {
            survivors.select_nth_unstable_by(first, by_bound);
        }
        survivors[..first].sort_unstable_by(by_bound);
        loop {
            let limit = ceiling.min(list.present_threshold().sqrt());
            if read == first {
                survivors.drain(..first);
                survivors.retain(|survivor| survivor.bound <= limit);
                survivors.sort_unstable_by(by_bound);
            }
            let open = if read < first { &survivors[..first] } else { &survivors[read - first..] };
            let open = &open[..open.partition_point(|survivor| survivor.bound <= limit)];
            if open.is_empty() {
                return Ok(Some(list.ranked().filter_map(|fit| fit.addition_to(kept)).collect()));
            }
            // The first few may have had low bounds only because nothing is known of them.
            let is_long = read > top + BATCH / 2 && read + open.len() > worth_reading;
            if is_long && self.bounds.passes.is_rough() {
                return Ok(None);
            }
            let monitor = self.reader.devices.monitor;
            if monitor.must_abort() || (ceiling.is_finite() && monitor.is_stopped()) {
                return Err(monitor.stop_error());
            }
            let batch = open.iter().take(BATCH).map(|survivor| survivor.index as u32);
            let positions: Vec<u32> = kept.iter().copied().chain(batch).collect();
            read = first.max(read + positions.len() - kept.len());
            for fit in self.fit_each(&positions, kept.len())? {
                let limit = ceiling.min(list.threshold(MAX_TIE_WEIGHT).sqrt());
                match self.settled(fit, kept, limit)? {
                    Some(fit) if fit.residual < ceiling => list.offer(fit),
                    _ => {}
                }
            }
        }
    }

    /// The rounding of a fit whose terms cancel heavily exceeds a tie, and depends on what else was
    /// read with it, which depends on the device. If it may be under `limit`, it is read alone.
    fn settled(&mut self, fit: Fit, kept: &[u32], limit: f64) -> Result<Option<Fit>> {
        let doubt = 2.0 * rounding(self.reader.row_count()) * fit.weight;
        if fit.weight <= MAX_TIE_WEIGHT || fit.residual - doubt > limit {
            return Ok(Some(fit));
        }
        let alone: Vec<u32> = kept.iter().copied().chain(fit.addition_to(kept)).collect();
        Ok(self.fit_each(&alone, kept.len())?.pop())
    }

    /// The fits of the first `kept` of `positions` with each later one that is independent of them,
    /// and has the right sign. Bounds on coefficients are left to the strategy.
    fn fit_each(&mut self, positions: &[u32], kept: usize) -> Result<Vec<Fit>> {
        let factor = self.reader.factor(self.reader.with_forced(positions))?;
        let problem = self.reader.problem_within(self.recent.insert(factor), positions);
        let mut judge = Judge::default();
        let fit_with = |added: usize| {
            let mut subset: Vec<u32> = (0..kept).chain([added]).map(|at| at as u32).collect();
            subset.sort_unstable_by_key(|&at| positions[at as usize]);
            let fit = judge.fit(&problem, &subset)?;
            let place = judge.columns.iter().position(|&at| at == added)?;
            let sign_holds = problem.columns[added].limits.has_sign_of(judge.coefficients[place]);
            let subset = subset.iter().map(|&at| positions[at as usize]).collect();
            sign_holds.then_some(Fit { subset, ..fit })
        };
        Ok((kept..positions.len()).filter_map(fit_with).collect())
    }
}

fn ceiling(base: &Base) -> f64 {
    base.fit.residual - LEAST_GAIN * base.rounding_of(&[base.fit.weight.min(MAX_TIE_WEIGHT)])
}
