//! Rounds of starts and local steps, for all data sets at once.

use std::ops::Range;

use fastrand::Rng;
use sr_model::Result;
use sr_model::internal::{ParameterBounds, Term};

use super::judge::{EXACT, Found, Judge, starts_afresh};
use super::problem::FormulaProblem;
use crate::backend::Devices;
use crate::problem::{FIRST_DAMPING, Polisher, Starts, Subset};
use crate::rows::Observations;
use crate::select::Swarm;
use crate::settings::Settings;

/// The sets that are searched thoroughly first. Their minima are starts for all others.
const PILOTS: usize = 4;
/// The counted work of the pilots, and of the others after their first round.
const PILOT_WORK: f64 = 8e9;
const LATER_WORK: f64 = 6e8;
const ISLANDS: usize = 8;
/// The small rounds in which a set's minimum may be confirmed.
const SECOND_OPINIONS: u64 = 4;
/// Where so many settled sets have had a further round, and none has gained, the rest need none.
const WITNESSES: usize = 500;
/// The most starts that are held at once.
const MOST_STARTS: usize = 1 << 18;

/// So many islands of starts for each set, of which each sends its best downhill.
#[derive(Clone, Copy)]
struct Round {
    number: u64,
    islands: usize,
    particles: usize,
}

struct Search<'a> {
    problem: &'a FormulaProblem,
    subsets: Vec<Subset>,
    swarm: Option<Swarm<'a>>,
    devices: Devices<'a>,
    seed: u64,
    /// Positions that every set tries first.
    anchors: Vec<Vec<f64>>,
    found: Vec<Found>,
}

