//! One reading of the rows, for some terms of the library and the target.

use sr_model::Result;
use sr_model::internal::{data_error, norm, quoted};

use super::blocks::{Factor, Survey};
use super::info::RowInfo;
use crate::linalg::Matrix;

/// The factor of the rows, with each column that is not zero at unit norm. The target comes last.
pub struct TermFactor {
    /// The number of rows behind it.
    pub(crate) rows: usize,
    pub(crate) factor: Factor,
    /// The columns' norms, after their scales.
    pub(crate) norms: Vec<f64>,
    /// The power of two by which each column's raw values were multiplied.
    pub(crate) scales: Vec<f64>,
    /// Each column's place in the library; the target's comes after all terms.
    pub(crate) positions: Vec<usize>,
}

impl TermFactor {
    /// Makes the passes over so many `rows` of `columns` columns.
    pub(crate) fn of_passes(
        rows: usize,
        columns: usize,
        pass: impl FnMut(Vec<f64>) -> Result<Factor>,
    ) -> Result<Self> {
        scaled_pass(columns, pass).map(|(factor, scales)| Self::new(rows, factor, scales))
    }

    pub(crate) fn new(rows: usize, mut factor: Factor, scales: Vec<f64>) -> Self {
        let columns = 0..factor.matrix.columns();
        let normalise = |column| {
            let values = factor.matrix.column_mut(column);
            let norm = norm(values);
            if norm > 0.0 {
                values.iter_mut().for_each(|value| *value /= norm);
            }
            norm
        };
        let norms: Vec<f64> = columns.map(normalise).collect();
        Self { rows, factor, positions: (0..norms.len()).collect(), norms, scales }
    }

    /// Of the factor of so many `terms` and several targets, that with one `target` alone.
    pub(crate) fn for_target(&self, terms: usize, target: usize) -> Self {
        self.of_columns(&Vec::from_iter((0..terms).chain([terms + target])))
    }

    /// That of just these `columns`, as a library of their own. The last is the target.
    pub(crate) fn of_columns(&self, columns: &[usize]) -> Self {
        let (sources, terms) = (|| columns.iter().copied(), columns.len() - 1);
        let mut matrix = Matrix::zeros(self.factor.matrix.rows(), terms + 1);
        let mut survey = Survey::new(terms + 1);
        for (column, source) in sources().enumerate() {
            matrix.column_mut(column).copy_from_slice(self.factor.matrix.column(source));
            survey.first_fault[column] = self.factor.survey.first_fault[source];
        }
        let [norms, scales] =
            [&self.norms, &self.scales].map(|all| sources().map(|source| all[source]).collect());
        let (factor, positions) = (Factor { matrix, survey }, (0..=terms).collect());
        Self { rows: self.rows, factor, norms, scales, positions }
    }

    /// Refuses a target that cannot be fitted.
    pub(crate) fn checked(self, info: &RowInfo) -> Result<Self> {
        let target = self.norms.len() - 1;
        let problem = match self.factor.survey.first_fault[target] {
            _ if self.norms[target] == 0.0 => "is zero in every row",
            Some(_) => "overflows when weighted",
            None => return Ok(self),
        };
        Err(data_error(format!("{}: the target {} {problem}", info.title, quoted(&info.target))))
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
