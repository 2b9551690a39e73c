//! The rows behind a fit, whether they are a table's or derived from it.

use sr_model::Model;
use sr_model::internal::{Term, Variable};

use crate::data::{Dataset, RowBlocks, TermRows};
use crate::linalg::Matrix;
use crate::raw::{Mixing, RawColumns, blocks};

/// The rows behind a problem, and what they can add to a fit.
pub(crate) trait Evidence: Sync {
    /// These terms and the target, each times its scale.
    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_>;

    /// The same, unscaled and all at once.
    fn all_rows(&self, terms: &[Term]) -> Matrix {
        let source = self.rows(terms, vec![1.0; terms.len() + 1]);
        let (mut all, mut block) =
            (Matrix::zeros(source.rows(), terms.len() + 1), Matrix::default());
        for rows in blocks(0..source.rows()) {
            source.load(rows.start, rows.len(), &mut block);
            for own in 0..=terms.len() {
                all.column_mut(own)[rows.clone()].copy_from_slice(&block.column(own)[..rows.len()]);
            }
        }
        all
    }

    /// What the rows are made of.
    fn raw(&self, variables: Vec<Variable>) -> RawColumns;

    /// Whether the rows are those that the job's dataset holds.
    fn is_dataset(&self) -> bool {
        false
    }

    /// The least and the greatest value of a numeric column behind the rows.
    fn range(&self, column: &str) -> Option<[f64; 2]>;

    /// The first row of the table behind a row.
    fn table_row(&self, row: usize) -> usize;

    /// Where in its dataset a `term` is not finite, given the first such row.
    fn place_of_fault(&self, _term: &Term, row: usize) -> usize {
        row
    }

    /// May amend or drop models, and returns the place of the best. `favourite` is the criterion's.
    fn review(&self, _models: &mut Vec<Model>, favourite: usize) -> usize {
        favourite
    }
}

impl Evidence for Dataset<'_> {
    fn is_dataset(&self) -> bool {
        true
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        self.range(column)
    }

    fn table_row(&self, row: usize) -> usize {
        self.table_row(row)
    }

    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        Box::new(TermRows::new(self, terms, scales))
    }

    fn raw(&self, variables: Vec<Variable>) -> RawColumns {
        let values = variables.iter().map(|variable| self.input(variable).all(self.rows)).collect();
        let mixing = self.root_weights.clone().map_or(Mixing::Plain, Mixing::Weighted);
        RawColumns { variables, values, rows: self.rows, mixing }
    }
}
