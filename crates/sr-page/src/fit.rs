//! The page of a regression.

use std::borrow::Cow;

use maud::{Markup, html};
use sr_core::Report;
use sr_model::internal::{data_error, quoted, setting_error};
use sr_model::{Model, Prediction, Result, Table};

use crate::section::residuals::Comparison;
use crate::section::rivals::{self, TestScore};
use crate::section::{coefficients, curves, stability, summary};
use crate::text::{counted, label, no_plot, warnings};
use crate::{Page, document, formula};

/// A model's values on a table that has its target.
struct Applied<'a> {
    model: &'a Model,
    measured: Cow<'a, [f64]>,
    prediction: Prediction,
}

impl<'a> Applied<'a> {
    fn new(model: &'a Model, table: &'a Table<'_>) -> Result<Self> {
        let measured = model.measured(table)?;
        Ok(Self { model, measured, prediction: model.predict(table)? })
    }

    fn score(&self) -> Option<TestScore> {
        let mut rows = self.measured.iter().zip(self.prediction.values());
        let is_partial = rows.any(|(measured, value)| measured.is_finite() && value.is_nan());
        Some(TestScore { rmse: self.prediction.rmse()?, is_partial })
    }

    fn comparison(&self) -> Comparison<'_> {
        let (target, predicted) = (self.model.target(), self.prediction.values());
        Comparison { target, measured: &self.measured, predicted }
    }

    /// With the warnings that the report has not given.
    fn plots(&self, report: &Report) -> Markup {
        let fresh =
            self.prediction.warnings().iter().filter(|text| !report.warnings().contains(text));
        html! { (warnings(fresh)) (self.comparison().plots()) }
    }
}

pub(crate) fn render(report: &Report, page: &Page<'_>) -> Result<String> {
    let Page { table, test, ref notes, .. } = *page;
    if report.derivative().is_some() {
        return Err(setting_error("report", "a differential equation needs `Page::of_system`"));
    }
    let best = report.best();
    let (table, test) = (&*best.rows_in_scope(table), test.map(|test| best.rows_in_scope(test)));
    let test = test.as_deref();
    let tested = test.map(|test| Applied::new(best, test)).transpose()?;
    let test_rmse = tested.as_ref().map(|tested| tested.prediction.rmse());
    if test_rmse == Some(None) {
        let target = quoted(best.target());
        let message =
            format!("no row of the test table has both a prediction and a value of {target}");
        return Err(data_error(message));
    }
    let body = html! {
        (formula::equation(best))
        (summary::plain_text([best]))
        (summary::facts(report, test_rmse.flatten()))
        (warnings(report.warnings()))
        (coefficients::tables(best)?)
        (curves::section(best, table))
        @if !best.is_formula {
            (rivals::section(report, |model| Applied::new(model, test?).ok()?.score()))
        }
        h3 { "Predictions on the fitted table" }
        @match Applied::new(best, table) {
            Ok(fitted) => {
                @let plotted = fitted.comparison().pairs().count();
                @if let unfitted @ 1.. = plotted.saturating_sub(report.rows()) {
                    p.aside {
                        "The plots include " (counted(unfitted, "row")) " that the fit did not use: "
                        "kept for calibration, of weight 0, or incomplete in another column."
                    }
                }
                (fitted.plots(report))
            },
            Err(error) => (no_plot("the predictions", error)),
        }
        @if let Some(tested) = tested {
            h3 { "Predictions on the test table" }
            (tested.plots(report))
        }
        (stability::bars(report))
    };
    Ok(document::render(&format!("Equation for {}", label(best.target())), notes, body))
}
