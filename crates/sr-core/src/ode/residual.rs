//! What noise and truncation do to the residual of one model.
//!
//! Noise enters both sides of a row, and neighbouring rows share samples. So the residual's
//! covariance is not a multiple of the identity, and every variance is traced back to the samples.

use super::derivative::Design;
use super::rows::{Evaluator, SchemeRows};
use super::scheme::{Rule, Span};
use crate::data::RowBlocks;
use crate::linalg::{Matrix, absorb, add_scaled, dot, invert_upper, norm};
use crate::model::Model;
use crate::term::Term;

/// A model's residual on the rows, and the errors that would explain it were the model true.
pub(super) struct Residual<'a> {
    design: &'a Design,
    state: usize,
    pub(super) size: usize,
    pub(super) parameters: usize,
    /// For each noisy column, how one standard deviation of it moves the right side at each sample.
    effects: Vec<(usize, Vec<f64>)>,
    pub(super) values: Vec<f64>,
    /// The sum of squares that noise should leave.
    pub(super) from_noise: f64,
    /// The sum of squares that truncation should leave, at most.
    pub(super) from_truncation: f64,
    /// The truncation error of each row, by a rule of lower order.
    pub(super) truncation: Vec<f64>,
    /// What noise adds on average to each row, through terms that are curved.
    pub(super) bias: Vec<f64>,
}

impl<'a> Residual<'a> {
    pub(super) fn new(design: &'a Design, state: usize, model: &Model) -> Self {
        let Design { samples, scheme, noise, .. } = design;
        let evaluator = Evaluator::new(samples, &model.terms);
        let right = evaluator.sum(&model.coefficients, None);
        let (mut effects, mut bend) = (Vec::new(), vec![0.0; samples.len()]);
        let noisy = |&column: &usize| column == state || evaluator.columns.contains(&column);
        for column in (0..noise.len()).filter(noisy) {
            let [mut above, below] = [1.0, -1.0].map(|sign| {
                let mut moved = samples.columns[column].values.clone();
                add_scaled(&mut moved, sign, &noise[column]);
                evaluator.sum(&model.coefficients, Some((column, &moved)))
            });
            for (at, (above, below)) in above.iter_mut().zip(below).enumerate() {
                // At the edge of a term's domain, the side that exists stands for both.
                let (up, down) = match (*above - right[at], right[at] - below) {
                    (up, down) if (up + down).is_finite() => (up, down),
                    (one, _) | (_, one) if one.is_finite() => (one, one),
                    _ => (0.0, 0.0),
                };
                *above = up.midpoint(down);
                bend[at] += (up - down) / 2.0;
            }
            effects.push((column, above));
        }
        let left = &samples.columns[state].values;
        let under = |rule: &Rule| -> Vec<f64> {
            scheme
                .spans
                .iter()
                .map(|span| span.slope(rule, left) - span.mean(rule, &right))
                .collect()
        };
        let mut residual = Self {
            design,
            state,
            size: model.size(),
            parameters: model.parameters.len(),
            effects,
            values: under(&scheme.rule),
            from_noise: 0.0,
            from_truncation: 0.0,
            truncation: under(&scheme.doubt),
            bias: scheme.spans.iter().map(|span| span.mean(&scheme.rule, &bend)).collect(),
        };
        let total =
            |rule| scheme.spans.iter().map(|span| residual.variance(rule, span)).sum::<f64>();
        let (own, of_doubt) = (total(&scheme.rule), total(&scheme.doubt));
        residual.from_noise = own;
        // The part of the doubt that is mere noise is counted already.
        let doubt = dot(&residual.truncation, &residual.truncation);
        residual.from_truncation = (doubt - of_doubt).max(0.0);
        let real = (residual.from_truncation / doubt.max(f64::MIN_POSITIVE)).sqrt();
        residual.truncation.iter_mut().for_each(|error| *error *= real);
        residual
    }

    /// The share of the rows that the fit has not used up.
    pub(super) fn freedom(&self) -> f64 {
        1.0 - (self.size + self.parameters) as f64 / self.values.len() as f64
    }

    pub(super) fn squares(&self) -> f64 {
        dot(&self.values, &self.values)
    }

    /// The sum of squares that all known errors should leave.
    pub(super) fn expected(&self) -> f64 {
        self.from_noise * self.freedom() + self.from_truncation + dot(&self.bias, &self.bias)
    }

    fn variance(&self, rule: &Rule, span: &Span) -> f64 {
        let Design { samples, noise, .. } = self.design;
        let of_column = |(column, effects): &(usize, Vec<f64>)| {
            samples.variance(span.samples.clone(), |at| {
                let own = span.weights.start + at - span.samples.start;
                let direct =
                    if *column == self.state { rule.slope[own] * noise[*column][at] } else { 0.0 };
                direct - rule.mean[own] * effects[at]
            })
        };
        self.effects.iter().map(of_column).sum()
    }

    /// The variance of Σ factorₖ·residualₖ, with the noise scaled to leave `squares` in all.
    pub(super) fn variance_along(&self, factors: &[f64], squares: f64) -> f64 {
        let Design { samples, scheme, .. } = self.design;
        if self.from_noise == 0.0 {
            return dot(factors, factors) * squares / scheme.rows() as f64;
        }
        let all = Span { samples: 0..samples.len(), weights: 0..samples.len() };
        self.variance(&scheme.combined(factors, samples.len()), &all) * (squares / self.from_noise)
    }

    /// The standard error that goes with each of the model's Jacobian `terms`, with its shifts by
    /// truncation and bias.
    pub(super) fn std_errors(&self, terms: &[Term], ridge: f64) -> Vec<f64> {
        let (Design { samples, scheme, .. }, size) = (self.design, terms.len());
        let mut means = Matrix::default();
        SchemeRows::new(samples, scheme, terms, 0..0, vec![1.0; size]).load(
            0,
            scheme.rows(),
            &mut means,
        );
        let (mut r, mut units) = (Matrix::zeros(size, size), Vec::new());
        for (own, term) in terms.iter().enumerate() {
            means.column_mut(own).iter_mut().filter(|x| !x.is_finite()).for_each(|x| *x = 0.0);
            let unit = means
                .column(own)
                .iter()
                .fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
            means.column_mut(own).iter_mut().for_each(|value| *value /= unit);
            r[(own, own)] =
                if *term == Term::ONE || own >= self.size { 0.0 } else { ridge.sqrt() / unit };
            units.push(unit);
        }
        absorb(&mut r, &mut means.clone());
        let inverse = invert_upper(&r, size);
        let squares = (self.squares() / self.freedom()).max(self.from_noise);
        let std_error = |own: usize| {
            // The coefficient is the sum of the rows' slopes with these factors.
            let (mut column, mut factors) = (vec![0.0; size], vec![0.0; scheme.rows()]);
            for other in own..size {
                add_scaled(&mut column, inverse[(own, other)], inverse.column(other));
            }
            for (other, &entry) in column.iter().enumerate() {
                add_scaled(&mut factors, entry, means.column(other));
            }
            let noise = self.variance_along(&factors, squares).sqrt();
            norm(&[noise, dot(&factors, &self.truncation), dot(&factors, &self.bias)]) / units[own]
        };
        (0..size).map(std_error).collect()
    }
}
