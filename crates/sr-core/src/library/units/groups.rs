//! Buckingham's theorem: a law whose constants have no dimension is a product that has the target's
//! dimension, times a function of products that have none.

use sr_model::internal::{Binary, Term, Unary, Variable};

use super::Units;
use super::symbols::NEGLIGIBLE;
use crate::linalg::{advance, binomial};

/// The most sets of features that are tried for a product.
const MOST_SETS: usize = 50_000;
/// Beyond a basis, so many more groups spare a search the making of them.
const SPARE_GROUPS: usize = 2;
const MOST_CANDIDATES: usize = 4000;

/// A feature, and its least and greatest value.
pub(crate) struct Quantity {
    pub(crate) variable: Variable,
    pub(crate) range: [f64; 2],
}

/// An exponent for each quantity.
type Powers = Vec<f64>;

#[derive(Clone)]
pub(crate) struct Buckingham {
    /// The simplest product that has the target's dimension.
    pub(crate) scale: Term,
    /// Products without a dimension, the simplest first.
    pub(crate) groups: Vec<Term>,
    /// Whether each is never zero.
    are_invertible: Vec<bool>,
}

/// The weights by which independent `vectors` sum to `wanted`, if there are any.
fn combination(vectors: &[&[f64]], wanted: &[f64]) -> Option<Vec<f64>> {
    let mut rows: Vec<Vec<f64>> = (0..wanted.len())
        .map(|at| vectors.iter().map(|vector| vector[at]).chain([wanted[at]]).collect())
        .collect();
    for column in 0..vectors.len() {
        let pivot = (column..rows.len()).find(|&row| rows[row][column].abs() > NEGLIGIBLE)?;
        rows.swap(column, pivot);
        let unit: Vec<f64> =
            rows[column].iter().map(|entry| entry / rows[column][column]).collect();
        for row in &mut rows {
            let multiple = row[column];
            row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= multiple * unit);
        }
        rows[column] = unit;
    }
    let mut last: Vec<f64> = rows.iter().map(|row| row[vectors.len()]).collect();
    let rest = last.split_off(vectors.len());
    rest.iter().all(|rest| rest.abs() < NEGLIGIBLE).then_some(last)
}

fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() < 1e-6
}

/// The least whole number that makes all `powers` whole.
fn denominator(powers: &[f64]) -> Option<f64> {
    (1..=12).map(f64::from).find(|multiple| powers.iter().all(|power| is_whole(power * multiple)))
}

fn scaled(powers: &[f64], by: f64) -> Powers {
    powers
        .iter()
        .map(|power| if is_whole(power * by) { (power * by).round() } else { power * by })
        .collect()
}

fn length(powers: &[f64]) -> f64 {
    powers
        .iter()
        .filter(|power| **power != 0.0)
        .map(|power| 2.0 + power.abs() + f64::from(!is_whole(*power)))
        .sum()
}

impl Quantity {
    fn takes(&self, power: f64) -> bool {
        let [low, high] = self.range;
        (power >= 0.0 || low > 0.0 || high < 0.0) && (low >= 0.0 || is_whole(power))
    }
}

/// The product of whole powers of `factors`, as one quotient.
fn quotient<'a>(factors: impl Iterator<Item = (&'a Term, f64)>) -> Term {
    let (mut above, mut below) = (Term::ONE, Term::ONE);
    for (base, power) in factors.filter(|(_, power)| *power != 0.0) {
        let factor = match power.abs() {
            1.0 => base.clone(),
            size => Term::binary(Binary::Pow, base.clone(), Term::Number(size)),
        };
        let side = if power > 0.0 { &mut above } else { &mut below };
        *side = side.clone().times(&factor);
    }
    above.over(below)
}

