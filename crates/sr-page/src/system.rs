//! The page of difference or differential equations.

use maud::{Markup, html};
use sr_core::Report;
use sr_dynamics::SystemReport;
use sr_model::internal::{SystemKind, listed};
use sr_model::{Model, ResidualTest, Result};

use crate::runs::Runs;
use crate::section::residuals::Comparison;
use crate::section::{coefficients, correlation, rivals, simulation, stability, summary};
use crate::text::{label, no_plot, visible, warnings};
use crate::{Page, document, formula};

pub(crate) fn render(report: &SystemReport, page: &Page<'_>) -> Result<String> {
    let Page { table, test, ref notes, .. } = *page;
    let system = report.best();
    let (completed, test) =
        (system.completed(table), test.map(|test| system.completed(test)).transpose()?);
    let (table, test) = (completed.as_deref().unwrap_or(table), test.as_deref());
    let tested = test.map(|test| Runs::test(&system, test)).transpose()?;
    let runs: Vec<Runs<'_>> = [Runs::fitted(&system, table)].into_iter().chain(tested).collect();
    let (kind, tests) = match system.kind {
        SystemKind::Difference(_) => {
            ("Difference", Some(system.residual_tests(table, correlation::LAGS)))
        }
        SystemKind::Differential(_) => ("Differential", None),
    };
    let outputs: Vec<&str> = system.equations().iter().map(Model::target).collect();
    let body = html! {
        @for model in system.equations() { (formula::equation(model)) }
        @if let Some(note) = system.kind.delay_note() { p { (visible(&note)) "." } }
        (summary::plain_text(system.equations()))
        (warnings(report.equations().iter().flat_map(Report::warnings)))
        h2 { "Simulation" }
        (simulation::scores(&outputs, &runs))
        @for of_table in &runs { (simulation::plots(of_table)) }
        @for fit in report.equations() { (equation(fit, &runs[0], tests.as_ref())?) }
    };
    let plural = if outputs.len() == 1 { "" } else { "s" };
    let outputs = listed(outputs.into_iter().map(label));
    Ok(document::render(&format!("{kind} equation{plural} for {outputs}"), notes, body))
}

/// `tests` are those of all outputs. Differential equations have none.
fn equation(
    report: &Report,
    fitted: &Runs<'_>,
    tests: Option<&Result<Vec<ResidualTest>>>,
) -> Result<Markup> {
    let target = report.best().target();
    let predictions = fitted.predictions(target);
    let comparison = predictions.as_ref().map(|(measured, predicted)| Comparison {
        target,
        measured,
        predicted,
    });
    Ok(html! {
        h2 { "The equation for " (label(target)) }
        (summary::facts(report, None))
        (coefficients::tables(report.best())?)
        (rivals::section(report, |_| None))
        h3 { "Predictions one step ahead on the fitted table" }
        @match comparison {
            Ok(comparison) => (comparison.plots()),
            Err(error) => (no_plot("the predictions", error)),
        }
        h3 { "Correlations" }
        @match (tests, comparison) {
            (Some(Err(error)), _) | (None, Err(error)) => (no_plot("correlations", error)),
            (Some(Ok(tests)), _) => {
                (correlation::tests(tests.iter().filter(|test| test.output() == target).collect()))
            }
            (None, Ok(comparison)) => (correlation::of_state(comparison.residuals())),
        }
        (stability::bars(report))
    })
}
