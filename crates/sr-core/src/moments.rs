//! One reading of the rows, for some terms of the library and the target.

use sr_model::Result;
use sr_model::internal::{Term, data_error, norm, quoted, setting_error};

use crate::backend::{Devices, Host};
use crate::data::{Dataset, Factor, Survey, TermRows};
use crate::estimate::Evidence;
use crate::large::MAX_TILED;
use crate::linalg::Matrix;
use crate::monitor::Monitor;
use crate::problem::MAX_STORED;

/// The factor of the rows, with each column that is not zero at unit norm. The target comes last.
pub(crate) struct Moments {
    pub(crate) factor: Factor,
    /// The columns' norms, after their scales.
    pub(crate) norms: Vec<f64>,
    /// The power of two by which each column's raw values were multiplied.
    pub(crate) scales: Vec<f64>,
    /// Each column's place in the library; the target's comes after all terms.
    pub(crate) positions: Vec<usize>,
}

impl Moments {
    /// Reads the terms at `positions`, of which the constant's must be the first.
    pub(crate) fn read(
        data: &Dataset<'_>,
        positions: &[usize],
        host: &dyn Host,
        monitor: &Monitor,
    ) -> Result<Self> {
        let terms: Vec<Term> =
            positions.iter().map(|&position| data.terms[position].clone()).collect();
        let pass = |scales| host.factor(&TermRows::new(data, &terms, scales), monitor);
        let positions = [positions, &[data.terms.len()]].concat();
        Self { positions, ..Self::of_passes(terms.len() + 1, pass)? }.checked(data)
    }

    /// Reads every plain term of `data`, on the rows of `evidence`.
    pub(crate) fn of_library(
        evidence: &dyn Evidence,
        data: &Dataset<'_>,
        Devices { host, monitor, .. }: Devices<'_>,
    ) -> Result<Self> {
        if data.terms.len() > MAX_STORED {
            let message = format!(
                "the library has {} candidates, and only auto, forward, frols and aols can take more than {MAX_STORED}, or full and backward up to {MAX_TILED} on more rows than that and under no rule but forbid",
                data.terms.len()
            );
            return Err(setting_error("strategy", message));
        }
        let pass = |scales| host.factor(&*evidence.rows(&data.terms, scales), monitor);
        let mut moments = Self::of_passes(data.terms.len() + 1, pass)?;
        moments.place_faults(evidence, &data.terms);
        moments.checked(data)
    }

    pub(crate) fn place_faults(&mut self, evidence: &dyn Evidence, terms: &[Term]) {
        for (term, fault) in terms.iter().zip(&mut self.factor.survey.first_fault) {
            *fault = fault.map(|row| evidence.place_of_fault(term, row));
        }
    }

    pub(crate) fn of_passes(
        columns: usize,
        pass: impl FnMut(Vec<f64>) -> Result<Factor>,
    ) -> Result<Self> {
        scaled_pass(columns, pass).map(|(factor, scales)| Self::of_factor(factor, scales))
    }

    pub(crate) fn of_factor(mut factor: Factor, scales: Vec<f64>) -> Self {
        let norms = normalise(&mut factor.matrix);
        Self { factor, positions: (0..norms.len()).collect(), norms, scales }
    }

    /// Of the moments of a whole library and several targets, those with the target of `data` alone.
    pub(crate) fn for_target(&self, data: &Dataset<'_>, target: usize) -> Result<Self> {
        let terms = data.terms.len();
        let sources = || (0..terms).chain([terms + target]);
        let mut matrix = Matrix::zeros(self.factor.matrix.rows(), terms + 1);
        let mut survey = Survey::new(terms + 1);
        for (column, source) in sources().enumerate() {
            matrix.column_mut(column).copy_from_slice(self.factor.matrix.column(source));
            survey.first_fault[column] = self.factor.survey.first_fault[source];
        }
        let [norms, scales] =
            [&self.norms, &self.scales].map(|all| sources().map(|source| all[source]).collect());
        Self { factor: Factor { matrix, survey }, norms, scales, positions: (0..=terms).collect() }
            .checked(data)
    }

    pub(crate) fn checked(self, data: &Dataset<'_>) -> Result<Self> {
        let (Self { factor, norms, .. }, target) = (&self, self.norms.len() - 1);
        if norms[target] == 0.0 || factor.survey.first_fault[target].is_some() {
            let problem = if norms[target] == 0.0 {
                "is zero in every row"
            } else {
                "overflows when weighted"
            };
            return Err(data_error(format!(
                "{}: the target {} {problem}",
                data.table.title(),
                quoted(&data.target)
            )));
        }
        Ok(self)
    }
}

/// Makes a `pass` over `columns` columns, and another if some must be scaled. Returns the scales too.
pub(crate) fn scaled_pass(
    columns: usize,
    mut pass: impl FnMut(Vec<f64>) -> Result<Factor>,
) -> Result<(Factor, Vec<f64>)> {
    let mut factor = pass(vec![1.0; columns])?;
    let scales = factor.survey.scales();
    if scales.iter().any(|&scale| scale != 1.0) {
        factor = pass(scales.clone())?;
    }
    Ok((factor, scales))
}

/// Scales each column that is not zero to unit norm, and returns the norms.
fn normalise(matrix: &mut Matrix) -> Vec<f64> {
    let columns = 0..matrix.columns();
    let normalise = |column| {
        let values = matrix.column_mut(column);
        let norm = norm(values);
        if norm > 0.0 {
            values.iter_mut().for_each(|value| *value /= norm);
        }
        norm
    };
    columns.map(normalise).collect()
}
