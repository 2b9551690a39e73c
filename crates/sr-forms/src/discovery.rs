//! One search, from its rows to its front of laws.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::Result;
use sr_model::internal::{Binary, Term, Unary};

use crate::data::{Data, Limits, Rows, ShapeCheck};
use crate::fit::{Loss, Sample};
use crate::form::{Base, Factor, Sum};
use crate::front::{Front, stray_rows};
use crate::law::{Law, form_of};
use crate::search::{Executor, Search};

/// What a search may try.
pub struct Brief<'a> {
    /// What each column of the rows holds.
    pub columns: &'a [Term],
    /// The functions of one argument. Powers are always there.
    pub functions: &'a [Unary],
    /// `min`, `max` or both.
    pub extremes: &'a [Binary],
    /// The errors among which the likelihood chooses.
    pub losses: Vec<Loss>,
    /// Terms that no law may have.
    pub forbidden: Vec<Term>,
    /// The most terms of a law.
    pub most_terms: usize,
    /// Its greatest complexity.
    pub most_complexity: u32,
    /// What its values must do between the rows.
    pub shape: Option<ShapeCheck>,
}

/// Forms that one search hands to another.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Forms(Vec<Sum>);

/// All that decides the course of a group of islands, which may live in another process.
#[derive(Clone, Serialize, Deserialize)]
pub struct Archipelago {
    rows: Rows,
    losses: Vec<Loss>,
    functions: Vec<Base>,
    limits: Limits,
    founders: Forms,
    effort: f64,
    seed: u64,
}

/// A search under way.
pub struct Discovery {
    origin: Archipelago,
    search: Search,
    /// Rivals of the last front that the hall need not admit.
    guests: Forms,
}

impl Forms {
    /// Whether they can be evaluated on so many `columns`, as those of a message may not.
    fn are_sound(&self, columns: usize) -> bool {
        let is_sound = |factor: &Factor| match factor.base {
            Base::Column(column) => usize::from(column) < columns && factor.arguments.is_empty(),
            Base::Group | Base::Call(_) => factor.arguments.len() == 1,
            Base::Extreme(_) => factor.arguments.len() == 2,
        };
        self.0.iter().all(|form| form.factors().all(is_sound))
    }
}

impl Archipelago {
    /// The first of a search, with this multiple of the usual budget.
    pub fn new(rows: Rows, brief: Brief<'_>, effort: f64, seed: u64) -> Self {
        let Brief { columns, losses, most_terms, most_complexity, .. } = brief;
        let mut forbidden = Vec::new();
        if !brief.forbidden.is_empty() {
            let data = Data::new(rows.clone(), vec![Loss::Absolute]);
            let products = brief
                .forbidden
                .iter()
                .filter_map(|term| form_of(term, columns, &data))
                .flat_map(|form| form.0);
            forbidden.extend(
                products.filter(|product| !data.is_forced(product)).map(|product| product.shape()),
            );
        }
        let calls = brief
            .functions
            .iter()
            .copied()
            .map(Base::Call)
            .chain(brief.extremes.iter().copied().map(Base::Extreme));
        let (functions, limits) = (
            calls.chain([Base::Group]).collect(),
            Limits { forbidden, most_terms, most_complexity, shape: brief.shape },
        );
        Self { rows, losses, functions, limits, founders: Forms::default(), effort, seed }
    }

    /// Whether its parts agree, as those of a message may not.
    pub fn is_sound(&self) -> bool {
        self.rows.is_sound()
            && !self.losses.is_empty()
            && self
                .limits
                .shape
                .as_ref()
                .is_none_or(|shape| shape.is_sound(self.rows.columns.len()))
            && !self.functions.is_empty()
            && self.founders.are_sound(self.rows.columns.len())
    }
}

impl Discovery {
    /// Prepares the rows, and settles the islands.
    pub fn new(origin: Archipelago) -> Self {
        let mut data = Data::new(origin.rows.clone(), origin.losses.clone());
        data.limits = origin.limits.clone();
        let mut search = Search::new(data, origin.functions.clone(), origin.effort, origin.seed);
        search.seed(&origin.founders.0);
        Self { origin, search, guests: Forms::default() }
    }

    /// What its programs are fitted to.
    pub fn samples(&self) -> Arc<[Sample]> {
        self.search.data.samples.clone()
    }

    /// Makes these `sums` of terms in the `columns` rivals of all that is found, and starts for some islands.
    pub fn seed(&mut self, sums: &[Term], columns: &[Term]) {
        let forms: Vec<Sum> =
            sums.iter().filter_map(|sum| form_of(sum, columns, &self.search.data)).collect();
        self.search.seed(&forms);
    }

    /// The best forms so far.
    pub fn harvest(&self) -> Forms {
        let Some(leader) = self.search.hall.leader(&self.search.data) else {
            return Forms::default();
        };
        Forms(
            self.search.hall.fronts[leader.loss]
                .leaders()
                .map(|entry| entry.form.clone())
                .collect(),
        )
    }

    /// Further islands, which start from its best forms.
    pub fn offshoot(&self, effort: f64, seed: u64) -> Archipelago {
        Archipelago { founders: self.harvest(), effort, seed, ..self.origin.clone() }
    }

    /// An offshoot without the rows that may have misled this search, if a table of so many `rows` has any.
    pub fn without_strays(&self, rows: usize, effort: f64) -> Option<Archipelago> {
        let strays = stray_rows(&self.search.data, &self.search.hall, rows)?;
        let mut offshoot = self.offshoot(effort, self.origin.seed);
        strays.into_iter().for_each(|row| offshoot.rows.set_aside(row));
        Some(offshoot)
    }

    /// Makes the `forms` of that offshoot rivals in the front, though their RSS on all rows be greater than others'.
    pub fn invite(&mut self, forms: Forms) {
        self.guests = forms;
    }

    /// Fits the `forms` of an offshoot again, and takes them in. Returns false if they cannot be of one.
    pub fn adopt(&mut self, forms: &Forms) -> bool {
        let are_sound = forms.are_sound(self.search.data.columns());
        if are_sound {
            self.search.seed(&forms.0);
        }
        are_sound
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

    /// Whether the law of the best score so far fits exactly.
    pub fn is_exact(&self) -> bool {
        self.search.hall.leader(&self.search.data).is_some_and(|leader| leader.is_exact())
    }

    /// That law.
    pub fn leader(&self) -> Option<Law> {
        let leader = self.search.hall.leader(&self.search.data)?;
        Law::new(&leader.entry.form, leader.entry.fault, 0.0, &self.search.data)
    }

    /// The front under the likelier errors, with descriptions for a table of so many `rows`.
    pub fn front(&self, rows: usize) -> Front {
        Front::new(&self.search.data, &self.search.hall, &self.guests.0, rows)
    }
}
