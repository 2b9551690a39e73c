//! Lower bounds on the residual of each addition to a set of terms, and of each swap in it.
//!
//! With the set's basis qᵢ, let cᵢ = Φᵀqᵢ. Of a unit candidate, d = 1 − Σcᵢ² is left beside the set,
//! and adding it lowers the objective by e²/d, where e is its product with the residual. A term of
//! the set costs one pass, for its cᵢ or for the e after it: either gives the other. The bounds allow
//! for the rounding of the passes and of the judge, so no candidate that could win or tie is lost.

use sr_model::Result;
use sr_model::internal::{add_scaled, dot, vectorized};

use super::base::Base;
use super::passes::{Approximations, LibraryPasses};
use crate::backend::Survivor;

/// A result that follows from others is kept if its error is under this share of the residual, or
/// no more than this many times that of a pass of its own.
const HARMLESS_ERROR: f64 = 1e-6;
const TOLERATED_GROWTH: f64 = 4.0;

/// What one term of the set adds to what is known.
struct Level {
    position: usize,
    /// cᵢ.
    along: Approximations,
    /// e, once the term is fitted.
    to_residual: Approximations,
}

/// The passes' results, kept while the sets that are asked about begin with the same terms.
pub(super) struct GainBounds<'a> {
    pub(super) passes: LibraryPasses<'a>,
    to_target: Option<Approximations>,
    levels: Vec<Level>,
    /// The last answer, with the number of levels that it has taken out.
    last: Option<(usize, Remainders)>,
}

/// For each candidate, d and e.
#[derive(Clone)]
pub(super) struct Remainders {
    left: Vec<f64>,
    left_errors: Vec<f64>,
    to_residual: Approximations,
    residual: f64,
}

impl<'a> GainBounds<'a> {
    pub(super) fn new(passes: LibraryPasses<'a>) -> Self {
        Self { passes, to_target: None, levels: Vec::new(), last: None }
    }

    /// Starts again, in full accuracy.
    pub(super) fn sharpen(&mut self) -> Result<()> {
        (self.to_target, self.levels, self.last) = (None, Vec::new(), None);
        self.passes.sharpen()
    }

    /// `positions` in the order that needs the fewest new passes.
    pub(super) fn cheapest_order(&self, positions: &[u32]) -> Vec<u32> {
        let mut ordered = positions.to_vec();
        ordered.sort_by_key(|&at| {
            self.levels.iter().take_while(|level| level.position != at as usize).count()
        });
        ordered
    }

    /// What is left of each candidate beside `base`.
    pub(super) fn beside(&mut self, base: &Base) -> Result<Remainders> {
        let to_target = match self.to_target.take() {
            Some(known) => known,
            None => self.pass_residual(base, 0)?,
        };
        let is_shared = |&(level, i): &(&Level, usize)| level.position == base.position(i);
        self.levels.truncate(self.levels.iter().zip(0..base.size()).take_while(is_shared).count());
        let last = self.last.take().filter(|(taken, _)| *taken <= self.levels.len());
        for i in self.levels.len()..base.size() {
            let before = self.levels.last().map_or(&to_target, |level| &level.to_residual);
            self.levels.push(self.level(base, i, before)?);
        }
        let (count, error) =
            (to_target.values.len(), 2.0 * self.passes.error + base.rounding_of(&[2.0]));
        let (taken, left, left_errors) = match last {
            Some((taken, last)) => (taken, last.left, last.left_errors),
            None => (0, vec![1.0; count], vec![error; count]),
        };
        let to_residual = self.levels.last().map_or(&to_target, |level| &level.to_residual).clone();
        let mut rest = Remainders { left, left_errors, to_residual, residual: base.fit.residual };
        self.levels[taken..].iter().for_each(|level| rest.add_to_left(-1.0, &level.along));
        (self.to_target, self.last) = (Some(to_target), Some((self.levels.len(), rest.clone())));
        Ok(rest)
    }

    fn level(&self, base: &Base, i: usize, before: &Approximations) -> Result<Level> {
        let ((coefficients, residual), along) = (base.fit_of_first(i + 1), base.coordinates()[i]);
        let turn = base.rounding_of(base.direction(i));
        let direct_error = self.passes.error + turn;
        let known_error = before.error
            + base.rounding_of(&[&coefficients[..], &[1.0]].concat())
            + residual.hypot(along) * turn;
        let pass_direction = || {
            let values = self.passes.correlate(&base.columns(i + 1), base.direction(i))?;
            Ok(Approximations { values, error: direct_error })
        };

        let error = known_error + along.abs() * direct_error;
        let tolerated = TOLERATED_GROWTH * self.residual_error(base, i + 1);
        let (along, to_residual) = if error <= tolerated.max(HARMLESS_ERROR * residual) {
            let (direct, mut values) = (pass_direction()?, before.values.clone());
            add_scaled(&mut values, -along, &direct.values);
            (direct, Approximations { values, error })
        } else {
            // The residual has fallen far, and so its change is long enough to show the direction.
            let after = self.pass_residual(base, i + 1)?;
            let error = (known_error + after.error) / along.abs();
            let change = before.values.iter().zip(&after.values).map(|(a, b)| (a - b) / along);
            match error <= 2.0 * TOLERATED_GROWTH * direct_error {
                true => (Approximations { values: change.collect(), error }, after),
                false => (pass_direction()?, after),
            }
        };
        Ok(Level { position: base.position(i), along, to_residual })
    }

