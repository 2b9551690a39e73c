//! The search for each subset's best basin, from its bounds alone.
//!
//! An *island* is a small synchronous particle swarm, whose best point then takes local steps.
//! Islands are independent, so a minimum that several of them reach is probably the lowest.

use std::cell::OnceCell;

use fastrand::Rng;
use sr_model::Result;
use sr_model::internal::ParameterBounds;

use crate::backend::{Devices, Optimiser};
use crate::problem::{Starts, Subset, VarProProblem};

/// A subset is settled once this many islands have reached its best minimum.
const WITNESSES: usize = 3;
/// Objectives within this share of each other, or within rounding, are one minimum.
const SAME_MINIMUM: f64 = 1e-5;
const ROUNDING: f64 = 1e-12;
/// No search has the islands to exhaust more.
const MOST_MINIMA: usize = 64;
/// Clerc and Kennedy's constriction.
const INERTIA: f64 = 0.7298;
const PULL: f64 = 1.4962;
/// Each round has twice the islands of the last, and twice the particles on each.
const MOST_ROUNDS: u32 = 7;

/// The counted work that a search may spend.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// On a first round larger than the least.
    first_work: f64,
    later_work: f64,
    /// Whether a hint for every parameter stands in for one generation of the first round, and
    /// witnesses end the search however many other minima there are.
    is_quick: bool,
}

impl Effort {
    /// For the subsets of one step of a strategy.
    pub(super) const QUICK: Self = Self { first_work: 1e7, later_work: 2e8, is_quick: true };
    /// For what is reported.
    pub(crate) const THOROUGH: Self = Self { first_work: 3e8, later_work: 6e9, is_quick: false };
}

/// The best that is known of one subset.
#[derive(Clone, Default)]
pub(crate) struct Basin {
    pub(super) objective: f64,
    pub(crate) position: Vec<f64>,
    witnesses: usize,
    /// The islands that found a fit, and the distinct minima among the first of them.
    islands: usize,
    minima: Vec<f64>,
}

impl Basin {
    pub(crate) fn is_settled(&self) -> bool {
        self.witnesses >= WITNESSES
    }

    /// Whether `objective` is as low as its minimum.
    pub(super) fn reaches(&self, objective: f64) -> bool {
        objective <= self.objective * (1.0 + SAME_MINIMUM) + ROUNDING
    }

    /// Whether a narrow basin is unlikely to hide among the others: by Boender and Rinnooy Kan's
    /// estimate of the number of minima, all have been met. Nothing is below an exact fit.
    fn is_explored(&self) -> bool {
        let (met, islands) = (self.minima.len(), self.islands);
        met <= 1 || self.objective <= ROUNDING || islands > 2 * met * met + 3 * met + 2
    }

    fn record(&mut self, objective: f64, position: &[f64]) {
        let is_same =
            |other: &f64| (objective - other).abs() <= SAME_MINIMUM * objective.min(1.0) + ROUNDING;
        if objective.is_finite() {
            self.islands += 1;
            if self.minima.len() < MOST_MINIMA && !self.minima.iter().any(is_same) {
                self.minima.push(objective);
            }
        }
        if is_same(&self.objective) {
            self.witnesses += 1;
        } else if objective < self.objective {
            self.witnesses = 1;
        }
        if objective < self.objective {
            self.objective = objective;
            self.position.copy_from_slice(position);
        }
    }
}

/// The size of one round, which is that of the subset with the most parameters.
#[derive(Clone, Copy)]
struct Round {
    islands: usize,
    particles: usize,
    generations: usize,
    steps: usize,
}

impl Round {
    fn first(parameters: usize) -> Self {
        Self {
            islands: WITNESSES,
            particles: 4 * parameters,
            generations: (1 + parameters).min(6),
            steps: (20 + 15 * parameters).min(100),
        }
    }

    /// The looks at one subset. Most descents end early, and a look without derivatives costs half.
    fn looks(self) -> f64 {
        (self.islands * (self.particles * self.generations / 2 + self.steps / 4)) as f64
    }
}

fn most_parameters(subsets: &[Subset]) -> usize {
    subsets.iter().map(|subset| subset.shape.parameters.len()).max().unwrap_or(0)
}

pub(crate) struct Swarm<'a> {
    pub(super) varpro: &'a VarProProblem,
    devices: Devices<'a>,
    optimiser: Box<dyn Optimiser + 'a>,
    /// For the starts that the device leaves to the host.
    spare: OnceCell<Result<Box<dyn Optimiser + 'a>>>,
    random: Rng,
}

impl<'a> Swarm<'a> {
    /// No subset will have more than `most_plain` plain terms.
    pub(crate) fn new(
        varpro: &'a VarProProblem,
        most_plain: usize,
        seed: u64,
        devices: Devices<'a>,
    ) -> Result<Self> {
        let optimiser = devices.backend.optimiser(varpro, most_plain, devices.monitor)?;
        let (spare, random) = (OnceCell::new(), Rng::with_seed(seed));
        Ok(Self { varpro, devices, optimiser, spare, random })
    }

