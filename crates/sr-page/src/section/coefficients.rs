//! Coefficients and parameters, with their uncertainty.

use maud::{Markup, html};
use sr_model::{Model, Result};

use crate::formula::{self, name};
use crate::text::{counted, figure};

const LEVEL: f64 = 0.95;
const MOST_ROWS: usize = 200;

pub(crate) fn tables(model: &Model) -> Result<Markup> {
    let (terms, fixed) = (model.terms(), model.fixed_terms());
    let (intervals, parameter_intervals) =
        (model.intervals(LEVEL)?, model.parameter_intervals(LEVEL)?);
    let ratios = model.err();
    let digits = model.digits();
    let unit = |name: &str| html! { @if !model.units.is_empty() { td.words { (model.unit(name).unwrap_or_default()) } } };
    let unit_heading = html! { @if !model.units.is_empty() { th.words { "unit" } } };
    Ok(html! {
        h3 { "Coefficients" }
        div.scroll { table {
            @if !model.is_formula { thead {
                    tr {
                        (headings("term", "coefficient")) (unit_heading)
                @if ratios.is_some() { th { abbr title="error reduction ratio" { "ERR" } } }
            } }
            tbody {
                @for (at, term) in terms.iter().enumerate().take(MOST_ROWS) {
                    tr {
                        td.words { (formula::term(&model.terms[at])) }
                        @if let Some(own) = model.own_name(at) {
                                td.math { (name(own)) } td { "below" } td {}
                            } @else if fixed.contains(term) {
                            td { (figure(model.coefficients()[at], digits)) } td { "fixed" } td {}
                        } @else {
                            (estimate(model.coefficients()[at], model.std_errors()[at], intervals[at], digits))
                        }
                        (unit(term))
                            @if let Some(ratios) = ratios { td { (figure(ratios[at], 4)) } }
                    }
                }
            } }
            @if !model.parameters().is_empty() {
                tbody {
                    tr { (headings("parameter", "value")) (unit_heading) }
                    @for (parameter, interval) in model.parameters().iter().zip(parameter_intervals).take(MOST_ROWS) {
                        tr {
                            td.words.math { (name(parameter.name())) }
                            (estimate(parameter.value(), parameter.std_error(), interval, digits))
                                (unit(parameter.name()))
                            }
                    }
                }
            }
        } }
        p.aside {
            @if terms.len() > MOST_ROWS {
                "The table leaves out " (counted(terms.len() - MOST_ROWS, "more term"))
                "; the equation’s text has them all. "
            }
            @if let rest @ 1.. = model.parameters().len().saturating_sub(MOST_ROWS) {
                "The table leaves out " (counted(rest, "more parameter")) ". "
            }
            (if model.uncertainty.is_absolute { "These are normal intervals." } else { "These are classical t intervals." })
            @if !model.is_formula {
                " They ignore that the terms were selected on the same data, and so may be too narrow."
            }
        }
    })
}

fn headings(subject: &str, value: &str) -> Markup {
    html! { th.words { (subject) } th { (value) } th { "std error" } th { "95% interval" } }
}

fn estimate(value: f64, std_error: f64, (low, high): (f64, f64), fewest_digits: usize) -> Markup {
    // A narrow interval needs more digits for its ends to differ.
    let digits = (((value / std_error).abs().log10() + 2.0) as usize).min(12).max(fewest_digits);
    html! {
        td { (figure(value, digits)) }
        td { (figure(std_error, 3)) }
        td.interval {
            @if low.is_nan() || high.is_nan() {
                "–"
            } @else {
                span { (figure(low, digits)) } " " span { "to " (figure(high, digits)) }
            }
        }
    }
}
