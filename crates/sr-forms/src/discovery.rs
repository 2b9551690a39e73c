//! One search, from its rows to its front of laws.

use sr_model::Result;
use sr_model::internal::{Binary, Term, Unary};

use crate::data::{Data, Rows};
use crate::fit::{Fitter, Loss};
use crate::form::{Base, Sum};
use crate::law::{Law, form_of};
use crate::search::{EXACT, Entry, Executor, Search, description_length, polished, score};

/// What a search may try, and for how long.
pub struct Brief {
    /// What each column of the rows holds.
    pub columns: Vec<Term>,
    /// The functions of one argument. Powers are always there.
    pub functions: Vec<Unary>,
    /// `min`, `max` or both.
    pub extremes: Vec<Binary>,
    /// The errors among which the likelihood chooses.
    pub losses: Vec<Loss>,
    /// Terms that no law may have.
    pub forbidden: Vec<Term>,
    /// The most terms of a law.
    pub most_terms: usize,
    /// Multiplies the budget of counted work.
    pub effort: f64,
    /// The seed of all that is drawn at random.
    pub seed: u64,
}

/// A search under way.
pub struct Discovery {
    search: Search,
    columns: Vec<Term>,
}

/// The best law of each complexity.
pub struct Front {
    /// By rising complexity, each better than the one before.
    pub laws: Vec<Law>,
    /// For relative errors, the size of the target below which they no longer shrink.
    pub floor: Option<f64>,
}

impl Discovery {
    /// Prepares the `rows`.
    pub fn new(rows: Rows, brief: Brief) -> Self {
        let mut data = Data::new(rows, brief.losses, brief.most_terms);
        let forbidden = brief.forbidden.iter().filter_map(|term| Some(form_of(term, &brief.columns, &data)?.0));
        data.forbidden = forbidden.flatten().filter(|product| !data.is_forced(product)).collect();
        let calls = brief.functions.into_iter().map(Base::Call).chain(brief.extremes.into_iter().map(Base::Extreme));
        let search = Search::new(data, calls.chain([Base::Group]).collect(), brief.effort, brief.seed);
        Self { search, columns: brief.columns }
    }

    /// Makes these `sums` of terms rivals of all that is found, and starts for some islands.
    pub fn seed(&mut self, sums: &[Term]) {
        let forms = sums.iter().filter_map(|sum| form_of(sum, &self.columns, &self.search.data));
        self.search.seed(forms.collect());
    }

    /// Tries some hundreds of forms.
    pub fn step(&mut self, executor: &dyn Executor) -> Result<()> {
        self.search.step(executor)
    }

    /// The counted work so far, and that at which the search is over, as things stand.
    pub fn progress(&mut self) -> [f64; 2] {
        [self.search.work, self.search.budget()]
    }

    /// The forms that were fitted.
    pub fn forms(&self) -> f64 {
        self.search.forms
    }

    /// The law of the best score so far, and whether it fits exactly.
    pub fn leader(&self) -> Option<(Law, bool)> {
        let leader = self.search.hall.leader(&self.search.data)?;
        Some((self.law(leader.entry, leader.sample.count)?, leader.is_exact()))
    }

    fn law(&self, entry: &Entry, rows: usize) -> Option<Law> {
        let data = &self.search.data;
        Law::new(&entry.form, entry.fault, description_length(&entry.form, rows, data.features), data)
    }

    /// The front under the likelier errors, with descriptions for a table of so many `rows`.
    pub fn front(&self, rows: usize) -> Front {
        let (data, hall) = (&self.search.data, &self.search.hall);
        let loss = hall.leader(data).map_or(0, |leader| leader.loss);
        let (sample, mut fitter) = (&data.samples[data.sample_at(usize::MAX, loss)], Fitter::default());
        let finished = |form: &Sum| polished(form.clone(), data, sample, &mut fitter, 60).0;
        let mut entries: Vec<Entry> = hall.fronts[loss].entries.iter().map(|entry| &entry.form).filter_map(finished).collect();
        entries.sort_by_key(|entry| entry.complexity);
        entries.dedup_by(|longer, kept| longer.rss >= kept.rss || kept.rss <= EXACT * sample.total);
        // Beyond the best there is only more of the noise, unless further rows tell otherwise.
        let scores: Vec<f64> = entries.iter().map(|entry| score(entry, sample, data.features)).collect();
        let best = (0..entries.len()).min_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        entries.truncate(best + if rows > sample.count { 7 } else { 4 });
        let floor = (sample.loss == Loss::Relative).then(|| data.floor * data.target_size);
        Front { laws: entries.iter().filter_map(|entry| self.law(entry, rows)).collect(), floor }
    }
}
