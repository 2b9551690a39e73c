//! The objects that `--json` prints. A number that is not finite becomes `null`.

use std::io::Write;

use serde_json::{Value, json};
use sr_engine::{Choice, Model, Parameter, Report, Stage, SystemReport};

use crate::failure::Failure;

pub const FORMAT: u32 = 1;

pub fn print(value: &Value, out: &mut impl Write) -> Result<(), Failure> {
    Ok(writeln!(out, "{value}")?)
}

pub fn report(report: &Report, read_seconds: f64) -> Value {
    let place = |model: &Model| report.models().iter().position(|other| std::ptr::eq(other, model));
    json!({
        "format": FORMAT,
        "rows": report.rows(),
        "candidates": report.candidates(),
        "strategy": report.strategy().name(),
        "criterion": report.criterion().name(),
        "device": report.device(),
        "stages": report.stages().iter().map(stage).collect::<Value>(),
        "choices": report.choices().iter().map(choice).collect::<Value>(),
        "best": model(report.best()),
        "models": report.models().iter().map(model).collect::<Value>(),
        "pareto": report.pareto_front().into_iter().map(place).collect::<Value>(),
        "subsets": { "scored": report.subsets_scored(), "pruned": report.subsets_pruned() },
        "conclusive": report.is_conclusive(),
        "interrupted": report.was_interrupted(),
        "warnings": report.warnings(),
        "seconds": { "read": read_seconds, "fit": report.seconds() },
    })
}

pub fn system(system: &SystemReport, read_seconds: f64) -> Value {
    let entry = |own: &Report| {
        let mut object = report(own, read_seconds);
        if let Some(derivative) = own.derivative() {
            object["derivative"] = crate::ode::derivative_object(derivative);
        }
        (own.best().target().to_owned(), object)
    };
    let equations: Value = system.equations().iter().map(entry).collect();
    json!({ "format": FORMAT, "equations": equations })
}

fn stage(stage: &Stage) -> Value {
    json!({ "name": stage.name(), "devices": stage.devices(), "precision": stage.precision().name(), "seconds": stage.seconds() })
}

fn choice(own: &Choice) -> Value {
    let alternative = |device| json!({ "device": device, "predicted": own.alternative_seconds() });
    json!({
        "stage": own.stage(),
        "size": own.size(),
        "devices": own.devices(),
        "calls": own.calls(),
        "predicted": own.predicted_seconds(),
        "measured": own.measured_seconds(),
        "alternative": own.alternative().map(alternative),
    })
}

fn model(model: &Model) -> Value {
    let parameter = |own: &Parameter| {
        (own.name().to_owned(), json!({ "value": own.value(), "std_error": own.std_error() }))
    };
    let mut object = json!({
        "terms": model.terms(),
        "coefficients": model.coefficients(),
        "std_errors": model.std_errors(),
        "equation": model.equation(),
        "rss": model.rss(),
        "r2": model.r2(),
        "score": model.score(),
        "complexity": model.complexity(),
        "optimal": model.is_optimal(),
        "parameters": model.parameters().iter().map(parameter).collect::<Value>(),
    });
    if let Some(ratios) = model.error_reduction_ratios() {
        object["err"] = ratios.into();
    }
    if let Some(rrse) = model.validation_rrse() {
        object["validation_rrse"] = rrse.into();
    }
    object
}
