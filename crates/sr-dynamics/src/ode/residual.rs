//! What noise and truncation do to the residual of one model.
//!
//! Noise enters both sides of a row, and neighbouring rows share samples. So the residual's
//! covariance is not a multiple of the identity, and every variance is traced back to the samples.

use sr_core::internal::{Matrix, RowBlocks, absorb, directions, invert_upper};
use sr_model::Model;
use sr_model::internal::{Term, add_scaled, dot, norm};

use super::derivative::Design;
use super::rows::SchemeRows;
use super::samples::Signal;
use super::scheme::{Weighting, Window};

/// A model's residual on the rows, and the errors that would explain it were the model true.
pub(super) struct Residual<'a> {
    design: &'a Design,
    state: usize,
    pub(super) size: usize,
    pub(super) parameters: usize,
    /// The length of its form, if that was discovered.
    pub(super) complexity: Option<u32>,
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
        let Design { samples, scheme, .. } = design;
        let right = samples.sum(&model.terms, &model.coefficients, None);
        let (mut effects, mut bend) = (Vec::new(), vec![0.0; samples.len()]);
        let is_read = |name: &str| {
            model.terms.iter().flat_map(Term::variables).any(|read| read.column() == name)
        };
        for (column, Signal { name, values, noise, .. }) in samples.columns.iter().enumerate() {
            if column != state && !is_read(name) {
                continue;
            }
            let [mut above, below] = [1.0, -1.0].map(|sign| {
                let mut moved = values.clone();
                add_scaled(&mut moved, sign, noise);
                samples.sum(&model.terms, &model.coefficients, Some((name, &moved)))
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
        let under = |rule: &Weighting| -> Vec<f64> {
            let misfit = |window: &Window| window.slope(rule, left) - window.mean(rule, &right);
            scheme.windows.iter().map(misfit).collect()
        };
        let mut residual = Self {
            design,
            state,
            size: model.size(),
            parameters: model.parameters.len(),
            complexity: model.discovered.map(|law| law.complexity),
            effects,
            values: under(&scheme.rule),
            from_noise: 0.0,
            from_truncation: 0.0,
            truncation: under(&scheme.doubt),
            bias: scheme.windows.iter().map(|window| window.mean(&scheme.rule, &bend)).collect(),
        };
        let total =
            |rule| scheme.windows.iter().map(|window| residual.variance(rule, window)).sum::<f64>();
        let (of_rule, of_doubt) = (total(&scheme.rule), total(&scheme.doubt));
        residual.from_noise = of_rule;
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

    fn variance(&self, rule: &Weighting, window: &Window) -> f64 {
        let samples = &self.design.samples;
        let noise = &samples.columns[self.state].noise;
        let of_column = |(column, effects): &(usize, Vec<f64>)| {
            samples.variance(window.samples.clone(), |at| {
                let place = window.weights.start + at - window.samples.start;
                let direct =
                    if *column == self.state { rule.slope[place] * noise[at] } else { 0.0 };
                direct - rule.mean[place] * effects[at]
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
        let all = Window { samples: 0..samples.len(), weights: 0..samples.len() };
        self.variance(&scheme.combined(factors, samples.len()), &all) * (squares / self.from_noise)
    }

    /// The standard error of each of the model's coefficients and parameters, and the directions of
    /// their covariance. The shifts by truncation and by bias count as two more errors.
    pub(super) fn errors(&self, model: &Model, ridge: f64) -> (Vec<f64>, Option<Vec<f64>>) {
        let (Design { scheme, .. }, terms) = (self.design, model.jacobian());
        let (size, mut means) = (terms.len(), Matrix::default());
        let rows = SchemeRows::new(self.design, &scheme.windows, &terms, &[], vec![1.0; size]);
        rows.load(0, scheme.rows(), &mut means);
        let (mut r, mut entries) = (Matrix::zeros(size, size), Vec::new());
        for (column, term) in terms.iter().enumerate() {
            let is_fixed = model.uncertainty.fixed.contains(&column);
            let values = means.column_mut(column);
            values.iter_mut().filter(|x| is_fixed || !x.is_finite()).for_each(|x| *x = 0.0);
            let unit = values.iter().fold(f64::MIN_POSITIVE, |largest, x| x.abs().max(largest));
            values.iter_mut().for_each(|value| *value /= unit);
            let is_penalised = *term != Term::ONE && column < self.size && !is_fixed;
            r[(column, column)] = if is_penalised { ridge.sqrt() / unit } else { 0.0 };
            entries.push((column, unit.recip()));
        }
        absorb(&mut r, &mut means.clone());
        let inverse = invert_upper(&r, size);
        // Each coefficient is the sum of the rows' slopes with a column of these factors.
        let mut factors = Matrix::zeros(scheme.rows(), size);
        for term in 0..size {
            let mut column = vec![0.0; size];
            for other in term..size {
                add_scaled(&mut column, inverse[(term, other)], inverse.column(other));
            }
            for (other, &entry) in column.iter().enumerate() {
                add_scaled(factors.column_mut(term), entry, means.column(other));
            }
        }
        let mut triangle = self.noise_through(&factors);
        let mut shifts = Matrix::zeros(2, size);
        for term in 0..size {
            shifts[(0, term)] = dot(&self.truncation, factors.column(term));
            shifts[(1, term)] = dot(&self.bias, factors.column(term));
        }
        absorb(&mut triangle, &mut shifts);
        let mut root = Matrix::zeros(size, size);
        (0..size).for_each(|i| (0..=i).for_each(|j| root[(i, j)] = triangle[(j, i)]));
        let std_error = |&(term, factor): &(usize, f64)| norm(triangle.column(term)) * factor;
        (entries.iter().map(std_error).collect(), directions(&root, &entries))
    }

    /// The triangle R for which RᵀR is the covariance that noise gives to the sums of the residual
    /// with each column of `factors`.
    fn noise_through(&self, factors: &Matrix) -> Matrix {
        let (Design { samples, scheme, .. }, size) = (self.design, factors.columns());
        let squares = (self.squares() / self.freedom()).max(self.from_noise);
        let mut triangle = Matrix::zeros(size, size);
        if self.from_noise == 0.0 {
            absorb(&mut triangle, &mut factors.clone());
        }
        for (column, effects) in self.effects.iter().filter(|_| self.from_noise > 0.0) {
            let noise = &samples.columns[*column].noise;
            let mut block = Matrix::zeros(samples.len(), size);
            for term in 0..size {
                let (rule, mut row) = (scheme.combined(factors.column(term), samples.len()), 0);
                for at in 0..samples.len() {
                    row = if samples.repeats(at) { row } else { at };
                    let direct = f64::from(*column == self.state) * rule.slope[at] * noise[at];
                    block[(row, term)] += direct - rule.mean[at] * effects[at];
                }
            }
            absorb(&mut triangle, &mut block);
        }
        let unscaled = if self.from_noise == 0.0 { scheme.rows() as f64 } else { self.from_noise };
        triangle.values_mut().iter_mut().for_each(|entry| *entry *= (squares / unscaled).sqrt());
        triangle
    }
}
