//! Whether any model explains more than the best of so many would of noise.

use sr_model::internal::{LeftSide, Term, chance_of_chi_square, chance_of_r2, normal_tail, quoted};
use sr_model::{Diagnostic, Loss, Model, diagnostic};

use crate::estimate::{SearchResult, leaders};

/// The chance that noise passes for a law, at about the most.
const LEVEL: f64 = 0.03;
/// The same for a formula, whose few rows are often all that there is.
const FORMULA_LEVEL: f64 = 0.2;

/// The logarithm of a bound on the chance that some `candidates` fit noise as well as `model` fits:
/// the F test against the mean, with Bonferroni's correction for the choice.
fn log_chance(model: &Model, candidates: usize) -> f64 {
    let terms = model.terms.iter().filter(|term| **term != Term::ONE).count();
    let (others, parameters) = (candidates.saturating_sub(1).max(terms), model.parameters.len());
    let subsets: f64 = (0..terms).map(|i| ((others - i) as f64 / (i + 1) as f64).ln()).sum();
    // A frequency can take about as many values that fit differently as there are rows.
    let settings = parameters as f64 * (model.rows as f64).ln();
    let regressors = if model.groups.is_some() || model.is_formula {
        model.unknowns().max(2) - 1
    } else {
        terms + parameters
    };
    let chance = match model.loss() {
        Loss::Logistic | Loss::Poisson => {
            chance_of_chi_square(model.rss * model.r2.max(0.0) / (1.0 - model.r2), regressors)
        }
        Loss::Huber => 2.0 * normal_tail(largest_t(model)),
        _ => chance_of_r2(model.r2, regressors, model.rows),
    };
    // Nothing of a formula was chosen.
    if model.is_formula {
        (chance * LEVEL / FORMULA_LEVEL).ln()
    } else {
        chance.ln() + subsets + settings
    }
}

/// The most standard errors by which a constant of `model` differs from zero, but for an intercept. Outliers
/// cannot shrink that, as they do R².
fn largest_t(model: &Model) -> f64 {
    let of_terms = model.terms.iter().zip(model.coefficients.iter().zip(&model.std_errors));
    let of_terms =
        of_terms.filter(|(term, _)| **term != Term::ONE).map(|(_, (value, error))| value / error);
    of_terms
        .chain(model.parameters().iter().map(|parameter| parameter.value / parameter.std_error))
        .map(f64::abs)
        .fold(0.0, f64::max)
}

/// Warns if the empty model explains the target as well as any of `result`. A constant slope is a law,
/// and a differential equation has a test of its own.
pub(super) fn no_signal(result: &SearchResult, best: &Model) -> Option<Diagnostic> {
    let models = &result.models;
    let shares_of_level = |model: &Model| {
        let size = model.size().saturating_sub(1).max(1);
        (size * (size + 1) / 2).min(leaders(models).count()) as f64
    };
    let is_significant = |model: &Model| {
        log_chance(model, result.candidates) + shares_of_level(model).ln() < (LEVEL / 2.0).ln()
    };
    let has_signal = match best.discovered {
        _ if best.left == LeftSide::Derivative => true,
        // Only the best has paid in its description for the choice of its form.
        Some(_) => !best.columns().is_empty() && (result.is_exact() || is_significant(best)),
        None => result.is_exact() || best.r2.is_nan() || models.iter().any(is_significant),
    };
    (!has_signal).then(|| {
        let target = quoted(best.target());
        let message = match best.is_formula {
true => format!("the formula explains {target} no better than its mean does, beyond chance"),
false => format!("nothing explains {target} better than its mean does, beyond what the best of so many terms would by chance; take no term of this model for a law"),
};
        diagnostic!(NoSignal, "{message}").about(best.target())
    })
}
