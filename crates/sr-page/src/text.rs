//! Users' text and figures as they are shown. The templates escape what HTML would read as markup.

use maud::{Markup, html};
use sr_model::internal::{printable, significant};

/// Text with the characters spelled out that would hide or reorder their neighbours.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' | '\u{fffe}'
            | '\u{ffff}' => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// A name, without its middle if it is long. Similar names tend to differ at one end.
pub(crate) fn label(name: &str) -> String {
    const END: usize = 24;
    match (name.char_indices().nth(END), name.char_indices().nth_back(END)) {
        (Some((head, _)), Some((tail, _))) if head < tail => {
            visible(&format!("{}…{}", &name[..head], &name[tail..]))
        }
        _ => visible(name),
    }
}

/// A number with this many significant digits, or a dash if it is unknown.
pub(crate) fn figure(value: impl Into<Option<f64>>, digits: usize) -> String {
    match value.into().filter(|value| !value.is_nan()) {
        Some(value) => significant(value, digits).replace("inf", "∞"),
        None => "–".to_owned(),
    }
}

/// R², with the decimals that tell good fits apart.
pub(crate) fn r2(value: f64) -> String {
    if value.abs() < 100.0 { format!("{value:.6}") } else { figure(value, 3) }
}

/// A count with its noun: "1 row", "20,000 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "10⁻³", for places that take no markup.
pub(crate) fn power_of_ten(exponent: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised = |c: char| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    format!("10{}", exponent.to_string().chars().map(raised).collect::<String>())
}

/// What stands in place of a plot that cannot be drawn.
pub(crate) fn no_plot(plot: &str, cause: impl ToString) -> Markup {
    html! { p.absent { "No plot of " (plot) ": " (visible(&cause.to_string())) "." } }
}

/// Each distinct warning once.
pub(crate) fn warnings<'a>(all: impl IntoIterator<Item = &'a String>) -> Markup {
    let mut distinct: Vec<&String> = Vec::new();
    for warning in all {
        if !distinct.contains(&warning) {
            distinct.push(warning);
        }
    }
    html! {
        @if !distinct.is_empty() {
            ul.warnings { @for warning in distinct { li { b { "Warning: " } (visible(warning)) } } }
        }
    }
}
