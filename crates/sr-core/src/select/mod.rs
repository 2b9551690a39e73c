//! The strategies, and the two evaluators of subsets on which they run.

mod evaluator;
mod exact;
mod formula;
mod job;
mod linear;
mod moves;
mod outcome;
mod refitted;
mod remote;
mod rounds;
mod selection;
mod strategy;
mod varpro;

pub(crate) use self::evaluator::{GreedySteps, SubsetFit};
pub(crate) use self::formula::{Found, search_constants};
pub(crate) use self::job::Job;
pub(crate) use self::linear::{Resident, fit_all_independent, select_here};
pub(crate) use self::outcome::{Course, Outcome, Standing, no_model_with, stopped_too_early};
pub(crate) use self::refitted::{Objective, PROOF_WORK, select_refitted};
pub(crate) use self::remote::select;
pub(crate) use self::remote::serve_selection;
pub(crate) use self::rounds::Rounds;
pub(crate) use self::selection::{Approach, Definition};
pub(crate) use self::varpro::{
    Basin, Effort, MOST_PLAIN_VALUES, ParametricOutcome, Swarm, Trial, TrialFit, no_fit,
    select_parametric, varpro_problem,
};
