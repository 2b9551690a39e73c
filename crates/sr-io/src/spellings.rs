//! Numbers that a column spells in two ways. As codes, `1.1` and `1.10` may be two levels.

use std::collections::HashMap;

/// A column of more values holds no codes.
const MOST_CODES: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Spellings {
    first: HashMap<u64, String>,
    /// The first two spellings of one value.
    pub twins: Option<[String; 2]>,
}

impl Spellings {
    pub fn hear(&mut self, value: f64, cell: &str) {
        if self.twins.is_none() && self.first.len() <= MOST_CODES {
            let first = self.first.entry(value.to_bits()).or_insert_with(|| cell.to_owned());
            self.twins = (first != cell).then(|| [first.clone(), cell.to_owned()]);
        }
    }
}
