//! What a model leaves of the target on some rows.

use sr_forms::internal::relative_residual;
use sr_model::internal::add_scaled;
use sr_model::{Loss, Model};

use super::loss::{RowFit, RowLoss};
use super::refit::Curve;
use crate::rows::{HeldRows, Observations, variables_of};

/// The target and a model's sum, each times the root of its row's weight.
pub(crate) struct Residuals {
    pub(crate) target: Vec<f64>,
    pub(crate) fitted: Vec<f64>,
    roots: Option<Vec<f64>>,
    /// Where errors are relative and the rows are not weighted for that already.
    floor: Option<f64>,
}

impl Residuals {
    pub(crate) fn new(rows: &dyn HeldRows, model: &Model) -> Self {
        let (count, mut fitted) = (rows.info().count, vec![0.0; rows.info().count]);
        let values = rows.matrix(if model.groups.is_some() { &[] } else { &model.terms });
        if model.groups.is_some() {
            let data = Observations::read(rows, variables_of(&model.terms), model.per());
            data.sources
                .iter()
                .zip(Curve::new(model, &data).sums(model))
                .for_each(|(&row, sum)| fitted[row] = sum);
        }
        for (term, &coefficient) in model.coefficients.iter().enumerate().take(values.columns() - 1)
        {
            add_scaled(&mut fitted, coefficient, &values.column(term)[..count]);
        }
        Self {
            target: values.column(values.columns() - 1)[..count].to_vec(),
            fitted,
            roots: (model.loss() != Loss::Squared)
                .then(|| rows.matrix(&[sr_model::internal::Term::ONE]).column(0).to_vec()),
            floor: model
                .uncertainty
                .relative_floor
                .filter(|_| rows.info().relative_floor.is_none()),
        }
    }

    /// The norm of errors of 100%.
    pub(crate) fn whole(&self) -> f64 {
        if self.floor.is_some() {
            (self.target.len() as f64).sqrt()
        } else {
            sr_model::internal::norm(&self.target)
        }
    }

    fn root_weight(&self, row: usize) -> f64 {
        self.roots.as_ref().map_or(1.0, |roots| roots[row])
    }

    /// Each row under `loss`.
    pub(crate) fn under(&self, loss: RowLoss) -> impl Iterator<Item = RowFit> {
        self.target.iter().zip(&self.fitted).enumerate().map(move |(row, (&y, &fit))| {
            match self.floor {
                Some(floor) => loss.at(0.0, relative_residual(y, fit, floor)[0], 1.0),
                None => loss.at(fit, y, self.root_weight(row)),
            }
        })
    }
}
