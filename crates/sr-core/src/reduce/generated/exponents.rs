//! Solving for the exponents of products of powers, of which there are too many to list.

use sr_model::Result;
use sr_model::internal::{Binary, Term, Unary, Variable, add_scaled};

use super::gather::Gatherer;
use super::powers::{Product, nearest_half};
use super::probes::{Probes, orthonormal};
use crate::backend::Devices;
use crate::library::Generation;
use crate::linalg::{Matrix, absorb};
use crate::problem::regress;
use crate::rows::{Mixing, RawColumns};

/// A feature that is zero in a larger share of the rows has no logarithm to speak of.
const MOST_ZEROS: f64 = 0.1;

pub(super) fn logarithm(term: Term) -> Term {
    Term::unary(Unary::Log, Term::unary(Unary::Abs, term))
}

/// A power, or a product with a feature, has nothing new in its logarithm.
pub(super) fn is_new_factor(term: &Term) -> bool {
    match term {
        Term::Variable(_) | Term::Unary(Unary::Sqrt, _) | Term::Binary(Binary::Pow, ..) => false,
        Term::Binary(Binary::Mul | Binary::Div, a, b) => {
            ![a, b].iter().any(|operand| matches!(***operand, Term::Variable(_) | Term::Number(_)))
        }
        _ => true,
    }
}

/// Where the target is one product of powers, its logarithm is linear in those of the factors.
pub(super) struct Logarithms<'a> {
    variables: &'a [Variable],
    /// Weighted by the target's magnitude, which makes noise of one size again.
    raw: RawColumns,
    target: Vec<f64>,
    /// The constant, and then features whose logarithms are independent.
    bases: Vec<Term>,
    columns: Matrix,
}

impl<'a> Logarithms<'a> {
    /// `None` where rows are sums of samples, or too few.
    pub(super) fn new(raw: &RawColumns, target: &[f64], variables: &'a [Variable]) -> Option<Self> {
        let root = |row: usize| match &raw.mixing {
            Mixing::Plain => Some(1.0),
            Mixing::Weighted(roots) => Some(roots[row]),
            Mixing::Windows(_) => None,
        };
        let zeros = |values: &[f64]| values.iter().filter(|&&value| value == 0.0).count() as f64;
        let column = |variable| Some((variable, &raw.values[raw.place(variable)?]));
        let mut usable: Vec<_> = variables.iter().filter_map(column).collect();
        usable.retain(|(_, values)| zeros(values) <= MOST_ZEROS * raw.rows as f64);
        let is_usable =
            |&row: &usize| target[row] != 0.0 && usable.iter().all(|(_, x)| x[row] != 0.0);
        let rows: Vec<usize> = (0..raw.rows).filter(is_usable).collect();
        if usable.is_empty() || rows.len() < usable.len() + 2 {
            return None;
        }
        let weighted =
            |&row: &usize| Some(target[row].abs() * (target[row] / root(row)?).abs().ln());
        let logarithms = rows.iter().map(weighted).collect::<Option<_>>()?;
        let mixing = Mixing::Weighted(rows.iter().map(|&row| target[row].abs()).collect());
        let raw = RawColumns { mixing, ..raw.of_rows(&rows) };

        let features = usable.iter().map(|&(variable, _)| Term::Variable(variable.clone()));
        let bases: Vec<Term> = [Term::ONE].into_iter().chain(features).collect();
        let evaluated = |bases: &[Term]| {
            let logarithms = bases[1..].iter().cloned().map(logarithm);
            raw.evaluate(&[Term::ONE].into_iter().chain(logarithms).collect::<Vec<_>>())
        };
        let independent = orthonormal(&evaluated(&bases));
        let bases: Vec<Term> = independent.iter().map(|&(at, _)| bases[at].clone()).collect();
        Some(Self { variables, columns: evaluated(&bases), raw, target: logarithms, bases })
    }

    /// The coefficients of the constant, the features' logarithms and any `factor`'s.
    fn solve(&self, factor: Option<&[f64]>, target: &[f64]) -> Vec<f64> {
        let size = self.bases.len() + factor.iter().len();
        let bases = (0..self.bases.len()).map(|base| self.columns.column(base));
        let mut block = Matrix::from_columns(target.len(), bases.chain(factor).chain([target]));
        let mut r = Matrix::zeros(size, size + 1);
        absorb(&mut r, &mut block);
        let mut coefficients = Vec::new();
        regress(&r, size, size, &mut coefficients);
        coefficients
    }

    /// The product of powers of the features, and of any `factor`, that is nearest to the target.
    pub(super) fn completion(&self, factor: Option<&Term>) -> Option<Term> {
        let (mut product, mut target) = (Product::one(self.variables), self.target.clone());
        if let Some(factor) = factor {
            let values = self.raw.evaluate(&[logarithm(factor.clone())]);
            let exponent = nearest_half(self.solve(Some(values.column(0)), &target).pop()?);
            add_scaled(&mut target, -exponent, values.column(0));
            product.multiply(factor, exponent);
        }
        for (base, exponent) in self.bases.iter().zip(self.solve(None, &target)) {
            product.multiply(base, nearest_half(exponent));
        }
        product.make_differences_positive(&self.raw);
        product.term()
    }

    /// The completions of those of `factors` that best explain what the features' powers leave.
    pub(super) fn completions(
        &self,
        factors: impl Iterator<Item = Term>,
        generation: &Generation,
        devices: Devices<'_>,
    ) -> Result<Vec<Term>> {
        let probes = Probes::new([self.columns.clone()].into_iter(), &self.target);
        let stream = factors.filter(is_new_factor).map(logarithm);
        let gatherer = Gatherer::new(&self.raw, &generation.by_correlation(), devices)?;
        let best = gatherer.best(stream, &probes, |_| false)?;
        let factor = |(_, term): (usize, Term)| {
            let Term::Unary(Unary::Log, magnitude) = term else { return None };
            let Term::Unary(Unary::Abs, factor) = &*magnitude else { return None };
            self.completion(Some(factor))
        };
        Ok(best.into_iter().filter_map(factor).collect())
    }
}
