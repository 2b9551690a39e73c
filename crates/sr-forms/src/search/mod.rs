//! The search: islands breed forms, a backend fits them in batches, and a hall keeps the best.
//!
//! All that decides anything is counted, so a seed gives one result on any number of threads.

mod archive;
mod hall;
mod island;

use std::sync::Mutex;

use fastrand::Rng;
use sr_model::Result;
use sr_model::internal::Unary;

pub(crate) use self::archive::Entry;
pub(crate) use self::hall::{EXACT, Hall, description_length, polished, score};
use self::island::{Habitat, Island, Niche};
use crate::data::{Data, Domain};
use crate::fit::{Fitter, Program, Sample};
use crate::form::{Base, Factor, Product, Sum, fixed, free};
use crate::knob;

/// The islands of one of the two groups, which take turns in breeding and in being fitted.
const GROUP: usize = 4;
/// The evaluations of a form in a batch.
pub const EVALUATIONS: u32 = 16;

/// What runs a search.
pub trait Executor: Sync {
    /// Calls `work` with each number below `count`, on any threads.
    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()>;

    /// Fits each program to its sample in single precision, in up to [`EVALUATIONS`].
    fn fit(&self, samples: &[Sample], programs: &mut [Program]) -> Result<()>;
}

pub(crate) struct Search {
pub(crate) data: Data,
    functions: Vec<Base>,
    effort: f64, islands: Vec<Mutex<Island>>,
    /// The programs of the group that waits for their fits, and of the group that has them.
    batches: [Batch; 2],
    pub(crate) hall: Hall,
    founders: Vec<Sum>,
    round: usize,
    pub(crate) forms: f64,
    pub(crate) work: f64,
    /// The best score, and the work at which it last fell by much.
    record: (f64, f64),
    patterned: Option<(u64, bool)>,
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
    let powers = Product::new(free(1.0), positive.take(20).map(|column| Factor::column(column, free(1e-3))).collect());
    let mut forms = vec![Sum::from(Product::constant(free(1.0))), powers.clone().into()];
    for column in (0..data.features).filter(|&column| data.domains[column] != Domain::Positive).take(12) {
        forms.push(powers.clone().times(Factor::column(column, fixed(1.0)).into()).into());
    }
    let signed = (0..data.features).filter(|&column| data.domains[column] == Domain::Signed);
    forms.push(signed.fold(powers, |product, column| product.times(Factor::column(column, fixed(1.0)).into())).into());
    forms.into_iter().filter_map(|form| data.admitted(form)).collect()
}

impl Search { pub(crate) fn new(data: Data, functions: Vec<Base>, effort: f64, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let islands = (0..2 * GROUP).map(|_| Mutex::new(Island::new(random.fork()))).collect();
        let search = Self { hall: Hall::new(&data), founders: first_forms(&data), data, functions, effort,
            islands,
            batches: Default::default(),
            
            round: 0,
            forms: 0.0,
            work: 0.0,
            record: (f64::INFINITY, 0.0),
            patterned: None,
        };
        let data = &search.data;
for (number, island) in search.islands.iter().enumerate() {
            let niche = Niche { level: 0, loss: number % data.losses.len(), most_complexity: [45, 70][number / 2 % 2] };
            lock(island).restart(niche, search.founders.clone(), data);
        }
        search
    }

    /// Makes `forms` rivals of all that is found, and starts for some islands.
    pub(crate) fn seed(&mut self, forms: Vec<Sum>) {
        let mut fitter = Fitter::default();
        for form in forms {
            for (loss, front) in self.hall.fronts.iter_mut().enumerate() {
                let sample = &self.data.samples[self.data.sample_at(usize::MAX, loss)];
                polished(form.clone(), &self.data, sample, &mut fitter, 10).0.map(|entry| front.insert(entry));
            }
            self.islands.iter().step_by(GROUP - 1).for_each(|island| lock(island).welcome(&form));
        }
    }

    /// One group of islands selects and breeds, while the other's forms are fitted.
    pub(crate) fn step(&mut self, executor: &dyn Executor) -> Result<()> {
        let Self { data, functions, hall, .. } = &*self;
        let habitat = Habitat { data, functions,  hall };
        let islands = &self.islands[self.round % 2 * GROUP..][..GROUP];
        // Small broods climb quickly at first, and large ones keep a device busy.
        let count = (16 + self.round / 2).min((knob!("brood", 96.0) * self.effort.max(1.0).sqrt()) as usize);
        let [waiting, fitted] = std::mem::take(&mut self.batches);
        let (in_flight, broods) = (Mutex::new((waiting.programs, Ok(()))), [(); GROUP].map(|()| Mutex::new(Vec::new())));
        executor.spread(GROUP + 1, &|task| match islands.get(task) {
            Some(island) => {
                let (mut island, start) = (lock(island), fitted.counts[..task].iter().sum());
                island.select(habitat, &fitted.programs[start..][..fitted.counts[task]]);
                *lock(&broods[task]) = island.breed(habitat, count);
            }
            None => {
                let (programs, outcome) = &mut *lock(&in_flight);
                *outcome = executor.fit(&data.samples, programs);
            }
        })?;
        let (programs, outcome) = std::mem::replace(&mut *lock(&in_flight), (Vec::new(), Ok(())));
        outcome?;
        let broods = broods.map(|brood| std::mem::take(&mut *lock(&brood)));
        let bred = Batch { counts: broods.each_ref().map(Vec::len), programs: broods.into_iter().flatten().collect() };
        self.forms += programs.len() as f64;
        self.batches = [bred, Batch { programs, counts: waiting.counts }];
        self.gather();
        self.round += 1;
        Ok(())
    }

