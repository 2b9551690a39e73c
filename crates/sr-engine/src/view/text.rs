//! Reports for people.

use sr_core::{Report, Strategy};
use sr_dynamics::SystemReport;
use sr_model::internal::{count, counted, duration, listed, printable, significant};
use sr_model::{Diagnostic, DiagnosticCode, Errors, Model, Result};

use super::constants;
use super::table::{TextTable, pointer};

/// A term that the best model lacks is listed if at least this share of the samples chose it.
const NOTABLE_FREQUENCY: f64 = 0.1;
/// The fewest digits of a law in the table of models.
const FRONT_DIGITS: usize = 4;

/// Several equations stand together first, and then each with its own report.
pub fn system(system: &SystemReport, level: Option<f64>) -> Result<String> {
    let best = system.best();
    let mut lines = Vec::from_iter(best.equations().iter().map(Model::to_string));
    lines.extend(best.kind.delay_note());
    if let ([only], 1) = (system.equations(), lines.len()) {
        return report(only, level);
    }
    let mut out = printable_lines(&lines) + "\n";
    for equation in system.equations() {
        let output = printable(equation.best().target());
        out += &format!("\n── {output} ──\n\n{}", report(equation, level)?);
    }
    Ok(out)
}

/// With a `level`, it shows intervals.
pub fn report(report: &Report, level: Option<f64>) -> Result<String> {
    let mut out = format!("{}\n\n", printable(&report.best().to_string()));
    out += &constants::tables(report.best(), level)?;
    if let Some(derivative) = report.derivative() {
        let (method, window) = (derivative.method(), derivative.window());
        let [noise, residual, error] =
            [derivative.noise(), derivative.residual(), derivative.error()]
                .map(|rms| significant(rms, 3));
        out += &format!("\nderivative: {method} over {window} samples, noise {noise}; ");
        out += &format!("residual {residual}, estimated error {error}\n");
    }
    out.extend(free_run(report));
    match report.best().errors() {
        Errors::Relative => {
            out += "\nerrors: relative, and so are the residuals behind RSS and R²\n"
        }
        _ if report.best().loss().has_link() => {}
        _ if report.best().discovered.is_some() && report.derivative().is_none() => {
            out += "\nerrors: absolute\n"
        }
        _ => {}
    }
    let notes = report.best().notes();
    if !notes.is_empty() {
        out += &format!("\n{}\n", printable_lines(&notes));
    }
    out.extend(stability(report));
    let models = if report.best().is_formula { figures(report) } else { models(report) };
    Ok(format!("{out}\n{models}\n{}", work(report)))
}

fn free_run(report: &Report) -> Option<String> {
    let run = report.free_run()?;
    let kind = run.steps_ahead().map_or("free run".to_owned(), |steps| {
        format!("chaotic and bounded; runs of {}", counted(steps, "row"))
    });
    let errors = match run.rmse() {
        f64::INFINITY => "diverged".to_owned(),
        rmse => format!("RMSE {}, RRSE {}", significant(rmse, 4), significant(run.rrse(), 4)),
    };
    let fitted = if report.derivative().is_some() { "the derivative" } else { "one step" };
    Some(format!("\n{kind} on this record: {errors}; R² of {fitted} {:.6}\n", report.best().r2()))
}

fn printable_lines(lines: &[String]) -> String {
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}

/// Those of the one model of a formula.
fn figures(report: &Report) -> String {
    let mut table = TextTable::new(report.models());
    add_figures(&mut table, report);
    table.right("degrees of freedom", Model::freedom);
    let rules = report.rules().iter().map(|rule| format!("it keeps the rule: {rule}\n"));
    table.text() + &String::from_iter(rules)
}

fn add_figures(table: &mut TextTable<&Model>, report: &Report) {
    let has_link = report.best().loss().has_link();
    table.right(if has_link { "deviance" } else { "RSS" }, |model| significant(model.rss(), 6));
    if !has_link {
        table.right("RMSE", |model| significant(model.rmse(), 4));
    }
    table.right("R²", |model| match model.r2() {
        r2 if r2.abs() < 100.0 => format!("{r2:.6}"),
        r2 => significant(r2, 3),
    });
    table.right(&report.criterion().name().to_uppercase(), |model| format!("{:.2}", model.score()));
    if report.best().cv_rmse().is_some() {
        table.right(if has_link { "CV √deviance" } else { "CV RMSE" }, |model| {
            significant(model.cv_rmse().unwrap_or(f64::NAN), 6)
        });
    }
}

fn stability(report: &Report) -> Option<String> {
    let (stability, chosen) = (report.stability()?, report.best().terms());
    let is_chosen = |term: &str| chosen.iter().any(|name| name == term);
    let is_notable = |&(term, share): &(&str, f64)| is_chosen(term) || share >= NOTABLE_FREQUENCY;
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut table = TextTable::new(stability.terms().filter(is_notable));
    table.left("", |(term, _)| pointer(is_chosen(term)));
    table.left("term", |(term, _)| printable(term));
    table.right("chosen in", |(_, share)| percent(share));
    let (table, agreement) = (table.text(), percent(stability.agreement()));
    let samples = counted(stability.samples(), "bootstrap sample");
    Some(format!("\n{table}> in the model; {agreement} of {samples} chose just these\n"))
}

