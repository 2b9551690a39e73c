//! A column as it is read: plain numbers, or else the text of its cells.

use sr_model::internal::Spellings;

use crate::number::{Decimal, is_gap, is_missing, point_may_group};

pub(crate) enum RawColumn {
    /// Numbers that can be read in only one way.
    Plain {
        values: Vec<f64>,
        proves_point: bool,
    },
    Spelled(Cells),
}

/// The text of a column's cells, in one allocation.
#[derive(Default)]
pub(crate) struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Each cell, unless it is missing.
    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        self.ends.iter().scan(0, |start, &end| {
            let cell = &self.text[std::mem::replace(start, end)..end];
            Some((!is_missing(cell)).then_some(cell))
        })
    }
}

/// A column during the first pass.
#[derive(Clone, Default)]
pub(crate) struct Attempt {
    values: Vec<f64>,
    pub failed: bool,
    has_point: bool,
    proves_point: bool,
    pub spellings: Spellings,
}

impl Attempt {
    pub fn push(&mut self, cell: &str) {
        if self.failed {
            return;
        }
        match cell.parse::<f64>() {
            Ok(value) if value.is_finite() => {
                self.values.push(value);
                self.spellings.add(value, cell.as_bytes());
                if !self.proves_point && cell.contains('.') {
                    self.has_point = true;
                    self.proves_point = !point_may_group(cell);
                }
            }
            _ if is_gap(cell) => self.values.push(f64::NAN),
            _ => self.failed = true,
        }
    }

    pub fn finish(self, decimal: Option<Decimal>) -> RawColumn {
        let points_are_decimal = decimal.map_or(self.proves_point, |mark| mark == Decimal::Point);
        if self.failed || (self.has_point && !points_are_decimal) {
            return RawColumn::Spelled(Cells::default());
        }
        RawColumn::Plain { values: self.values, proves_point: self.proves_point }
    }
}
