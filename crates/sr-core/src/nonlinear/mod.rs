//! Terms with nonlinear parameters, by variable projection: the coefficients are solved out, and
//! only the parameters are searched.
//!
//! A swarm finds the basins, a backend takes local steps from many starts at once, and the host
//! polishes the best by QR and supplies every reported number.

mod batch;
mod descent;
mod domain;
mod exact;
mod form;
mod landscape;
mod limited;
mod ranking;
mod selection;
mod solved;
mod sums;
mod swarm;

use sr_model::diagnostic;
use sr_model::internal::{counted, listed, printable, setting_error};
use sr_model::{Diagnostic, Error, Model, Result};

pub use self::batch::{BatchFit, fit_batch};
pub use self::descent::{FIRST_DAMPING, LONGEST_STEP, SEARCH_TOLERANCE};
pub(crate) use self::exact::values_after;
pub use self::form::Form;
pub use self::landscape::{Landscape, Starts, Subset};
use self::ranking::{Ranker, Solution, Trial};
use self::selection::Selection;
pub use self::sums::Descender;
use self::swarm::Swarm;
use crate::estimate::{Draft, error_reduction_ratios};
use crate::found::{Found, none_admissible};
use crate::job::Job;
use crate::problem::Problem;
use crate::settings::Strategy;
use crate::strategy::stopped_too_early;

/// The most values of plain terms that are stored beside parametric ones.
const MOST_PLAIN_VALUES: usize = 1 << 27;

fn no_fit() -> Error {
    setting_error(
        "param",
        "no values within the bounds make the terms finite on every row, independent and not all \
         zero; check the terms' domains, and narrow the bounds",
    )
}

fn unsettled_warning() -> Diagnostic {
    diagnostic!(
        NotConverged,
        "the search of the parameters met many minima, and may have missed the lowest; narrow the \
         bounds, or compare another seed"
    )
}

/// Runs the strategy on the plain candidates of `problem` and the parametric ones of the data.
pub(crate) fn select(job: Job<'_>, problem: &Problem) -> Result<Found> {
    let Job { data, settings, devices, .. } = job;
    if settings.strategy == Strategy::Lasso {
        let message = "lasso cannot fit nonlinear parameters; choose another strategy";
        return Err(setting_error("strategy", message));
    }
    if data.rows.saturating_mul(problem.free) > MOST_PLAIN_VALUES {
        return Err(setting_error(
            "strategy",
            format!(
                "beside parametric terms, rows times candidates may be at most {MOST_PLAIN_VALUES}; ask for fewer terms"
            ),
        ));
    }
    let positions =
        (0..problem.target() as u32).map(|own| problem.position(own)).filter(|&at| at != 0);
    let plain = [0].into_iter().chain(positions).map(|at| data.terms[at].clone()).collect();
    let landscape = devices
        .monitor
        .on_cpu("moments", || Landscape::of(job, plain, std::iter::once(0..data.rows)));
    let power_warning = domain::power_warning(&data.parametric, &landscape.raw);
    let most_plain = match settings.strategy {
        Strategy::Full | Strategy::Backward => problem.target(),
        Strategy::Aols => problem.target().min(settings.max_terms * settings.aols_picks),
        _ => problem.target().min(settings.max_terms - 1),
    };
    let swarm = Swarm::new(&landscape, most_plain, settings.seed, devices)?;
    let mut selection = Selection::new(job, problem, Ranker::new(job, problem, swarm))?;
    let explained = |error: Error| match &power_warning {
        Some(cause) if error.setting() == Some("param") => setting_error("term", cause.message()),
        _ => error,
    };
    let trials = selection.run().map_err(explained)?;
    if trials.is_empty() {
        let is_stopped = selection.interrupted;
        return Err(if is_stopped {
            stopped_too_early(settings, devices.monitor)
        } else if problem.rules.is_some() {
            none_admissible(job, false)
        } else {
            explained(no_fit())
        });
    }

    let models = trials.iter().map(|trial| model(job, problem, &selection, trial));
    let mut found = Found {
        models: devices.monitor.on_cpu("refit", || models.collect::<Result<_>>())?,
        exact: trials.iter().map(|trial| trial.is_exact).collect(),
        candidates: selection.ranker.candidates(),
        warnings: problem.warnings.clone(),
        tally: selection.ranker.tally,
        interrupted: selection.interrupted,
        conclusive: false,
        draws: None,
    };
    found.warn_of_dependent(data, problem, &selection.left_out);
    found.warnings.extend(power_warning);
    let unfit = data.parametric.iter().zip(&selection.ranker.was_fitted).filter(|own| !own.1);
    let unfit: Vec<String> = unfit.map(|(term, _)| printable(&term.to_string())).collect();
    if !unfit.is_empty() && !found.interrupted {
        found.warnings.push(diagnostic!(
            UnusedCandidates,
            "left out {} for which no values within the bounds gave a fit: {}",
            counted(unfit.len(), "parametric candidate"),
            listed(unfit.into_iter())
        ));
    }
    found.warnings.extend((!selection.is_settled).then(unsettled_warning));
    Ok(found)
}

/// No model is optimal, not even a plain one: a parametric rival might have been missed.
fn model(
    job: Job<'_>,
    problem: &Problem,
    selection: &Selection<'_>,
    trial: &Trial,
) -> Result<Model> {
    let (Job { evidence, data, settings, .. }, path) = (job, &selection.path);
    let scoring = (settings.criterion, selection.ranker.candidates());
    let wants_ratios = settings.strategy == Strategy::Frols;
    Ok(match &trial.solution {
        Solution::Plain(fit) => Model {
            error_reduction_ratios: wants_ratios
                .then(|| error_reduction_ratios(problem, fit, path)),
            ..Draft::new(data, problem, fit).refined(evidence).model(data, scoring, false)?
        },
        Solution::Parametric(solved) => {
            let forced = problem.forced().len();
            let mut order: Vec<usize> = (0..forced + trial.subset.len()).collect();
            order[forced..].sort_by_key(|own| {
                path.iter().take_while(|step| **step != trial.subset[own - forced]).count()
            });
            let mut model = Model {
                error_reduction_ratios: wants_ratios.then(|| solved.err(&order)),
                ..solved.model(selection.ranker.landscape(), data, scoring)?
            };
            if !data.knowledge.forced.is_empty() {
                let position = |&own: &usize| {
                    data.terms.iter().take_while(|term| **term != model.terms[own]).count()
                };
                order.sort_by_cached_key(|own| (position(own), *own));
                model.reorder(&order);
            }
            model
        }
    })
}
