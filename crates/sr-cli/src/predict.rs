//! `sr predict` and `sr simulate`.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};
use sr_engine::internal::{
    Saved, json, printable, residuals, run_system, setting_error, significant,
};
use sr_engine::{Band, Device, Diagnostic, Engine, Prediction, ResidualTest, Simulation, System};

use crate::arguments::{Predict, Simulate, read_model};
use crate::output::{Failure, Output, Result, tell, warn};

const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn predict(arguments: &Predict, out: &mut Output) -> Result {
    let Predict { applied, steps_ahead, residual_lags, device, precision, .. } = arguments;
    let engine = Engine::new().device(device.clone()).precision(*precision);
    let interval = interval(arguments)?;
    if interval.is_some() && !matches!(device, Device::Auto | Device::Cpu) {
        return Err(setting_error("device", "intervals are made on the CPU only").into());
    }
    let calibration =
        || arguments.calibrate.as_ref().map(|path| applied.data.read_alike(path)).transpose();
    match read_model(&applied.model)? {
        Saved::System(mut system) => {
            let (table, steps) = (applied.data.read()?, steps_ahead.unwrap_or(1));
            if let Some(table) = calibration()? {
                system = system.calibrated(&table, steps)?;
            }
            let simulation = run_system(&engine, &system, &table, Some(steps), interval)?;
            let tests =
                residual_lags.map(|lags| system.residual_tests(&table, lags)).transpose()?;
            print_simulation(&system, &simulation, tests.as_deref(), out)
        }
        Saved::Model(_) if steps_ahead.is_some() || residual_lags.is_some() => {
            let setting = if steps_ahead.is_some() { "steps-ahead" } else { "residual-lags" };
            Err(setting_error(setting, "the model is no dynamic system").into())
        }
        Saved::Model(mut model) => {
            let table = applied.data.read()?;
            if let Some(table) = calibration()? {
                model = model.calibrated(&table)?;
            }
            let prediction = match interval {
                Some((band, level)) => model.predict_interval(&table, band, level)?,
                None => engine.predict(&model, &table)?,
            };
            warn(prediction.diagnostics());
            let outputs = [(model.target(), &prediction)];
            match out.is_json {
                true => out.line(as_object(&outputs, prediction.diagnostics())),
                false => Ok(print_csv(&outputs, &mut out.writer)?),
            }
        }
    }
}

/// The band and its level, if one is asked for.
fn interval(Predict { applied, calibrate, .. }: &Predict) -> Result<Option<(Band, f64)>> {
    let band = match (applied.band, calibrate) {
        (None | Some(Band::Conformal), Some(_)) => Band::Conformal,
        (Some(band), Some(_)) => {
            let message = format!("a {band} band is not calibrated");
            return Err(setting_error("calibrate", message).into());
        }
        (band, None) => band.unwrap_or_default(),
    };
    Ok(applied.interval.map(|level| (band, level)))
}

/// The dynamic system in the file at `path`.
pub fn read_system(path: &Path) -> Result<System> {
    let Saved::System(system) = read_model(path)? else {
        let name = printable(&path.to_string_lossy());
        return Err(Failure::Run(format!(
            "{name}: the model is no dynamic system; use sr predict"
        )));
    };
    Ok(system)
}

pub fn simulate(
    Simulate { applied: arguments, fit_initial }: &Simulate,
    out: &mut Output,
) -> Result {
    let (system, mut table) = (read_system(&arguments.model)?, arguments.data.read()?);
    if *fit_initial {
        table = system.fit_initial(&table)?;
    }
    let interval =
        arguments.interval.map(|level| (arguments.band.unwrap_or(Band::Confidence), level));
    let simulation = run_system(&Engine::new(), &system, &table, None, interval)?;
    print_simulation(&system, &simulation, None, out)
}

/// A run that diverged is printed as far as it went, and then fails.
fn print_simulation(
    system: &System,
    simulation: &Simulation,
    tests: Option<&[ResidualTest]>,
    out: &mut Output,
) -> Result {
    let divergence = simulation.divergence();
    warn(simulation.diagnostics().iter().filter(|&warning| Some(warning) != divergence));
    let outputs: Vec<_> = simulation.outputs().collect();
    let printed = if out.is_json {
        let mut object = as_object(&outputs, simulation.diagnostics());
        object["diverged_at"] = simulation.diverged_at().into();
        if let Some(tests) = tests {
            for (name, _) in &outputs {
                object["outputs"][name]["residual_tests"] = residuals::json(tests, name);
            }
        }
        out.line(object)
    } else {
        let printed = print_csv(&outputs, &mut out.writer);
        // Standard output is the CSV alone.
        let _ =
            io::stderr().write_all(residuals::text(tests.unwrap_or_default(), system).as_bytes());
        printed.map_err(Failure::from)
    };
    divergence.map_or(printed, |warning| Err(Failure::Run(warning.to_string())))
}

fn as_object(outputs: &[(&str, &Prediction)], diagnostics: &[Diagnostic]) -> Value {
    let entry = |&(name, prediction): &(&str, &Prediction)| {
        let mut output = json!({ "predictions": prediction.values() });
        if let Some((lower, upper)) = prediction.lower().zip(prediction.upper()) {
            (output["lower"], output["upper"]) = (lower.into(), upper.into());
        }
        if let Some((rmse, rrse)) = prediction.errors() {
            (output["rmse"], output["rrse"]) = (rmse.into(), rrse.into());
        }
        (name.to_owned(), output)
    };
    let outputs: Value = outputs.iter().map(entry).collect();
    let mut object = json!({ "format": json::FORMAT, "outputs": outputs });
    json::add_warnings(&mut object, diagnostics);
    object
}

fn print_csv(outputs: &[(&str, &Prediction)], out: &mut impl Write) -> io::Result<()> {
    let mut columns = Vec::new();
    for (name, prediction) in outputs {
        columns.push(((*name).to_owned(), prediction.values()));
        if let Some((lower, upper)) = prediction.lower().zip(prediction.upper()) {
            columns.extend([(format!("{name}_lower"), lower), (format!("{name}_upper"), upper)]);
        }
    }
    out.write_all(&header(columns.iter().map(|(name, _)| name.as_str()))?)?;
    for row in 0..columns.first().map_or(0, |(_, values)| values.len()) {
        for (position, (_, values)) in columns.iter().enumerate() {
            let end = if position + 1 == columns.len() { '\n' } else { ',' };
            write!(out, "{:?}{end}", values[row])?;
        }
    }
    for (name, prediction) in outputs {
        if let Some((rmse, rrse)) = prediction.errors() {
            let of =
                if outputs.len() > 1 { format!("{}: ", printable(name)) } else { String::new() };
            let (rmse, rrse) = (significant(rmse, 6), significant(rrse, 6));
            tell("note", format!("{of}RMSE {rmse}, RRSE {rrse}"));
        }
    }
    Ok(())
}

fn header<'a>(names: impl Iterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names.map(|name| {
        // A spreadsheet would run a cell that begins like a formula, and some split at semicolons.
        let guarded = |cell: &str| {
            let start = cell.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
            format!("{}{cell}", if start.starts_with(FORMULA_MARKS) { "'" } else { "" })
        };
        printable(name).split(';').map(guarded).collect::<Vec<_>>().join(";")
    }))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
