//! Finding the candidate that a rule names.

use sr_model::internal::{Binary, Term, nearest, parse, quoted};

use super::candidates::Candidates;

/// The factors of a product, with whole powers written out.
fn factors<'a>(term: &'a Term, all: &mut Vec<&'a Term>) {
    match term {
        Term::Binary(Binary::Mul, left, right) => {
            factors(left, all);
            factors(right, all);
        }
        Term::Binary(Binary::Pow, base, power) if term.degree().is_some() => {
            (0..power.whole_power().unwrap_or(1)).for_each(|_| factors(base, all));
        }
        _ => all.push(term),
    }
}

fn are_the_same_product(a: &Term, b: &Term) -> bool {
    let [a, b] = [a, b].map(|term| {
        let mut all = Vec::new();
        factors(term, &mut all);
        all
    });
    let count = |all: &[&Term], factor: &Term| all.iter().filter(|other| **other == factor).count();
    a.len() == b.len() && a.iter().all(|factor| count(&a, factor) == count(&b, factor))
}

/// The candidate that `text` stands for.
pub(super) fn named_candidate(
    candidates: &Candidates,
    text: &str,
    is_lagged: bool,
) -> Result<Term, String> {
    let all = || candidates.terms.iter().chain(&candidates.parametric);
    let is_column = |name: &str| all().flat_map(Term::variables).any(|x| x.column() == name);
    let mut term = match parse(text, text.contains("pi") && is_column("pi")) {
        Ok(term) if all().any(|known| *known == term) => return Ok(term),
        // A column's own name needs no backticks.
        _ if is_column(text.trim()) => Term::column(text.trim()),
        parsed => parsed?,
    };
    let value =
        |name: &str| candidates.parameters.iter().any(|known| *known.name == *name).then_some(0.0);
    term = term.with_parameters(&value);
    if is_lagged {
        term = term.at_present();
    }
    let complexity = term.complexity();
    let is_it =
        |known: &&Term| known.complexity() == complexity && are_the_same_product(known, &term);
    all().find(is_it).cloned().ok_or_else(|| {
        let names: Vec<String> = all().map(Term::to_string).collect();
        let nearest = nearest(text, names.iter().map(String::as_str)).unwrap_or_default().1;
        let (text, nearest) = (quoted(text), quoted(nearest));
        format!("{text} is no candidate of the library; the nearest is {nearest}")
    })
}
