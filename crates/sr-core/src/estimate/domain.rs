//! Parametric terms that no search can fit on these rows.

use std::cell::LazyCell;

use sr_model::Diagnostic;
use sr_model::diagnostic;
use sr_model::internal::{Binary, Term, printable};

use crate::rows::{Mixing, RawColumns};

/// A base of `term` that is negative on some of the `samples`, under an exponent with a parameter.
fn negative_base<'a>(
    term: &'a Term,
    samples: &LazyCell<RawColumns, impl FnOnce() -> RawColumns>,
) -> Option<&'a Term> {
    let is_negative = |base: &Term| {
        samples.evaluate(std::slice::from_ref(base)).column(0).iter().any(|&value| value < 0.0)
    };
    match term {
        Term::Binary(Binary::Pow, base, power)
            if base.parameters().is_empty()
                && !power.parameters().is_empty()
                && is_negative(base) =>
        {
            Some(base)
        }
        Term::Binary(_, a, b) => negative_base(a, samples).or_else(|| negative_base(b, samples)),
        Term::Unary(_, x) => negative_base(x, samples),
        _ => None,
    }
}

/// Says that one of `terms` is defined only for whole exponents, which no search finds.
pub(crate) fn power_warning(terms: &[Term], raw: &RawColumns) -> Option<Diagnostic> {
    let rows = raw.samples(0..raw.rows).end;
    let samples = LazyCell::new(|| RawColumns { mixing: Mixing::Plain, rows, ..raw.clone() });
    let base = terms.iter().find_map(|term| negative_base(term, &samples))?;
    let base = printable(&base.to_string());
    Some(diagnostic!(
        UnusedCandidates,
        "{base} is negative on some rows, and so has only whole powers; raise abs({base}) to the \
         fitted power, times sign({base}) if the law is odd"
    ))
}
