//! Numbers that a column spells in two ways. As codes, `1.1` and `1.10` may be two levels.

use serde::{Deserialize, Serialize};

/// A column of more values holds no codes.
const MOST_CODES: usize = 256;

/// How a file spells the first values of a column. Those of its parts merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spellings {
    /// The bits of each value, rising, with its first spelling.
    first: Vec<(u64, String)>,
    twins: Option<[String; 2]>,
}

impl Spellings {
    /// Whether more cells could still show twins.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.twins.is_none() && self.first.len() <= MOST_CODES
    }

    /// Notes that `value` was read from `cell`.
    #[inline]
    pub fn add(&mut self, value: f64, cell: &[u8]) {
        if self.is_open() {
            let text = || String::from_utf8_lossy(cell).into_owned();
            match self.first.binary_search_by_key(&value.to_bits(), |(bits, _)| *bits) {
                Ok(known) if self.first[known].1.as_bytes() == cell => {}
                Ok(known) => self.twins = Some([self.first[known].1.clone(), text()]),
                Err(place) => self.first.insert(place, (value.to_bits(), text())),
            }
        }
    }

    /// Adds those of later rows.
    pub fn merge(&mut self, later: Self) {
        for (bits, cell) in &later.first {
            self.add(f64::from_bits(*bits), cell.as_bytes());
        }
        if self.is_open() {
            self.twins = later.twins;
        }
    }

    /// The first two spellings of one value.
    pub fn twins(&self) -> Option<&[String; 2]> {
        self.twins.as_ref()
    }
}
