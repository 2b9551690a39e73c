//! Terms near those of a good model: with other exponents, one more factor, or a sum multiplied out.

use sr_model::Result;
use sr_model::internal::{Binary, ParameterBounds, Term, Unary, Variable};

use super::exponents::logarithm;
use super::gather::Gatherer;
use super::powers::{Product, nearest_half};
use super::probes::Probes;
use crate::problem::{Form, VarProProblem, values_after};
use crate::rows::RawColumns;
use crate::settings::Intercept;

/// The most exponents that are tuned together, how far, and in how many steps.
const MOST_TUNED: usize = 48;
const TUNING_RANGE: f64 = 6.0;
const TUNING_STEPS: usize = 40;
/// The most promising factors of one term, whose exponents are then tuned.
const TRIED_FACTORS: usize = 3;

/// A term times powers of the magnitudes of some bases.
#[derive(Clone)]
struct Powered {
    term: Term,
    powers: Vec<(Term, f64)>,
}

impl Powered {
    /// With `exponent` standing for each of its own.
    fn written(&self, mut exponent: impl FnMut(f64) -> Term) -> Term {
        let part = |(base, power): &(Term, f64)| {
            Term::binary(Binary::Mul, exponent(*power), logarithm(base.clone()))
        };
        match self.powers.iter().map(part).reduce(|a, b| Term::binary(Binary::Add, a, b)) {
            Some(sum) => Term::binary(Binary::Mul, self.term.clone(), Term::unary(Unary::Exp, sum)),
            None => self.term.clone(),
        }
    }
}

/// Terms whose exponents are tuned together, perhaps beside a constant that stays one.
#[derive(Clone)]
struct Sum {
    parts: Vec<Powered>,
    has_constant: bool,
}

pub(super) struct Variations<'a> {
    pub(super) raw: &'a RawColumns,
    pub(super) target: &'a [f64],
    pub(super) variables: &'a [Variable],
    pub(super) intercept: Intercept,
}

impl Variations<'_> {
    /// The summands of `terms`, and the powers with which all of those fit best together.
    pub(super) fn reshaped(&self, terms: &[Term]) -> Vec<Term> {
        let summands = terms.iter().flat_map(|term| Product::of(self.variables, term).summands());
        let tuned = self.tuned_sums(terms).into_iter().flat_map(|sum| self.rounded(&sum));
        summands.chain(tuned).collect()
    }

    /// The same powers, once one of `terms` has gained a power of one of `factors`.
    ///
    /// A small power p of g changes a term φ by p·φ·log|g|. So the factors are screened by that,
    /// beside what the other exponents can do.
    pub(super) fn extended(
        &self,
        terms: &[Term],
        factors: &[Term],
        gatherer: &Gatherer<'_>,
    ) -> Result<Vec<Term>> {
        let mut extended = Vec::new();
        for sum in self.tuned_sums(terms) {
            let present: Vec<Term> =
                sum.parts.iter().map(|part| part.written(Term::Number)).collect();
            for (place, part) in sum.parts.iter().enumerate() {
                let change = |base: &Term| {
                    Term::binary(Binary::Mul, present[place].clone(), logarithm(base.clone()))
                };
                let mut basis = present.clone();
                basis.extend(sum.has_constant.then_some(Term::ONE));
                basis.extend(part.powers.iter().map(|(base, _)| change(base)));
                let probes = Probes::new([self.raw.evaluate(&basis)].into_iter(), self.target);
                let best = gatherer.best(factors.iter().map(change), &probes, |_| false)?;
                for (factor, _) in best.into_iter().take(TRIED_FACTORS) {
                    let mut longer = sum.clone();
                    longer.parts[place].powers.push((factors[factor].clone(), 0.0));
                    extended.extend(self.tuned(longer).iter().flat_map(|sum| self.rounded(sum)));
                }
            }
        }
        Ok(extended)
    }

    /// A constant may stand for a weak product, and a lone product may hide a constant.
    fn tuned_sums(&self, terms: &[Term]) -> Vec<Sum> {
        let has_logarithm = |base: &Term| {
            self.raw.evaluate(&[logarithm(base.clone())]).column(0).iter().all(|x| x.is_finite())
        };
        let powered = |term: &Term| {
            let bases = Product::of(self.variables, term).into_bases().filter(has_logarithm);
            Powered { term: term.clone(), powers: bases.map(|base| (base, 0.0)).collect() }
        };
        let sum = |has_constant: bool| {
            let varying = terms.iter().filter(|&term| !has_constant || *term != Term::ONE);
            self.tuned(Sum { parts: varying.map(powered).collect(), has_constant })
        };
        let ways: &[bool] = match self.intercept {
            Intercept::Always => &[true],
            Intercept::Auto if terms.len() == 1 || terms.contains(&Term::ONE) => &[false, true],
            _ => &[false],
        };
        ways.iter().copied().filter_map(sum).collect()
    }

    fn tuned(&self, mut sum: Sum) -> Option<Sum> {
        let Self { raw, target, .. } = *self;
        let (mut bounds, mut start) = (Vec::new(), Vec::new());
        let mut parameter = |exponent: f64| {
            // No column has such a name.
            let name: std::sync::Arc<str> = format!("\0{}", start.len()).into();
            let (low, high) = (-TUNING_RANGE, TUNING_RANGE);
            bounds.push(ParameterBounds { name: name.clone(), low, high, logarithmic: false });
            start.push(exponent);
            Term::Parameter(name, 0.0)
        };
        let terms: Vec<Term> = sum.parts.iter().map(|part| part.written(&mut parameter)).collect();
        if !(1..=MOST_TUNED.min(raw.rows / 2)).contains(&start.len()) {
            return None;
        }
        let mut plain = raw.evaluate(&[Term::ONE, Term::ONE]);
        plain.column_mut(1)[..raw.rows].copy_from_slice(target);
        let (form, rows) = (Form::new(&bounds, &terms), std::iter::once(0..raw.rows));
        let varpro = VarProProblem::new(form, raw.clone(), vec![Term::ONE], plain, rows, 0.0);
        let subset = varpro.whole_subset(sum.has_constant.then_some(0).into_iter().collect())?;
        let exponents = values_after(TUNING_STEPS, &varpro, &subset, &start)?;
        let powers = sum.parts.iter_mut().flat_map(|part| &mut part.powers);
        powers.zip(exponents).for_each(|(power, exponent)| power.1 = exponent);
        Some(sum)
    }

    /// The terms that have changed by a half power at least.
    fn rounded(&self, sum: &Sum) -> Vec<Term> {
        let rounded = |Powered { term, powers }: &Powered| {
            let mut product = Product::of(self.variables, term);
            powers.iter().for_each(|(base, power)| product.multiply(base, nearest_half(*power)));
            product.make_differences_positive(self.raw);
            product.term().filter(|_| powers.iter().any(|(_, power)| nearest_half(*power) != 0.0))
        };
        sum.parts.iter().filter_map(rounded).collect()
    }
}
