//! Finding the candidates that are of no use. The factor's columns have unit norm here.

use std::collections::HashMap;

use sr_model::internal::{
    Term, Variable, counted, data_error, dot, listed, norm, printable, quoted, setting_error,
};
use sr_model::{Diagnostic, Result, diagnostic};

use super::judge::DEPENDENT;
use super::least_squares::distance;
use crate::library::Candidates;
use crate::linalg::Matrix;
use crate::rows::{RowSource, TermFactor};
use crate::settings::Intercept;

/// A column that is nearer than this to the constant lies far from zero.
const FAR_SPREAD: f64 = 0.1;

/// What is known of each term of the library, by position.
pub(crate) struct Findings<'a> {
    /// The first row on which it is not finite.
    pub(crate) first_fault: &'a [Option<usize>],
    /// Zero for a term that is zero in every row. Only equal units need be comparable.
    pub(crate) norms: &'a [f64],
    /// The simpler or earlier term of which it is a multiple.
    pub(crate) originals: &'a [Option<usize>],
}

/// The library's positions of the terms after the constant that are finite, vary, and are no
/// multiple of a simpler or earlier one. `factor` is that of the whole library.
pub(crate) fn usable_candidates(
    rows: &dyn RowSource,
    candidates: &Candidates,
    factor: &TermFactor,
    has_ridge: bool,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<usize> {
    let TermFactor { factor, norms, .. } = factor;
    let first_fault = &factor.survey.first_fault;
    let finite: Vec<usize> = (0..candidates.terms.len())
        .filter(|&position| first_fault[position].is_none() && norms[position] != 0.0)
        .collect();
    let originals = &originals(&factor.matrix, &finite, |position| rank(candidates, position));
    Findings { first_fault, norms, originals }.usable(rows, candidates, has_ridge, warnings)
}

/// The simpler term comes first, and then one that a rule names.
pub(crate) type Rank = (u32, bool, usize);

/// Of terms that are multiples of one another, the one with the lowest rank is kept.
pub(crate) fn rank(candidates: &Candidates, position: usize) -> Rank {
    let term = &candidates.terms[position];
    (term.complexity(), position != 0 && !candidates.rules.names(term), position)
}

impl Findings<'_> {
    /// The positions of the terms after the constant that are of use. The others get a warning.
    pub(crate) fn usable(
        &self,
        rows: &dyn RowSource,
        candidates: &Candidates,
        has_ridge: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Vec<usize> {
        let name = |position: usize| printable(&candidates.terms[position].to_string());
        let (mut faulty, mut constant, mut duplicate) = (Vec::new(), Vec::new(), Vec::new());
        let mut usable = Vec::new();
        let (rules, terms) = (&candidates.rules, &candidates.terms);
        let is_limited = |at: usize| rules.names(&terms[at]) && !rules.forced.contains(&terms[at]);
        let mut unruled = Vec::new();
        for position in (1..terms.len()).filter(|&at| !rules.forbids(&terms[at])) {
            // A term goes only if its original can stand in for it under every rule.
            let is_set_apart = |original: usize| {
                // A generated term is not to bring back a forbidden one in another spelling.
                let is_forbidden = rules.forbids(&terms[original]) && candidates.screened_from == 0;
                let is_ranked = [position, original].iter().any(|&at| rules.ranks(&terms[at]));
                rules.names(&terms[position]) || is_limited(original) || is_forbidden || is_ranked
            };
            let is_ranked_product =
                || rules.ranks(&terms[position]) && terms[position].complexity() > 1;
            // A ridge penalises the same quantity less in smaller units, so either may be the better.
            let is_other_unit = |original: usize| {
                has_ridge
                    && terms[original].complexity() == terms[position].complexity()
                    && (self.norms[original] / self.norms[position] - 1.0).abs() > DEPENDENT
            };
            match (self.first_fault[position], self.originals[position]) {
                (Some(row), _) => {
                    let place = rows.place_of_fault(&terms[position], row);
                    faulty.push(format!("{} (at {place})", name(position)));
                }
                _ if self.norms[position] == 0.0 => constant.push(name(position)),
                (_, None) => usable.push(position),
                (_, Some(0)) if is_ranked_product() => usable.push(position),
                (_, Some(0)) => constant.push(name(position)),
                (_, Some(original)) if is_other_unit(original) || is_set_apart(original) => {
                    usable.push(position);
                    if is_limited(original) && !rules.names(&terms[position]) {
                        unruled.push(format!("{} (of {})", name(position), name(original)));
                    }
                }
                (_, Some(original)) => {
                    duplicate.push(format!("{} (of {})", name(position), name(original)));
                }
            }
        }
        for (names, noun) in [
            (faulty, "non-finite candidate"),
            (constant, "constant candidate"),
            (duplicate, "duplicate candidate"),
        ] {
            if !names.is_empty() {
                let (count, names) = (counted(names.len(), noun), listed(names.into_iter()));
                warnings.push(diagnostic!(UnusedCandidates, "left out {count}: {names}"));
            }
        }
        if !unruled.is_empty() {
            let names = listed(unruled.into_iter());
            warnings.push(diagnostic!(AmbiguousTerms, "the rule on a term does not hold for its multiples, unless they are forbidden: {names}"));
        }
        usable
    }
}

/// The `usable` positions that are not forced, with the constant's if it is a free candidate.
/// `warnings` say what became of the rest.
pub(crate) fn free_candidates(
    candidates: &Candidates,
    usable: &[usize],
    intercept: Intercept,
    warnings: &[Diagnostic],
) -> Result<Vec<usize>> {
    let reasons = || warnings.iter().map(|warning| format!("; {warning}")).collect::<String>();
    let forced = candidates.forced_positions();
    if let Some(&lost) = forced.iter().find(|position| usable.binary_search(position).is_err()) {
        let term = quoted(&candidates.terms[lost].to_string());
        return Err(data_error(format!("{term} cannot be in every model{}", reasons())));
    }
    if intercept == Intercept::Never && usable.is_empty() && candidates.parametric.is_empty() {
        let message = format!("there is no candidate but the constant{}", reasons());
        return Err(setting_error("intercept", message));
    }
    let free = usable.iter().copied().filter(|position| !forced.contains(position));
    Ok((intercept == Intercept::Auto).then_some(0).into_iter().chain(free).collect())
}

/// For each of `columns` that is a multiple of one with a lower `rank`, that one.
pub(crate) fn originals(
    matrix: &Matrix,
    columns: &[usize],
    rank: impl Fn(usize) -> Rank,
) -> Vec<Option<usize>> {
    // Proportional unit columns have random projections of one length, so sorting brings them together.
    let mut random = fastrand::Rng::with_seed(0);
    let direction: Vec<f64> = (0..matrix.rows()).map(|_| random.f64() - 0.5).collect();
    let reach = 4.0 * DEPENDENT * norm(&direction);
    let project = |&column: &usize| (dot(&direction, matrix.column(column)).abs(), column);
    let mut projections: Vec<(f64, usize)> = columns.iter().map(project).collect();
    projections.sort_by(|(a, _), (b, _)| a.total_cmp(b));

    let mut originals = vec![None; matrix.columns()];
    let groups = projections.chunk_by_mut(|(a, _), (b, _)| b - a <= reach);
    for group in groups.filter(|group| group.len() > 1) {
        group.sort_by_key(|&(_, column)| rank(column));
        let mut kept = Vec::new();
        for &(_, column) in &*group {
            let is_original = |&other: &usize| distance(matrix, other, column) <= 2.0 * DEPENDENT;
            originals[column] = kept.iter().copied().find(is_original);
            if originals[column].is_none() {
                kept.push(column);
            }
        }
    }
    originals
}

/// Names the columns that lie so far from zero that the judge may take their powers or products
/// for dependent, although they are not. `spread` gives a term's [`distance`] from the constant.
pub(crate) fn offset_warning(
    candidates: &Candidates,
    usable: &[usize],
    spread: impl Fn(usize) -> f64,
) -> Option<Diagnostic> {
    let spread = |&position: &usize| match &candidates.terms[position] {
        Term::Variable(variable) => Some((variable, spread(position))),
        _ => None,
    };
    let spreads: HashMap<&Variable, f64> = usable.iter().filter_map(spread).collect();
    if spreads.values().all(|&spread| spread >= FAR_SPREAD) {
        return None;
    }
    let mut columns = Vec::new();
    let monomials = candidates.terms.iter().filter_map(Term::factors);
    for factors in monomials.filter(|factors| factors.len() > 1) {
        let spreads = || factors.iter().filter_map(|&factor| Some((factor, *spreads.get(factor)?)));
        // About what is left of a monomial beside all that divide it.
        if spreads().map(|(_, spread)| spread / 2.0).product::<f64>() < 4.0 * DEPENDENT {
            let far = spreads().filter(|&(_, spread)| spread < FAR_SPREAD);
            columns.extend(far.map(|(factor, _)| factor.column()));
        }
    }
    columns.sort_unstable();
    columns.dedup();
    (!columns.is_empty()).then(|| {
        diagnostic!(
            IllConditioned,
            "the powers and products of {} are too alike for double precision, so the true model \
             may be rejected as dependent; subtract a typical value from each such column",
            listed(columns.into_iter().map(quoted))
        )
    })
}
