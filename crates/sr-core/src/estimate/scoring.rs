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

/// The numbers of one fit.
pub(super) struct Estimates {
    pub(super) terms: Vec<Term>,
    pub(super) coefficients: Vec<f64>,
    pub(super) std_errors: Vec<f64>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) uncertainty: Uncertainty,
    pub(super) rows: usize,
    pub(super) rss: f64,
    /// It is finite even where the RSS is beyond the range of a double.
    pub(super) log_rss: f64,
    /// The norm of the residual, and that of the target about its mean, as shares of the target's.
    pub(super) residual: f64,
    pub(super) spread: f64,
    pub(super) optimal: bool,
}

impl<'a> Scoring<'a> {
    pub(crate) fn new(job: Job<'a>, library_size: usize) -> Self {
        Self {
            info: job.rows.info(),
            candidates: job.candidates,
            criterion: job.settings.criterion,
            library_size,
        }
    }

    pub(super) fn model(self, fit: Estimates) -> Model {
        let (Self { info, criterion, .. }, rows) = (self, fit.rows as f64);
        let counts = (fit.terms.len(), fit.parameters.len());
        let mut uncertainty = fit.uncertainty;
        uncertainty.weights.clone_from(&info.weights);
        Model {
            target: info.target.clone(),
            left: info.left,
            levels: info.levels_of(&fit.terms),
            terms: fit.terms,
            coefficients: fit.coefficients,
            std_errors: fit.std_errors,
            parameters: fit.parameters,
            error_reduction_ratios: None,
            validation_rrse: None,
            cv_rmse: None,
            uncertainty,
            ranges: Vec::new(),
            rows: fit.rows,
            rss: fit.rss,
            r2: if fit.spread > rounding(fit.rows) {
                1.0 - (fit.residual / fit.spread).powi(2)
            } else {
                f64::NAN
            },
            criterion,
            score: rows * (fit.log_rss - rows.ln())
                + size_penalty(criterion, counts, fit.rows, self.library_size),
            optimal: fit.optimal,
        }
    }
}