/// The models of every size.
fn models(report: &Report) -> String {
    let (best, front) = (report.best(), report.pareto_front());
    let validated = best.validation_rrse().is_some();
    let mut table = TextTable::new(report.models());
    table.left("", |model| pointer(std::ptr::eq(model, best)));
    let row = |model: &Model| {
        report.models().iter().take_while(|&other| !std::ptr::eq(other, model)).count() + 1
    };
    let is_discovered = best.discovered.is_some();
    // Most tables have each size once, from 1 on, and so number their rows already.
    if is_discovered
        || report.models().iter().enumerate().any(|(place, model)| model.size() != place + 1)
    {
        table.right("row", row);
    }
    if !is_discovered {
        table.right("size", Model::size);
    }
    add_figures(&mut table, report);
    if validated {
        table.right("free-run RRSE", |model| match model.validation_rrse() {
            Some(f64::INFINITY) => "diverged".to_owned(),
            rrse => rrse.map_or("-".to_owned(), |rrse| significant(rrse, 4)),
        });
    }
    table.right("complexity", |model| {
        let on_front = front.iter().any(|&other| std::ptr::eq(other, model));
        format!("{}{}", model.complexity(), if on_front { "*" } else { " " })
    });
    if is_discovered {
        let right_side =
            |model: &Model| printable(&model.right_side(model.digits_from(FRONT_DIGITS)));
        table.left("law", right_side);
    } else {
        table.left("optimal", |model| if model.is_optimal() { "proved" } else { "-" });
        table.left("terms", |model| printable(&model.terms().join(", ")));
    }
    let mut out = table.text();
    let verdict = if report.is_picked() {
        "by the pick"
    } else if validated {
        "by its free run on rows that were held out"
    } else if report.diagnostics().iter().any(|found| found.code() == DiagnosticCode::NoSignal) {
        "but no better than no term at all"
    } else if is_discovered {
        "as the best that was found, which proves nothing"
    } else if report.is_conclusive() {
        "and proved the best of any size in this library"
    } else {
        "but not proved against every size"
    };
    out += &format!("> chosen, {verdict}   * on the complexity–error Pareto front\n");
    let is_exact = [Strategy::Auto, Strategy::Exhaustive].contains(&report.strategy());
    if let Some(gap) = report.gap(report.best()).filter(|&gap| is_exact && gap > 0.0 && gap < 1.0) {
        out += &format!(
            "it errs at most {}% more, in squares, than the best model of its size\n",
            (gap * 1e4).ceil() / 100.0
        );
    }
    let could_be_proved = report.strategy() == Strategy::Auto && report.best().is_optimal();
    if could_be_proved
        && !report.is_picked()
        && !validated
        && !report.is_conclusive()
        && !report.was_interrupted()
    {
        out += "--prove best takes longer to prove the rest\n";
    }
    if !report.rules().is_empty() {
        out += &format!("among the models that keep the rules: {}\n", report.rules().join("; "));
    }
    out
}

/// How much was searched, and on which devices. An explained fit also shows each stage and choice.
fn work(report: &Report) -> String {
    let (rows, candidates) =
        (counted(report.rows(), "row"), counted(report.candidates(), "candidate"));
    let (scored, pruned) = (count(report.subsets_scored()), count(report.subsets_pruned()));
    let time = duration(report.seconds());
    let mut devices: Vec<&String> =
        report.stages().iter().flat_map(|stage| stage.devices()).collect();
    devices.sort();
    devices.dedup();
    let devices = listed(devices.into_iter().map(|device| printable(device)));
    let mut out = match report.best().discovered {
        _ if report.best().is_formula => format!("{rows}, fitted in {time} on {devices}\n"),
        Some(_) => format!("{rows}: {scored} forms fitted in {time} on {devices}\n"),
        None => format!(
            "{rows}, {candidates}, strategy {}: {scored} subsets scored and {pruned} pruned in {time} on {devices}\n",
            report.strategy()
        ),
    };
    if report.choices().is_empty() {
        return out;
    }
    let mut table = TextTable::new(report.stages());
    table.left("", |stage| format!("  {}", stage.name()));
    table.right("", |stage| duration(stage.seconds()));
    table.left("", |stage| stage.precision());
    table.left("", |stage| printable(&stage.devices().join(", ")));
    out += &table.without_headings().text();
    let mut table = TextTable::new(report.choices());
    table.left("choice", |choice| match choice.size() {
        Some(size) => format!("{} of {size}", choice.stage()),
        None => choice.stage().to_owned(),
    });
    table.right("calls", |choice| choice.calls());
    table.right("predicted", |choice| duration(choice.predicted_seconds()));
    table.right("measured", |choice| duration(choice.measured_seconds()));
    table.left("device", |choice| printable(&choice.devices().join(", ")));
    table.left("instead of", |choice| match (choice.alternative(), choice.alternative_seconds()) {
        (Some(device), Some(seconds)) => format!("{}, {}", printable(device), duration(seconds)),
        _ => "-".to_owned(),
    });
    format!("{out}\n{}", table.text())
}

/// Says once what holds for every equation, and the rest after its output's name.
pub fn warnings(equations: &[Report]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (position, report) in equations.iter().enumerate() {
        let output = report.best().target();
        for warning in report.diagnostics() {
            match equations.iter().all(|other| other.diagnostics().contains(warning)) {
                true if position > 0 => {}
                false if warning.subject() != output => {
                    warnings.push(warning.reworded(format!("{}: {warning}", printable(output))));
                }
                _ => warnings.push(warning.clone()),
            }
        }
    }
    warnings
}
