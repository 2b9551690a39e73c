//! Rows as a source of blocks, and what one pass over them yields.

use sr_model::internal::{Input, Program, Term, Variable, norm, vectorized};

use crate::linalg::Matrix;

/// A source of the weighted rows of [terms y].
pub trait RowBlocks: Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The number of columns, y included.
    fn columns(&self) -> usize;

    /// Makes `block` hold `rows` rows from `start` on, with zeros as padding.
    fn load(&self, start: usize, rows: usize, block: &mut Matrix);
}

/// Terms, evaluated block by block.
pub struct TermRows<'a> {
    program: Program,
    inputs: Vec<Input<'a>>,
    root_weights: Option<&'a [f64]>,
    rows: usize,
    /// A power of two for each column, to keep its squares within range.
    scales: Vec<f64>,
}

impl<'a> TermRows<'a> {
    /// `terms` on so many `rows` of what `input` gives, each times its scale and any `root_weights`.
    pub fn new(
        terms: &[&Term],
        input: impl Fn(&Variable) -> Input<'a>,
        rows: usize,
        root_weights: Option<&'a [f64]>,
        scales: Vec<f64>,
    ) -> Self {
        let program = Program::new(terms);
        let inputs = program.variables().iter().map(input).collect();
        Self { program, inputs, root_weights, rows, scales }
    }
}

impl RowBlocks for TermRows<'_> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.scales.len()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        block.reuse(rows, self.program.slots());
        let stride = block.stride();
        vectorized(
            #[inline(always)]
            || {
                self.program.run(block.values_mut(), stride, rows, |variable, out| {
                    self.inputs[variable].load(start, out)
                });
                for (column, &scale) in self.scales.iter().enumerate() {
                    let (values, padding) = block.column_mut(column).split_at_mut(rows);
                    padding.iter_mut().for_each(|value| *value = 0.0);
                    if let Some(weights) = self.root_weights {
                        values.iter_mut().zip(&weights[start..]).for_each(|(x, w)| *x *= w);
                    }
                    if scale != 1.0 {
                        values.iter_mut().for_each(|value| *value *= scale);
                    }
                }
            },
        );
        block.truncate(self.columns());
    }
}

/// Magnitudes between this and its reciprocal can be squared and summed safely.
const SAFE_MAGNITUDE: f64 = 1e100;

/// The power of two that brings `magnitude` to about 1.
pub fn unit_scale(magnitude: f64) -> f64 {
    2f64.powi(-(magnitude.log2() as i32).clamp(-1000, 1000))
}

/// What a pass learnt of each column besides its products. Surveys of row blocks merge.
#[derive(Clone, Debug)]
pub struct Survey {
    magnitudes: Vec<f64>,
    /// The first row on which the column is not finite.
    pub(crate) first_fault: Vec<Option<usize>>,
}

impl Survey {
    /// A survey of no rows.
    pub fn new(columns: usize) -> Self {
        Self { magnitudes: vec![0.0; columns], first_fault: vec![None; columns] }
    }

    /// Surveys a block that begins at row `start`, and zeroes the columns that would spoil the rest.
    pub fn clean(&mut self, start: usize, block: &mut Matrix) {
        for column in 0..block.columns() {
            let values = block.column_mut(column);
            let mut magnitude = norm(values);
            if !(1.0 / SAFE_MAGNITUDE..=SAFE_MAGNITUDE).contains(&magnitude) {
                magnitude = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
                let fault = values.iter().position(|value| !value.is_finite());
                self.first_fault[column] =
                    self.first_fault[column].or(fault.map(|row| start + row));
                if fault.is_some() || magnitude > SAFE_MAGNITUDE {
                    values.fill(0.0);
                }
            }
            self.magnitudes[column] = self.magnitudes[column].max(magnitude);
        }
    }

    /// Adds the survey of the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        for column in 0..self.magnitudes.len() {
            self.magnitudes[column] = self.magnitudes[column].max(later.magnitudes[column]);
            self.first_fault[column] = self.first_fault[column].or(later.first_fault[column]);
        }
    }

    /// Adds the survey of these `rows`, which may lie anywhere.
    pub(crate) fn merge_picked(&mut self, other: &Self, rows: &[u32]) {
        for column in 0..self.magnitudes.len() {
            self.magnitudes[column] = self.magnitudes[column].max(other.magnitudes[column]);
            let fault = other.first_fault[column].map(|row| rows[row] as usize);
            self.first_fault[column] = self.first_fault[column].into_iter().chain(fault).min();
        }
    }

    /// For each column, 1, or the power of two with which the pass must be made again.
    pub(crate) fn scales(&self) -> Vec<f64> {
        let scale = |(&magnitude, fault): (&f64, &Option<usize>)| {
            let safe = (1.0 / SAFE_MAGNITUDE..=SAFE_MAGNITUDE).contains(&magnitude);
            if safe || magnitude == 0.0 || fault.is_some() { 1.0 } else { unit_scale(magnitude) }
        };
        self.magnitudes.iter().zip(&self.first_fault).map(scale).collect()
    }
}

/// A matrix with the same column products as the rows: their triangular QR factor, or the rows
/// themselves where they are too few to be worth compressing.
#[derive(Clone, Debug)]
pub struct Factor {
    /// One column for each of the source's.
    pub matrix: Matrix,
    /// What else the pass learnt.
    pub survey: Survey,
}

impl RowBlocks for Matrix {
    fn rows(&self) -> usize {
        self.rows()
    }

    fn columns(&self) -> usize {
        self.columns()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        block.reset(rows, self.columns());
        for column in 0..self.columns() {
            block.column_mut(column)[..rows].copy_from_slice(&self.column(column)[start..][..rows]);
        }
    }
}