    /// Takes the islands' offers into the hall, and restarts the islands that have come to rest.
    fn gather(&mut self) {
        let data = &self.data;
        let before = self.hall.leader(data).map(|leader| leader.score);
        for island in &self.islands {
            let mut island = lock(island);
            self.work += std::mem::take(&mut island.work);
            for (loss, entry) in island.offers.drain(..) {
                self.hall.fronts[loss].insert(Entry { family: 0, ..entry });
            }
        }
        let Some(leader) = self.hall.leader(data) else { return };
        let margin = if leader.is_exact() { 0.5 } else { 0.01 * leader.sample.count as f64 + 2.0 };
        if leader.score < self.record.0 - margin {
            self.record = (leader.score, self.work);
        }
        let has_moved = before != Some(leader.score);
        let is_noisy = self.unexplained() > knob!("noisy", 0.02);
        for (number, island) in self.islands.iter().enumerate() {
            let mut island = lock(island);
            // The first island of each group refines the hall, on more rows where those tell more.
            let refines = number % GROUP == 0;
            if has_moved && (leader.is_exact() || (refines && island.niche.most_complexity > 100)) {
                island.welcome(&leader.entry.form);
            }
            let patience = knob!("idle", 1500.0) * (1.0 + self.work / knob!("grow", 4e9));
            if (island.idle as f64) < patience && !(refines && self.round == knob!("refine", 60.0) as usize) {
                continue;
            }
            let random = &mut island.random;
            let loss = if refines || random.f64() < 0.7 { leader.loss } else { random.usize(..data.losses.len()) };
            let front = self.hall.fronts[loss].entries.iter();
            let mut founders = self.founders.clone();
            let niche = if refines {
                founders.extend(front.map(|entry| entry.form.clone()));
                let is_blurred = leader.entry.rss > 1e-7 * leader.sample.total;
                Niche { level: usize::from(is_blurred) + usize::from(is_noisy && number == 0), loss, most_complexity: 140 }
            } else {
                let inherited = if random.f64() < knob!("fresh", 0.5) { 0 } else { random.u32(10..leader.entry.complexity.max(12)) };
                founders.extend(front.filter(|entry| entry.complexity <= inherited).map(|entry| entry.form.clone()));
                Niche { level: usize::from(is_noisy), loss, most_complexity: random.u32(knob!("least", 30.0) as u32..knob!("most", 80.0) as u32) }
            };
            island.restart(niche, founders, data);
        }
    }

    /// The leader's RSS as a share of the constant's.
    fn unexplained(&self) -> f64 {
        let Some(leader) = self.hall.leader(&self.data) else { return 1.0 };
        let spread = self.hall.fronts[leader.loss].entries.iter().map(|entry| entry.rss).fold(0.0, f64::max);
        leader.entry.rss / spread
    }

    /// The counted work at which it ends, as things stand.
    pub(crate) fn budget(&mut self) -> f64 {
        let (usual, since) = (knob!("budget", 3e9) * self.effort, self.record.1);
        let Some(leader) = self.hall.leader(&self.data) else { return usual };
        if leader.is_exact() {
            return since + knob!("after", 4e6) * f64::from(leader.entry.complexity);
        }
        if self.work < 0.5 * usual {
            return usual;
        }
        let shape = leader.entry.form.shape();
        let has_pattern = match self.patterned {
            Some((known, has_pattern)) if known == shape => has_pattern,
            _ => self.data.leaves_pattern(&leader.entry.form, leader.loss),
        };
        self.patterned = Some((shape, has_pattern));
        // A close fit whose residual is no noise is an imitator, and the law is worth a long search.
        if has_pattern && self.unexplained() < knob!("close", 0.01) { knob!("long", 8.0) * usual } else { (since + 0.5 * usual).clamp(usual, 1.4 * usual) }
    }
}

/// The functions of a search for which none are named.
pub const USUAL_FUNCTIONS: [Unary; 10] = [
    Unary::Exp, Unary::Log, Unary::Sin, Unary::Cos, Unary::Tanh, Unary::Asin, Unary::Acos, Unary::Atan, Unary::Erf, Unary::Abs,
];