    /// The counted work of the least search of `size` terms, of which one is an average parametric one.
    pub(super) fn least_work(&self, size: usize) -> f64 {
        let VarProProblem { form, raw, .. } = self.varpro;
        let parameters = form.slopes.len().div_ceil(form.terms.len()).max(1);
        let operations = (2 + parameters) * (size + parameters + 8);
        Round::first(parameters).looks()
            * ((raw.samples(0..raw.rows).len() + 128) * operations) as f64
    }

    /// Each subset's best basin. One particle of each starts at what `hint` knows.
    pub(crate) fn search(
        &mut self,
        subsets: &[Subset],
        hint: &[Option<f64>],
        Effort { first_work, mut later_work, is_quick }: Effort,
    ) -> Result<Vec<Basin>> {
        let middle = self.varpro.form.ends.iter().map(|[least, most]| least.midpoint(*most));
        let unknown =
            Basin { objective: f64::INFINITY, position: middle.collect(), ..Basin::default() };
        let mut basins = vec![unknown; subsets.len()];
        let parameters = most_parameters(subsets);
        if parameters == 0 {
            return Ok(basins);
        }
        let works: Vec<f64> = subsets.iter().map(|subset| subset.work(&self.varpro.raw)).collect();

        let mut round = Round::first(parameters);
        let least_work = round.looks() * works.iter().sum::<f64>();
        round.islands *= ((first_work / least_work) as usize).clamp(1, 4 * (1 + parameters));
        later_work += least_work;
        let mut open: Vec<u32> = (0..subsets.len() as u32).collect();
        for number in 0..MOST_ROUNDS {
            // Parts bound the memory.
            let part = ((1 << 18) / (round.islands * round.particles)).max(1);
            for part in open.chunks(part) {
                let hint = if number == 0 { hint } else { &[] };
                let is_known = is_quick && number == 0 && !hint.contains(&None);
                let generations = round.generations - usize::from(is_known);
                let (ends, objectives) =
                    self.run(Round { generations, ..round }, subsets, part, hint)?;
                let positions = ends.positions.chunks_exact(self.varpro.form.ends.len());
                for (island, position) in positions.enumerate() {
                    basins[ends.subsets[island] as usize].record(objectives[island], position);
                }
            }
            round = Round { islands: 2 * round.islands, particles: 2 * round.particles, ..round };
            // What is left of the work goes to the most promising.
            let is_done = |basin: &Basin| basin.is_settled() && (is_quick || basin.is_explored());
            open.retain(|&subset| !is_done(&basins[subset as usize]));
            let objective = |subset: u32| basins[subset as usize].objective;
            open.sort_by(|&a, &b| objective(a).total_cmp(&objective(b)));
            open.retain(|&subset| {
                let work = round.looks() * works[subset as usize];
                (work <= later_work).then(|| later_work -= work).is_some()
            });
            if open.is_empty() || self.devices.monitor.is_stopped() {
                break;
            }
        }
        Ok(basins)
    }

    /// Positions all over the ranges, for `subsets` that limits spoil. There are none without limits.
    pub(super) fn spare_starts(&mut self, subsets: &[Subset], effort: Effort) -> Vec<f64> {
        const ISLANDS: usize = 6;
        let VarProProblem { limits, probes, form, raw, .. } = self.varpro;
        let parameters = most_parameters(subsets);
        if (limits.is_none() && probes.is_none()) || parameters == 0 {
            return Vec::new();
        }
        let work = subsets.iter().map(|subset| subset.work(raw)).sum::<f64>() * ISLANDS as f64;
        let particles =
            ((effort.first_work / work) as usize).clamp(4 * parameters, 128 * parameters);
        let mut starts = vec![0.0; ISLANDS * particles * form.ends.len()];
        for (number, island) in starts.chunks_exact_mut(particles * form.ends.len()).enumerate() {
            self.scatter(island, number);
        }
        starts
    }

