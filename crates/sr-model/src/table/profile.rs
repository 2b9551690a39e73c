//! The facts from which it is guessed whether a column only labels the rows.

use serde::{Deserialize, Serialize};

use super::columns::{Categories, Column};
use crate::error::Result;
use crate::vector::widened;

/// A profile keeps so many levels of a column of text.
pub const PROFILED_LEVELS: usize = 100;

/// The two steps of that guess.
#[derive(Clone, Copy, Debug)]
pub struct LabelGuesses {
    /// The facts that matter for a column of this name.
    pub profile: fn(&str, &Column<'_>) -> ColumnProfile,
    /// Why the column is no feature, if there is a reason. It is an error if the facts leave that open.
    pub objection: fn(&str, &ColumnProfile) -> Result<Option<&'static str>>,
}

/// What the cells of a column show. The profiles of its parts merge into that of the whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnProfile {
    /// The number of cells.
    pub rows: usize,
    /// Whether all are missing.
    pub is_empty: bool,
    /// Whether its name and all its numbers suit an identifier.
    pub may_identify: bool,
    /// Whether they suit a date.
    pub may_be_date: bool,
    /// There is one while they suit an index.
    pub counter: Option<Counter>,
    /// The number of cells that hold text.
    pub texts: usize,
    /// The first of their levels.
    pub levels: Vec<String>,
    /// The number of all levels. Of merged parts that have many, it is a lower bound.
    pub level_count: usize,
}

/// Whole numbers of which no part repeats one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counter {
    /// How many there are.
    pub count: usize,
    /// The least and the greatest.
    pub range: [f64; 2],
    /// The steps of 1 between them once they are sorted, unless parts interleave.
    pub unit_steps: Option<usize>,
}

impl ColumnProfile {
    /// Adds the profile of other rows.
    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.is_empty &= other.is_empty;
        self.may_identify &= other.may_identify;
        self.may_be_date &= other.may_be_date;
        self.counter = self.counter.zip(other.counter).and_then(|(a, b)| a.merged(b));
        self.texts += other.texts;
        self.levels = Categories::new(self.levels.iter().chain(&other.levels).map(Some)).levels;
        self.level_count = self.level_count.max(other.level_count).max(self.levels.len());
        self.levels.truncate(PROFILED_LEVELS);
    }
}

impl Counter {
    /// `None` if the range is too short for all to differ.
    fn merged(self, other: Self) -> Option<Self> {
        let gap = (other.range[0] - self.range[1]).max(self.range[0] - other.range[1]);
        let steps = self.unit_steps.zip(other.unit_steps).filter(|_| gap > 0.0);
        let unit_steps = steps.map(|(a, b)| a + b + usize::from(gap == 1.0));
        let (count, range) = (self.count + other.count, widened(self.range, other.range));
        (count == 0 || count as f64 <= range[1] - range[0] + 1.0).then_some(Self {
            count,
            range,
            unit_steps,
        })
    }
}
