//! The raw columns of a fit, for work that evaluates terms again and again.

use std::ops::Range;

use sr_model::internal::{Term, Variable};

/// The rows that are evaluated together.
pub const BLOCK_ROWS: usize = 256;

/// Some variables' values on each *sample*, and how samples make the fitted rows.
#[derive(Clone)]
pub struct RawColumns {
    /// What the columns hold.
    pub variables: Vec<Variable>,
    /// One column for each variable.
    pub values: Vec<Vec<f64>>,
    /// The number of fitted rows.
    pub rows: usize,
    /// How a term's values on the samples make its values on the rows.
    pub mixing: Mixing,
}

/// How samples make rows.
#[derive(Clone)]
pub enum Mixing {
    /// Each sample is a row.
    Plain,
    /// The same, times the root of its weight.
    Weighted(Vec<f64>),
    /// A row is a weighted sum of consecutive samples: the first of them, and the weights.
    /// Neither end of a window ever falls.
    Windows(Vec<(usize, Vec<f64>)>),
}

impl RawColumns {
    /// The column of `variable`.
    pub fn place(&self, variable: &Variable) -> Option<usize> {
        self.variables.iter().position(|known| known == variable)
    }

    /// The samples that some rows read.
    pub(crate) fn samples(&self, rows: Range<usize>) -> Range<usize> {
        match &self.mixing {
            Mixing::Windows(windows) => {
                let (last, weights) = &windows[rows.end - 1];
                windows[rows.start].0..last + weights.len()
            }
            _ => rows,
        }
    }

    /// Just these rows.
    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        let samples: Vec<usize> = rows.iter().flat_map(|&row| self.samples(row..row + 1)).collect();
        let picked = |values: &Vec<f64>| samples.iter().map(|&sample| values[sample]).collect();
        let mut end = 0;
        let mixing = match &self.mixing {
            Mixing::Plain => Mixing::Plain,
            Mixing::Weighted(roots) => Mixing::Weighted(picked(roots)),
            Mixing::Windows(windows) => {
                let packed = |&row: &usize| {
                    end += windows[row].1.len();
                    (end - windows[row].1.len(), windows[row].1.clone())
                };
                Mixing::Windows(rows.iter().map(packed).collect())
            }
        };
        let values = self.values.iter().map(picked).collect();
        Self { variables: self.variables.clone(), values, rows: rows.len(), mixing }
    }
}

/// `rows`, a block at a time.
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BLOCK_ROWS).map(move |start| start..rows.end.min(start + BLOCK_ROWS))
}

/// The distinct variables of `terms`.
pub(crate) fn variables_of<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Vec<Variable> {
    let mut seen = crate::HashMap::default();
    let all = terms.into_iter().flat_map(Term::variables);
    all.filter(|&variable| seen.insert(variable, ()).is_none()).cloned().collect()
}
