//! The evaluator of subsets with parameters.
//!
//! A swarm finds the basins, a backend takes local steps from many starts at once, and the host
//! polishes the best by QR.

mod evaluator;
mod limited;
mod ranking;
mod run;
mod swarm;

pub(crate) use self::evaluator::no_fit;
pub(crate) use self::ranking::{Trial, TrialFit};
pub(crate) use self::run::{
    MOST_PLAIN_VALUES, ParametricOutcome, select_parametric, varpro_problem,
};
pub(crate) use self::swarm::{Basin, Effort, Swarm};