fn product(quantities: &[Quantity], powers: &[f64]) -> Term {
    let bases: Vec<Term> =
        quantities.iter().map(|quantity| Term::Variable(quantity.variable.clone())).collect();
    let root = denominator(powers).unwrap_or(1.0);
    let factors = |are_whole: bool| {
        bases.iter().zip(powers).filter(move |(_, power)| is_whole(**power) == are_whole)
    };
    let inside = quotient(factors(false).map(|(base, power)| (base, (power * root).round())));
    let radical = match root {
        1.0 => Term::ONE,
        2.0 => Term::unary(Unary::Sqrt, inside),
        3.0 => Term::unary(Unary::Cbrt, inside),
        _ => Term::binary(Binary::Pow, inside, Term::ONE.over(Term::Number(root))),
    };
    collected(&quotient(factors(true).map(|(base, power)| (base, *power))).times(&radical))
}

/// `term` with the whole powers of like factors joined in each product: `x/y*y^2` becomes `x*y`.
pub(crate) fn collected(term: &Term) -> Term {
    fn gather(term: &Term, power: f64, factors: &mut Vec<(Term, f64)>) {
        match term {
            Term::Number(1.0) => {}
            Term::Binary(function @ (Binary::Mul | Binary::Div), a, b) => {
                gather(a, power, factors);
                gather(b, if *function == Binary::Mul { power } else { -power }, factors);
            }
            Term::Binary(Binary::Pow, a, b) if b.whole_power().is_some() => {
                gather(a, power * b.whole_power().unwrap_or(1) as f64, factors);
            }
            _ => {
                let base = match term {
                    Term::Unary(function, x) => Term::unary(*function, collected(x)),
                    Term::Binary(function, a, b) => {
                        Term::binary(*function, collected(a), collected(b))
                    }
                    leaf => leaf.clone(),
                };
                match factors.iter_mut().find(|(known, _)| *known == base) {
                    Some((_, sum)) => *sum += power,
                    None => factors.push((base, power)),
                }
            }
        }
    }
    let mut factors = Vec::new();
    gather(term, 1.0, &mut factors);
    // The square of a root may cancel against the columns outside it.
    while let Some(place) = factors
        .iter()
        .position(|(base, power)| matches!(base, Term::Unary(Unary::Sqrt, _)) && power.abs() >= 2.0)
    {
        let pairs = (factors[place].1 / 2.0).trunc();
        factors[place].1 -= 2.0 * pairs;
        if let Term::Unary(_, inside) = factors[place].0.clone() {
            gather(&inside, pairs, &mut factors);
        }
    }
    factors.sort_by_key(|(base, _)| match base {
        _ if base.variables().is_empty() => 0,
        Term::Variable(_) => 1,
        _ => 2,
    });
    quotient(factors.iter().map(|(base, power)| (base, *power)))
}

/// Each product with the `wanted` dimension whose factors are independent, and are among the first `count`.
fn products_with(
    dimensions: &[Vec<f64>],
    count: usize,
    wanted: &[f64],
    tries: usize,
) -> Vec<Powers> {
    let (mut products, mut tried) = (Vec::new(), 0);
    for size in 0..=count.min(wanted.len()) {
        let (mut set, sets): (Vec<u32>, _) =
            ((0..size as u32).rev().collect(), binomial(count, size));
        for rank in (0..tries - tried).take_while(|&rank| (rank as f64) < sets) {
            if rank > 0 {
                advance(&mut set);
            }
            tried += 1;
            let vectors: Vec<&[f64]> = set.iter().map(|&at| &dimensions[at as usize][..]).collect();
            if let Some(weights) = combination(&vectors, wanted)
                .filter(|all| all.iter().all(|weight| weight.abs() > NEGLIGIBLE))
            {
                let mut powers = vec![0.0; dimensions.len()];
                set.iter()
                    .zip(scaled(&weights, 1.0))
                    .for_each(|(&at, weight)| powers[at as usize] = weight);
                products.push(powers);
            }
        }
    }
    products
}

