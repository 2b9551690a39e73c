//! Coefficients, standard errors and scores: from subsets to models.

mod draft;
mod fit;
mod gauss_newton;
mod given_form;
mod laws;
mod loss;
mod parametric;
mod refit;
mod residuals;
mod result;
mod scoring;
mod solution;
mod varpro_model;

pub(crate) use self::draft::{Draft, refine};
pub(crate) use self::fit::{estimate, fit_problem};
pub(crate) use self::given_form::{FormFitter, Searched};
pub(crate) use self::laws::{constant_names, estimate_laws};
pub(crate) use self::loss::{RowFit, RowLoss, robust_scale};
pub(crate) use self::parametric::{power_warning, unsettled_warning};
pub(crate) use self::refit::{Curve, Refitted};
pub(crate) use self::residuals::Residuals;
pub(crate) use self::result::Gap;
pub(crate) use self::result::none_admissible;
pub use self::result::{SearchResult, leaders};
pub(crate) use self::scoring::Scoring;
