//! Selection among plain and parametric candidates.

use sr_model::Result;
use sr_model::internal::{Term, setting_error};

use super::ranking::{Trial, VarProEvaluator};
use super::swarm::Swarm;
use crate::library::Admission;
use crate::problem::{Problem, VarProProblem};
use crate::select::evaluator::StopCheck;
use crate::select::selection::{run_strategy, wanted_sizes};
use crate::select::{Approach, Job, Outcome};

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
    let read = || VarProProblem::of(rows, candidates, settings.ridge, plain, sets);
    Ok(devices.monitor.on_cpu("moments", read))
}

/// Runs the strategy of `job` on the candidates of `problem` and `varpro`.
pub(crate) fn select_parametric(
    job: Job<'_>,
    problem: &Problem,
    varpro: &VarProProblem,
) -> Result<ParametricOutcome> {
    let Job { candidates, settings, devices, .. } = job;
    let (parametric, stop) = (candidates.parametric.len(), &StopCheck::new(devices.monitor));
    let (free, parameters) = (problem.free + parametric, candidates.parameters.len());
    let rules = problem.rules.as_ref().map(|_| {
        let plain = |column| problem.term(candidates, column);
        let terms = (0..problem.free).map(plain).chain(&candidates.parametric);
        let terms: Vec<&Term> = terms.chain(problem.forced().map(plain)).collect();
        Admission::new(&candidates.rules, &terms, |number| number >= free)
    });
    let rules = rules.as_ref();
    let most_plain = problem.target().min(match settings.strategy.definition().approach {
        Approach::Full | Approach::Shrinking => usize::MAX,
        Approach::Rounds => settings.max_terms * settings.aols_picks,
        Approach::Stepwise | Approach::Budgeted | Approach::WholeGram => settings.max_terms - 1,
    });
    let sizes = wanted_sizes(problem, problem.target() + parametric, settings)?;
    let mut next = 0;
    let plain_column = |column: usize| {
        let is_constant = problem.columns[column].position == 0;
        next += usize::from(!is_constant);
        if is_constant { 0 } else { next }
    };
    // A term that the rules leave out needs no warning.
    let is_barred = |term| rules.is_some_and(|rules| rules.completed(vec![term as u32]).is_none());
    let mut evaluator = VarProEvaluator {
        job,
        problem,
        stop,
        swarm: Swarm::new(varpro, most_plain, settings.seed, devices)?,
        columns: (0..problem.target()).map(plain_column).collect(),
        rules,
        shapes: Default::default(),
        hint: vec![None; parameters],
        hint_scores: vec![f64::INFINITY; parameters],
        was_fitted: (problem.free..free).map(is_barred).collect(),
        tally: Default::default(),
        best_parametric: None,
        lists: vec![Vec::new(); sizes.end() + 1],
        seen: Default::default(),
        confirmed: None,
    };
    let outcome = run_strategy(problem, settings, stop, &mut evaluator, free, rules, sizes)?;
    let VarProEvaluator { lists, tally, best_parametric, was_fitted, confirmed, .. } = evaluator;
    let outcome = outcome.with_fits(tally, |size| lists[size].clone());
    let is_settled = confirmed.is_none_or(|(_, is_settled)| is_settled);
    Ok(ParametricOutcome { outcome, best_parametric, was_fitted, is_settled })
}
