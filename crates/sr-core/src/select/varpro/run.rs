//! Selection among plain and parametric candidates.

use sr_model::Result;
use sr_model::internal::{Term, setting_error};

use super::evaluator::VarProEvaluator;
use super::ranking::{Ranker, Trial};
use super::swarm::Swarm;
use crate::library::Admission;
use crate::problem::{Problem, VarProProblem};
use crate::select::evaluator::StopCheck;
use crate::select::job::Job;
use crate::select::outcome::Outcome;
use crate::select::run::{SearchSpace, wanted_sizes};
use crate::select::selection::Approach;

/// The most values of plain terms that are stored beside parametric ones.
pub(crate) const MOST_PLAIN_VALUES: usize = 1 << 27;

/// What a strategy found beside parametric terms.
pub(crate) struct ParametricOutcome {
    pub(crate) outcome: Outcome<Trial>,
    /// The best trial with a parameter, even if a plain one is better.
    pub(crate) best_parametric: Option<Trial>,
    /// For each parametric term, whether it was finite somewhere.
    pub(crate) was_fitted: Vec<bool>,
    /// Whether the search of the chosen model's parameters settled.
    pub(crate) is_settled: bool,
}

/// The parametric candidates of `job`, beside the plain ones of `problem`.
pub(crate) fn varpro_problem(job: Job<'_>, problem: &Problem) -> Result<VarProProblem> {
    let (Job { candidates, settings, devices, .. }, rows) = (job, job.held()?);
    if problem.rows.saturating_mul(problem.free) > MOST_PLAIN_VALUES {
        let message = format!(
            "beside parametric terms, rows times candidates may be at most {MOST_PLAIN_VALUES}; ask for fewer terms"
        );
        return Err(setting_error("strategy", message));
    }
    let positions = (0..problem.target() as u32).map(|column| problem.position(column));
    let positions = [0].into_iter().chain(positions.filter(|&position| position != 0));
    let plain = positions.map(|position| candidates.terms[position].clone()).collect();
    let sets = std::iter::once(0..problem.rows);
    Ok(devices
        .monitor
        .on_cpu("moments", || VarProProblem::of(rows, candidates, settings.ridge, plain, sets)))
}

/// Runs the strategy of `job` on the candidates of `problem` and `varpro`.
pub(crate) fn select_parametric(
    job: Job<'_>,
    problem: &Problem,
    varpro: &VarProProblem,
) -> Result<ParametricOutcome> {
    let Job { candidates, settings, devices, .. } = job;
    let (parametric, stop) = (candidates.parametric.len(), &StopCheck::new(devices.monitor));
    let rules = problem.rules.as_ref().map(|_| {
        let plain = |column| problem.term(candidates, column);
        let free = (0..problem.free).map(plain).chain(&candidates.parametric);
        let terms: Vec<&Term> = free.chain(problem.forced().map(plain)).collect();
        Admission::new(&candidates.rules, &terms, |number| number >= problem.free + parametric)
    });
    let most_plain = problem.target().min(match settings.strategy.definition().approach {
        Approach::Full | Approach::Shrinking => usize::MAX,
        Approach::Rounds => settings.max_terms * settings.aols_picks,
        Approach::Stepwise | Approach::Budgeted | Approach::WholeGram => settings.max_terms - 1,
    });
    let sizes = wanted_sizes(problem, problem.target() + parametric, settings)?;
    let swarm = Swarm::new(varpro, most_plain, settings.seed, devices)?;
    let mut evaluator = VarProEvaluator {
        job,
        problem,
        stop,
        ranker: Ranker::new(job, problem, rules.as_ref(), swarm),
        lists: vec![Vec::new(); sizes.end() + 1],
        seen: Default::default(),
        confirmed: None,
    };
    let space = SearchSpace { problem, parametric, rules: rules.as_ref(), sizes };
    let outcome = space.search(settings, stop, &mut evaluator)?;
    let VarProEvaluator { ranker, lists, confirmed, .. } = evaluator;
    Ok(ParametricOutcome {
        outcome: outcome.with_fits(ranker.tally, |size| lists[size].clone()),
        best_parametric: ranker.best_parametric,
        was_fitted: ranker.was_fitted,
        is_settled: confirmed.is_none_or(|(_, is_settled)| is_settled),
    })
}
