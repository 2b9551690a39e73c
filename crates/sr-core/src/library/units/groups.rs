//! Buckingham's theorem: a law whose constants have no dimension is a product that has the target's
//! dimension, times a function of products that have none.

use sr_model::internal::{Term, Unary};

use super::Units;
use super::products::{
    Powers, Quantity, are_finite, collected, denominator, length, product, scaled,
};
use super::symbols::NEGLIGIBLE;
use crate::linalg::{advance, binomial};

/// The most sets of features that are tried for a product.
const MOST_SETS: usize = 50_000;
/// Beyond a basis, so many more groups spare a search the making of them.
const SPARE_GROUPS: usize = 2;
const MOST_CANDIDATES: usize = 4000;

#[derive(Clone)]
pub(crate) struct Buckingham {
    pub(super) quantities: Vec<Quantity>,
    /// The simplest product that has the target's dimension.
    pub(super) scale: Powers,
    /// Products without a dimension, the simplest first, of which so many are independent.
    pub(super) groups: Vec<Powers>,
    pub(super) rank: usize,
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
pub(super) fn usual_power(quantities: &[Quantity], powers: &[f64]) -> Option<Powers> {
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
        let rank = basis.len();
        basis.extend(spare.into_iter().take(SPARE_GROUPS));
        Some(Self { quantities: quantities.to_vec(), scale, groups: basis, rank })
    }

    pub(crate) fn scale(&self) -> Term {
        product(&self.quantities, &self.scale)
    }

    pub(crate) fn groups(&self) -> Vec<Term> {
        self.groups.iter().map(|powers| product(&self.quantities, powers)).collect()
    }

    /// The scale times `term`, written shortly.
    pub(crate) fn scaled(&self, term: &Term) -> Term {
        collected(&self.scale().times(term), &self.quantities)
    }

    /// The scale times each monomial of the groups and their reciprocals up to a `degree`, and times
    /// `functions` of those.
    pub(super) fn candidates(&self, degree: usize, functions: &[Unary]) -> Vec<Term> {
        let inverses = self
            .groups
            .iter()
            .map(|powers| scaled(powers, -1.0))
            .filter(|powers| are_finite(&self.quantities, powers));
        let atoms: Vec<Term> = self
            .groups()
            .into_iter()
            .chain(inverses.map(|powers| product(&self.quantities, &powers)))
            .collect();
        let (mut terms, mut latest) = (vec![self.scale()], vec![(0, self.scale())]);
        for _ in 0..degree {
            let extended =
                |(first, term): &(usize, Term)| {
                    Vec::from_iter((*first..atoms.len()).map(|at| {
                        (at, collected(&term.clone().times(&atoms[at]), &self.quantities))
                    }))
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
        terms.extend(calls.map(|call| self.scaled(&call)));
        terms
    }
}
