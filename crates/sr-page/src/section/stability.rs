//! How often each term was chosen on resampled rows.

use maud::{Markup, html};
use sr_core::Report;
use sr_model::internal::parse;

use crate::formula;
use crate::text::{counted, label};

const MOST_CHOSEN: usize = 128;
const MOST_OTHERS: usize = 12;

pub(crate) fn bars(report: &Report) -> Markup {
    let pi_is_column = report.models().iter().any(|model| model.columns().contains(&"pi"));
    html! {
        h3 { "Term stability" }
        @if let Some(stability) = report.stability() {
            @let shares = shares(report.best().terms(), stability.terms().collect());
            @let (chosen, others): (Vec<_>, Vec<_>) = shares.iter().partition(|bar| bar.is_chosen);
            @let shown = || chosen.iter().take(MOST_CHOSEN).chain(others.iter().take(MOST_OTHERS));
            table.stability { tbody {
                @for Share { term, share, is_chosen } in shown() {
                    tr {
                        td.words { @if *is_chosen { "▸ " } (typeset(term, pi_is_column)) }
                        td.bar { svg aria-hidden="true" {
                            rect class=(if *is_chosen { "solid fit" } else { "solid muted" })
                                width=(format!("{:.1}%", 100.0 * share)) height="100%" {}
                        } }
                        td { (percent(*share)) }
                    }
                }
            } }
            p.aside {
                "The share of " (counted(stability.samples(), "bootstrap sample"))
                " that chose each term; ▸ marks those of the equation. "
                (percent(stability.agreement())) " chose exactly these terms."
                @if shown().count() < shares.len() {
                    " Not shown: " (counted(shares.len() - shown().count(), "rarer term")) "."
                }
            }
        } @else {
            p.absent { code { "--bootstrap N" } " adds how often each term is chosen on N resamples." }
        }
    }
}

/// A term, from its name in the term language.
fn typeset(text: &str, pi_is_column: bool) -> Markup {
    match parse(text, pi_is_column) {
        Ok(term) => formula::term(&term),
        Err(_) => html! { code { (label(text)) } },
    }
}

struct Share {
    term: String,
    share: f64,
    is_chosen: bool,
}

/// A term of the equation that no sample chose is the least stable of all, so it must not go missing.
fn shares(mut unseen: Vec<String>, frequencies: Vec<(&str, f64)>) -> Vec<Share> {
    let mut shares = Vec::new();
    for (term, share) in frequencies {
        let is_chosen = unseen.iter().any(|name| name == term);
        unseen.retain(|name| name != term);
        shares.push(Share { term: term.to_owned(), share, is_chosen });
    }
    shares.extend(unseen.into_iter().map(|term| Share { term, share: 0.0, is_chosen: true }));
    shares
}

/// Only all and none may read as 100% and 0%.
fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 1.0 => "<1%".to_owned(),
        percent if percent > 99.0 && percent < 100.0 => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}
