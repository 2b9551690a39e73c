//! Some rows of a job as a job of their own.

use sr_model::internal::{Term, Variable};

use crate::backend::Devices;
use crate::data::{Dataset, RowBlocks};
use crate::estimate::Evidence;
use crate::job::Job;
use crate::linalg::Matrix;
use crate::raw::{BLOCK_ROWS, RawColumns};
use crate::settings::Settings;

pub(super) struct Sample<'a> {
    data: Dataset<'a>,
    /// The rows, where they are derived from the table and not held by a dataset.
    derived: Option<Picked<'a, &'a dyn Evidence>>,
}

/// Some `rows` of a `source`, which never fall but may repeat.
struct Picked<'a, S> {
    source: S,
    rows: &'a [u32],
}

impl<'a> Sample<'a> {
    pub(super) fn new(Job { evidence, data, .. }: Job<'a>, rows: &'a [u32]) -> Self {
        match evidence.is_dataset() {
            true => Self { data: data.picked(rows), derived: None },
            false => Self {
                data: data.alike(rows.len()),
                derived: Some(Picked { source: evidence, rows }),
            },
        }
    }

    pub(super) fn evidence(&self) -> &dyn Evidence {
        match &self.derived {
            Some(derived) => derived,
            None => &self.data,
        }
    }

    pub(super) fn job<'b>(&'b self, settings: &'b Settings, devices: Devices<'b>) -> Job<'b> {
        Job { evidence: self.evidence(), data: &self.data, settings, devices }
    }
}

impl Evidence for Picked<'_, &dyn Evidence> {
    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        Box::new(Picked { source: self.source.rows(terms, scales), rows: self.rows })
    }

    fn raw(&self, variables: Vec<Variable>) -> RawColumns {
        self.source
            .raw(variables)
            .of_rows(&self.rows.iter().map(|&row| row as usize).collect::<Vec<_>>())
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        self.source.range(column)
    }

    fn table_row(&self, row: usize) -> usize {
        self.source.table_row(self.rows[row] as usize)
    }

    fn place_of_fault(&self, term: &Term, row: usize) -> usize {
        self.source.place_of_fault(term, self.rows[row] as usize)
    }
}

impl RowBlocks for Picked<'_, Box<dyn RowBlocks + '_>> {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn columns(&self) -> usize {
        self.source.columns()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        block.reset(rows, self.columns());
        let (mut rest, mut read) = (&self.rows[start..start + rows], Matrix::default());
        while let Some(&first) = rest.first() {
            let (done, near);
            (done, (near, rest)) = (
                rows - rest.len(),
                rest.split_at(rest.partition_point(|&row| ((row - first) as usize) < BLOCK_ROWS)),
            );
            self.source.load(
                first as usize,
                (near[near.len() - 1] - first) as usize + 1,
                &mut read,
            );
            for column in 0..self.columns() {
                let values = block.column_mut(column)[done..].iter_mut().zip(near);
                values.for_each(|(value, row)| *value = read[((row - first) as usize, column)]);
            }
        }
    }
}