    /// Where each island of each of the subsets `open` ends.
    fn run(
        &mut self,
        round: Round,
        subsets: &[Subset],
        open: &[u32],
        hint: &[Option<f64>],
    ) -> Result<(Starts, Vec<f64>)> {
        let ends = &self.varpro.form.ends;
        let (width, span) = (ends.len(), ends.len() * round.particles);
        let count = open.len() * round.islands * round.particles;
        let (mut now, mut island) = (Starts::with_capacity(count, width), vec![0.0; span]);
        for &subset in open {
            for number in 0..round.islands {
                self.scatter(&mut island, number);
                for (position, hint) in island.iter_mut().zip(hint).filter(|_| number == 0) {
                    *position = hint.unwrap_or(*position);
                }
                island.chunks_exact(width).for_each(|position| now.push(subset, position));
            }
        }
        let mut lowest = self.optimise(subsets, &mut now, 0)?;
        let mut bests = now.positions.clone();
        let leader = |lowest: &[f64]| {
            (0..lowest.len()).min_by(|&a, &b| lowest[a].total_cmp(&lowest[b])).unwrap_or(0) * width
        };
        let reach = |[least, most]: &[f64; 2]| (most - least) / round.particles as f64;
        let reaches = ends.iter().map(reach).cycle().take(bests.len());
        let mut velocities: Vec<f64> =
            reaches.map(|by| by * (2.0 * self.random.f64() - 1.0)).collect();
        for _ in 1..round.generations {
            for (number, lowest) in lowest.chunks_exact(round.particles).enumerate() {
                let first = number * span;
                let leading = &bests[first + leader(lowest)..][..width];
                let goals = leading.iter().zip(ends).cycle();
                for (at, (leading, [least, most])) in (first..first + span).zip(goals) {
                    let (position, velocity) = (&mut now.positions[at], &mut velocities[at]);
                    let pull = self.random.f64() * (bests[at] - *position)
                        + self.random.f64() * (leading - *position);
                    *velocity = INERTIA * *velocity + PULL * pull;
                    if !(*least..=*most).contains(&(*position + *velocity)) {
                        *velocity *= -0.5;
                    }
                    *position = (*position + *velocity).clamp(*least, *most);
                }
            }
            for (at, objective) in self.optimise(subsets, &mut now, 0)?.into_iter().enumerate() {
                if objective < lowest[at] {
                    lowest[at] = objective;
                    bests[at * width..][..width]
                        .copy_from_slice(&now.positions[at * width..][..width]);
                }
            }
        }
        let mut leaders = Starts::with_capacity(count / round.particles, width);
        for (number, lowest) in lowest.chunks_exact(round.particles).enumerate() {
            let position = &bests[number * span + leader(lowest)..][..width];
            leaders.push(now.subsets[number * round.particles], position);
        }
        let objectives = self.optimise(subsets, &mut leaders, round.steps)?;
        Ok((leaders, objectives))
    }

    /// A Latin hypercube. Every third island spreads a linear range that comes near zero by
    /// magnitude, since a generous bound may be a thousand times the value. Every sixth spreads a
    /// logarithmic range by value, since the basins of a frequency are evenly spaced.
    fn scatter(&mut self, island: &mut [f64], number: usize) {
        const DECADES: f64 = 5.0;
        let form = &self.varpro.form;
        let (width, count) = (form.ends.len(), island.len() / form.ends.len());
        for (parameter, &[least, most]) in form.ends.iter().enumerate() {
            let centre = 0f64.clamp(least, most);
            let by_magnitude = number % 3 == 2
                && !form.bounds[parameter].logarithmic
                && centre.abs() < 0.01 * (most - least);
            for particle in 0..count {
                let share = (particle as f64 + self.random.f64()) / count as f64;
                let mut position = least + share * (most - least);
                if by_magnitude {
                    let end = if position < centre { least } else { most };
                    let decades = DECADES * (1.0 - (position - centre) / (end - centre));
                    position = centre + (end - centre) * 0.1f64.powf(decades.min(DECADES));
                }
                if let ParameterBounds { low, high, logarithmic: true, .. } = form.bounds[parameter]
                    && number % 6 == 5
                {
                    position = (low + share * (high - low)).ln();
                }
                island[particle * width + parameter] = position.clamp(least, most);
                let other = if width > 1 { self.random.usize(..=particle) } else { particle };
                island.swap(particle * width + parameter, other * width + parameter);
            }
        }
    }

    /// The objective of each start. The host takes those that the device declines.
    pub(crate) fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
    ) -> Result<Vec<f64>> {
        let (Devices { host, monitor, .. }, width) = (self.devices, self.varpro.form.ends.len());
        self.optimiser.optimise(subsets, starts, steps, monitor)?;
        let declined: Vec<usize> =
            (0..starts.subsets.len()).filter(|&at| starts.objectives[at].is_none()).collect();
        if !declined.is_empty() {
            let mut rest = Starts::default();
            for &at in &declined {
                rest.push(starts.subsets[at], &starts.positions[at * width..][..width]);
            }
            let spare = self.spare.get_or_init(|| host.optimiser(self.varpro, 0, monitor));
            spare.as_ref().map_err(Clone::clone)?.optimise(subsets, &mut rest, steps, monitor)?;
            for (index, at) in declined.into_iter().enumerate() {
                starts.objectives[at] = rest.objectives[index];
                starts.positions[at * width..][..width]
                    .copy_from_slice(&rest.positions[index * width..][..width]);
            }
        }
        Ok(starts.objectives.iter().map(|objective| objective.unwrap_or(f64::INFINITY)).collect())
    }
}
