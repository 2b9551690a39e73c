//! From a batch of subsets, through the screen and the judge, into the shortlists.

use std::sync::OnceLock;
use std::time::Instant;

use sr_model::internal::error;
use sr_model::{ErrorKind, Result};

use super::elimination::Elimination;
use crate::backend::{Batch, Devices, ForwardStep, Screen, Survivor};
use crate::problem::{
    DependentSets, Gram, Judge, MAX_TIE_WEIGHT, Problem, Projection, Shortlist, Side,
};
use crate::run::{Precision, Tally, get_or_make};
use crate::search::Split;
use crate::select::evaluator::{Proof, StopCheck, sorted};
use crate::settings::{MAX_TERMS, Settings};

/// An ordinary batch needs far fewer refits than this. One that needs more has outrun its Gram
/// matrix's precision, and may be cut short by a stop.
const MANY_REFITS: usize = 32;
/// Fewer subsets of one prefix are refitted more cheaply than they are bounded again.
const FEWEST_TO_SHARPEN: usize = 4;

/// A problem's Gram matrix on a device. It is formed when first needed, and then serves any number
/// of searches of that problem.
#[derive(Default)]
pub(crate) struct Resident {
    screen: OnceLock<Result<Box<dyn Screen>>>,
    /// The one for forecasts, which depends on no device.
    pub(super) reference: OnceLock<Gram>,
    /// That of the host's own matrix, if it has one.
    split: OnceLock<Option<Split>>,
}

impl Resident {
    /// The screen, once it has been formed.
    pub(crate) fn prepared(&self) -> Result<&dyn Screen> {
        let unformed = || error(ErrorKind::Usage, "the Gram matrix was not formed");
        self.screen.get().ok_or_else(unformed)?.as_deref().map_err(Clone::clone)
    }

    pub(super) fn reference(&self, problem: &Problem) -> &Gram {
        self.reference.get_or_init(|| Projection::of_all(problem).plain_gram())
    }

    pub(super) fn split(&self, problem: &Problem, devices: Devices<'_>) -> Result<&Option<Split>> {
        get_or_make(&self.split, || {
            let gram = match self.screen(problem, devices)?.gram() {
                gram if gram.is_from_host => gram.clone(),
                _ => devices
                    .host
                    .prepare(&Projection::of_all(problem), devices.monitor)?
                    .gram()
                    .clone(),
            };
            devices.monitor.on_cpu("bounds", || {
                Split::new(&gram, MAX_TERMS.min(problem.free), devices.host, devices.monitor)
            })
        })
    }

    pub(crate) fn screen(&self, problem: &Problem, devices: Devices<'_>) -> Result<&dyn Screen> {
        let prepare = || devices.backend.prepare(&Projection::of_all(problem), devices.monitor);
        self.screen.get_or_init(prepare);
        self.prepared()
    }
}

/// Evaluates subsets of plain candidates: a device screens them, and the judge fits the survivors.
pub(super) struct LinearEvaluator<'a> {
    pub(super) problem: &'a Problem,
    pub(super) settings: &'a Settings,
    pub(super) devices: Devices<'a>,
    pub(super) stop: &'a StopCheck<'a>,
    pub(super) resident: &'a Resident,
    pub(super) judge: Judge,
    pub(super) dependent: DependentSets,
    /// One for each size from 0.
    pub(super) lists: Vec<Shortlist>,
    pub(super) tally: Tally,
    /// The greedy steps that the device took ahead, the next one last.
    pub(super) lookahead: Vec<ForwardStep>,
    /// The subset from which the next of those starts.
    pub(super) lookahead_base: Vec<u32>,
    pub(super) elimination: Option<Elimination>,
    /// For each size, what a first try has shown, and the work that is expected of the rest.
    pub(super) outlook: Vec<(Proof, f64)>,

    /// How often in a row the diagonal bound has used up its work.
    pub(super) failed_tries: i32,
    /// What its last search took, if that came to an end.
    pub(super) last_relaxed_work: f64,
    /// For each size, an objective that no subset is below.
    pub(super) floors: Vec<f64>,
}

