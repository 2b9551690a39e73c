//! A fitted equation: immutable data that holds no backend and no training rows.

mod bands;
mod conformal;
mod criterion;
mod curves;
mod digits;
mod discovered;
mod equation;
mod errors;
mod export;
mod file;
mod groups;
mod parameter;
mod predict;
mod relative;
mod response;
mod student;
mod uncertainty;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::bands::Band;
pub use self::criterion::{Criterion, size_penalty};
pub use self::curves::{CURVE_LEVEL, Curve, CurvePlotter, Curves};
pub(crate) use self::digits::ALL_DIGITS;
pub use self::discovered::{Discovered, Fault, written_summands};
pub use self::export::{Export, Exported, Format};
pub(crate) use self::export::{export, with_delays};
pub use self::file::{ModelFile, check_format, format_for, malformed};
pub(crate) use self::file::{file_text, is_system};
pub use self::groups::{Groups, Member};
pub use self::parameter::{Parameter, ParameterBounds};
pub use self::predict::{Prediction, bind_levels};
pub use self::relative::{Errors, relative_floor};
pub use self::response::{Fitted, Loss, Response};
pub use self::student::{chance_of_chi_square, chance_of_r2, normal_tail};
pub use self::uncertainty::{MOST_COVARYING, Uncertainty};
use crate::term::{Term, Variable};

/// What an equation gives of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeftSide {
    /// `y`, from the same row.
    Value,
    /// `y[t]`, from this row and earlier ones.
    Sample,
    /// `dy/dt`.
    Derivative,
}

/// A sum of terms with their coefficients, and how well it fitted.
///
/// It displays as its equation with six significant digits, or as many more as keep its error within
/// 1%. [`export`](Self::export) gives all.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    #[doc(hidden)]
    pub target: String,
    #[doc(hidden)]
    pub left: LeftSide,
    #[doc(hidden)]
    pub terms: Vec<Term>,
    #[doc(hidden)]
    pub coefficients: Vec<f64>,
    #[doc(hidden)]
    pub std_errors: Vec<f64>,
    #[doc(hidden)]
    pub parameters: Vec<Parameter>,
    #[doc(hidden)]
    pub error_reduction_ratios: Option<Vec<f64>>,
    /// Every level seen in fitting, baseline first, of each categorical column that the terms read.
    #[doc(hidden)]
    pub levels: BTreeMap<String, Vec<String>>,
    #[doc(hidden)]
    pub rows: usize,
    #[doc(hidden)]
    pub rss: f64,
    #[doc(hidden)]
    pub r2: f64,
    #[doc(hidden)]
    pub criterion: Criterion,
    #[doc(hidden)]
    pub score: f64,
    #[doc(hidden)]
    pub optimal: bool,
    #[doc(hidden)]
    pub validation_rrse: Option<f64>,
    #[doc(hidden)]
    pub cv_rmse: Option<f64>,
    #[doc(hidden)]
    pub uncertainty: Uncertainty,
    #[doc(hidden)]
    pub discovered: Option<Discovered>,
    /// The digits that its equation needs, if that is more than its covariance may show.
    #[doc(hidden)]
    pub least_digits: Option<usize>,
    /// What the fit saw of each of its [`columns`](Self::columns), or of none.
    #[doc(hidden)]
    pub ranges: Vec<Option<[f64; 2]>>,
    #[doc(hidden)]
    pub response: Arc<Response>,
    #[doc(hidden)]
    pub groups: Option<Arc<Groups>>,
    /// Whether its one term is a formula as it was given, whose coefficient is 1 and is not shown.
    #[doc(hidden)]
    pub is_formula: bool,
    /// The unit of the coefficient of each term, and of each parameter, by their names.
    #[doc(hidden)]
    pub units: BTreeMap<String, String>,
}

impl Model {
    /// The column that it predicts, or else the expression that could not be solved for one.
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

    /// One coefficient a term. It is NaN where each group has its own, among the [`parameters`](Self::parameters).
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The coefficients' classical standard errors. They ignore that the terms were selected.
    /// Beside parameters they come from the whole Jacobian, and are infinite for what it leaves open.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// For a model from the strategy `frols`: the share of the target's sum
    /// of squares that each term explained when it was added.
    pub fn err(&self) -> Option<&[f64]> {
        self.error_reduction_ratios.as_deref()
    }

    /// The columns that a prediction needs, in order of first use.
    pub fn columns(&self) -> Vec<&str> {
        let mut columns = Vec::new();
        let of_inverse = self
            .response
            .inverse
            .iter()
            .flat_map(Term::variables)
            .filter(|variable| variable.column() != self.target);
        for column in self
            .terms
            .iter()
            .flat_map(Term::variables)
            .chain(of_inverse)
            .map(Variable::column)
            .chain(self.per())
        {
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        columns
    }

    /// The unit of a parameter, or of the coefficient of a term, if the fit knew the columns' units.
    pub fn unit(&self, name: &str) -> Option<&str> {
        let of_group = || self.units.get(name.split_once('[')?.0);
        self.units.get(name).or_else(of_group).map(String::as_str)
    }

    /// The number of rows fitted.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The weighted residual sum of squares, with no ridge penalty. It is in the units of the expression that was fitted.
    pub fn rss(&self) -> f64 {
        self.rss
    }

    /// The root of the mean of those squares. It is NaN where their sum overflowed, or underflowed
    /// and would pass for an exact fit.
    pub fn rmse(&self) -> f64 {
        let is_lost = self.rss.is_infinite() || (self.rss == 0.0 && self.r2 < 1.0);
        if is_lost { f64::NAN } else { self.rss.sqrt() / (self.rows as f64).sqrt() }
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

    /// The sum of the terms' complexities. For a discovered model it is the length of its form,
    /// in which every fitted constant counts too.
    pub fn complexity(&self) -> u32 {
        let of_terms = || self.terms.iter().map(Term::complexity).fold(0, u32::saturating_add);
        self.discovered.map_or_else(of_terms, |law| law.complexity)
    }

    /// Whether it was proved that no admissible set of this many candidates fits better.
    pub fn is_optimal(&self) -> bool {
        self.optimal
    }
}

/// The distinct variables of `models`: by their columns in order of first use, then by rising lag.
pub(crate) fn variables(models: &[Model]) -> Vec<&Variable> {
    let (mut seen, all) = (
        std::collections::HashSet::new(),
        models.iter().flat_map(|model| &model.terms).flat_map(Term::variables),
    );
    let mut variables: Vec<&Variable> = all.filter(|&variable| seen.insert(variable)).collect();
    let columns: Vec<&str> = models.iter().flat_map(Model::columns).collect();
    variables.sort_by_cached_key(|variable| {
        (columns.iter().position(|&column| column == variable.column()), variable.lag())
    });
    variables
}
