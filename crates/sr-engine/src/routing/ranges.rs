//! One search on several devices, or on workers. Each takes a range of the root's branches whenever it
//! is free, and the range of one that fails goes back.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use sr_core::internal::{Node, Search, Worker, Workers, binomial, lock, warn_of_worker};
use sr_cpu::internal::SHARED_NODE;
use sr_model::Result;
use sr_model::internal::data_error;
use sr_shaders::SEARCH_SIZES;

use super::costs::{Demand, Estimate, Operation};
use super::grid::in_parallel;
use super::operations::RoutedScreen;
use super::{Decision, DeviceId, DeviceSlot};

/// A range lasts about so many seconds at most, which bounds what a fault loses.
const LONGEST_RANGE: f64 = 2.0;
/// A worker's range lasts at least about so many seconds, since each task is sent and prepared anew.
const SHORTEST_TASK: f64 = 0.3;
/// The counted work of a first range at most, before anything is known of an executor's speed.
const FIRST_WORK: f64 = 1e10;
/// Each range copies the root's matrix, so there are no more than about so many.
const MOST_RANGES: f64 = 256.0;
/// Tasks are worth sending once the CPU would take so many seconds.
const WORTH_SENDING: f64 = 0.05;

/// What takes ranges.
#[derive(Clone, Copy)]
enum Executor<'a> {
    Device(DeviceId),
    Worker(&'a Workers),
}

struct RangeQueue {
    size: usize,
    /// The last is taken first, from its end, where the most important candidates are.
    pending: Vec<Range<usize>>,
    /// The subsets a second of each executor, or 0 if that is unknown.
    rates: Vec<f64>,
    first_range: f64,
    least_range: f64,
    least_seconds: f64,
}

impl RangeQueue {
    fn subsets(&self, branches: &Range<usize>) -> f64 {
        binomial(branches.end, self.size) - binomial(branches.start, self.size)
    }

    /// Half of the executor's share of what is left, so that all end together.
    fn take(&mut self, executor: usize) -> Option<Range<usize>> {
        let left: f64 = self.pending.iter().map(|range| self.subsets(range)).sum();
        let rate = self.rates[executor];
        let speed: f64 =
            self.rates.iter().map(|&known| if known > 0.0 { known } else { rate }).sum();
        let wanted = if rate > 0.0 {
            let least = self.least_range.max(rate * self.least_seconds);
            (left * rate / speed / 2.0).max(least).min(rate * LONGEST_RANGE)
        } else {
            self.first_range
        };
        let all = self.pending.pop()?;
        let fits = |&start: &usize| self.subsets(&(start..all.end)) <= wanted;
        let start = all.clone().rev().take_while(fits).last().unwrap_or(all.end - 1);
        self.pending.extend((all.start < start).then_some(all.start..start));
        Some(start..all.end)
    }
}

