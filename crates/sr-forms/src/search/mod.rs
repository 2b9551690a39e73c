//! The search: islands breed forms, a backend fits them in batches, and a hall keeps the best.
//!
//! All that decides anything is counted, so a seed gives one result on any number of threads.

mod archive;
mod budget;
mod claims;
mod hall;
mod island;

use std::sync::Mutex;

use fastrand::Rng;
use sr_model::Result;
use sr_model::internal::Unary;

pub(crate) use self::archive::Entry;
use self::budget::USUAL_WORK;
use self::claims::{Claims, Homes};
use self::hall::Trial;
pub(crate) use self::hall::{Hall, description_length, polished};
pub use self::hall::{RELATIVE_NATS, few_rows_nats};
use self::island::{Habitat, Island, Niche};
use crate::data::{Data, Domain};
use crate::fit::{Fitter, Program};
use crate::form::{Base, Factor, Product, Sum, fixed, free};

/// The islands of one of the two groups, which take turns in breeding and in being fitted.
const GROUP: usize = 4;
/// The most children of one island in a round.
const BROOD: usize = 96;
/// At first an island restarts after so many forms without progress.
const PATIENCE: f64 = 1500.0;
/// The round in which the first island of each group turns to refining the hall.
const FIRST_REFINEMENT: usize = 60;
/// Where the leader leaves a greater share unexplained, few rows cannot rank forms.
const NOISY: f64 = 0.02;
/// The evaluations of a form in a batch.
pub const EVALUATIONS: u32 = 16;

/// What runs a search.
pub trait Executor: Sync {
    /// Calls `work` with each number below `count`, on any threads.
    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()>;

    /// Fits each program to its sample in single precision, in up to [`EVALUATIONS`].
    fn fit(&self, programs: &mut [Program]) -> Result<()>;
}

pub(crate) struct Search {
    pub(crate) data: Data,
    functions: Vec<Base>,
    effort: f64,
    islands: Vec<Mutex<Island>>,
    /// The programs of the group that waits for their fits, and of the group that has them.
    batches: [Batch; 2],
    homes: [Homes; 2],
    pub(crate) hall: Hall,
    /// What the islands have nominated in the last round.
    trials: Vec<Trial>,
    founders: Vec<Sum>,
    round: usize,
    pub(crate) forms: f64,
    pub(crate) work: f64,
    /// The best score, and the work at which it last fell by much.
    record: (f64, f64),
    /// The shape of the last leader that was tested, and whether its residuals have a pattern.
    patterned: Option<(u64, bool)>,
    /// For each loss, the RSS of the constant on all rows.
    spreads: Vec<f64>,
}

#[derive(Default)]
struct Batch {
    programs: Vec<Program>,
    /// The number of each island.
    counts: [usize; GROUP],
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The constant, and the product of powers that a regression on logarithms would find.
fn first_forms(data: &Data) -> Vec<Sum> {
    let positive = (0..data.features).filter(|&column| data.domains[column] == Domain::Positive);
    let powers = Product::new(
        free(1.0),
        positive.take(20).map(|column| Factor::column(column, free(1e-3))).collect(),
    );
    let mut forms = vec![Sum::from(Product::constant(free(1.0))), powers.clone().into()];
    for column in
        (0..data.features).filter(|&column| data.domains[column] != Domain::Positive).take(12)
    {
        forms.push(powers.clone().times(Factor::column(column, fixed(1.0)).into()).into());
    }
    let signed = (0..data.features).filter(|&column| data.domains[column] == Domain::Signed);
    forms.push(
        signed
            .fold(powers, |product, column| {
                product.times(Factor::column(column, fixed(1.0)).into())
            })
            .into(),
    );
    forms.into_iter().filter_map(|form| data.admitted(form)).collect()
}

impl Search {
    pub(crate) fn new(data: Data, functions: Vec<Base>, effort: f64, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let islands = (0..2 * GROUP).map(|_| Mutex::new(Island::new(random.fork()))).collect();
        let spread = |loss| {
            let mut constant = Program::new(&Product::constant(free(1.0)).into(), data.columns())
                .unwrap_or_default();
            constant.bar = f64::INFINITY;
            Fitter::<f64>::default().fit(
                &mut constant,
                &data.samples[data.sample_at(usize::MAX, loss)],
                10,
            );
            constant.rss
        };
        let mut search = Self {
            spreads: (0..data.losses.len()).map(spread).collect(),
            hall: Hall::new(&data),
            trials: Vec::new(),
            founders: first_forms(&data),
            data,
            functions,
            effort,
            islands,
            batches: Default::default(),
            homes: Default::default(),

            round: 0,
            forms: 0.0,
            work: 0.0,
            record: (f64::INFINITY, 0.0),
            patterned: None,
        };
        let data = &search.data;
        for (number, island) in search.islands.iter().enumerate() {
            let niche = Niche {
                level: 0,
                loss: number % data.losses.len(),
                most_complexity: [45, 70][number / 2 % 2],
            };
            lock(island).restart(niche, search.founders.clone(), data);
        }
        // Even a search that is stopped at once then has a front.
        search.founders.clone().iter().for_each(|form| search.offer(form));
        search
    }

    /// Makes `forms` rivals of all that is found, and starts for some islands.
    pub(crate) fn seed(&mut self, forms: &[Sum]) {
        for form in forms {
            self.offer(form);
            self.islands.iter().step_by(GROUP - 1).for_each(|island| lock(island).welcome(form));
        }
    }

    fn offer(&mut self, form: &Sum) {
        let mut fitter = Fitter::default();
        for (loss, front) in self.hall.fronts.iter_mut().enumerate() {
            let sample = &self.data.samples[self.data.sample_at(usize::MAX, loss)];
            polished(form.clone(), &self.data, sample, &mut fitter, 10)
                .0
                .map(|entry| front.insert(entry));
        }
    }

