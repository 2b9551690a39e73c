//! `sr predict` and `sr simulate`.

use std::io::{self, Write};

use serde_json::{Value, json};
use sr_engine::internal::{Saved, printable, setting_error, significant};
use sr_engine::{Device, Engine, Prediction, ResidualTest, Simulation};

use crate::arguments::{Applied, Predict, read_model};
use crate::failure::Failure;
use crate::{json, residuals, tell};

pub fn predict(arguments: &Predict, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let Predict { applied, steps_ahead, residual_lags, device, precision } = arguments;
    let engine = Engine::new().device(device.clone()).precision(*precision);
    match read_model(&applied.model)? {
        Saved::System(system) => {
            let table = applied.data.read()?;
            let simulation = match (device, steps_ahead.unwrap_or(1)) {
                (Device::Auto | Device::Cpu, steps) => system.predict(&table, steps)?,
                (_, 1) => engine.predict_one_step(&system, &table)?,
                _ => {
                    return Err(
                        setting_error("device", "a GPU predicts only one step ahead").into()
                    );
                }
            };
            let tests =
                residual_lags.map(|lags| system.residual_tests(&table, lags)).transpose()?;
            print_simulation(&simulation, tests.as_deref(), as_json, out)
        }
        Saved::Model(_) if steps_ahead.is_some() || residual_lags.is_some() => {
            let setting = if steps_ahead.is_some() { "steps-ahead" } else { "residual-lags" };
            Err(setting_error(setting, "the model is no dynamic system").into())
        }
        Saved::Model(model) => {
            let prediction = engine.predict(&model, &applied.data.read()?)?;
            prediction.warnings().iter().for_each(|warning| tell("warning", warning));
            let outputs = [(model.target(), &prediction)];
            match as_json {
                true => json::print(&as_object(&outputs, prediction.warnings()), out),
                false => Ok(print_csv(&outputs, out)?),
            }
        }
    }
}

pub fn simulate(arguments: &Applied, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let Saved::System(system) = read_model(&arguments.model)? else {
        let name = printable(&arguments.model.to_string_lossy());
        return Err(Failure::Run(format!(
            "{name}: the model is no dynamic system; use sr predict"
        )));
    };
    print_simulation(&system.simulate(&arguments.data.read()?)?, None, as_json, out)
}

/// A run that diverged is printed as far as it went, and then fails.
fn print_simulation(
    simulation: &Simulation,
    tests: Option<&[ResidualTest]>,
    as_json: bool,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let mut warnings = simulation.warnings().iter();
    let divergence = simulation.diverged_at().and_then(|_| warnings.next_back());
    warnings.for_each(|warning| tell("warning", warning));
    let outputs: Vec<_> = simulation.outputs().collect();
    let printed = if as_json {
        let mut object = as_object(&outputs, simulation.warnings());
        object["diverged_at"] = simulation.diverged_at().into();
        for (tests, (name, _)) in tests.iter().cycle().zip(&outputs) {
            object["outputs"][name]["residual_tests"] = residuals::json(tests, name);
        }
        json::print(&object, out)
    } else {
        let printed = print_csv(&outputs, out);
        // Standard output is the CSV alone.
        let _ = residuals::text(tests.unwrap_or_default(), &mut io::stderr());
        printed.map_err(Failure::from)
    };
    divergence.map_or(printed, |message| Err(Failure::Run(message.clone())))
}

fn as_object(outputs: &[(&str, &Prediction)], warnings: &[String]) -> Value {
    let entry = |&(name, prediction): &(&str, &Prediction)| {
        let mut output = json!({ "predictions": prediction.values() });
        if let Some((rmse, rrse)) = prediction.rmse().zip(prediction.rrse()) {
            (output["rmse"], output["rrse"]) = (rmse.into(), rrse.into());
        }
        (name.to_owned(), output)
    };
    let outputs: Value = outputs.iter().map(entry).collect();
    json!({ "format": json::FORMAT, "outputs": outputs, "warnings": warnings })
}

fn print_csv(outputs: &[(&str, &Prediction)], out: &mut impl Write) -> io::Result<()> {
    out.write_all(&header(outputs.iter().map(|(name, _)| *name))?)?;
    for row in 0..outputs.first().map_or(0, |(_, prediction)| prediction.values().len()) {
        for (position, (_, prediction)) in outputs.iter().enumerate() {
            let end = if position + 1 == outputs.len() { '\n' } else { ',' };
            write!(out, "{:?}{end}", prediction.values()[row])?;
        }
    }
    for (name, prediction) in outputs {
        if let Some((rmse, rrse)) = prediction.rmse().zip(prediction.rrse()) {
            let of =
                if outputs.len() > 1 { format!("{}: ", printable(name)) } else { String::new() };
            tell(
                "note",
                format!("{of}RMSE {}, RRSE {}", significant(rmse, 6), significant(rrse, 6)),
            );
        }
    }
    Ok(())
}

fn header<'a>(names: impl Iterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names.map(|name| {
        // A spreadsheet would run a name that begins like a formula.
        let guard = if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        format!("{guard}{}", printable(name))
    }))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
