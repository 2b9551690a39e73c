//! One search on several devices, or on workers. Each takes a range of the root's branches whenever it
//! is free, and the range of one that fails goes back.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Instant;

use sr_core::internal::{Node, Search, Worker, Workers, binomial, lock, warn_of_worker};
use sr_model::Result;
use sr_model::internal::data_error;

use super::Place;
use super::costs::{Demand, Estimate, Operation};
use super::grid::at_once;
use super::operations::RoutedScreen;

/// A range lasts about so many seconds at most, which bounds what a fault loses.
const LONGEST_RANGE: f64 = 2.0;
/// A worker's range lasts at least about so many seconds, since each task is sent and prepared anew.
const SHORTEST_TASK: f64 = 0.3;
/// The counted work of a first range at most, before anything is known of a hand's speed.
const FIRST_WORK: f64 = 1e10;
/// Each range copies the root's matrix, so there are no more than about so many.
const MOST_RANGES: f64 = 256.0;
/// Tasks are worth sending once the CPU would take so many seconds.
const WORTH_SENDING: f64 = 0.05;
/// The CPU shares a node of at least so many subsets among its threads.
const SHARED_NODE: f64 = 4e6;

/// What takes ranges.
#[derive(Clone, Copy)]
enum Hand<'a> {
    Device(Place),
    Worker(&'a Workers),
}

struct Dealer {
    size: usize,
    /// The last is dealt first, from its end, where the most important candidates are.
    pending: Vec<Range<usize>>,
    /// The subsets a second of each hand, or 0 if that is unknown.
    rates: Vec<f64>,
    first_range: f64,
    least_range: f64,
    least_seconds: f64,
}

impl Dealer {
    fn subsets(&self, branches: &Range<usize>) -> f64 {
        binomial(branches.end, self.size) - binomial(branches.start, self.size)
    }

    /// Half of the hand's share of what is left, so that all end together.
    fn take(&mut self, hand: usize) -> Option<Range<usize>> {
        let (left, rate): (f64, _) =
            (self.pending.iter().map(|own| self.subsets(own)).sum(), self.rates[hand]);
        let speed: f64 = self.rates.iter().map(|&own| if own > 0.0 { own } else { rate }).sum();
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
    let (team, monitor) = (&*screen.team, search.monitor());
    let parts = if root.count() < SHARED_NODE { 1.0 } else { f64::INFINITY };
    let demand = |work| Demand {
        variant: search.size().min(8),
        parts,
        ..Demand::new(Operation::Search, work)
    };
    // The strategy's own forecast may take nothing to be pruned, but is enough to leave wgpu alone.
    let most = demand(search.expected_work());
    let workers = team.engine.workers.as_ref().filter(|_| !monitor.is_repetition());
    let is_chosen = workers.is_none() && team.named.len() <= 1 && !team.may_need_gpu(&most);
    if is_chosen && !team.is_watched() {
        let (decision, started) =
            (team.decide(&most, |_, _| Estimate::default(), Estimate::helps), Instant::now());
        screen.on(decision.places[0])?.search(search, root)?;
        team.record(("search", None), &most, &decision, started, monitor);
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
    // This process only deals, since it may share its cores with the workers, or be a laptop.
    if let Some(workers) = workers.filter(|_| team.on_cpu(&demand).total() > WORTH_SENDING) {
        let hands = vec![Hand::Worker(workers); workers.count];
        return share(screen, (search, &root), &hands, demand.work);
    }
    let on_gpu = |_, seat: &super::Seat| {
        let outlook = seat.outlook(search, &root);
        let own = seat.estimate(&Demand { work: outlook.device, launches: 2.0, ..demand }, true);
        let host = outlook.host / team.cpu_costs().rates[Operation::Search as usize];
        Estimate { overhead: own.overhead + host, ..own }
    };
    let mut decision = team.decide(&demand, on_gpu, Estimate::helps);
    // The CPU works while a GPU starts, and goes on unless it would only hold that up.
    if let Some((None, cpu)) = decision.alternative.filter(|_| team.is_auto())
        && cpu.total() < 8.0 * decision.estimates[0].total()
    {
        decision.places.insert(0, None);
        decision.estimates.insert(0, cpu);
    }
    decision.truncate(root.branches().len());
    let hands: Vec<_> = decision.places.iter().map(|&place| Hand::Device(place)).collect();
    let started = Instant::now();
    match hands[..] {
        [Hand::Device(place)] if place.is_none() || !team.is_auto() => {
            screen.on(place)?.search(search, root)?
        }
        _ => share(screen, (search, &root), &hands, demand.work)?,
    }
    team.record(("search", Some(search.size())), &demand, &decision, started, monitor);
    Ok(())
}

fn share(
    screen: &RoutedScreen,
    (search, root): (&Search<'_>, &Node),
    hands: &[Hand<'_>],
    work: f64,
) -> Result<()> {
    let (team, monitor, total) = (&*screen.team, search.monitor(), root.count());
    let mut dealer = Dealer {
        size: root.remaining(),
        pending: vec![root.branches()],
        rates: vec![0.0; hands.len()],
        first_range: total * (FIRST_WORK / work).min(0.125 / hands.len() as f64),
        least_range: total / MOST_RANGES,
        least_seconds: if matches!(hands, [Hand::Worker(_), ..]) { SHORTEST_TASK } else { 0.0 },
    };
    let firsts: Vec<_> = (0..hands.len()).map(|hand| (hand, dealer.take(hand))).collect();
    let dealer = Mutex::new(dealer);
    let settle = |hand: Hand<'_>, branches: Range<usize>| match hand {
        Hand::Worker(workers) => match search.send(root, branches, workers)? {
            false if !monitor.is_stopped() => Err(data_error("its clock ran ahead")),
            _ => Ok(()),
        },
        Hand::Device(place) => screen.on(place)?.search(search, root.part(branches)),
    };
    let work = |(hand, mut next): (usize, Option<Range<usize>>)| {
        while let Some(branches) = next.filter(|_| !monitor.is_stopped()) {
            let started = Instant::now();
            let (outcome, mut dealer) = (settle(hands[hand], branches.clone()), lock(&dealer));
            if let Err(fault) = outcome {
                // What it offered before the fault was refitted by the judge, and so can stay.
                dealer.pending.push(branches);
                dealer.rates[hand] = f64::MIN_POSITIVE;
                return match hands[hand] {
                    Hand::Device(place) => team
                        .survive(&[place], fault, monitor)
                        .inspect_err(|_| dealer.pending.clear()),
                    Hand::Worker(_) => {
                        warn_of_worker(&fault, monitor);
                        Ok(())
                    }
                };
            }
            dealer.rates[hand] =
                dealer.subsets(&branches) / started.elapsed().as_secs_f64().max(1e-9);
            next = dealer.take(hand);
        }
        Ok(())
    };
    at_once(firsts, work).into_iter().collect::<Result<()>>()?;
    // A range may have come back after all the others had ended.
    let local = Hand::Device(if team.is_auto() { None } else { team.named[0] });
    let left = std::mem::take(&mut lock(&dealer).pending);
    left.into_iter()
        .filter(|_| !monitor.is_stopped())
        .try_for_each(|branches| settle(local, branches))
}
