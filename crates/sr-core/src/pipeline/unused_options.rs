//! Options that were given, and that the others leave without effect.

use sr_model::internal::quoted;
use sr_model::{Criterion, Diagnostic, diagnostic};

use crate::select::{Approach, Job};
use crate::settings::{NARX_MAX_TERMS, Settings, Strategy};

/// A warning of each. A setting at its default counts as not given.
pub(super) fn unused_options(Job { rows, candidates, settings, .. }: Job<'_>) -> Vec<Diagnostic> {
    let (usual, strategy) = (Settings::default(), settings.strategy);
    let approach = strategy.definition().approach;
    let usual_most = if rows.info().history.is_some() { NARX_MAX_TERMS } else { usual.max_terms };
    let of_strategy = [
        ("aols-picks", settings.aols_picks != usual.aols_picks, approach != Approach::Rounds),
        (
            "aols-threshold",
            settings.aols_threshold != usual.aols_threshold,
            approach != Approach::Rounds,
        ),
        ("min-terms", settings.min_terms != usual.min_terms, approach == Approach::Full),
        (
            "max-terms",
            settings.max_terms != usual_most.max(settings.min_terms),
            approach == Approach::Full,
        ),
        (
            "top",
            settings.top != usual.top && !settings.proves_every_size,
            approach == Approach::Full,
        ),
    ];
    let ignored =
        of_strategy.into_iter().filter(|&(_, is_given, is_ignored)| is_given && is_ignored);
    let mut warnings: Vec<Diagnostic> = ignored
        .map(|(option, ..)| {
            diagnostic!(UnusedOption, "{option} has no effect with the strategy {strategy}")
        })
        .collect();
    let of_search = [
        ("strategy", strategy != usual.strategy),
        ("intercept", settings.intercept != usual.intercept),
        ("max-terms", settings.max_terms != usual_most),
        ("top", settings.top != usual.top && !settings.proves_every_size),
    ];
    for (option, _) in
        of_search.into_iter().filter(|&(_, is_given)| is_given && candidates.have_formula())
    {
        warnings.push(diagnostic!(UnusedOption, "{option} has no effect on a formula"));
    }
    if settings.prove != usual.prove
        && (strategy != Strategy::Exhaustive || !candidates.is_fixed_and_linear())
    {
        warnings.push(diagnostic!(UnusedOption, "prove has no effect: only the strategies auto and exhaustive prove, and only among listed terms without parameters"));
    }
    let resamples =
        settings.criterion == Criterion::Cv || settings.bootstrap > 0 || settings.calibration > 0.0;
    if settings.split != usual.split && !resamples {
        warnings.push(diagnostic!(
            UnusedOption,
            "split has no effect without the criterion cv, a bootstrap or a calibration"
        ));
    }
    if let Some(column) = rows.info().split_by.as_ref().filter(|_| !resamples) {
        warnings.push(diagnostic!(
            UnusedOption,
            "split-by only leaves out {}, without the criterion cv, a bootstrap or a calibration",
            quoted(column)
        ));
    }
    warnings
}