/// The power of a group that is finite, keeps its signs, and has small whole exponents, mostly positive.
fn usual_power(quantities: &[Quantity], powers: &[f64]) -> Option<Powers> {
    let whole = scaled(powers, denominator(powers)?);
    let signed = quantities
        .iter()
        .zip(&whole)
        .filter(|(quantity, power)| quantity.range[0] < 0.0 && **power != 0.0);
    let even =
        signed.map(|(_, power)| power.abs()).reduce(f64::min).filter(|least| least % 2.0 == 0.0);
    let sign = if whole.iter().sum::<f64>() < 0.0 { -1.0 } else { 1.0 };
    let multiples =
        even.into_iter().chain([1.0]).flat_map(|divisor| [sign / divisor, -sign / divisor]);
    multiples.map(|by| scaled(&whole, by)).find(|powers| are_finite(quantities, powers))
}

fn are_finite(quantities: &[Quantity], powers: &[f64]) -> bool {
    denominator(powers).is_some()
        && quantities.iter().zip(powers).all(|(quantity, &power)| quantity.takes(power))
}

impl Buckingham {
    /// Of these `quantities`, unless none of their finite products has the target's dimension.
    pub(super) fn new(units: &Units, quantities: &[Quantity]) -> Option<Self> {
        let dimension = |quantity: &Quantity| {
            units.columns.get(quantity.variable.column()).cloned().unwrap_or_default().si()[..7]
                .to_vec()
        };
        let (dimensions, count): (Vec<_>, _) =
            (quantities.iter().map(dimension).collect(), quantities.len());
        let by_length = |a: &Powers, b: &Powers| length(a).total_cmp(&length(b));
        let scales = products_with(&dimensions, count, &units.target.si()[..7], MOST_SETS);
        let scale =
            scales.into_iter().filter(|powers| are_finite(quantities, powers)).min_by(by_length)?;
        let mut all = Vec::new();
        for last in 0..count {
            for mut powers in products_with(&dimensions, last, &dimensions[last], MOST_SETS / count)
            {
                powers[last] = -1.0;
                all.extend(usual_power(quantities, &powers));
            }
        }
        all.sort_by(by_length);
        let (mut basis, mut spare): (Vec<Powers>, Vec<Powers>) = Default::default();
        for powers in all {
            let known: Vec<&[f64]> = basis.iter().map(Vec::as_slice).collect();
            if combination(&known, &powers).is_none() { &mut basis } else { &mut spare }
                .push(powers);
        }
        basis.extend(spare.into_iter().take(SPARE_GROUPS));
        Some(Self {
            scale: product(quantities, &scale),
            groups: basis.iter().map(|powers| product(quantities, powers)).collect(),
            are_invertible: basis
                .iter()
                .map(|powers| are_finite(quantities, &scaled(powers, -1.0)))
                .collect(),
        })
    }

    /// The scale times each monomial of the groups and their reciprocals up to a `degree`, and times
    /// `functions` of those.
    pub(super) fn candidates(&self, degree: usize, functions: &[Unary]) -> Vec<Term> {
        let inverses = self
            .groups
            .iter()
            .zip(&self.are_invertible)
            .filter(|(_, is_invertible)| **is_invertible);
        let atoms: Vec<Term> = self
            .groups
            .iter()
            .cloned()
            .chain(inverses.map(|(group, _)| Term::ONE.over(group.clone())))
            .collect();
        let (mut terms, mut latest) = (vec![self.scale.clone()], vec![(0, self.scale.clone())]);
        for _ in 0..degree {
            let extended = |(first, term): &(usize, Term)| {
                Vec::from_iter(
                    (*first..atoms.len())
                        .map(|at| (at, collected(&term.clone().times(&atoms[at])))),
                )
            };
            latest = latest
                .iter()
                .flat_map(extended)
                .take(MOST_CANDIDATES.saturating_sub(terms.len()))
                .collect();
            terms.extend(latest.iter().map(|(_, term)| term.clone()));
        }
        let calls = functions.iter().flat_map(|&function| {
            atoms.iter().map(move |atom| Term::unary(function, atom.clone()))
        });
        terms.extend(calls.map(|call| collected(&self.scale.clone().times(&call))));
        terms
    }
}
