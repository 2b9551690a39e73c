//! The chosen model, and how far it can be trusted.

use maud::{Markup, html};
use sr_core::{Report, Strategy};
use sr_model::internal::count;
use sr_model::{Errors, Model};

use crate::text::{counted, figure, label, r2, visible};

/// A longer text starts folded.
const LONGEST_OPEN: usize = 600;

/// The equations in the term language, with every term and digit.
pub(crate) fn plain_text<'a>(models: impl IntoIterator<Item = &'a Model>) -> Markup {
    let lines: Vec<String> = models.into_iter().map(|model| visible(&model.equation())).collect();
    let text = lines.join("\n");
    html! {
        @if text.len() <= LONGEST_OPEN {
            pre { (text) }
        } @else {
            details { summary { "As text, with every term and digit" } pre { (text) } }
        }
    }
}

pub(crate) fn facts(report: &Report, test_rmse: Option<f64>) -> Markup {
    let best = report.best();
    let fact = |name: &str, value: String| html! { div { dt { (name) } dd { (value) } } };
    html! {
        dl.facts {
            (fact("terms", best.size().to_string()))
            (fact("complexity", best.complexity().to_string()))
            (fact("R²", r2(best.r2())))
            (if best.loss().has_link() { fact("deviance", figure(best.rss(), 6)) } else { fact("fit RMSE", figure(best.rmse(), 4)) })
            @if let Some(rmse) = best.cv_rmse() { (fact("cross-validated RMSE", figure(rmse, 4))) }
            @if let Some(rmse) = test_rmse { (fact("test RMSE", figure(rmse, 4))) }
        }
        p { (proof(report)) " " (choice(report)) }
        @if best.errors() == Errors::Relative {
            p { "The errors are relative, and so are R² and the RMSE of the fit." }
        }
        @for note in best.notes() { p { (visible(&note)) } }
        @if let Some(derivative) = report.derivative() {
            p {
                "The derivative was taken by the " (derivative.method()) " method over "
                (counted(derivative.window(), "sample")) ", with noise of "
                (figure(derivative.noise(), 3)) " in " bdi { (label(best.target())) }
                ". The residual is " (figure(derivative.residual(), 3))
                ", where a true model would leave about " (figure(derivative.error(), 3))
                ". R² and the fit RMSE are of the derivative, and say nothing of a free run."
            }
        }
        @if !report.rules().is_empty() {
            p { "Rules in force:" }
            ul { @for rule in report.rules() { li { (visible(rule)) } } }
        }
    }
}

fn proof(report: &Report) -> Markup {
    let size = report.best().size();
    let allowed = if report.rules().is_empty() { "" } else { " that obeys the rules" };
    html! {
        @if report.best().is_formula {
            b { "The formula was given," } " and only its constants were fitted."
        } @else if report.best().discovered.is_some() {
            b { "Not proved:" } " a search over forms can miss a better one."
        } @else if report.strategy() == Strategy::Full {
            b { "Nothing was searched:" } " the model takes every candidate that it can."
        } @else if report.best().is_optimal() {
            b { "Proved:" } " no other set of " (counted(size, "candidate")) (allowed) " fits better"
            @if report.is_conclusive() {
                ", and no model of another size in range could be chosen."
            } @else {
                ". The choice of size is not proved."
            }
                " That says nothing of terms outside this library."
        } @else {
            b { "Not proved" } " to be the best set of " (counted(size, "candidate")) "."
        }
    }
}

fn choice(report: &Report) -> String {
    let criterion = report.criterion().name().to_uppercase();
    let judge = match (report.best().validation_rrse(), report.derivative()) {
        _ if report.is_picked() => "this model was picked from the table".to_owned(),
        (Some(_), _) => "the size was chosen by a free run on the validation table".to_owned(),
        (_, Some(_)) => format!("the size was chosen by {criterion} and the derivative’s error"),
        _ => format!("the criterion was {criterion}"),
    };
    let (rows, candidates) =
        (counted(report.rows(), "row"), counted(report.candidates(), "candidate"));
    if report.best().is_formula {
        return format!("It has {} degrees of freedom on {rows}.", report.best().freedom());
    }
    if report.best().discovered.is_some() {
        return format!(
            "The search fitted {} forms to {rows}, and {judge}.",
            count(report.subsets_scored())
        );
    }
    format!("The strategy “{}” fitted {rows} with {candidates}, and {judge}.", report.strategy())
}
