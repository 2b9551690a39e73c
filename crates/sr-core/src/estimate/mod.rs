//! The reported numbers of one subset: coefficients, standard errors and scores.

mod gradient;

pub(crate) use self::gradient::Gradient;
use crate::data::{Dataset, RowBlocks, TermRows};
use crate::error::{Result, data_error};
use crate::judge::{Fit, Judge};
use crate::linalg::{Matrix, ROUNDOFF, add_scaled, dot, invert_upper, norm};
use crate::model::Model;
use crate::problem::Problem;
use crate::raw::{Mixing, RawColumns, blocks};
use crate::settings::Criterion;
use crate::term::{Term, Variable};
use crate::text::quoted;

/// Coefficients are refined on the rows where QR may have left a larger relative error.
const WANTED_ACCURACY: f64 = 1e-11;
pub(crate) const MOST_REFINEMENTS: usize = 4;

/// The rows behind a problem, and what they can add to a fit.
pub(crate) trait Evidence {
    /// These terms and the target, each times its scale.
    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_>;

    /// The same, unscaled and all at once.
    fn all_rows(&self, terms: &[Term]) -> Matrix {
        let source = self.rows(terms, vec![1.0; terms.len() + 1]);
        let (mut all, mut block) =
            (Matrix::zeros(source.rows(), terms.len() + 1), Matrix::default());
        for rows in blocks(0..source.rows()) {
            source.load(rows.start, rows.len(), &mut block);
            for own in 0..=terms.len() {
                all.column_mut(own)[rows.clone()].copy_from_slice(&block.column(own)[..rows.len()]);
            }
        }
        all
    }

    /// What the rows are made of.
    fn raw(&self, variables: Vec<Variable>) -> RawColumns;

    /// Where in its dataset a `term` is not finite, given the first such row.
    fn place_of_fault(&self, _term: &Term, row: usize) -> usize {
        row
    }

    /// May amend or drop models, and returns the place of the best. `favourite` is the criterion's.
    fn review(&self, _models: &mut Vec<Model>, favourite: usize) -> usize {
        favourite
    }
}

impl Evidence for Dataset<'_> {
    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        Box::new(TermRows::new(self, terms, scales))
    }

    fn raw(&self, variables: Vec<Variable>) -> RawColumns {
        let values = variables.iter().map(|variable| self.input(variable).all(self.rows)).collect();
        let mixing = self.root_weights.clone().map_or(Mixing::Plain, Mixing::Weighted);
        RawColumns { variables, values, rows: self.rows, mixing }
    }
}

/// A least-squares solution on the problem's unit columns.
struct Solution<'a> {
    problem: &'a Problem,
    /// The problem's columns, the target last.
    columns: Vec<usize>,
    coefficients: Vec<f64>,
    inverse: Matrix,
    /// Without the ridge's penalty.
    residual: f64,
}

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
        let solution = Solution { problem, columns, coefficients, inverse, residual: f64::NAN };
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

    pub(crate) fn gradient(&self, evidence: &dyn Evidence) -> Gradient {
        Gradient::new(&*evidence.rows(&self.terms, self.scales.clone()), &self.scaled)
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
        self.is_rough = false;
        for (own, step) in solution.solve_normal(&slopes).into_iter().enumerate() {
            scaled[own] += step * units[own];
            self.is_rough |= (step * units[own]).abs() > tolerance * scaled[own].abs();
        }
    }

    /// Corrects it on rows that are cheap to read again.
    pub(crate) fn refined(mut self, evidence: &dyn Evidence) -> Self {
        for _ in 0..MOST_REFINEMENTS {
            if self.is_rough {
                self.correct(&self.gradient(evidence), 4.0 * ROUNDOFF);
            }
        }
        self
    }

    /// The norm of the residual, as a share of the target's.
    pub(crate) fn residual(&self) -> f64 {
        self.solution.residual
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
        let noise = solution.residual / (rows - size as f64).sqrt();
        let log_rss = 2.0 * (solution.residual.ln() + target.norm.ln() - target.scale.ln());
        let terms: Vec<Term> = order.iter().map(|&own| terms[own].clone()).collect();
        Ok(Model {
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
            rows: problem.rows,
            rss: problem.in_target_units(solution.residual * solution.residual),
            r2: if problem.spread > problem.rounding() {
                1.0 - (solution.residual / problem.spread).powi(2)
            } else {
                f64::NAN
            },
            criterion,
            score: rows * (log_rss - rows.ln()) + criterion.penalty(size, problem.rows, candidates),
            optimal,
        })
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
    order.into_iter().map(|own| judge.r[(own, size)].powi(2)).collect()
}

impl<'a> Solution<'a> {
    fn new(problem: &'a Problem, fit: &Fit) -> Self {
        let mut judge = Judge::default();
        let residual = judge.fit_independent(problem, &fit.subset).residual;
        let inverse = invert_upper(&judge.r, judge.coefficients.len());
        let mut solution = Self {
            problem,
            columns: judge.columns,
            coefficients: judge.coefficients,
            inverse,
            residual,
        };
        if problem.has_ridge {
            let mut errors = solution.combination(&solution.coefficients);
            add_scaled(&mut errors, -1.0, problem.factor.column(problem.target()));
            solution.residual = norm(&errors);
        }
        solution
    }

    /// What turns each coefficient of a unit column into that of the column as it was read.
    fn units(&self) -> Vec<f64> {
        let norm = |column: usize| self.problem.columns[column].norm;
        self.columns.iter().map(|&column| norm(self.problem.target()) / norm(column)).collect()
    }

    fn combination(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.problem.factor.stride()];
        for (&column, &coefficient) in self.columns.iter().zip(coefficients) {
            add_scaled(&mut sum, coefficient, self.problem.factor.column(column));
        }
        sum
    }

    /// (RᵀR)⁻¹ times `vector`.
    fn solve_normal(&self, vector: &[f64]) -> Vec<f64> {
        let mut solution = vec![0.0; vector.len()];
        for column in (0..vector.len()).map(|column| self.inverse.column(column)) {
            add_scaled(&mut solution, dot(vector, column), column);
        }
        solution
    }

    /// The coefficients' standard deviations under unit noise, were there no ridge.
    fn deviations(&self) -> Vec<f64> {
        let size = self.coefficients.len();
        let mut variances = vec![0.0; size];
        for column in 0..size {
            variances
                .iter_mut()
                .zip(self.inverse.column(column))
                .for_each(|(sum, entry)| *sum += entry * entry);
        }
        variances.into_iter().map(f64::sqrt).collect()
    }

    /// From the sandwich (G + A)⁻¹ G (G + A)⁻¹.
    fn ridge_deviations(&self) -> Vec<f64> {
        let size = self.coefficients.len();
        let deviation = |own| {
            let unit: Vec<f64> = (0..size).map(|other| f64::from(other == own)).collect();
            norm(&self.combination(&self.solve_normal(&unit)))
        };
        (0..size).map(deviation).collect()
    }

    /// By the first-order perturbation bound of least squares.
    fn needs_refinement(&self, deviations: &[f64], weight: f64) -> bool {
        let error = ROUNDOFF * (weight + norm(deviations) * self.residual);
        let loses_digits = |(deviation, coefficient): (&f64, &f64)| {
            deviation * error > WANTED_ACCURACY * coefficient.abs()
        };
        ROUNDOFF * weight > WANTED_ACCURACY * self.residual
            || deviations.iter().zip(&self.coefficients).any(loses_digits)
    }
}
