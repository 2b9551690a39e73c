//! A fitted equation: immutable data that holds no backend and no training rows.

mod bands;
mod conformal;
mod equation;
mod errors;
mod export;
mod file;
mod parameter;
mod predict;
mod ranges;
mod student;
mod uncertainty;

use std::collections::BTreeMap;

pub use bands::Band;
pub(crate) use conformal::Calibration;
pub use export::Format;
pub(crate) use export::export;
pub(crate) use file::{FORMAT, Header, ModelFile, malformed};
pub use parameter::Parameter;
pub(crate) use predict::bind_levels;
pub use predict::{Prediction, predict_on};
pub(crate) use uncertainty::{MOST_COVARYING, Uncertainty, directions, under_ridge};

use crate::settings::Criterion;
use crate::term::{Term, Variable};

/// What an equation gives of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeftSide {
    /// `y`, from the same row.
    Value,
    /// `y[t]`, from this row and earlier ones.
    Sample,
    /// `dy/dt`.
    Derivative,
}

/// A sum of terms with their coefficients, and how well it fitted.
///
/// It displays as its equation with six significant digits; [`export`](Self::export) gives all.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) target: String,
    pub(crate) left: LeftSide,
    pub(crate) terms: Vec<Term>,
    pub(crate) coefficients: Vec<f64>,
    pub(crate) std_errors: Vec<f64>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) error_reduction_ratios: Option<Vec<f64>>,
    /// Every level seen in fitting, baseline first, of each categorical column that the terms read.
    pub(crate) levels: BTreeMap<String, Vec<String>>,
    pub(crate) rows: usize,
    pub(crate) rss: f64,
    pub(crate) r2: f64,
    pub(crate) criterion: Criterion,
    pub(crate) score: f64,
    pub(crate) optimal: bool,
    pub(crate) validation_rrse: Option<f64>,
    pub(crate) cv_rmse: Option<f64>,
    pub(crate) uncertainty: Uncertainty,
    /// What the fit saw of each of its [`columns`](Self::columns), or of none.
    pub(crate) ranges: Vec<Option<[f64; 2]>>,
}

impl Model {
    /// The column that it explains.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The number of terms, the constant included.
    pub fn size(&self) -> usize {
        self.terms.len()
    }

    /// The terms' names, in library order.
    pub fn terms(&self) -> Vec<String> {
        self.terms.iter().map(Term::to_string).collect()
    }

    /// One coefficient a term.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The coefficients' classical standard errors. They ignore that the terms were selected.
    /// Beside parameters they come from the whole Jacobian, and are infinite for what it leaves open.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// For a model from [`Strategy::Frols`](crate::Strategy::Frols): the share of the target's sum
    /// of squares that each term explained when it was added.
    pub fn err(&self) -> Option<&[f64]> {
        self.error_reduction_ratios.as_deref()
    }

    /// The columns that a prediction needs, in order of first use.
    pub fn columns(&self) -> Vec<&str> {
        let mut columns = Vec::new();
        for column in self.terms.iter().flat_map(Term::variables).map(Variable::column) {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        columns
    }

    /// The number of rows fitted.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The weighted residual sum of squares, with no ridge penalty.
    pub fn rss(&self) -> f64 {
        self.rss
    }

    /// The share of the target's variation about its mean that is explained.
    /// NaN for a constant target.
    pub fn r2(&self) -> f64 {
        self.r2
    }

    /// The criterion's value. Lower is better.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// The RRSE of its free run, where a validation table chose among the sizes.
    /// It is infinite if the run diverged.
    pub fn validation_rrse(&self) -> Option<f64> {
        self.validation_rrse
    }

    /// Under [`Criterion::Cv`]: the root mean squared error, on held-out rows, of the best models of
    /// this size that were found without them. It is infinite if some fold had no such model.
    pub fn cv_rmse(&self) -> Option<f64> {
        self.cv_rmse
    }

    /// The sum of the terms' complexities.
    pub fn complexity(&self) -> u32 {
        self.terms.iter().map(Term::complexity).fold(0, u32::saturating_add)
    }

    /// Whether it was proved that no admissible set of this many candidates fits better.
    pub fn is_optimal(&self) -> bool {
        self.optimal
    }
}

/// The distinct variables of `models`: by their columns in order of first use, then by rising lag.
pub(crate) fn variables(models: &[Model]) -> Vec<&Variable> {
    let mut variables: Vec<&Variable> = Vec::new();
    for variable in models.iter().flat_map(|model| &model.terms).flat_map(Term::variables) {
        if !variables.contains(&variable) {
            variables.push(variable);
        }
    }
    let columns: Vec<&str> = variables.iter().map(|variable| variable.column()).collect();
    variables.sort_by_cached_key(|variable| {
        (columns.iter().position(|&column| column == variable.column()), variable.lag())
    });
    variables
}
