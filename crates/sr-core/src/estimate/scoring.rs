//! From the numbers of a fit to its model.

use sr_model::internal::{Term, Uncertainty, size_penalty};
use sr_model::{Criterion, Model, Parameter};

use crate::library::Candidates;
use crate::problem::rounding;
use crate::rows::RowInfo;
use crate::select::Job;

/// What all models of one search share.
#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    pub(crate) info: &'a RowInfo,
    pub(crate) candidates: &'a Candidates,
    pub(crate) criterion: Criterion,
    /// The number of candidates that the terms were chosen from.
    pub(crate) library_size: usize,
}

impl<'a> Scoring<'a> {
    pub(crate) fn new(job: Job<'a>, library_size: usize) -> Self {
        let Job { rows, candidates, settings, .. } = job;
        Self { info: rows.info(), candidates, criterion: settings.criterion, library_size }
    }

    /// The scored model of `terms`, for the caller to add its coefficients and residual.
    /// `log_rss` is finite even where the RSS is beyond the range of a double.
    pub(super) fn model(
        self,
        terms: Vec<Term>,
        parameters: Vec<Parameter>,
        mut uncertainty: Uncertainty,
        rows: usize,
        log_rss: f64,
    ) -> Model {
        let Self { info, criterion, library_size, .. } = self;
        let penalty = size_penalty(criterion, terms.len(), parameters.len(), rows, library_size);
        uncertainty.weights.clone_from(&info.weights);
        (uncertainty.has_weight_expression, uncertainty.is_absolute) =
            (info.has_weight_expression, info.is_absolute);
        uncertainty.relative_floor = uncertainty.relative_floor.or(info.relative_floor);
        Model {
            target: info.predicted.as_ref().unwrap_or(&info.target).clone(),
            left: info.left,
            levels: info.levels_of(&terms),
            terms,
            coefficients: Vec::new(),
            std_errors: Vec::new(),
            parameters,
            error_reduction_ratios: None,
            validation_rrse: None,
            cv_rmse: None,
            uncertainty,
            ranges: Vec::new(),
            rows,
            rss: f64::NAN,
            r2: f64::NAN,
            criterion,
            score: rows as f64 * (log_rss - (rows as f64).ln()) + penalty,
            optimal: false,
            discovered: None,
            least_digits: None,
            response: info.response.clone(),
            groups: None,
            is_formula: false,
            units: Default::default(),
        }
    }
}

/// From the norms of the residual and of the target about its mean, as shares of the target's.
pub(super) fn r_squared(residual: f64, spread: f64, rows: usize) -> f64 {
    if spread > rounding(rows) { 1.0 - (residual / spread).powi(2) } else { f64::NAN }
}
