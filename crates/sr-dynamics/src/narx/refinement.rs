//! The figures of equations that are limited or refined, and the options that ask for that.

use sr_core::internal::{Candidates, Monitor, directions, invert_upper};
use sr_model::internal::{dot, norm, quoted, setting_error};
use sr_model::{Diagnostic, Model, Result, Table, diagnostic};

use super::output_error::{OutputError, correlation_rows};
use super::record::{Record, moments};

pub(super) const MOST_STEPS: usize = 40;

/// The limits of each of `outputs`, from those that were `given` for one, or with no name for all.
pub(super) fn limits_of(
    table: &Table<'_>,
    outputs: &[String],
    given: &[(Option<String>, [f64; 2])],
) -> Result<Vec<Option<[f64; 2]>>> {
    let mut all = vec![None; outputs.len()];
    for (name, [low, high]) in given {
        if !(low < high && *low < f64::INFINITY && *high > f64::NEG_INFINITY) {
            return Err(setting_error("limits", format!("{low}..{high} is an empty range")));
        }
        let name = name.as_ref().map(|name| table.find("limits", name)).transpose()?;
        if let Some(name) = name.as_ref().filter(|name| !outputs.contains(name)) {
            return Err(setting_error("limits", format!("{} is no output", quoted(name))));
        }
        for (limits, _) in all
            .iter_mut()
            .zip(outputs)
            .filter(|(_, output)| name.as_ref().is_none_or(|name| name == *output))
        {
            *limits = Some([*low, *high]);
        }
    }
    Ok(all)
}

pub(super) fn set_limits(model: &mut Model, limits: Option<[f64; 2]>) {
    if limits != model.response.limits {
        std::sync::Arc::make_mut(&mut model.response).limits = limits;
    }
}

/// Gives `model` the RSS and R² of its present constants and limits, one step ahead.
pub(super) fn recount(record: &Record<'_>, model: &mut Model) {
    let (errors, [_, deviation]) =
        (record.step_errors(model), moments(&record.values(&model.target)));
    model.rss = dot(&errors, &errors);
    model.r2 = 1.0 - (norm(&errors) / deviation).powi(2) / errors.len() as f64;
    model.uncertainty.noise = (model.rss / model.freedom().max(1) as f64).sqrt();
    (model.optimal, model.error_reduction_ratios) = (false, None);
}

/// Gives refined `models` their figures. Standard errors allow for the free run's errors being correlated.
pub(super) fn describe_refined(record: &Record<'_>, models: &mut [Model], rules: &[&Candidates]) {
    let problem = OutputError::new(record, models, rules);
    let root = problem
        .triangle(models, true)
        .map(|triangle| invert_upper(&triangle, triangle.columns() - 1));
    let (errors, mut first) = (record.free_errors(models).unwrap_or_default(), 0);
    let variance = |(output, errors): (usize, &Vec<f64>)| {
        (norm(errors) * problem.weight(output)).powi(2) / models[output].freedom().max(1) as f64
            * correlation_rows(errors)
    };
    let noise = errors.iter().enumerate().map(variance).fold(f64::NAN, f64::max).sqrt();
    for (model, rules) in models.iter_mut().zip(rules) {
        let (width, fixed) = (model.size() + model.parameters.len(), &model.uncertainty.fixed);
        let entries = Vec::from_iter(
            (0..width)
                .map(|place| (first + place, if fixed.contains(&place) { 0.0 } else { noise })),
        );
        let std_error = |&(row, unit): &(usize, f64)| {
            root.as_ref().map_or(f64::NAN, |root| {
                norm(&Vec::from_iter((0..root.columns()).map(|column| root[(row, column)] * unit)))
            })
        };
        let errors = model
            .std_errors
            .iter_mut()
            .chain(model.parameters.iter_mut().map(|parameter| &mut parameter.std_error));
        errors.zip(&entries).for_each(|(error, entry)| *error = std_error(entry));
        model.uncertainty.directions = root.as_ref().and_then(|root| directions(root, &entries));
        let is_on_bound = |place: &usize| {
            !model.uncertainty.fixed.contains(place)
                && rules.limits(&model.terms[*place]).bounds.contains(&model.coefficients[*place])
        };
        model.uncertainty.on_bound = (0..model.size()).filter(is_on_bound).collect();
        std::sync::Arc::make_mut(&mut model.response).is_refined = true;
        recount(record, model);
        first += width;
    }
}

/// Refines `models` together, or says why not.
pub(super) fn refine(
    record: &Record<'_>,
    models: &mut Vec<Model>,
    rules: &[&Candidates],
    monitor: &Monitor,
) -> Option<Diagnostic> {
    let Some(refined) = monitor.on_cpu("refine", || {
        OutputError::new(record, models, rules).refined(models, MOST_STEPS, monitor)
    }) else {
        return Some(diagnostic!(
            NotConverged,
            "the constants were not refined, since their free run diverges; try --limits, or fewer terms"
        ));
    };
    *models = refined;
    describe_refined(record, models, rules);
    monitor.is_stopped().then(|| diagnostic!(Interrupted, "the refinement was cut short"))
}
