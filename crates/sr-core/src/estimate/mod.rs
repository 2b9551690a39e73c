//! Coefficients, standard errors and scores: from subsets to models.

mod draft;
mod fit;
mod gauss_newton;
mod laws;
mod parametric;
mod result;
mod scoring;
mod solution;
mod varpro_model;

pub(crate) use self::draft::{Draft, refine};
pub(crate) use self::fit::{estimate, fit_problem};
pub(crate) use self::laws::{constant_names, estimate_laws};
pub(crate) use self::parametric::{power_warning, unsettled_warning};
pub use self::result::{SearchResult, leaders};
pub(crate) use self::scoring::Scoring;
