//! One population, which evolves by itself on one sample.

use std::collections::{HashMap, VecDeque};

use fastrand::Rng;

use super::archive::{Archive, Entry};
use super::hall::{Nominee, polished, score};
use crate::data::Data;
use crate::edit::{Breeder, Tangent, rounded, simplifications};
use crate::fit::{Fitter, Program, Sample};
use crate::form::{Base, FITTED, Factor, Sum};

/// Below this share of the target's squares, single precision cannot rank an RSS.
const BLURRED: f64 = 1e-10;
/// The counted work of making a form, for each unit of its complexity, beside its tangents.
const CHILD_WORK: f64 = 180.0;
/// A parent's chance is halved after so many children, and falls by e with so much complexity.
const YOUTH: f64 = 60.0;
const BREVITY: f64 = 40.0;
/// A score must fall by so many nats a row to count as progress.
const PROGRESS: f64 = 0.1;
/// The evaluations in double precision of a close fit.
const POLISH: u32 = 30;

/// What all islands share.
#[derive(Clone, Copy)]
pub(crate) struct Habitat<'a> {
    pub(crate) data: &'a Data,
    pub(crate) functions: &'a [Base],
}

impl Habitat<'_> {
    /// Whether `form` has no function that was left out, but for those of its `parent`, which may be a seed.
    fn allows(self, form: &Sum, parent: &Sum) -> bool {
        form.factors().all(|Factor { base, .. }| {
            matches!(base, Base::Column(_))
                || self.functions.contains(base)
                || parent.factors().any(|other| other.base == *base)
        })
    }
}

/// How an island lives, from one restart to the next.
#[derive(Clone, Copy, Default)]
pub(crate) struct Niche {
    pub(crate) level: usize,
    pub(crate) loss: usize,
    /// Longer forms are not kept, so that imitators cannot crowd out a short law.
    pub(crate) most_complexity: u32,
}

pub(crate) struct Island {
    pub(crate) niche: Niche,
    archive: Archive,
    pub(crate) random: Rng,
    /// How often each shape was tried.
    tried: HashMap<u64, u32, foldhash::fast::FixedState>,
    /// Forms that are tried before any random child.
    queue: VecDeque<Sum>,
    /// The forms whose programs are being fitted.
    brood: Vec<Sum>,
    tangent: Tangent,
    fitter: Fitter<f64>,
    pub(crate) nominees: Vec<Nominee>,
    best_score: f64,
    /// The forms that were fitted since its best score last fell by much.
    pub(crate) idle: usize,
    pub(crate) work: f64,
}

/// The complexity that `form` would have if its free exponents were simple ones.
fn hoped_complexity(form: &Sum) -> u32 {
    let mut loose = 0;
    form.each_factor(&mut |factor| {
        loose += u32::from(!factor.exponent.is_fixed() && factor.as_column().is_some())
    });
    form.complexity().saturating_sub(loose * FITTED + loose.saturating_sub(3))
}

impl Island {
    pub(crate) fn new(random: Rng) -> Self {
        Self {
            niche: Niche::default(),
            archive: Archive::new(1),
            random,
            tried: HashMap::default(),
            queue: VecDeque::new(),
            brood: Vec::new(),
            tangent: Tangent::default(),
            fitter: Fitter::default(),
            nominees: Vec::new(),
            best_score: f64::INFINITY,
            idle: 0,
            work: 0.0,
        }
    }

    /// Forgets all, and starts again from the `founders`.
    pub(crate) fn restart(&mut self, niche: Niche, founders: Vec<Sum>, data: &Data) {
        self.niche = niche;
        self.archive = Archive::new(self.sample(data).count);
        self.tried.clear();
        self.brood.clear();
        (self.queue, self.best_score, self.idle) = (founders.into(), f64::INFINITY, 0);
    }

    pub(crate) fn welcome(&mut self, form: &Sum) {
        self.queue.push_front(form.clone());
    }

