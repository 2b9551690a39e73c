//! Reports for people.

use sr_core::{Choice, Report, Stage, Strategy};
use sr_dynamics::SystemReport;
use sr_model::internal::{count, counted, duration, printable, significant};
use sr_model::{Derivative, Model, Result};

/// A term that the best model lacks is listed if at least this share of the samples chose it.
const NOTABLE_FREQUENCY: f64 = 0.1;

/// Several equations stand together first, and then each with its own report.
pub fn system(system: &SystemReport, level: Option<f64>) -> Result<String> {
    if let [only] = system.equations() {
        return report(only, level);
    }
    let mut out = String::new();
    for equation in system.equations() {
        out += &format!("{}\n", printable(&equation.best().to_string()));
    }
    for equation in system.equations() {
        let output = printable(equation.best().target());
        out += &format!("\n── {output} ──\n\n{}", report(equation, level)?);
    }
    Ok(out)
}

/// With a `level`, it shows intervals.
pub fn report(report: &Report, level: Option<f64>) -> Result<String> {
    let mut out = format!("{}\n\n", printable(&report.best().to_string()));
    estimates(report.best(), level, &mut out)?;
    if let Some(derivative) = report.derivative() {
        out += &format!("\n{}\n", derivative_line(derivative));
    }
    stability(report, &mut out);
    search(report, &mut out);
    Ok(out)
}

/// The rows of a table that has only its headings so far.
pub(super) fn headed(headings: &[&str]) -> Vec<Vec<String>> {
    vec![headings.iter().copied().map(str::to_owned).collect()]
}

/// The first cell of a row.
pub(super) fn pointer(is_chosen: bool) -> String {
    if is_chosen { ">" } else { " " }.to_owned()
}

fn add_column(
    rows: &mut [Vec<String>],
    at: usize,
    heading: &str,
    cells: impl Iterator<Item = String>,
) {
    let cells = [heading.to_owned()].into_iter().chain(cells);
    rows.iter_mut().zip(cells).for_each(|(row, cell)| row.insert(at, cell));
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}

fn add_intervals(rows: &mut [Vec<String>], level: f64, intervals: &[(f64, f64)]) {
    let heading = format!("{} from", percent(level));
    add_column(rows, 3, &heading, intervals.iter().map(|&(low, _)| significant(low, 6)));
    add_column(rows, 4, "to", intervals.iter().map(|&(_, high)| significant(high, 6)));
}

fn estimates(best: &Model, level: Option<f64>, out: &mut String) -> Result<()> {
    let mut rows = headed(&["term", "coefficient", "std error"]);
    let fixed = best.fixed_terms();
    for (term, (&coefficient, &error)) in
        best.terms().iter().zip(best.coefficients().iter().zip(best.std_errors()))
    {
        let error = if fixed.contains(term) { "fixed".to_owned() } else { significant(error, 3) };
        rows.push(vec![printable(term), significant(coefficient, 6), error]);
    }
    if let Some(ratios) = best.err() {
        add_column(&mut rows, 3, "ERR", ratios.iter().map(|&ratio| significant(ratio, 6)));
    }
    if let Some(level) = level {
        add_intervals(&mut rows, level, &best.intervals(level)?);
    }
    table(&rows, &"<>>>>>"[..rows[0].len()], out);

    if !best.parameters().is_empty() {
        let mut rows = headed(&["parameter", "value", "std error"]);
        for parameter in best.parameters() {
            let (value, error) = (parameter.value(), parameter.std_error());
            rows.push(vec![
                printable(parameter.name()),
                significant(value, 6),
                significant(error, 3),
            ]);
        }
        if let Some(level) = level {
            add_intervals(&mut rows, level, &best.parameter_intervals(level)?);
        }
        out.push('\n');
        table(&rows, &"<>>>>"[..rows[0].len()], out);
    }
    if level.is_some() {
        *out += "these intervals ignore that the same rows chose the terms\n";
    }
    Ok(())
}

fn stability(report: &Report, out: &mut String) {
    let Some(stability) = report.stability() else { return };
    let chosen = report.best().terms();
    let whole = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut rows = headed(&["", "term", "chosen in"]);
    for (term, share) in stability.terms() {
        let is_chosen = chosen.iter().any(|name| name == term);
        if is_chosen || share >= NOTABLE_FREQUENCY {
            rows.push(vec![pointer(is_chosen), printable(term), whole(share)]);
        }
    }
    out.push('\n');
    table(&rows, "<<>", out);
    let (agreement, samples) =
        (whole(stability.agreement()), counted(stability.samples(), "bootstrap sample"));
    *out += &format!("> in the model; {agreement} of {samples} chose just these\n");
}