impl Search<'_> {
    fn width(&self) -> usize {
        self.problem.nonlinear.len()
    }

    fn steps(&self) -> usize {
        (20 + 15 * self.width()).min(100)
    }

    fn work(&self, set: usize, round: Round) -> f64 {
        (round.islands * (round.particles / 2 + self.steps() / 3)) as f64
            * (self.subsets[set].work(&self.problem.varpro.raw) + 1e3)
    }

    /// The objective of each start, after so many `steps`.
    fn descend(&self, starts: &mut Starts, steps: usize) -> Result<Vec<f64>> {
        if let Some(swarm) = &self.swarm {
            return swarm.optimise(&self.subsets, starts, steps);
        }
        let (varpro, subsets, width, all) =
            (&self.problem.varpro, &self.subsets, self.width(), &*starts);
        let descend = |part: Range<usize>| {
            let mut polisher = Polisher::default();
            let one = |at: usize| {
                let (subset, start) =
                    (&subsets[all.subsets[at] as usize], &all.positions[at * width..][..width]);
                polisher
                    .descend(varpro, subset, start, steps, FIRST_DAMPING)
                    .map(|fit| (fit.objective, fit.position))
            };
            part.map(one).collect()
        };
        let work = 4.0 * subsets[0].work(&varpro.raw) * (1 + steps / 3) as f64;
        let ends = self
            .devices
            .monitor
            .on_cpu("optimise", || self.devices.map(all.subsets.len(), work, descend))?;
        self.devices.monitor.check()?;
        let keep = |(end, position): (Option<(f64, Vec<f64>)>, &mut [f64])| {
            end.inspect(|(_, end)| position.copy_from_slice(end))
                .map_or(f64::INFINITY, |(objective, _)| objective)
        };
        Ok(ends.into_iter().zip(starts.positions.chunks_mut(width)).map(keep).collect())
    }

    /// The starts of each island of the `open` sets. They depend on no thread, and on no other set.
    fn scatter(&self, open: &[usize], round: Round) -> Result<Starts> {
        let Self { problem, subsets, anchors, found, seed, .. } = self;
        let width = self.width();
        let island = |at: usize| {
            let (set, island) = (open[at / round.islands], at % round.islands);
            let mut random = Rng::with_seed(
                Rng::with_seed(seed ^ (set as u64) << 32 ^ round.number << 8 ^ island as u64)
                    .u64(..),
            );
            let best = &found[set].position;
            let mut known = (!best.is_empty())
                .then_some(best)
                .into_iter()
                .chain(anchors)
                .filter(|_| round.number == 0 && island == 0);
            let is_fresh = best.is_empty() || width == 1 || starts_afresh(island);
            let open = if is_fresh { u64::MAX } else { problem.some_parameters(&mut random) };
            let mut positions = vec![0.0; round.particles * width];
            for position in positions.chunks_mut(width) {
                let given = known.next();
                position.copy_from_slice(
                    &given
                        .unwrap_or(best)
                        .iter()
                        .copied()
                        .chain(std::iter::repeat(0.0))
                        .take(width)
                        .collect::<Vec<_>>(),
                );
                if given.is_none() {
                    problem.redraw(&subsets[set], position, open, &mut random);
                }
            }
            positions
        };
        let islands = self.devices.map(
            open.len() * round.islands,
            (1000 * round.particles * width) as f64,
            |part| part.map(island).collect(),
        )?;
        let mut starts = Starts::with_capacity(islands.len() * round.particles, width);
        for (at, positions) in islands.iter().enumerate() {
            positions
                .chunks(width)
                .for_each(|position| starts.push(open[at / round.islands] as u32, position));
        }
        Ok(starts)
    }

    fn run(&mut self, open: &[usize], round: Round) -> Result<()> {
        let width = self.width();
        for open in open.chunks((MOST_STARTS / (round.islands * round.particles)).max(1)) {
            let mut starts = self.scatter(open, round)?;
            let mut leaders = Starts::default();
            for (island, objectives) in
                self.descend(&mut starts, 0)?.chunks(round.particles).enumerate()
            {
                let best = (0..round.particles)
                    .min_by(|&a, &b| objectives[a].total_cmp(&objectives[b]))
                    .unwrap_or(0)
                    + island * round.particles;
                leaders.push(starts.subsets[best], &starts.positions[best * width..][..width]);
            }
            let objectives = self.descend(&mut leaders, self.steps())?;
            let (problem, subsets, known) = (self.problem, &self.subsets, &self.found);
            let judge = |part: Range<usize>| {
                let mut judge = Judge::new(problem);
                let one = |at: usize| {
                    let islands = at * round.islands..(at + 1) * round.islands;
                    let ends = islands.map(|island| {
                        (objectives[island], &leaders.positions[island * width..][..width])
                    });
                    judge.after_round(&subsets[open[at]], &known[open[at]], ends.collect())
                };
                part.map(one).collect()
            };
            let found = self.devices.map(
                open.len(),
                30.0 * self.subsets[open[0]].work(&self.problem.varpro.raw),
                judge,
            )?;
            open.iter().zip(found).for_each(|(&set, found)| self.found[set] = found);
        }
        Ok(())
    }

    fn later_round(&self, number: u64) -> Round {
        Round { number, islands: ISLANDS, particles: 16 * self.width() }
    }

    /// Those of the `sets` that may gain by further rounds.
    fn doubtful(&mut self, mut sets: Vec<usize>) -> Result<Vec<usize>> {
        let settled: Vec<usize> =
            sets.iter().copied().filter(|&set| self.found[set].is_settled).collect();
        if settled.len() >= WITNESSES {
            let witnesses = Rng::with_seed(self.seed).choose_multiple(settled, WITNESSES);
            self.run(&witnesses, self.later_round(1 << 20))?;
            if witnesses.iter().all(|&set| self.found[set].idle_rounds > 0) {
                sets.retain(|&set| !self.found[set].is_settled);
            }
        }
        Ok(sets)
    }

    /// Further rounds for these `sets`, the most doubtful first, for as long as the `work` lasts.
    fn persist(&mut self, sets: &[usize], mut work: f64) -> Result<()> {
        let patience = 2 + 4 * self.width() * self.width().min(3);
        let mut round = self.later_round(0);
        let mut open = sets.to_vec();
        while !open.is_empty() && !self.devices.monitor.is_stopped() {
            round.number += 1;
            open.sort_by(|&a, &b| {
                let [a, b] = [a, b].map(|set| &self.found[set]);
                a.is_settled.cmp(&b.is_settled).then(b.objective.total_cmp(&a.objective))
            });
            let (mut share, mut is_first) = (work / 3.0, work > 0.0);
            open.retain(|&set| {
                let cost = self.work(set, round);
                share -= cost;
                let is_kept = share >= 0.0 || std::mem::take(&mut is_first);
                is_first = false;
                work -= if is_kept { cost } else { 0.0 };
                is_kept
            });
            self.run(&open, round)?;
            for &set in &open {
                let found = &mut self.found[set];
                found.is_settled |= found.idle_rounds >= patience / 3;
            }
            open.retain(|&set| {
                self.found[set].idle_rounds < patience && self.found[set].objective > EXACT
            });
        }
        Ok(())
    }
}

