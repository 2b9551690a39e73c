//! The models of a library with parametric terms.

use std::cell::LazyCell;

use sr_model::internal::{Binary, Term, counted, listed, printable, setting_error};
use sr_model::{Diagnostic, Error, Model, Result, diagnostic};

use super::draft::{Draft, error_reduction_ratios, refine};
use super::result::{SearchResult, none_admissible};
use super::scoring::Scoring;
use crate::problem::{Problem, VarProProblem};
use crate::rows::{Mixing, RawColumns};
use crate::select::{
    Job, Outcome, ParametricOutcome, Trial, TrialFit, no_fit, select_parametric, varpro_problem,
};

pub(crate) fn unsettled_warning() -> Diagnostic {
    diagnostic!(
        NotConverged,
        "the search of the parameters met many minima, and may have missed the lowest; narrow the \
         bounds, or compare another seed"
    )
}

/// Runs the strategy on the plain candidates of `problem` and the parametric ones of `job`.
pub(super) fn fit_parametric(job: Job<'_>, problem: &Problem) -> Result<SearchResult> {
    let (varpro, candidates) = (&varpro_problem(job, problem)?, job.candidates);
    let power_warning = power_warning(&candidates.parametric, &varpro.raw);
    let explained = |error: Error| match &power_warning {
        Some(cause) if error.setting() == Some("param") => setting_error("term", cause.message()),
        _ => error,
    };
    let selected = select_parametric(job, problem, varpro).map_err(explained)?;
    let ParametricOutcome { outcome, best_parametric, was_fitted, is_settled } = selected;
    let Outcome { fits, mut course } = outcome;
    // A candidate that is left out explains a missing size, and has a warning of its own.
    course.shortfall.take_if(|_| was_fitted.contains(&false));
    if fits.is_empty() {
        let has_rules = problem.rules.is_some();
        return Err(if has_rules { none_admissible(job, false) } else { explained(no_fit()) });
    }
    let model = |trial: &Trial| model(job, problem, varpro, &course.path, trial);
    let models = fits.iter().map(|(trial, _)| Ok((model(trial)?, trial.is_exact)));
    let models = job.devices.monitor.on_cpu("refit", || models.collect::<Result<_>>())?;
    let mut result = SearchResult::new(job, problem, models, &course);
    if let Some(best) = best_parametric.filter(|_| candidates.screened_from > 0) {
        result.linearised = model(&best).map(|best| best.jacobian()).unwrap_or_default();
        result.linearised.retain(|term| candidates.position(term).is_none());
    }
    result.warnings.extend(power_warning);
    let unfit = candidates.parametric.iter().zip(was_fitted).filter(|(_, was_fitted)| !was_fitted);
    let unfit: Vec<String> = unfit.map(|(term, _)| printable(&term.to_string())).collect();
    if !unfit.is_empty() && !result.interrupted {
        let count = counted(unfit.len(), "parametric candidate");
        let names = listed(unfit.into_iter());
        result.warnings.push(diagnostic!(
            UnusedCandidates,
            "left out {count} for which no values within the bounds gave a fit: {names}"
        ));
    }
    result.warnings.extend((!is_settled).then(unsettled_warning));
    Ok(result)
}

/// `path` holds the candidates that forward steps added, in that order.
fn model(
    job: Job<'_>,
    problem: &Problem,
    varpro: &VarProProblem,
    path: &[u32],
    trial: &Trial,
) -> Result<Model> {
    let candidates = job.candidates;
    let scoring = Scoring::new(job, problem.candidates.saturating_add(candidates.parametric.len()));
    let wants_ratios = job.settings.strategy.definition().reports_ratios;
    Ok(match &trial.solution {
        TrialFit::Plain(fit) => {
            let mut draft = [Draft::new(candidates, problem, fit)];
            refine(&mut draft, job.rows)?;
            let error_reduction_ratios =
                wants_ratios.then(|| error_reduction_ratios(problem, fit, path));
            Model { error_reduction_ratios, ..draft[0].model(scoring, false)? }
        }
        TrialFit::Parametric(solution) => {
            let forced = problem.forced().len();
            let mut order: Vec<usize> = (0..forced + trial.subset.len()).collect();
            order[forced..].sort_by_key(|place| {
                path.iter().take_while(|step| **step != trial.subset[place - forced]).count()
            });
            let mut model = solution.model(varpro, scoring)?;
            model.error_reduction_ratios =
                wants_ratios.then(|| solution.error_reduction_ratios(&order));
            if !candidates.rules.forced.is_empty() {
                let position =
                    |place: usize| candidates.position(&model.terms[place]).unwrap_or(usize::MAX);
                order.sort_by_cached_key(|&place| (position(place), place));
                model.reorder(&order);
            }
            model
        }
    })
}

/// A base of `term` that is negative on some of the `samples`, under an exponent with a parameter.
fn negative_base<'a>(
    term: &'a Term,
    samples: &LazyCell<RawColumns, impl FnOnce() -> RawColumns>,
) -> Option<&'a Term> {
    let is_negative = |base: &Term| {
        samples.evaluate(std::slice::from_ref(base)).column(0).iter().any(|&value| value < 0.0)
    };
    let is_plain = |term: &Term| term.parameters().is_empty();
    match term {
        Term::Binary(Binary::Pow, base, power)
            if is_plain(base) && !is_plain(power) && is_negative(base) =>
        {
            Some(base)
        }
        Term::Binary(_, a, b) => negative_base(a, samples).or_else(|| negative_base(b, samples)),
        Term::Unary(_, x) => negative_base(x, samples),
        _ => None,
    }
}

/// Says that one of `terms` is defined only for whole exponents, which no search finds.
pub(crate) fn power_warning(terms: &[Term], raw: &RawColumns) -> Option<Diagnostic> {
    let rows = raw.samples(0..raw.rows).end;
    let samples = LazyCell::new(|| RawColumns { mixing: Mixing::Plain, rows, ..raw.clone() });
    let base = terms.iter().find_map(|term| negative_base(term, &samples))?;
    let base = printable(&base.to_string());
    Some(diagnostic!(
        UnusedCandidates,
        "{base} is negative on some rows, and so has only whole powers; raise abs({base}) to the \
         fitted power, times sign({base}) if the law is odd"
    ))
}
