//! What the models of a pool pay for their terms, and what is doubtful about the best.

use sr_forms::internal::Inspector;
use sr_model::diagnostic;
use sr_model::internal::{Binary, Term, Unary, printable, quoted, size_penalty};

use crate::estimate::SearchResult;
use crate::select::Job;

/// Whether another unit of a column could change more than the coefficient of `term`.
fn depends_on_units(term: &Term) -> bool {
    match term {
        Term::Unary(Unary::Neg | Unary::Abs | Unary::Sqrt | Unary::Cbrt, x) => depends_on_units(x),
        Term::Unary(Unary::Log | Unary::Log10 | Unary::Sign, _) => false,
        Term::Unary(..) | Term::Binary(Binary::Add | Binary::Sub, ..) => true,
        Term::Binary(_, a, b) => depends_on_units(a) || depends_on_units(b),
        _ => false,
    }
}

/// The terms of `result` were generated, or are the library's own.
pub(super) fn review(job: Job<'_>, result: &mut SearchResult, inspector: &Inspector) {
    let is_generated =
        |term: &&Term| term.parameters().is_empty() && job.candidates.position(term).is_none();
    for model in &mut result.models {
        // The library's own terms are chosen among few, and pay only for that.
        let (size, generated) = (model.size(), model.terms.iter().filter(is_generated).count());
        let penalty = |terms: usize, among: usize| {
            size_penalty(model.criterion, terms, 0, model.rows, among)
                - size_penalty(model.criterion, terms, 0, model.rows, 0)
        };
        let fair = penalty(size - generated, job.candidates.terms.len())
            + penalty(generated, result.candidates);
        model.score += Some(fair - penalty(size, result.candidates))
            .filter(|change| *change < 0.0)
            .unwrap_or(0.0);
    }
    let best = &result.models[result.favourite()];
    let generated = || best.terms.iter().filter(is_generated);
    let mut warnings: Vec<_> = generated()
        .find_map(|term| inspector.fault(term))
        .map(|fault| fault.warning(best.target()))
        .into_iter()
        .collect();
    if !result.is_exact() && !result.interrupted {
        let target = quoted(best.target());
        if let Some(term) = generated().find(|term| depends_on_units(term)) {
            let term = printable(&term.to_string());
            warnings.push(diagnostic!(AmbiguousTerms, "{term} has no constant inside it, so other units of its columns would give another model of {target}; discover fits such constants"));
        }
    }
    result.warnings.append(&mut warnings);
}
