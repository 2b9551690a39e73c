//! The reported numbers of one subset: coefficients, standard errors and scores.

use sr_model::internal::{MOST_COVARYING, Term, Uncertainty, data_error, quoted};
use sr_model::{Model, Result};

use super::scoring::{Scoring, r_squared};
use super::solution::Solution;
use crate::library::Candidates;
use crate::linalg::{Matrix, ROUNDOFF, directions, under_ridge};
use crate::problem::{Fit, Judge, Problem};
use crate::rows::{Gradient, Probe, RowSource};

const MOST_REFINEMENTS: usize = 4;
/// After a step of this share of each coefficient, the next would change no digit that is promised.
const LAST_STEP: f64 = 1e-6;
/// The RSS is measured before a step, so the last one may change it by no more than this share.
const LAST_GAIN: f64 = 1e-12;

/// A subset's coefficients, which the rows may still correct.
pub(crate) struct Draft<'a> {
    solution: Solution<'a>,
    terms: Vec<Term>,
    /// The coefficients of the terms as they are read, times their scales.
    scaled: Vec<f64>,
    deviations: Vec<f64>,
    /// Whether the factor may have left them with too large an error.
    pub(crate) is_rough: bool,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(candidates: &Candidates, problem: &'a Problem, fit: &Fit) -> Self {
        let solution = Solution::new(problem, fit);
        let deviations = solution.deviations();
        let is_rough = solution.needs_refinement(&deviations, fit.weight);
        let deviations = if problem.has_ridge { solution.ridge_deviations() } else { deviations };
        Self { is_rough, ..Self::of_solution(candidates, solution, deviations) }
    }

    /// The fit of all columns of `problem`, from the `inverse` of their triangle.
    pub(crate) fn of_inverse(
        candidates: &Candidates,
        problem: &'a Problem,
        inverse: Matrix,
        coefficients: Vec<f64>,
        deviations: Vec<f64>,
    ) -> Self {
        let columns = (0..=problem.target()).collect();
        let solution =
            Solution { problem, columns, coefficients, inverse, held: None, residual: f64::NAN };
        Self::of_solution(candidates, solution, deviations)
    }

    fn of_solution(candidates: &Candidates, solution: Solution<'a>, deviations: Vec<f64>) -> Self {
        let positions = solution.columns.iter().map(|&at| solution.problem.columns[at].position);
        let terms = positions.filter_map(|at| candidates.terms.get(at)).cloned().collect();
        let scaled = solution.coefficients.iter().zip(solution.units());
        let scaled = scaled.map(|(value, unit)| value * unit).collect();
        Self { solution, terms, scaled, deviations, is_rough: true }
    }

    fn probe(&self) -> Probe {
        let scales = (0..=self.terms.len()).map(|place| self.solution.column(place).scale);
        Probe { terms: self.terms.clone(), scales: scales.collect(), scaled: self.scaled.clone() }
    }

    /// One step of the semi-normal equations.
    fn correct(&mut self, gradient: &Gradient) {
        let Self { solution, scaled, .. } = self;
        let (problem, units) = (solution.problem, solution.units());
        let target_norm = problem.columns[problem.target()].norm;
        solution.residual = gradient.rss.sqrt() / target_norm;
        let penalised = |(place, slope): (usize, f64)| {
            let column = solution.column(place);
            slope / column.norm / target_norm - column.ridge.powi(2) * scaled[place] / units[place]
        };
        let slopes: Vec<f64> = gradient.slopes().enumerate().map(penalised).collect();
        let steps = solution.step(&slopes);
        self.is_rough = false;
        // A coefficient within rounding of a limit stays on the side on which the judge found it.
        let crosses = |(place, &step): (usize, &f64)| {
            let limits = problem.limits(solution.columns[place]);
            step != 0.0 && !limits.hold_for(scaled[place] / units[place] + step)
        };
        if solution.held.is_some() && steps.iter().enumerate().any(crosses) {
            return;
        }
        let (mut largest_step, mut gain) = (0.0f64, 0.0);
        for (place, (step, slope)) in steps.into_iter().zip(gradient.slopes()).enumerate() {
            let step = step * units[place];
            scaled[place] += step;
            largest_step = largest_step.max((step / scaled[place]).abs());
            gain += step * slope;
        }
        let changes_rss = largest_step > 4.0 * ROUNDOFF && gain.abs() > LAST_GAIN * gradient.rss;
        self.is_rough = largest_step > LAST_STEP || changes_rss;
    }

    /// The norm of the residual, as a share of the target's.
    pub(crate) fn residual(&self) -> f64 {
        self.solution.residual
    }

    pub(crate) fn model(&self, scoring: Scoring<'_>, optimal: bool) -> Result<Model> {
        let Self { solution, terms, scaled, deviations, .. } = self;
        let (problem, size, units) = (solution.problem, terms.len(), solution.units());
        let mut order: Vec<usize> = (0..size).collect();
        order.sort_by_key(|&place| solution.column(place).position);
        let target = &problem.columns[problem.target()];
        let unscaled = |at: usize, value: f64| value * (solution.column(at).scale / target.scale);
        let coefficients: Vec<f64> =
            order.iter().map(|&place| unscaled(place, scaled[place])).collect();
        for (&place, coefficient) in order.iter().zip(&coefficients) {
            let is_needed = solution.coefficients[place].abs() > problem.rounding();
            if !coefficient.is_finite() || (is_needed && !coefficient.is_normal()) {
                let term = quoted(&terms[place].to_string());
                return Err(data_error(format!(
                    "the coefficient of {term} is beyond the range of a double; rescale the columns"
                )));
            }
        }

        let (rows, residual) = (problem.rows, solution.residual);
        let fitted = (0..size).filter(|&place| !solution.column(place).limits.is_fixed()).count();
        let noise = if scoring.info.is_absolute {
            target.scale / target.norm
        } else {
            residual / (rows as f64 - fitted as f64).sqrt()
        };
        let entries: Vec<_> =
            order.iter().map(|&place| (place, unscaled(place, noise * units[place]))).collect();
        let penalties = || (0..size).map(|place| solution.column(place).ridge).collect::<Vec<_>>();
        let shrunk = (problem.has_ridge && size <= MOST_COVARYING)
            .then(|| under_ridge(&solution.inverse, &penalties()));
        let directions = directions(shrunk.as_ref().unwrap_or(&solution.inverse), &entries);
        let uncertainty = Uncertainty::new(noise * target.norm / target.scale, directions);
        let log_rss = 2.0 * (residual.ln() + target.norm.ln() - target.scale.ln());
        let terms = order.iter().map(|&place| terms[place].clone()).collect();
        let std_error = |&place: &usize| unscaled(place, noise * deviations[place] * units[place]);
        let mut model = Model {
            coefficients,
            std_errors: order.iter().map(std_error).collect(),
            rss: problem.in_target_units(residual * residual),
            r2: r_squared(residual, problem.spread, rows),
            optimal,
            ..scoring.model(terms, Vec::new(), uncertainty, rows, log_rss)
        };
        if let Some((held, _)) = &solution.held {
            let held: Vec<bool> = order.iter().map(|&place| held[place]).collect();
            model.mark_held(&held, |term| scoring.candidates.limits(term).bounds);
        }
        Ok(model)
    }
}

/// Corrects the rough ones of `drafts` on the `rows`, all in the same passes. Returns false if the rows
/// could not be read again.
pub(crate) fn refine(drafts: &mut [Draft<'_>], rows: &dyn RowSource) -> Result<bool> {
    for _ in 0..MOST_REFINEMENTS {
        let rough: Vec<_> = drafts.iter_mut().filter(|draft| draft.is_rough).collect();
        let probes: Vec<Probe> = rough.iter().map(|draft| draft.probe()).collect();
        if probes.is_empty() {
            break;
        }
        let Some(gradients) = rows.gradients(&probes)? else { return Ok(false) };
        rough.into_iter().zip(gradients).for_each(|(draft, gradient)| draft.correct(&gradient));
    }
    Ok(true)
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
    order.sort_by_key(|&place| problem.columns[judge.columns[place]].position);
    let (growth, fixed) = problem.offsets.clone().unwrap_or((1.0, Vec::new()));
    let ratio = |place: usize| match fixed.iter().find(|(at, _)| *at == judge.columns[place]) {
        Some(&(_, explained)) => explained,
        None => (growth * judge.r[(place, size)]).powi(2),
    };
    order.into_iter().map(ratio).collect()
}
