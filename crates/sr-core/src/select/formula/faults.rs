//! What a formula may do between its rows: divide by zero, or wave faster than they are dense.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use sr_model::internal::{Binary, ParameterBounds, Term, Unary, medians, range_of};

use crate::rows::{Block, Evaluator, RawColumns, blocks};

/// The divisors and the angles that depend on both constants and columns.
pub(super) struct Faults {
    parts: Evaluator,
    divisors: usize,
    angles: usize,
}

fn moves(term: &&Arc<Term>) -> bool {
    !term.parameters().is_empty() && !term.variables().is_empty()
}

fn gather(term: &Term, divisors: &mut Vec<Term>, angles: &mut Vec<Term>) {
    match term {
        Term::Binary(function, a, b) => {
            let divisor = match (function, &**b) {
                (Binary::Div, Term::Binary(Binary::Pow, base, _)) => Some(base),
                (Binary::Div, _) => Some(b),
                (Binary::Pow, Term::Unary(Unary::Neg, power)) if power.whole_power().is_some() => {
                    Some(a)
                }
                _ => None,
            };
            divisors.extend(divisor.filter(moves).map(|term| term.with_open_parameters()));
            [a, b].into_iter().for_each(|operand| gather(operand, divisors, angles));
        }
        Term::Unary(function, x) => {
            if matches!(function, Unary::Sin | Unary::Cos) && moves(&x) {
                angles.push(x.with_open_parameters());
            }
            gather(x, divisors, angles);
        }
        _ => {}
    }
}

/// The median step between distinct `angles`, in half turns.
fn half_turns(angles: &mut [f64]) -> f64 {
    angles.sort_unstable_by(f64::total_cmp);
    let mut steps =
        Vec::from_iter(angles.windows(2).map(|two| two[1] - two[0]).filter(|&step| step > 0.0));
    medians(&mut steps).map_or(0.0, |[_, upper]| upper / PI)
}

impl Faults {
    pub(super) fn new(terms: &[Term], bounds: &[ParameterBounds], raw: &RawColumns) -> Self {
        let (mut divisors, mut angles) = Default::default();
        terms.iter().for_each(|term| gather(term, &mut divisors, &mut angles));
        let names: Vec<&str> = bounds.iter().map(|bounds| &*bounds.name).collect();
        let parts = Evaluator::new(raw, &Vec::from_iter(divisors.iter().chain(&angles)), &names);
        Self { parts, divisors: divisors.len(), angles: angles.len() }
    }

    /// Whether a divisor changes its sign on these `rows`, and the half turns of the fastest wave from one to the next.
    pub(super) fn at(
        &self,
        raw: &RawColumns,
        values: &[f64],
        rows: Range<usize>,
        block: &mut Block,
    ) -> (bool, f64) {
        let (mut signs, mut angles) =
            (vec![[false; 2]; self.divisors], vec![Vec::new(); self.angles]);
        for rows in blocks(rows).filter(|_| self.divisors + self.angles > 0) {
            self.parts.fill(raw, values, rows, block);
            for (divisor, signs) in signs.iter_mut().enumerate() {
                let [low, high] = range_of(block.column(divisor));
                *signs = [signs[0] || low < 0.0, signs[1] || high > 0.0];
            }
            (self.divisors..)
                .zip(&mut angles)
                .for_each(|(part, angles)| angles.extend_from_slice(block.column(part)));
        }
        (
            signs.contains(&[true; 2]),
            angles.iter_mut().map(|angles| half_turns(angles)).fold(0.0, f64::max),
        )
    }
}