/// The best `constants` of `formula` on each set of `data`. `starts` holds values that may be near: none,
/// some for all sets, or one for each.
pub(crate) fn search_constants(
    formula: &Term,
    constants: &[ParameterBounds],
    data: &Observations,
    starts: &[Vec<f64>],
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Vec<Found>> {
    let (seed, count) = (settings.seed, data.sets.len());
    let problem = &devices.monitor.on_cpu("moments", || {
        FormulaProblem::new(formula, constants, data, &mut Rng::with_seed(seed))
    });
    let none = Found {
        constants: Vec::new(),
        fault: None,
        is_settled: false,
        objective: f64::INFINITY,
        position: Vec::new(),
        idle_rounds: 0,
    };
    if problem.nonlinear.is_empty() {
        return Ok(vec![
            Found { constants: vec![0.0; constants.len()], is_settled: true, ..none };
            count
        ]);
    }
    let Some(subsets) = problem.subsets.iter().cloned().collect::<Option<Vec<Subset>>>() else {
        let marked = |subset: &Option<Subset>| Found {
            constants: subset.iter().map(|_| f64::NAN).collect(),
            ..none.clone()
        };
        return Ok(problem.subsets.iter().map(marked).collect());
    };
    let swarm = (!problem.has_offset)
        .then(|| Swarm::new(&problem.varpro, subsets[0].plain.len(), seed, devices))
        .transpose()?;
    let mut search = Search {
        problem,
        subsets,
        swarm,
        devices,
        seed,
        anchors: Vec::new(),
        found: vec![none; count],
    };
    let positions = starts.iter().map(|start| problem.position(start));
    match starts.len() == count {
        true => search
            .found
            .iter_mut()
            .zip(positions)
            .for_each(|(found, position)| found.position = position),
        false => search.anchors.extend(positions),
    }
    let (pilots, others): (Vec<usize>, Vec<usize>) =
        (0..count).partition(|set| set % count.div_ceil(PILOTS) == 0);
    let first = |search: &Search<'_>| Round {
        number: 0,
        islands: 2,
        particles: (4 * search.width()).max(search.anchors.len() + 1),
    };
    search.run(&pilots, first(&search))?;
    search.persist(&pilots, PILOT_WORK * settings.effort)?;
    let minima = pilots.iter().map(|&set| search.found[set].position.clone());
    search.anchors.extend(minima.filter(|position| !position.is_empty()));
    search.run(&others, first(&search))?;
    let mut unsettled = others.clone();
    for number in 1..=SECOND_OPINIONS {
        unsettled.retain(|&set| !search.found[set].is_settled);
        search.run(&unsettled, Round { number: number << 21, ..first(&search) })?;
    }
    let others = search.doubtful(others)?;
    search.persist(&others, LATER_WORK * settings.effort * search.width().pow(2) as f64)?;
    Ok(search.found)
}