pub(super) fn search(screen: &RoutedScreen, search: &Search<'_>, mut root: Node) -> Result<()> {
    let (scheduler, monitor) = (&*screen.scheduler, search.monitor());
    let parts = if root.count() < SHARED_NODE { 1.0 } else { f64::INFINITY };
    let demand = |work| Demand {
        variant: search.size().min(*SEARCH_SIZES.end()),
        parts,
        ..Demand::new(Operation::Search, work)
    };
    // Wherever the CPU may search, it does so while a kernel is being compiled.
    scheduler.patience.set_limit(
        (scheduler.is_auto() || scheduler.named.contains(&None)).then_some(Duration::ZERO),
    );
    // This forecast may assume no pruning, but suffices to rule out a GPU for a small search.
    let most = demand(search.expected_work());
    let workers = scheduler.engine.workers.as_ref().filter(|_| !monitor.is_repetition());
    let is_chosen =
        workers.is_none() && scheduler.named.len() <= 1 && !scheduler.may_need_gpu(&most);
    if is_chosen && !scheduler.wants_estimates() {
        let (local, started) = (scheduler.first_device(), Instant::now());
        screen.on(local)?.search(search, root)?;
        let decision = Decision::single(local, Estimate::default(), None);
        scheduler.record("search", None, &most, &decision, started, monitor);
        return Ok(());
    }

    let mut worker = Worker::default();
    search.prune(&mut root, &mut worker);
    search.report(&mut worker);
    if root.branches().is_empty() {
        return Ok(());
    }
    let demand = demand(
        search.outlook(&root, &|_| None).host + 12.0 * root.candidates().len().pow(2) as f64,
    );
    // This process only distributes, since it may share its cores with the workers, or be a laptop.
    if let Some(workers) = workers.filter(|_| scheduler.on_cpu(&demand).total() > WORTH_SENDING) {
        let executors = vec![Executor::Worker(workers); workers.count];
        return share(screen, search, &root, &executors, demand.work);
    }
    let on_gpu = |_, slot: &DeviceSlot| {
        let outlook = slot.outlook(search, &root);
        let gpu = slot.estimate(&Demand { work: outlook.device, launches: 2.0, ..demand }, true);
        let host = scheduler.on_cpu(&Demand { work: outlook.host, ..demand }).arithmetic;
        Estimate { overhead: gpu.overhead + host, ..gpu }
    };
    let mut decision = scheduler.decide(&demand, on_gpu, Estimate::helps);
    // The CPU works while a GPU starts, and goes on unless it would only hold that up.
    if let Some((None, cpu)) = decision.alternative.filter(|_| scheduler.is_auto())
        && cpu.total() < 8.0 * decision.estimates[0].total()
    {
        decision.ids.insert(0, None);
        decision.estimates.insert(0, cpu);
    }
    decision.truncate(root.branches().len());
    let executors: Vec<_> = decision.ids.iter().map(|&id| Executor::Device(id)).collect();
    let started = Instant::now();
    match decision.ids[..] {
        [id] if id.is_none() || !scheduler.is_auto() => screen.on(id)?.search(search, root)?,
        _ => share(screen, search, &root, &executors, demand.work)?,
    }
    scheduler.record("search", Some(search.size()), &demand, &decision, started, monitor);
    Ok(())
}

fn share(
    screen: &RoutedScreen,
    search: &Search<'_>,
    root: &Node,
    executors: &[Executor<'_>],
    work: f64,
) -> Result<()> {
    let (scheduler, monitor, total) = (&*screen.scheduler, search.monitor(), root.count());
    let is_remote = matches!(executors, [Executor::Worker(_), ..]);
    let mut queue = RangeQueue {
        size: root.remaining(),
        pending: vec![root.branches()],
        rates: vec![0.0; executors.len()],
        first_range: total * (FIRST_WORK / work).min(0.125 / executors.len() as f64),
        least_range: total / MOST_RANGES,
        least_seconds: if is_remote { SHORTEST_TASK } else { 0.0 },
    };
    let firsts: Vec<_> =
        (0..executors.len()).map(|executor| (executor, queue.take(executor))).collect();
    let queue = Mutex::new(queue);
    let run_range = |executor: Executor<'_>, branches: Range<usize>| match executor {
        Executor::Worker(workers) => match search.send(root, branches, workers)? {
            false if !monitor.is_stopped() => Err(data_error("its clock ran ahead")),
            _ => Ok(()),
        },
        Executor::Device(id) => screen.on(id)?.search(search, root.part(branches)),
    };
    let work = |(executor, mut next): (usize, Option<Range<usize>>)| {
        while let Some(branches) = next.filter(|_| !monitor.is_stopped()) {
            let started = Instant::now();
            let outcome = run_range(executors[executor], branches.clone());
            let mut queue = lock(&queue);
            if let Err(fault) = outcome {
                // Subsets that it found before the fault were refitted on the host, and stay valid.
                queue.pending.push(branches);
                queue.rates[executor] = f64::MIN_POSITIVE;
                return match executors[executor] {
                    Executor::Device(id) => scheduler
                        .recover(&[id], fault, monitor)
                        .inspect_err(|_| queue.pending.clear()),
                    Executor::Worker(_) => {
                        warn_of_worker(&fault, monitor);
                        Ok(())
                    }
                };
            }
            queue.rates[executor] =
                queue.subsets(&branches) / started.elapsed().as_secs_f64().max(1e-9);
            next = queue.take(executor);
        }
        Ok(())
    };
    in_parallel(firsts, work).into_iter().collect::<Result<()>>()?;
    // A range may have come back after all the others had ended.
    let local = Executor::Device(scheduler.first_device());
    let left = std::mem::take(&mut lock(&queue).pending);
    left.into_iter()
        .filter(|_| !monitor.is_stopped())
        .try_for_each(|branches| run_range(local, branches))
}
