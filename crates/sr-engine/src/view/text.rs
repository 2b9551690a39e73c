//! Reports for people.

use sr_core::{Choice, Report, Stage, Strategy};
use sr_dynamics::SystemReport;
use sr_model::internal::{count, counted, duration, printable, significant};
use sr_model::{Derivative, Model, Result};

/// A term that the best model lacks is listed if at least this share of the samples chose it.
const NOTABLE_FREQUENCY: f64 = 0.1;

/// Several equations stand together first, and then each with its own report.
pub fn system(system: &SystemReport, level: Option<f64>, out: &mut String) -> Result<()> {
    if let [only] = system.equations() {
        return report(only, level, out);
    }
    for own in system.equations() {
        *out += &format!("{}\n", printable(&own.best().to_string()));
    }
    for own in system.equations() {
        *out += &format!("\n── {} ──\n\n", printable(own.best().target()));
        report(own, level, out)?;
    }
    Ok(())
}

/// With a `level`, it shows intervals.
pub fn report(report: &Report, level: Option<f64>, out: &mut String) -> Result<()> {
    *out += &format!("{}\n\n", printable(&report.best().to_string()));
    estimates(report.best(), level, out)?;
    if let Some(derivative) = report.derivative() {
        *out += &format!("\n{}\n", derivative_line(derivative));
    }
    stability(report, out);
    search(report, out);
    Ok(())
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
    add_column(rows, 3, &heading, intervals.iter().map(|own| significant(own.0, 6)));
    add_column(rows, 4, "to", intervals.iter().map(|own| significant(own.1, 6)));
}

fn estimates(best: &Model, level: Option<f64>, out: &mut String) -> Result<()> {
    let (mut rows, fixed) = (
        vec![["term", "coefficient", "std error"].map(str::to_owned).to_vec()],
        best.fixed_terms(),
    );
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
        let mut rows = vec![["parameter", "value", "std error"].map(str::to_owned).to_vec()];
        rows.extend(best.parameters().iter().map(|own| {
            vec![
                printable(own.name()),
                significant(own.value(), 6),
                significant(own.std_error(), 3),
            ]
        }));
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
    let (Some(stability), own) = (report.stability(), report.best().terms()) else { return };
    let whole = |share: f64| format!("{:.1}%", 100.0 * share);
    let mut rows = vec![["", "term", "chosen in"].map(str::to_owned).to_vec()];
    for (term, share) in stability.terms() {
        let is_own = own.iter().any(|own| own == term);
        if is_own || share >= NOTABLE_FREQUENCY {
            rows.push(vec![
                if is_own { ">" } else { " " }.to_owned(),
                printable(term),
                whole(share),
            ]);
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
    let mut rows = vec![
        ["", "size", "RSS", "R²", &criterion, "complexity", "optimal", "terms"]
            .map(str::to_owned)
            .to_vec(),
    ];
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
    let heading =
        ["choice", "calls", "predicted", "measured", "device", "instead of"].map(str::to_owned);
    let rows = [heading.to_vec()].into_iter().chain(report.choices().iter().map(choice_row));
    table(&rows.collect::<Vec<_>>(), "<>>><<", out)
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
        alternative.map_or("-".to_owned(), |(own, seconds)| {
            format!("{}, {}", printable(own), duration(seconds))
        }),
    ]
}

fn model_row(model: &Model, chosen: bool, on_front: bool) -> Vec<String> {
    vec![
        if chosen { ">" } else { " " }.to_owned(),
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