/// The models of every size, and what ran where.
fn search(report: &Report, out: &mut String) {
    let best = report.best();
    let front = report.pareto_front();
    let criterion = report.criterion().name().to_uppercase();
    let mut rows = headed(&["", "size", "RSS", "R²", &criterion, "complexity", "optimal", "terms"]);
    for model in report.models() {
        let on_front = front.iter().any(|other| std::ptr::eq(*other, model));
        rows.push(model_row(model, std::ptr::eq(model, best), on_front));
    }
    out.push('\n');
    let validated = best.validation_rrse().is_some();
    if validated {
        let cell = |model: &Model| match model.validation_rrse() {
            Some(f64::INFINITY) => "diverged".to_owned(),
            rrse => rrse.map_or("-".to_owned(), |rrse| significant(rrse, 4)),
        };
        add_column(&mut rows, 5, "free-run RRSE", report.models().iter().map(cell));
    }
    if best.cv_rmse().is_some() {
        let cells = report.models().iter().filter_map(Model::cv_rmse);
        add_column(&mut rows, 5, "CV RMSE", cells.map(|rmse| significant(rmse, 6)));
    }
    table(&rows, &format!("<{}<<", ">".repeat(rows[0].len() - 3)), out);
    let verdict = if validated {
        "by its free run on the validation table"
    } else if report.is_conclusive() {
        "and proved against every size"
    } else {
        "but not proved against every size"
    };
    *out += &format!("> chosen, {verdict}   * on the complexity–error Pareto front\n");
    let could_be_proved = report.strategy() == Strategy::Auto && report.best().is_optimal();
    if could_be_proved && !validated && !report.is_conclusive() && !report.was_interrupted() {
        *out += "--strategy exhaustive takes longer to prove the rest\n";
    }
    if !report.rules().is_empty() {
        *out += &format!("among the models that keep the rules: {}\n", report.rules().join("; "));
    }
    out.push('\n');

    let (rows, candidates) =
        (counted(report.rows(), "row"), counted(report.candidates(), "candidate"));
    let (scored, pruned) = (count(report.subsets_scored()), count(report.subsets_pruned()));
    let time = duration(report.seconds());
    *out += &format!(
        "{rows}, {candidates}, strategy {}: {scored} subsets scored and {pruned} pruned in {time}\n",
        report.strategy()
    );
    let stage_row = |stage: &Stage| {
        let devices = printable(&stage.devices().join(", "));
        vec![
            String::new(),
            stage.name().to_owned(),
            duration(stage.seconds()),
            stage.precision().to_string(),
            devices,
        ]
    };
    table(&report.stages().iter().map(stage_row).collect::<Vec<_>>(), "<<><<", out);
    if report.choices().is_empty() {
        return;
    }
    out.push('\n');
    let mut rows = headed(&["choice", "calls", "predicted", "measured", "device", "instead of"]);
    rows.extend(report.choices().iter().map(choice_row));
    table(&rows, "<>>><<", out)
}

fn choice_row(choice: &Choice) -> Vec<String> {
    let alternative = choice.alternative().zip(choice.alternative_seconds());
    vec![
        choice
            .size()
            .map_or(choice.stage().to_owned(), |size| format!("{} of {size}", choice.stage())),
        choice.calls().to_string(),
        duration(choice.predicted_seconds()),
        duration(choice.measured_seconds()),
        printable(&choice.devices().join(", ")),
        alternative.map_or("-".to_owned(), |(device, seconds)| {
            format!("{}, {}", printable(device), duration(seconds))
        }),
    ]
}

fn model_row(model: &Model, chosen: bool, on_front: bool) -> Vec<String> {
    vec![
        pointer(chosen),
        model.size().to_string(),
        significant(model.rss(), 6),
        if model.r2().abs() < 100.0 {
            format!("{:.6}", model.r2())
        } else {
            significant(model.r2(), 3)
        },
        format!("{:.2}", model.score()),
        format!("{}{}", model.complexity(), if on_front { "*" } else { " " }),
        if model.is_optimal() { "proved" } else { "-" }.to_owned(),
        printable(&model.terms().join(", ")),
    ]
}

/// `alignments` has `<` or `>` for each column.
pub(super) fn table(rows: &[Vec<String>], alignments: &str, out: &mut String) {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..alignments.len()).map(width).collect();
    for row in rows {
        let pad = |((cell, width), alignment): ((&String, &usize), char)| {
            let padding = " ".repeat(width - cell.chars().count());
            if alignment == '<' { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        };
        let cells: Vec<String> = row.iter().zip(&widths).zip(alignments.chars()).map(pad).collect();
        *out += &format!("{}\n", cells.join("  ").trim_end());
    }
}

fn derivative_line(derivative: &Derivative) -> String {
    let [noise, residual, error] = [derivative.noise(), derivative.residual(), derivative.error()]
        .map(|rms| significant(rms, 3));
    format!(
        "derivative: {} over {} samples, noise {noise}; residual {residual}, estimated error {error}",
        derivative.method(),
        derivative.window()
    )
}