    /// One group of islands selects and breeds, while the other's forms are fitted.
    pub(crate) fn step(&mut self, executor: &dyn Executor) -> Result<()> {
        let [waiting, fitted] = std::mem::take(&mut self.batches);
        let Self { data, functions, trials, .. } = &*self;
        let habitat = Habitat { data, functions };
        let islands = &self.islands[self.round % 2 * GROUP..][..GROUP];
        // Small broods climb quickly at first, and large ones keep a device busy.
        let count = (16 + self.round / 2).min(BROOD);

        let (in_flight, broods) =
            (Mutex::new((waiting.programs, Ok(()))), [(); GROUP].map(|()| Mutex::new(Vec::new())));
        let verdicts: Vec<_> = trials.iter().map(|_| Mutex::new((None, 0.0))).collect();
        // The batch comes last, since its small parts fill any gap that the others leave.
        let claims = Claims::new(self.homes[self.round % 2]);
        executor.spread(GROUP + trials.len() + 1, &|task| match (task < GROUP)
            .then(|| claims.next())
        {
            Some(task) => {
                let (mut island, start) =
                    (lock(&islands[task]), fitted.counts[..task].iter().sum());
                island.select(habitat, &fitted.programs[start..][..fitted.counts[task]]);
                *lock(&broods[task]) = island.breed(habitat, count);
            }
            None if task < GROUP + trials.len() => {
                *lock(&verdicts[task - GROUP]) = trials[task - GROUP].run(data)
            }
            None => {
                let (programs, outcome) = &mut *lock(&in_flight);
                *outcome = executor.fit(programs);
            }
        })?;
        let (programs, outcome) = std::mem::replace(&mut *lock(&in_flight), (Vec::new(), Ok(())));
        outcome?;
        let broods = broods.map(|brood| std::mem::take(&mut *lock(&brood)));
        let bred = Batch {
            counts: broods.each_ref().map(Vec::len),
            programs: broods.into_iter().flatten().collect(),
        };
        self.forms += programs.len() as f64;
        self.homes[self.round % 2] = claims.homes();
        self.batches = [bred, Batch { programs, counts: waiting.counts }];
        let before = self.hall.leader(&self.data).map(|leader| leader.score);
        for verdict in verdicts {
            let (entry, work) = std::mem::take(&mut *lock(&verdict));
            entry.map(|(loss, entry)| self.hall.fronts[loss].insert(entry));
            self.work += work;
        }
        self.gather(before);
        self.round += 1;
        Ok(())
    }

    /// Collects the islands' nominees, and restarts the islands that have come to rest. The leader
    /// had this score `before` the round.
    fn gather(&mut self, before: Option<f64>) {
        let (data, mut nominees) = (&self.data, Vec::new());
        for island in &self.islands {
            let mut island = lock(island);
            self.work += std::mem::take(&mut island.work);
            nominees.append(&mut island.nominees);
        }
        self.trials = self.hall.trials(nominees, data);
        let Some(leader) = self.hall.leader(data) else { return };
        let margin = if leader.is_exact() { 0.5 } else { 0.01 * leader.sample.count as f64 + 2.0 };
        if leader.score < self.record.0 - margin {
            self.record = (leader.score, self.work);
        }
        let has_moved = before != Some(leader.score);
        let is_noisy = self.unexplained() > NOISY;
        for (number, island) in self.islands.iter().enumerate() {
            let mut island = lock(island);
            // The first island of each group refines the hall, on more rows where those tell more.
            let refines = number % GROUP == 0;
            if has_moved && (leader.is_exact() || (refines && island.niche.most_complexity > 100)) {
                island.welcome(&leader.entry.form);
            }
            let patience = PATIENCE * (1.0 + self.work / USUAL_WORK);
            if (island.idle as f64) < patience && !(refines && self.round == FIRST_REFINEMENT) {
                continue;
            }
            let random = &mut island.random;
            let loss = if refines || random.f64() < 0.7 {
                leader.loss
            } else {
                random.usize(..data.losses.len())
            };
            let front = self.hall.fronts[loss].leaders();
            let mut founders = self.founders.clone();
            let niche = if refines {
                founders.extend(front.map(|entry| entry.form.clone()));
                let is_blurred = leader.entry.rss > 1e-7 * leader.sample.total;
                Niche {
                    level: usize::from(is_blurred) + usize::from(is_noisy && number == 0),
                    loss,
                    most_complexity: 140,
                }
            } else {
                let inherited =
                    if random.bool() { 0 } else { random.u32(10..leader.entry.complexity.max(12)) };
                founders.extend(
                    front
                        .filter(|entry| entry.complexity <= inherited)
                        .map(|entry| entry.form.clone()),
                );
                Niche { level: usize::from(is_noisy), loss, most_complexity: random.u32(30..80) }
            };
            island.restart(niche, founders, data);
        }
    }

    /// The leader's RSS as a share of the constant's.
    fn unexplained(&self) -> f64 {
        let Some(leader) = self.hall.leader(&self.data) else { return 1.0 };
        leader.entry.rss / self.spreads[leader.loss]
    }
}

/// The functions of a search for which none are named.
pub const USUAL_FUNCTIONS: [Unary; 11] = [
    Unary::Exp,
    Unary::Log,
    Unary::Sin,
    Unary::Cos,
    Unary::Tan,
    Unary::Tanh,
    Unary::Asin,
    Unary::Acos,
    Unary::Atan,
    Unary::Erf,
    Unary::Abs,
];
