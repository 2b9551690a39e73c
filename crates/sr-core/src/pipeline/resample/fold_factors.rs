//! The factors of all folds, which merge into that of the rows without any one.

use sr_model::internal::{add_scaled, norm};
use sr_model::{Model, Result};

use super::repeat::repeat;
use crate::backend::Devices;
use crate::library::Candidates;
use crate::linalg::Matrix;
use crate::rows::{Factor, RowBlocks, Survey, TermFactor};
use crate::select::Job;

/// The factor of each fold, from one reading of the rows.
pub(super) struct FoldFactors {
    folds: Vec<Matrix>,
    /// Of the folds before each.
    before: Vec<Matrix>,
    pub(super) whole: TermFactor,
}

/// Two factors, as the rows of one.
struct Stack<'a>([&'a Matrix; 2]);

impl RowBlocks for Stack<'_> {
    fn rows(&self) -> usize {
        self.0[0].rows() + self.0[1].rows()
    }

    fn columns(&self) -> usize {
        self.0[0].columns()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        block.reset(rows, self.columns());
        for column in 0..self.columns() {
            let [upper, lower] = self.0.map(|part| &part.column(column)[..part.rows()]);
            let values = upper.iter().chain(lower).skip(start);
            block.column_mut(column)[..rows].iter_mut().zip(values).for_each(|(a, b)| *a = *b);
        }
    }
}

fn merged(Devices { host, monitor, .. }: Devices<'_>, parts: [&Matrix; 2]) -> Result<Matrix> {
    match parts {
        [empty, other] | [other, empty] if empty.rows() == 0 => Ok(other.clone()),
        _ => Ok(monitor.aside(|monitor| host.factor(&Stack(parts), monitor))?.matrix),
    }
}

impl FoldFactors {
    /// `rows` are those of each fold.
    pub(super) fn read(job: Job<'_>, rows: &[Vec<u32>]) -> Result<Self> {
        let (source, terms, Devices { host, .. }) =
            (job.held()?, &job.candidates.terms, job.devices);
        let (columns, mut folds, mut before) = (terms.len() + 1, Vec::new(), Vec::new());
        let pass = |scales: Vec<f64>| {
            let read = |fold: usize, devices: Devices<'_>| {
                let fold = source.pick(&rows[fold]);
                host.factor(&*fold.blocks(terms, scales.clone()), devices.monitor)
            };
            let (mut survey, mut matrix) = (Survey::new(columns), Matrix::zeros(0, columns));
            (folds, before) = Default::default();
            let factors = repeat(job, "moments", rows.len(), false, read)?;
            for (factor, rows) in factors.into_iter().zip(rows) {
                let factor = factor?;
                survey.merge_picked(&factor.survey, rows);
                let all = merged(job.devices, [&matrix, &factor.matrix])?;
                before.push(std::mem::replace(&mut matrix, all));
                folds.push(factor.matrix);
            }
            Ok(Factor { matrix, survey })
        };
        let whole =
            TermFactor::of_passes(source.info().count, columns, pass)?.checked(source.info())?;
        Ok(Self { folds, before, whole })
    }

    /// The factors of the folds after each, which the search of all rows need not wait for.
    pub(super) fn after_each(&self, devices: Devices<'_>) -> Result<Vec<Matrix>> {
        let mut after = vec![Matrix::zeros(0, self.folds[0].columns())];
        for fold in self.folds[1..].iter().rev() {
            after.push(merged(devices, [fold, &after[after.len() - 1]])?);
        }
        after.reverse();
        Ok(after)
    }

    /// The factor of all other folds, given those [`after`](Self::after_each) each.
    pub(super) fn without(
        &self,
        fold: usize,
        after: &[Matrix],
        devices: Devices<'_>,
    ) -> Result<Factor> {
        let matrix = merged(devices, [&self.before[fold], &after[fold]])?;
        Ok(Factor { matrix, survey: self.whole.factor.survey.clone() })
    }

    /// The norm of the residual that a `model` of `candidates` leaves on `fold`.
    pub(crate) fn error(&self, fold: usize, candidates: &Candidates, model: &Model) -> f64 {
        let (factor, scales, target) =
            (&self.folds[fold], &self.whole.scales, candidates.terms.len());
        let mut residual = factor.column(target).to_vec();
        let positions = model.terms.iter().filter_map(|term| candidates.position(term));
        for (position, coefficient) in positions.zip(&model.coefficients) {
            let scaled = coefficient * (scales[target] / scales[position]);
            add_scaled(&mut residual, -scaled, factor.column(position));
        }
        norm(&residual) / scales[target]
    }
}
