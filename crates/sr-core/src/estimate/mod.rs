//! The reported numbers of one subset: coefficients, standard errors and scores.

mod covariance;
mod evidence;
mod gradient;
mod solution;

use sr_model::internal::{
    MOST_COVARYING, Term, Uncertainty, add_scaled, data_error, norm, quoted, size_penalty,
};
use sr_model::{Criterion, Model, Result};

pub(crate) use self::covariance::{directions, under_ridge};
pub(crate) use self::evidence::Evidence;
pub(crate) use self::gradient::{Gradient, Probe};
use self::solution::Solution;
use crate::data::Dataset;
use crate::judge::{Fit, Judge};
use crate::linalg::{Matrix, ROUNDOFF};
use crate::problem::Problem;

pub(crate) const MOST_REFINEMENTS: usize = 4;

/// A subset's coefficients, which the rows may still correct.
pub(crate) struct Draft<'a> {
    solution: Solution<'a>,
    terms: Vec<Term>,
    /// Those of the terms and the target.
    scales: Vec<f64>,
    /// The coefficients of the terms as they are read, times those scales.
    scaled: Vec<f64>,
    deviations: Vec<f64>,
    /// Whether the factor may have left them with too large an error.
    pub(crate) is_rough: bool,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(data: &Dataset<'_>, problem: &'a Problem, fit: &Fit) -> Self {
        let solution = Solution::new(problem, fit);
        let deviations = solution.deviations();
        let is_rough = solution.needs_refinement(&deviations, fit.weight);
        let deviations = if problem.has_ridge { solution.ridge_deviations() } else { deviations };
        Self { is_rough, ..Self::of_solution(data, solution, deviations) }
    }

    /// The fit of all columns of `problem`, from the `inverse` of their triangle.
    pub(crate) fn of_inverse(
        (data, problem): (&Dataset<'_>, &'a Problem),
        inverse: Matrix,
        coefficients: Vec<f64>,
        deviations: Vec<f64>,
    ) -> Self {
        let columns = (0..=problem.target()).collect();
        let solution =
            Solution { problem, columns, coefficients, inverse, held: None, residual: f64::NAN };
        Self::of_solution(data, solution, deviations)
    }

    fn of_solution(data: &Dataset<'_>, solution: Solution<'a>, deviations: Vec<f64>) -> Self {
        let columns = || solution.columns.iter().map(|&own| &solution.problem.columns[own]);
        let scaled = solution.coefficients.iter().zip(solution.units());
        Self {
            terms: columns().filter_map(|own| data.terms.get(own.position)).cloned().collect(),
            scales: columns().map(|own| own.scale).collect(),
            scaled: scaled.map(|(value, unit)| value * unit).collect(),
            deviations,
            is_rough: true,
            solution,
        }
    }

    pub(crate) fn probe(&self) -> Probe {
        let Self { terms, scales, scaled, .. } = self;
        Probe { terms: terms.clone(), scales: scales.clone(), scaled: scaled.clone() }
    }

    /// One step of the semi-normal equations. It stays rough if a coefficient moves by more than
    /// the share `tolerance`.
    pub(crate) fn correct(&mut self, gradient: &Gradient, tolerance: f64) {
        let Self { solution, scaled, .. } = self;
        let (problem, units) = (solution.problem, solution.units());
        let target_norm = problem.columns[problem.target()].norm;
        solution.residual = gradient.rss.sqrt() / target_norm;
        let penalised = |(own, slope): (usize, f64)| {
            let column = &problem.columns[solution.columns[own]];
            slope / column.norm / target_norm - column.ridge.powi(2) * scaled[own] / units[own]
        };
        let slopes: Vec<f64> = gradient.slopes().enumerate().map(penalised).collect();
        let steps = solution.step(&slopes);
        self.is_rough = false;
        // A coefficient within rounding of a limit stays on the side on which the judge found it.
        let crosses = |(own, &step): (usize, &f64)| {
            step != 0.0
                && !problem.limits(solution.columns[own]).hold_for(scaled[own] / units[own] + step)
        };
        if solution.held.is_some() && steps.iter().enumerate().any(crosses) {
            return;
        }
        for (own, step) in steps.into_iter().enumerate() {
            scaled[own] += step * units[own];
            self.is_rough |= (step * units[own]).abs() > tolerance * scaled[own].abs();
        }
    }

    /// Corrects it on rows that are cheap to read again.
    pub(crate) fn refined(mut self, evidence: &dyn Evidence) -> Self {
        for _ in 0..MOST_REFINEMENTS {
            if self.is_rough {
                self.correct(&self.probe().gradient(evidence), 4.0 * ROUNDOFF);
            }
        }
        self
    }

    /// The norm of the residual, as a share of the target's.
    pub(crate) fn residual(&self) -> f64 {
        self.solution.residual
    }

    pub(crate) fn size(&self) -> usize {
        self.terms.len()
    }

    /// The norm of its residual, in the target's units, on the rows of another `factor` of the whole
    /// library that has the same scales.
    pub(crate) fn residual_on(&self, factor: &Matrix) -> f64 {
        let Solution { problem, columns, .. } = &self.solution;
        let mut residual = factor.column(factor.columns() - 1).to_vec();
        for (&own, coefficient) in columns.iter().zip(&self.scaled) {
            add_scaled(&mut residual, -coefficient, factor.column(problem.columns[own].position));
        }
        norm(&residual) / problem.columns[problem.target()].scale
    }

    /// The model, scored as one of `candidates`.
    pub(crate) fn model(
        &self,
        data: &Dataset<'_>,
        (criterion, candidates): (Criterion, usize),
        optimal: bool,
    ) -> Result<Model> {
        let Self { solution, terms, scales, scaled, deviations, .. } = self;
        let (problem, size, units) = (solution.problem, terms.len(), solution.units());
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_key(|&own| problem.columns[solution.columns[own]].position);
        let target = &problem.columns[problem.target()];
        let unscaled = |own: usize, value: f64| value * (scales[own] / target.scale);
        let coefficients: Vec<f64> = order.iter().map(|&own| unscaled(own, scaled[own])).collect();
        for (&own, coefficient) in order.iter().zip(&coefficients) {
            if !coefficient.is_normal()
                && (!coefficient.is_finite()
                    || solution.coefficients[own].abs() > problem.rounding())
            {
                let term = quoted(&terms[own].to_string());
                return Err(data_error(format!(
                    "the coefficient of {term} is beyond the range of a double; rescale the columns"
                )));
            }
        }

        let rows = problem.rows as f64;
        let column = |own: usize| &problem.columns[solution.columns[own]];
        let fitted = (0..size).filter(|&own| !column(own).limits.is_fixed()).count();
        let noise = solution.residual / (rows - fitted as f64).sqrt();
        let entries: Vec<_> =
            order.iter().map(|&own| (own, unscaled(own, noise * units[own]))).collect();
        let shrunk = (problem.has_ridge && size <= MOST_COVARYING).then(|| {
            under_ridge(
                &solution.inverse,
                &(0..size).map(|own| column(own).ridge).collect::<Vec<_>>(),
            )
        });
        let log_rss = 2.0 * (solution.residual.ln() + target.norm.ln() - target.scale.ln());
        let terms: Vec<Term> = order.iter().map(|&own| terms[own].clone()).collect();
        let mut model = Model {
            target: data.explained.0.clone(),
            left: data.explained.1,
            levels: data.levels(&terms),
            terms,
            coefficients,
            std_errors: order
                .iter()
                .map(|&own| unscaled(own, noise * deviations[own] * units[own]))
                .collect(),
            parameters: Vec::new(),
            error_reduction_ratios: None,
            validation_rrse: None,
            cv_rmse: None,
            uncertainty: Uncertainty::new(
                noise * target.norm / target.scale,
                directions(shrunk.as_ref().unwrap_or(&solution.inverse), &entries),
            ),
            ranges: Vec::new(),
            rows: problem.rows,
            rss: problem.in_target_units(solution.residual * solution.residual),
            r2: if problem.spread > problem.rounding() {
                1.0 - (solution.residual / problem.spread).powi(2)
            } else {
                f64::NAN
            },
            criterion,
            score: rows * (log_rss - rows.ln())
                + size_penalty(criterion, (size, 0), problem.rows, candidates),
            optimal,
        };
        if let Some((held, _)) = &solution.held {
            let held: Vec<bool> = order.iter().map(|&own| held[own]).collect();
            model.mark_held(&held, |term| data.knowledge.limits(term).bounds);
        }
        Ok(model)
    }
}

/// The share of the target that each term of `fit` explains beyond those before it in `path`,
/// in library order. A term that the path does not hold comes last.
pub(crate) fn error_reduction_ratios(problem: &Problem, fit: &Fit, path: &[u32]) -> Vec<f64> {
    let mut subset = fit.subset.clone();
    subset.sort_by_key(|candidate| path.iter().take_while(|step| *step != candidate).count());
    let mut judge = Judge::default();
    judge.fit_independent(problem, &subset);
    let size = judge.coefficients.len();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by_key(|&own| problem.columns[judge.columns[own]].position);
    let (growth, fixed) = problem.offsets.clone().unwrap_or((1.0, Vec::new()));
    let ratio = |own: usize| match fixed.iter().find(|offset| offset.0 == judge.columns[own]) {
        Some(offset) => offset.1,
        None => (growth * judge.r[(own, size)]).powi(2),
    };
    order.into_iter().map(ratio).collect()
}