    /// The products with the residual of the first `count` terms of `base`.
    fn pass_residual(&self, base: &Base, count: usize) -> Result<Approximations> {
        let ((fitted, residual), error) =
            (base.fit_of_first(count), self.residual_error(base, count));
        let (mut columns, length) = (base.columns(count), residual + error);
        columns.push(&base.problem.columns[base.problem.target()]);
        let coefficients: Vec<f64> =
            fitted.iter().map(|x| -x).chain([1.0]).map(|x| x / length).collect();
        let mut values = self.passes.correlate(&columns, &coefficients)?;
        values.iter_mut().for_each(|value| *value *= length);
        Ok(Approximations { values, error })
    }

    /// The error of [`pass_residual`](Self::pass_residual).
    fn residual_error(&self, base: &Base, count: usize) -> f64 {
        let (fitted, residual) = base.fit_of_first(count);
        let turns: f64 = (0..count).map(|i| base.rounding_of(base.direction(i))).sum();
        let judge = base.rounding_of(&[&fitted[..], &[1.0]].concat()) + residual * turns;
        judge + self.passes.error * (residual + 2.0 * judge)
    }

    /// `beside`, which must be the last that was asked for, once `base` has lost its free
    /// candidate at `place`.
    pub(super) fn without(&self, base: &Base, beside: &Remainders, place: usize) -> Remainders {
        let direction = base.unique_direction(base.problem.forced().len() + place);
        let mut products = Approximations { values: vec![0.0; beside.left.len()], error: 0.0 };
        for (&entry, level) in direction.iter().zip(&self.levels) {
            products.add_scaled(entry, &level.along);
        }
        let along = dot(&direction, base.coordinates());
        let mut rest = Remainders { residual: beside.residual.hypot(along), ..beside.clone() };
        rest.add_to_left(1.0, &products);
        rest.to_residual.add_scaled(along, &products);
        rest
    }

    /// A lower bound on the judge's residual with each of `candidates` added.
    pub(super) fn survivors(
        &self,
        base: &Base,
        Remainders { left, left_errors, to_residual, residual }: &Remainders,
        candidates: impl Iterator<Item = u32>,
    ) -> Vec<Survivor> {
        let (Approximations { values, error }, residual) = (to_residual, *residual);
        let doubt = base.rounding_of(&[base.fit.weight]);
        // Those of all terms vectorise, which those of a list would not.
        let mut bounds = vec![0.0; values.len()];
        vectorized(
            #[inline(always)]
            || {
                let lefts = left.iter().zip(left_errors);
                for ((bound, value), (left, left_error)) in bounds.iter_mut().zip(values).zip(lefts)
                {
                    // The judge's rounding moves the candidate itself by less than `left_error`.
                    let product = value.abs() + error + left_error * residual;
                    let objective = residual.powi(2) - product * product / (left - left_error);
                    let root = if objective > 0.0 { objective } else { 0.0 }.sqrt();
                    *bound = if left > left_error { root - doubt } else { 0.0 };
                }
            },
        );
        let mut survivors = Vec::with_capacity(bounds.len());
        candidates.map(|at| at as usize).for_each(|index| {
            let bound = if self.passes.is_suspect(index) { 0.0 } else { bounds[index] };
            survivors.push(Survivor { index, bound });
        });
        survivors
    }
}

impl Approximations {
    fn add_scaled(&mut self, factor: f64, other: &Self) {
        add_scaled(&mut self.values, factor, &other.values);
        self.error += factor.abs() * other.error;
    }
}

impl Remainders {
    /// Takes a direction out of every candidate (`sign` −1), or gives it back.
    fn add_to_left(&mut self, sign: f64, Approximations { values, error }: &Approximations) {
        let lefts = self.left.iter_mut().zip(&mut self.left_errors);
        for ((left, left_error), along) in lefts.zip(values) {
            *left += sign * along * along;
            *left_error += (2.0 * along.abs() + error) * error;
        }
    }
}
