//! Finding the candidates that are of no use. The factor's columns have unit norm here.

use std::collections::HashMap;

use crate::data::{Dataset, Factor};
use crate::judge::DEPENDENT;
use crate::linalg::{Matrix, add_scaled, dot, norm};
use crate::term::{Term, Variable};
use crate::text::{counted, listed, printable, quoted};

/// What is left of the unit column `b` when the unit column `a` is projected out.
pub(crate) fn distance(matrix: &Matrix, a: usize, b: usize) -> f64 {
    let (a, mut rest) = (matrix.column(a), matrix.column(b).to_vec());
    // A second projection removes the first one's rounding along `a`.
    for _ in 0..2 {
        let along = dot(a, &rest);
        add_scaled(&mut rest, -along, a);
    }
    norm(&rest)
}

/// The library's positions of the terms after the constant that are finite, vary, and are no
/// multiple of a simpler or earlier one.
pub(crate) fn usable_candidates(
    data: &Dataset<'_>,
    factor: &Factor,
    norms: &[f64],
    has_ridge: bool,
    warnings: &mut Vec<String>,
) -> Vec<usize> {
    let name = |position: usize| printable(&data.terms[position].to_string());
    let (mut faulty, mut constant, mut duplicate) = (Vec::new(), Vec::new(), Vec::new());
    let mut finite = Vec::new();
    for (position, &norm) in norms[..data.terms.len()].iter().enumerate() {
        match factor.survey.first_fault[position] {
            Some(row) => faulty.push(format!("{} (at {})", name(position), data.row_name(row))),
            None if norm == 0.0 => constant.push(name(position)),
            None => finite.push(position),
        }
    }
    let originals = originals(&factor.matrix, &finite, |position| {
        (data.terms[position].complexity(), position)
    });
    let mut usable = Vec::new();
    for position in finite.into_iter().filter(|&position| position != 0) {
        // A ridge penalises the same quantity less in smaller units, so either may be the better.
        let is_other_unit = |original: usize| {
            has_ridge
                && data.terms[original].complexity() == data.terms[position].complexity()
                && (norms[original] / norms[position] - 1.0).abs() > DEPENDENT
        };
        match originals[position] {
            None => usable.push(position),
            Some(0) => constant.push(name(position)),
            Some(original) if is_other_unit(original) => usable.push(position),
            Some(original) => duplicate.push(format!("{} (of {})", name(position), name(original))),
        }
    }
    for (names, noun) in [
        (faulty, "non-finite candidate"),
        (constant, "constant candidate"),
        (duplicate, "duplicate candidate"),
    ] {
        if !names.is_empty() {
            warnings.push(format!(
                "left out {}: {}",
                counted(names.len(), noun),
                listed(names.into_iter())
            ));
        }
    }
    usable
}

/// For each of `columns` that is a multiple of one with a lower `rank`, that one.
fn originals(
    matrix: &Matrix,
    columns: &[usize],
    rank: impl Fn(usize) -> (u32, usize),
) -> Vec<Option<usize>> {
    // Multiples cast shadows of one length on a random direction, so sorting brings them together.
    let mut random = fastrand::Rng::with_seed(0);
    let direction: Vec<f64> = (0..matrix.rows()).map(|_| random.f64() - 0.5).collect();
    let reach = 4.0 * DEPENDENT * norm(&direction);
    let mut shadows: Vec<(f64, usize)> = columns
        .iter()
        .map(|&column| (dot(&direction, matrix.column(column)).abs(), column))
        .collect();
    shadows.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut originals = vec![None; matrix.columns()];
    for group in shadows.chunk_by_mut(|a, b| b.0 - a.0 <= reach).filter(|group| group.len() > 1) {
        group.sort_by_key(|&(_, column)| rank(column));
        let mut kept = Vec::new();
        for &(_, column) in &*group {
            originals[column] = kept
                .iter()
                .copied()
                .find(|&earlier| distance(matrix, earlier, column) <= 2.0 * DEPENDENT);
            if originals[column].is_none() {
                kept.push(column);
            }
        }
    }
    originals
}

/// Names the columns that lie so far from zero that the judge may take their powers or products
/// for dependent, although they are not.
pub(crate) fn offset_warning(
    data: &Dataset<'_>,
    matrix: &Matrix,
    usable: &[usize],
) -> Option<String> {
    let spread = |&position: &usize| match &data.terms[position] {
        Term::Variable(variable) => Some((variable, distance(matrix, 0, position))),
        _ => None,
    };
    let spreads: HashMap<&Variable, f64> = usable.iter().filter_map(spread).collect();
    let mut columns = Vec::new();
    for factors in data.terms.iter().filter_map(Term::factors).filter(|factors| factors.len() > 1) {
        let spreads = || factors.iter().filter_map(|&factor| Some((factor, *spreads.get(factor)?)));
        // About what is left of a monomial beside all that divide it.
        if spreads().map(|(_, spread)| spread / 2.0).product::<f64>() < 4.0 * DEPENDENT {
            let far = spreads().filter(|&(_, spread)| spread < 0.1);
            columns.extend(far.map(|(factor, _)| factor.column()));
        }
    }
    columns.sort_unstable();
    columns.dedup();
    (!columns.is_empty()).then(|| {
        format!(
            "the powers and products of {} are too alike for double precision, so the true model \
             may be rejected as dependent; subtract a typical value from each such column",
            listed(columns.into_iter().map(quoted))
        )
    })
}
