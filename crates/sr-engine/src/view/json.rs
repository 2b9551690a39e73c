//! The objects that `--json` prints. A number that is not finite becomes `null`.

use serde_json::{Value, json};
use sr_core::{Choice, Report, Stage};
use sr_dynamics::SystemReport;
use sr_model::internal::SystemKind;
use sr_model::{Diagnostic, Model, Parameter, Result};

/// The version of every object.
pub const FORMAT: u32 = 1;
const USUAL_LEVEL: f64 = 0.95;

/// `level` is that of the intervals.
pub fn report(report: &Report, read_seconds: f64, level: Option<f64>) -> Result<Value> {
    let level = level.unwrap_or(USUAL_LEVEL);
    let place = |model: &Model| report.models().iter().position(|other| std::ptr::eq(other, model));
    let with_gap = |kept: &Model| {
        let mut object = model(kept, level)?;
        object["gap"] = report.gap(kept).into();
        Ok(object)
    };
    let mut object = json!({
        "format": FORMAT,
        "rows": report.rows(),
        "candidates": report.candidates(),
        "strategy": report.strategy().name(),
        "criterion": report.criterion().name(),
        "errors": report.best().errors().name(),
        "loss": report.best().loss().name(),
    "target": report.best().target(),
    "device": report.device(),
        "stages": report.stages().iter().map(stage).collect::<Value>(),
        "choices": report.choices().iter().map(choice).collect::<Value>(),
        "rules": report.rules(),
        "interval": level,
        "best": with_gap(report.best())?,
        "models": report.models().iter().map(with_gap).collect::<Result<Value>>()?,
        "pareto": report.pareto_front().into_iter().map(place).collect::<Value>(),
        "subsets": { "scored": report.subsets_scored(), "pruned": report.subsets_pruned() },
        "conclusive": report.is_conclusive(),
        "interrupted": report.was_interrupted(),
        "seconds": { "read": read_seconds, "fit": report.seconds() },
    });
    add_warnings(&mut object, report.diagnostics());
    if let Some(derivative) = report.derivative() {
        object["derivative"] = json!({
            "method": derivative.method().name(),
            "window": derivative.window(),
            "noise": derivative.noise(),
            "residual": derivative.residual(),
            "error": derivative.error(),
        });
    }
    if let Some(run) = report.free_run() {
        object["free_run"] =
            json!({ "rmse": run.rmse(), "rrse": run.rrse(), "diverged": run.rmse().is_infinite() });
        if let Some(steps) = run.steps_ahead() {
            object["free_run"]["steps_ahead"] = steps.into();
        }
    }
    if let Some(stability) = report.stability() {
        let (terms, frequencies): (Vec<_>, Vec<_>) = stability.terms().unzip();
        object["stability"] = json!({
            "samples": stability.samples(),
            "agreement": stability.agreement(),
            "terms": terms,
            "frequencies": frequencies,
        });
    }
    Ok(object)
}

/// The reports of its equations, by their outputs.
pub fn system(system: &SystemReport, read_seconds: f64, level: Option<f64>) -> Result<Value> {
    let entry = |equation: &Report| {
        Ok((equation.best().target().to_owned(), report(equation, read_seconds, level)?))
    };
    let equations = system.equations().iter().map(entry).collect::<Result<Value>>()?;
    let (mut object, best) = (json!({ "format": FORMAT, "equations": equations }), system.best());
    match &best.kind {
        SystemKind::Differential(ode) if !ode.delays.is_empty() => {
            object["delays"] = json!(ode.delays)
        }
        kind => kind.step().into_iter().for_each(|step| {
            system.equations().iter().for_each(|report| {
                object["equations"][report.best().target()]["step"] = step.into()
            })
        }),
    }
    Ok(object)
}

/// Appends `diagnostics` to both lists of an `object`, and makes those if it has none.
pub fn add_warnings(object: &mut Value, diagnostics: &[Diagnostic]) {
    let mut append = |field: &str, entry: fn(&Diagnostic) -> Value| {
        let earlier = object[field].as_array().into_iter().flatten().cloned();
        object[field] = earlier.chain(diagnostics.iter().map(entry)).collect();
    };
    append("warnings", |warning| warning.message().into());
    append(
        "diagnostics",
        |warning| json!({ "code": warning.code().name(), "message": warning.message() }),
    );
}

fn stage(stage: &Stage) -> Value {
    json!({ "name": stage.name(), "devices": stage.devices(), "precision": stage.precision().name(), "seconds": stage.seconds() })
}

fn choice(choice: &Choice) -> Value {
    let alternative =
        |device| json!({ "device": device, "predicted": choice.alternative_seconds() });
    json!({
        "stage": choice.stage(),
        "size": choice.size(),
        "devices": choice.devices(),
        "calls": choice.calls(),
        "predicted": choice.predicted_seconds(),
        "measured": choice.measured_seconds(),
        "alternative": choice.alternative().map(alternative),
    })
}

fn model(model: &Model, level: f64) -> Result<Value> {
    let entry = |(parameter, interval): (&Parameter, (f64, f64))| {
        let object = json!({ "value": parameter.value(), "std_error": parameter.std_error(), "interval": interval });
        (parameter.name().to_owned(), object)
    };
    let parameters = model.parameters().iter().zip(model.parameter_intervals(level)?);
    let mut object = json!({
        "terms": model.terms(),
        "coefficients": model.coefficients(),
        "std_errors": model.std_errors(),
        "intervals": model.intervals(level)?,
        "equation": model.equation(),
        "rss": model.rss(),
        "rmse": model.rmse(),
        "r2": model.r2(),
        "score": model.score(),
        "complexity": model.complexity(),
        "optimal": model.is_optimal(),
        "parameters": parameters.map(entry).collect::<Value>(),
    });
    if let Some((value, probability)) = model.chi_square() {
        object["chi_square"] =
            json!({ "value": value, "freedom": model.freedom(), "probability": probability });
    }
    if !model.units.is_empty() {
        object["units"] = json!(model.units);
    }
    if let Some(outcomes) = model.outcomes() {
        object["outcomes"] = json!(outcomes);
    }
    if let Some(column) = model.per() {
        object["per"] = column.into();
    }
    if let Some(ratios) = model.err() {
        object["err"] = ratios.into();
    }
    if let Some(rrse) = model.validation_rrse() {
        object["validation_rrse"] = rrse.into();
    }
    if let Some(rmse) = model.cv_rmse() {
        object["cv_rmse"] = rmse.into();
    }
    Ok(object)
}
