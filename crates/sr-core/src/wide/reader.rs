//! The judge's view of a wide library: the rows of a few terms at a time.

use crate::backend::Host;
use crate::data::{Dataset, RowBlocks, TermRows};
use crate::error::Result;
use crate::linalg::{Matrix, add_scaled, vectorized};
use crate::moments::Moments;
use crate::monitor::Monitor;
use crate::problem::Problem;
use crate::settings::Settings;
use crate::term::Term;

const BLOCK_ROWS: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) data: &'a Dataset<'a>,
    pub(super) settings: &'a Settings,
    pub(super) host: &'a dyn Host,
    pub(super) monitor: &'a Monitor,
}

impl Reader<'_> {
    /// The moments of the constant, and then of the others of `positions`.
    pub(super) fn moments(&self, positions: impl IntoIterator<Item = usize>) -> Result<Moments> {
        let others = positions.into_iter().filter(|&position| position != 0);
        let positions: Vec<usize> = [0].into_iter().chain(others).collect();
        // These readings are short, and one that heeded a cancellation would lose what was found.
        let read = || Moments::read(self.data, &positions, self.host, &Monitor::default());
        self.monitor.on_cpu("moments", read)
    }

    /// The problem whose free candidates are the terms at `positions`, in that order.
    pub(super) fn problem(&self, positions: &[u32]) -> Result<Problem> {
        let moments = self.moments(positions.iter().map(|&position| position as usize))?;
        let mut others = 1..;
        let source = |&position: &u32| if position == 0 { Some(0) } else { others.next() };
        let free: Vec<usize> = positions.iter().filter_map(source).collect();
        let Settings { intercept, ridge, .. } = *self.settings;
        Ok(Problem::assemble(self.data, &moments, &free, intercept, ridge))
    }

    /// Row by row, the sum of `problem`'s unit `columns` times `coefficients`.
    pub(super) fn combination(
        &self,
        problem: &Problem,
        columns: &[usize],
        coefficients: &[f64],
    ) -> Vec<f64> {
        let data = self.data;
        let columns = || columns.iter().map(|&column| &problem.columns[column]);
        let term = |position: usize| {
            data.terms.get(position).cloned().unwrap_or_else(|| Term::column(&data.target))
        };
        let terms: Vec<Term> = columns().map(|column| term(column.position)).collect();
        let scales = columns().map(|column| column.scale).chain([1.0]).collect();
        let rows = TermRows::new(data, &terms, scales);
        let (mut sum, mut block) = (vec![0.0; data.rows], Matrix::default());
        for (start, part) in (0..).step_by(BLOCK_ROWS).zip(sum.chunks_mut(BLOCK_ROWS)) {
            rows.load(start, part.len(), &mut block);
            vectorized(
                #[inline(always)]
                || {
                    for (own, (column, coefficient)) in columns().zip(coefficients).enumerate() {
                        add_scaled(part, coefficient / column.norm, block.column(own));
                    }
                },
            );
        }
        sum
    }
}
