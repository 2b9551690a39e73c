//! The page of difference or differential equations.

use maud::{Markup, html};
use sr_core::Report;
use sr_dynamics::SystemReport;
use sr_model::internal::listed;
use sr_model::{Model, ResidualTest, Result, Table};

use crate::document::Content;
use crate::formula::Typesetter;
use crate::runs::{Clock, Runs};
use crate::section::residuals::Comparison;
use crate::section::{coefficients, correlation, rivals, simulation, stability, summary};
use crate::text::{label, no_plot, warnings};

pub(crate) fn content(
    report: &SystemReport,
    table: &Table<'_>,
    test: Option<&Table<'_>>,
) -> Result<Content> {
    let system = report.best();
    let clock = Clock::of(&system);
    let tested = test.map(|test| Runs::test(&system, &clock, test)).transpose()?;
    let runs: Vec<Runs<'_>> =
        [Runs::fitted(&system, &clock, table)].into_iter().chain(tested).collect();
    let (kind, tests) = match clock {
        Clock::Steps(_) => ("Difference", Some(system.residual_tests(table, correlation::LAGS))),
        Clock::Time(_) => ("Differential", None),
    };
    let outputs: Vec<&str> = system.equations().iter().map(Model::target).collect();
    let body = html! {
        @for fit in report.equations() { (Typesetter::of(fit.models()).equation(fit.best())) }
        (summary::plain_text(system.equations()))
        (warnings(report.equations().iter().flat_map(Report::warnings)))
        h2 { "Simulation" }
        (simulation::scores(&outputs, &runs))
        @for of_table in &runs { (simulation::plots(of_table)) }
        @for fit in report.equations() { (equation(fit, &runs[0], tests.as_ref())?) }
    };
    let plural = if outputs.len() == 1 { "" } else { "s" };
    let outputs = listed(outputs.into_iter().map(label));
    Ok(Content { title: format!("{kind} equation{plural} for {outputs}"), body })
}

/// `tests` are those of all outputs. Differential equations have none.
fn equation(
    report: &Report,
    fitted: &Runs<'_>,
    tests: Option<&Result<Vec<ResidualTest>>>,
) -> Result<Markup> {
    let (target, typesetter) = (report.best().target(), Typesetter::of(report.models()));
    let predictions = fitted.predictions(target);
    let comparison = predictions.as_ref().map(|(measured, predicted)| Comparison {
        target,
        measured,
        predicted,
    });
    Ok(html! {
        h2 { "The equation for " (label(target)) }
        (summary::facts(report, None))
        (coefficients::tables(report.best(), typesetter)?)
        (rivals::section(report, &rivals::of(report, |_| None), typesetter))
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
        (stability::bars(report, typesetter))
    })
}
