//! Coefficients, standard errors and scores: from subsets to models.

mod domain;
mod draft;
mod fit;
mod parametric;
mod plain;
mod result;
mod scoring;
mod solution;
mod varpro_model;

pub(crate) use self::domain::power_warning;
pub(crate) use self::draft::{Draft, refine};
pub(crate) use self::fit::fit_problem;
pub(crate) use self::parametric::unsettled_warning;
pub(crate) use self::plain::estimate;
pub use self::result::{SearchResult, leaders};
pub(crate) use self::scoring::Scoring;