    fn sample<'a>(&self, data: &'a Data) -> &'a Sample {
        &data.samples[data.sample_at(self.niche.level, self.niche.loss)]
    }

    /// The running sums of each entry's chance to be a parent. It is high near the front, and
    /// falls with the children that an entry has had.
    fn chances(&self, data: &Data) -> Vec<f64> {
        let mut total = 0.0;
        let sample = self.sample(data);
        let chance = |entry: &Entry| {
            let lag = (entry.rss / self.archive.bar(entry.complexity, None)).ln().max(0.0);
            let is_best = score(entry, sample, data.features) < self.best_score + 3.0;
            let youth = (1.0 + f64::from(entry.children) / YOUTH).recip();
            total += youth / (1.0 + 1.5 * lag)
                * (-f64::from(entry.complexity) / BREVITY).exp()
                * if is_best { 4.0 } else { 1.0 };
            total
        };
        self.archive.entries.iter().map(chance).collect()
    }

    /// The programs of up to `count` forms to try next.
    pub(crate) fn breed(&mut self, habitat: Habitat<'_>, count: usize) -> Vec<Program> {
        let Habitat { data, functions, .. } = habitat;
        let (sample, chances) = (self.sample(data), self.chances(data));
        // Even an island that can breed nothing must use up the budget.
        self.work += CHILD_WORK * count as f64;
        let mut programs = Vec::with_capacity(count);
        for _ in 0..4 * count {
            let is_queued = !self.queue.is_empty();
            let form = self.queue.pop_front().or_else(|| {
                let total = *chances.last()?;
                let [parent, donor] = [(); 2].map(|()| {
                    let drawn = self.random.f64() * total;
                    chances.partition_point(|&sum| sum < drawn)
                });
                let entries = &mut self.archive.entries;
                entries[parent].children += 1;
                self.work += CHILD_WORK * f64::from(entries[parent].complexity);
                let mut breeder = Breeder {
                    data,
                    sample,
                    functions,
                    random: &mut self.random,
                    tangent: &mut self.tangent,
                };
                breeder.child(&entries[parent].form, &entries[donor].form)
            });
            let Some(form) = form else { continue };
            let (complexity, tries) =
                (hoped_complexity(&form), self.tried.entry(form.shape()).or_default());
            // A shape is tried again from other constants, ever more rarely.
            let is_due = self.random.f64()
                * f64::from(*tries + 1).powf(if is_queued { 0.3 } else { 1.0 })
                < 1.0;
            let program = (is_due && complexity <= self.niche.most_complexity)
                .then(|| Program::new(&form, data.columns()));
            let Some(program) =
                program.flatten().filter(|program| 2 * program.unknowns.len() <= sample.count + 1)
            else {
                continue;
            };
            *tries += 1;
            let bar = self
                .bar(complexity, form.family())
                .clamp(BLURRED * sample.total, 1e3 * sample.total);
            programs.push(Program {
                sample: data.sample_at(self.niche.level, self.niche.loss),
                bar,
                ..program
            });
            self.brood.push(form);
            if programs.len() == count {
                break;
            }
        }
        self.work += std::mem::take(&mut self.tangent.work);
        programs
    }

    /// A family may lag behind the front, but the less the more kinds of function it has.
    fn bar(&self, complexity: u32, family: u8) -> f64 {
        let lag = [1e3, 1e3, 10.0, 1.5, 1.0, 1.0, 1.0][family.count_ones() as usize];
        self.archive.bar(complexity, Some(family)).min(lag * self.archive.bar(complexity, None))
    }

    /// Takes in what the fits of the last brood found.
    pub(crate) fn select(&mut self, habitat: Habitat<'_>, programs: &[Program]) {
        let (data, sample) = (habitat.data, self.sample(habitat.data));
        let mut promising = Vec::new();
        for (mut form, program) in std::mem::take(&mut self.brood).into_iter().zip(programs) {
            self.work += program.work(sample.points());
            self.idle += 1;
            if program.rss < program.bar {
                program.update(&mut form);
                promising.push((form, program));
            }
        }
        // The short ones first, which spares the polish of those that they outdo.
        promising.sort_by_cached_key(|(form, _)| form.complexity());
        for (form, program) in promising {
            let (complexity, is_blurred) =
                (form.complexity(), program.rss < BLURRED * sample.total);
            if self.archive.bar(complexity, None) < sample.exact_rss {
                continue;
            }
            let nearer = [0.12, 0.25, 0.5].into_iter().find_map(|reach| rounded(&form, reach));
            self.queue.extend(nearer.and_then(|form| data.admitted(form)));
            if !is_blurred && program.rss >= self.bar(complexity, form.family()) {
                continue;
            }
            let entry = if is_blurred
                || program.rss < (1e-5 * sample.total).min(self.archive.bar(complexity, None))
            {
                let (entry, work) = polished(form, data, sample, &mut self.fitter, POLISH);
                self.work += work;
                entry
            } else {
                let fault = data.fault(&form, program, &mut self.fitter);
                self.work += 2.0 * CHILD_WORK * f64::from(complexity);
                data.admitted(form)
                    .filter(|form| data.has_shape(form))
                    .map(|form| Entry::new(form, program.rss, fault))
            };
            entry.into_iter().for_each(|entry| self.admit(entry, data));
        }
        self.simplify_leaders(habitat);
    }

    fn admit(&mut self, entry: Entry, data: &Data) {
        let sample = self.sample(data);
        let score = score(&entry, sample, data.features);
        if self.archive.insert(entry) && score < self.best_score {
            if score < self.best_score - PROGRESS * sample.count as f64 {
                self.idle = 0;
            }
            self.best_score = score;
        }
    }

    /// Queues the simplifications of each new leader, and nominates it for the hall.
    fn simplify_leaders(&mut self, habitat: Habitat<'_>) {
        let (data, sample) = (habitat.data, self.sample(habitat.data));
        for place in 0..self.archive.entries.len() {
            let entry = &self.archive.entries[place];
            if entry.is_offered || !self.archive.leads(entry) {
                continue;
            }
            let is_exact = entry.rss < sample.exact_rss;
            if self.queue.len() > 64 && !is_exact {
                continue;
            }
            let mut simpler = simplifications(&entry.form, data, data.any_point(&mut self.random));
            simpler.retain(|form| habitat.allows(form, &entry.form));
            self.work += 2.5 * CHILD_WORK * f64::from(entry.complexity) * simpler.len() as f64;
            simpler.into_iter().for_each(|form| {
                if is_exact { self.queue.push_front(form) } else { self.queue.push_back(form) }
            });
            let whole = &data.samples[data.sample_at(usize::MAX, self.niche.loss)];
            // On few rows a form looks better than it is, by about its share of unknowns.
            let optimism = if whole.count > sample.count {
                1.0 + f64::from(entry.complexity) / 4.0 / sample.count as f64
            } else {
                1.0
            };
            let expected = entry.rss * optimism * whole.count as f64 / sample.count as f64;
            // One that only just loses is still a rival that the report should name.
            let expected = expected * (1.0 - 4.0 / whole.count as f64).max(0.5);
            let is_best = score(entry, sample, data.features) <= self.best_score;
            self.nominees.push(Nominee {
                entry: entry.clone(),
                loss: self.niche.loss,
                expected,
                is_exact,
                is_best,
            });
            self.archive.entries[place].is_offered = true;
        }
    }
}
