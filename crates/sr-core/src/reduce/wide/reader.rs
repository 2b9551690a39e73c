//! The judge's view of a wide library: the rows of a few terms at a time.

use sr_model::Result;
use sr_model::internal::{Term, add_scaled, dot, vectorized};

use crate::backend::Devices;
use crate::library::Candidates;
use crate::linalg::Matrix;
use crate::problem::{Problem, UnitColumn};
use crate::rows::{BLOCK_ROWS, HeldRows, RowBlocks, TermFactor};
use crate::run::Monitor;
use crate::settings::Settings;

const BLOCK_COLUMNS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) rows: &'a dyn HeldRows,
    pub(super) candidates: &'a Candidates,
    pub(super) settings: &'a Settings,
    pub(super) devices: Devices<'a>,
}

impl Reader<'_> {
    /// The factor of the constant, and then of the others of `positions`.
    pub(super) fn factor(&self, positions: impl IntoIterator<Item = usize>) -> Result<TermFactor> {
        let others = positions.into_iter().filter(|&position| position != 0);
        let positions: Vec<usize> = [0].into_iter().chain(others).collect();
        let (terms, host) = (&self.candidates.terms, self.devices.host);
        // These readings are short, and one that heeded a cancellation would lose what was found.
        let read = || self.rows.factor_at(terms, &positions, host, &Monitor::default());
        self.devices.monitor.on_cpu("moments", read)
    }

    /// The problem whose free candidates are the terms at `positions`, in that order.
    pub(super) fn problem(&self, positions: &[u32]) -> Result<Problem> {
        Ok(self.problem_within(&self.factor(self.with_forced(positions))?, positions))
    }

    /// The positions after the constant's that a fit of `chosen` reads.
    pub(super) fn with_forced(&self, chosen: &[u32]) -> Vec<usize> {
        let chosen = chosen.iter().map(|&at| at as usize).filter(|&at| at != 0);
        self.candidates.forced_positions().into_iter().chain(chosen).collect()
    }

    pub(super) fn row_count(&self) -> usize {
        self.rows.info().count
    }

    /// The number of forced terms.
    pub(super) fn forced(&self) -> usize {
        self.candidates.forced(self.settings)
    }

    /// As [`problem`](Self::problem), from a `factor` that holds all those terms.
    pub(super) fn problem_within(&self, factor: &TermFactor, positions: &[u32]) -> Problem {
        let source = |&wanted: &u32| factor.positions.iter().position(|&at| at == wanted as usize);
        let free: Vec<usize> = positions.iter().filter_map(source).collect();
        Problem::assemble(self.candidates, factor, &free, self.settings)
    }

    /// Row by row, the sum of unit `columns` times `coefficients`.
    pub(super) fn combination(&self, columns: &[&UnitColumn], coefficients: &[f64]) -> Vec<f64> {
        let rows = self.blocks(columns);
        let (mut sum, mut block) = (vec![0.0; self.row_count()], Matrix::default());
        for (start, part) in (0..).step_by(BLOCK_ROWS).zip(sum.chunks_mut(BLOCK_ROWS)) {
            rows.load(start, part.len(), &mut block);
            vectorized(
                #[inline(always)]
                || {
                    for (at, (column, coefficient)) in columns.iter().zip(coefficients).enumerate()
                    {
                        add_scaled(part, coefficient / column.norm, block.column(at));
                    }
                },
            );
        }
        sum
    }

    /// The product of each of the unit `columns` with a `vector` that begins at `first_row`.
    pub(super) fn products(
        &self,
        columns: &[UnitColumn],
        first_row: usize,
        vector: &[f64],
    ) -> Vec<f64> {
        let (mut products, mut block) = (vec![0.0; columns.len()], Matrix::default());
        let groups = columns.chunks(BLOCK_COLUMNS).zip(products.chunks_mut(BLOCK_COLUMNS));
        for (columns, products) in groups {
            let rows = self.blocks(&columns.iter().collect::<Vec<_>>());
            for (start, part) in (first_row..).step_by(BLOCK_ROWS).zip(vector.chunks(BLOCK_ROWS)) {
                rows.load(start, part.len(), &mut block);
                for (at, product) in products.iter_mut().enumerate() {
                    *product += dot(part, block.column(at)) / columns[at].norm;
                }
            }
        }
        products
    }

    /// The blocks of `columns`, of which only the last may be the target's.
    fn blocks(&self, columns: &[&UnitColumn]) -> Box<dyn RowBlocks + '_> {
        let terms = columns.iter().filter_map(|column| self.candidates.terms.get(column.position));
        let terms: Vec<Term> = terms.cloned().collect();
        let scales = columns.iter().map(|column| column.scale).chain([1.0]);
        self.rows.blocks(&terms, scales.take(terms.len() + 1).collect())
    }
}