impl<'a> LinearEvaluator<'a> {
    pub(super) fn screen(&self) -> Result<&'a dyn Screen> {
        self.resident.screen(self.problem, self.devices)
    }

    pub(super) fn refit(&mut self, subset: &[u32]) {
        let subset = sorted(subset);
        let list = &mut self.lists[subset.len()];
        if !list.contains(&subset)
            && let Some(fit) = self.dependent.fit(&mut self.judge, self.problem, &subset)
        {
            list.offer(fit);
        }
    }

    fn threshold(&self, size: usize) -> f64 {
        self.lists[size].threshold(MAX_TIE_WEIGHT)
    }

    /// Enters the best of `batch` in the shortlist of its size. Returns false if it was cut short.
    pub(super) fn screen_batch(&mut self, batch: Batch<'_>) -> Result<bool> {
        let (size, free) = (batch.size(), self.problem.free);
        if batch.count() == 0 {
            return Ok(true);
        }
        let survivors =
            self.screen()?.score(batch, Side::Lower, self.threshold(size), self.devices.monitor)?;
        self.tally.scored += batch.count() as f64;
        Ok(self.refit_survivors(size, survivors, |index, subset| batch.subset(index, free, subset)))
    }

    /// Refits survivors from the lowest bound up, until no more can enter the shortlist.
    /// Returns false if it was cut short.
    pub(super) fn refit_survivors(
        &mut self,
        size: usize,
        mut survivors: Vec<Survivor>,
        subset_at: impl Fn(usize, &mut [u32]),
    ) -> bool {
        let started = Instant::now();
        let (mut subset, mut refits, mut finished) = (vec![0; size], 0, true);
        if let Some(rules) = &self.problem.rules {
            survivors.retain(|survivor| {
                subset_at(survivor.index, &mut subset);
                rules.allows(&subset)
            });
        }
        survivors.sort_by(|a, b| b.bound.total_cmp(&a.bound));
        while let Some(survivor) = survivors.pop() {
            if survivor.bound > self.lists[size].present_threshold() {
                break;
            }
            subset_at(survivor.index, &mut subset);
            self.refit(&subset);
            refits += 1;
            if refits == MANY_REFITS {
                survivors.retain(|survivor| survivor.bound <= self.threshold(size));
                self.sharpen(size, &mut survivors, &subset_at);
                survivors.sort_by(|a, b| b.bound.total_cmp(&a.bound));
            } else if refits > MANY_REFITS && self.stop.is_stopped() {
                finished = false;
                break;
            }
        }
        // Which of the rest were refitted depends on the device.
        self.lists[size].drop_stragglers();
        self.devices.monitor.record("refit", "cpu", Precision::F64, started);
        finished
    }

    /// Bounds survivors again from the factor, projecting out at once what a run of them shares:
    /// all but their last candidate.
    fn sharpen(
        &mut self,
        size: usize,
        survivors: &mut Vec<Survivor>,
        subset_at: impl Fn(usize, &mut [u32]),
    ) {
        survivors.sort_by_key(|survivor| survivor.index);
        let mut subsets = vec![0; survivors.len() * size];
        let mut rows: Vec<(&mut Survivor, &mut [u32])> =
            survivors.iter_mut().zip(subsets.chunks_mut(size)).collect();
        rows.iter_mut().for_each(|(survivor, subset)| subset_at(survivor.index, subset));
        for run in rows.chunk_by_mut(|(_, a), (_, b)| a[..size - 1] == b[..size - 1]) {
            if run.len() < FEWEST_TO_SHARPEN || self.devices.monitor.is_stopped() {
                continue;
            }
            let lasts: Vec<u32> = run.iter().map(|(_, subset)| subset[size - 1]).collect();
            let prefix = &run[0].1[..size - 1];
            let projection = Projection::after(self.problem, &mut self.judge, prefix, &lasts);
            let Some(projection) = projection else { continue };
            // A candidate that the projection has left out is clearly dependent.
            let mut bounds = projection.single_bounds().peekable();
            for ((survivor, _), last) in run.iter_mut().zip(lasts) {
                let bound = bounds.next_if(|&(candidate, _)| candidate == last);
                survivor.bound = bound.map_or(f64::INFINITY, |(_, bound)| bound);
            }
        }
        survivors.retain(|survivor| survivor.bound.is_finite());
    }
}
