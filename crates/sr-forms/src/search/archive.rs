//! The best forms so far: for each family, its front of error against complexity.

use sr_model::internal::Fault;

use crate::data::handicap;
use crate::form::Sum;

/// A form must lower the RSS by this share to replace one that is as long.
const LEAST_GAIN: f64 = 0.004;

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) form: Sum,
    /// Times the handicap of its fault.
    pub(crate) rss: f64,
    pub(crate) fault: Option<Fault>,
    pub(crate) complexity: u32,
    pub(crate) family: u8,
    /// Its fitted constants, and how often it names a column.
    pub(crate) unknowns: u32,
    pub(crate) mentions: u32,
    /// The children that it has had.
    pub(crate) children: u32,
    /// Whether the hall has seen it.
    pub(crate) is_offered: bool,
}

impl Entry {
    pub(crate) fn new(form: Sum, rss: f64, fault: Option<Fault>) -> Self {
        let (complexity, family) = (form.complexity(), form.family());
        let ((free, groups), mut mentions) = (form.unknowns(), 0);
        form.each_factor(&mut |factor| mentions += u32::from(factor.as_column().is_some()));
        Self {
            form,
            rss: rss * handicap(fault),
            fault,
            complexity,
            family,
            unknowns: free + groups,
            mentions,
            children: 0,
            is_offered: false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Archive {
    pub(crate) entries: Vec<Entry>,
    /// The fall of ln RSS that each unit of complexity must bring. Less is only fitted noise.
    slope: f64,
}

impl Archive {
    pub(crate) fn new(rows: usize) -> Self {
        Self { entries: Vec::new(), slope: (0.7 / rows as f64).max(0.0005) }
    }

    /// The RSS that a form of this `complexity` must beat, among one `family` or all.
    pub(crate) fn bar(&self, complexity: u32, family: Option<u8>) -> f64 {
        let rivals = self.entries.iter().filter(|entry| {
            entry.complexity <= complexity
                && family.is_none_or(|family| entry.family & !family == 0)
        });
        let bar = |entry: &Entry| {
            entry.rss / (1.0 + LEAST_GAIN + self.slope * f64::from(complexity - entry.complexity))
        };
        rivals.map(bar).fold(f64::INFINITY, f64::min)
    }

    /// Whether no entry that is as short fits better.
    pub(crate) fn leads(&self, entry: &Entry) -> bool {
        self.entries
            .iter()
            .all(|other| other.complexity > entry.complexity || other.rss >= entry.rss)
    }

    /// The entries that do.
    pub(crate) fn leaders(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.leads(entry))
    }

    /// Adds `entry`, unless its family has a better one, and drops those that it outdoes.
    pub(crate) fn insert(&mut self, entry: Entry) -> bool {
        if entry.rss >= self.bar(entry.complexity, Some(entry.family)) {
            return false;
        }
        self.entries.retain(|other| {
            let is_rival =
                other.complexity >= entry.complexity && entry.family & !other.family == 0;
            !is_rival
                || other.rss * (1.0 + self.slope * f64::from(other.complexity - entry.complexity))
                    < entry.rss
        });
        self.entries.push(entry);
        true
    }
}
