//! The search of a listed library under a likelihood, or with coefficients for each group.

use std::ops::Range;

use sr_model::internal::{Term, setting_error};
use sr_model::{Loss, Result};

use crate::estimate::{FormFitter, Refitted, SearchResult, none_admissible};
use crate::linalg::{Matrix, absorb, absorb_with};
use crate::problem::{DEPENDENT, Fit, Problem, rounding};
use crate::select::{Job, MOST_PLAIN_VALUES, Objective, Outcome, select_refitted};

/// The passes of a usual fit of a likelihood, and the counted work of one row's loss.
const PASSES: f64 = 7.0;
const ROW_WORK: f64 = 120.0;

/// The counted work of the fit of so many `terms` to so many `rows` under a likelihood.
pub(crate) fn likelihood_work(rows: usize, terms: usize) -> f64 {
    1e5 + PASSES * rows as f64 * (ROW_WORK + (terms * (terms + 8)) as f64)
}

struct Subsets<'a> {
    fitter: FormFitter<'a>,
    problem: &'a Problem,
    /// Of each column of the problem.
    terms: Vec<&'a Term>,
    /// Under least squares, for each group a factor of those at unit norm, and of the target.
    factors: Option<Vec<Matrix>>,
    is_shared: Vec<bool>,
    has_coefficient_rules: bool,
    target_norm: f64,
}

impl Subsets<'_> {
    fn columns(&self, subset: &[u32]) -> Vec<usize> {
        let mut columns: Vec<usize> =
            subset.iter().map(|&column| column as usize).chain(self.problem.forced()).collect();
        columns.sort_by_key(|&column| self.problem.columns[column].position);
        columns
    }

    fn refit(&self, subset: &[u32], is_ruled: bool) -> Option<Refitted> {
        let terms =
            self.columns(subset).into_iter().map(|column| self.terms[column].clone()).collect();
        let template = self.fitter.template(terms, Vec::new());
        let refit = self.fitter.refit(&template, is_ruled);
        self.fitter.check_rows(&refit).ok()?;
        refit.run(None, None).ok()?
    }

    /// The RSS of `subset` over all groups, and whether its terms are independent in each.
    fn least_squares(&self, factors: &[Matrix], subset: &[u32]) -> (f64, bool) {
        let mut columns = self.columns(subset);
        columns.sort_by_key(|&column| self.is_shared[column]);
        let own = columns.iter().filter(|&&column| !self.is_shared[column]).count();
        columns.push(self.terms.len());
        let (rest, mut is_independent) =
            (columns.len() - own, own * factors.len() + columns.len() - own <= self.problem.rows);
        let (mut common, mut triangle, mut block, mut left) =
            (Matrix::zeros(rest, rest), Matrix::default(), Matrix::default(), Matrix::default());
        for factor in factors {
            block.reuse(factor.rows(), columns.len());
            columns.iter().enumerate().for_each(|(place, &column)| {
                block.column_mut(place).copy_from_slice(factor.column(column))
            });
            triangle.reset(own, columns.len());
            absorb_with(&mut triangle, &mut block, |_, place, pivot| {
                let is_new = pivot
                    > 100.0 * DEPENDENT * sr_model::internal::norm(factor.column(columns[place]));
                is_independent &= is_new;
                is_new
            });
            left.reuse(factor.rows(), rest);
            left.values_mut().copy_from_slice(&block.values()[own * block.stride()..]);
            absorb(&mut common, &mut left);
        }
        is_independent &=
            (0..rest - 1).all(|place| common[(place, place)].abs() > 100.0 * DEPENDENT);
        (common[(rest - 1, rest - 1)].powi(2), is_independent)
    }
}

impl Objective for Subsets<'_> {
    fn value(&self, subset: &[u32]) -> Option<(f64, bool)> {
        if let Some(factors) = self.factors.as_ref().filter(|_| !self.has_coefficient_rules) {
            let (rss, is_independent) = self.least_squares(factors, subset);
            return is_independent.then(|| {
                (
                    rss,
                    Fit::is_rounding(
                        rss.sqrt() / self.target_norm,
                        8.0,
                        rounding(self.problem.rows),
                    ),
                )
            });
        }
        let fit = self.refit(subset, true).filter(|fit| self.fitter.admits(&fit.model))?;
        let is_determined = fit
            .model
            .members()
            .all(|member| member.std_errors.iter().all(|error| error.is_finite()));
        is_determined.then_some((fit.objective, fit.is_exact))
    }

    fn bound(&self, set: &[u32]) -> f64 {
        match &self.factors {
            Some(factors) => self.least_squares(factors, set).0,
            // The steps on dependent terms are damped, and may end above the minimum.
            None => self
                .refit(set, false)
                .filter(|fit| fit.is_converged && fit.model.uncertainty.directions.is_some())
                .map_or(0.0, |fit| fit.objective * (1.0 - 1e-9)),
        }
    }

    fn work(&self, size: usize) -> f64 {
        let width = size + self.problem.forced().len() + 1;
        match &self.factors {
            Some(factors) if !self.has_coefficient_rules => factors
                .iter()
                .map(|factor| ((factor.rows() + 60) * width * (width + 2)) as f64)
                .sum(),
            _ => {
                likelihood_work(self.problem.rows, width) + 2e4 * self.fitter.data.sets.len() as f64
            }
        }
    }
}

/// The factor of each group's `rows` of `values`, and of its `target`.
fn factor_of(values: &Matrix, target: &[f64], rows: Range<usize>) -> Matrix {
    let columns = (0..values.columns())
        .map(|column| &values.column(column)[rows.clone()])
        .chain([&target[rows.clone()]]);
    let mut block = Matrix::from_columns(rows.len(), columns);
    if rows.len() <= block.columns() {
        return block;
    }
    let mut triangle = Matrix::zeros(block.columns(), block.columns());
    absorb(&mut triangle, &mut block);
    triangle
}

/// The best models of each size.
pub(crate) fn fit_refitted(job: Job<'_>) -> Result<SearchResult> {
    let problem = &job.problem(&job.factor()?)?;
    let terms: Vec<&Term> =
        (0..problem.target()).map(|column| problem.term(job.candidates, column)).collect();
    let fitter = FormFitter::new(job, terms.iter().copied())?;
    let data = &fitter.data;
    let factors = if job.settings.loss == Loss::Squared {
        if data.raw.rows.saturating_mul(terms.len()) > MOST_PLAIN_VALUES {
            return Err(setting_error(
                "per",
                format!(
                    "rows times candidates may be at most {MOST_PLAIN_VALUES}; ask for fewer terms"
                ),
            ));
        }
        let mut values = data.raw.evaluate(&Vec::from_iter(terms.iter().copied().cloned()));
        for (column, unit) in problem.columns[..terms.len()].iter().enumerate() {
            values.column_mut(column).iter_mut().for_each(|value| *value *= unit.scale / unit.norm);
        }
        Some(data.sets.iter().map(|set| factor_of(&values, &data.target, set.clone())).collect())
    } else {
        None
    };
    let rules = &job.candidates.rules;
    let has_coefficient_rules =
        rules.probes.is_some() || rules.rules.iter().any(|rule| rule.limits().is_some());
    let (is_shared, target_norm) = (
        terms.iter().map(|term| fitter.is_shared(term)).collect(),
        sr_model::internal::norm(&data.target),
    );
    let subsets =
        Subsets { fitter, problem, terms, factors, is_shared, has_coefficient_rules, target_norm };
    let Outcome { fits, course } = select_refitted(job, problem, &subsets)?;
    let model = |(subset, optimal): &(Vec<u32>, bool)| {
        let mut fit = subsets.refit(subset, true)?;
        subsets.fitter.score(&mut fit, None, problem.candidates);
        // Separated outcomes have no best fit.
        let optimal = *optimal && !fit.model.uncertainty.is_separated;
        Some((sr_model::Model { optimal, ..fit.model }, fit.is_exact))
    };
    let models = job.devices.map(fits.len(), 1e6, |part| fits[part].iter().map(model).collect())?;
    let models: Vec<_> = models.into_iter().flatten().collect();
    if models.is_empty() {
        let least = subsets.fitter.template(
            subsets
                .terms
                .iter()
                .take(problem.forced().len().max(job.settings.min_terms))
                .map(|&term| term.clone())
                .collect(),
            Vec::new(),
        );
        subsets.fitter.check_rows(&subsets.fitter.refit(&least, false))?;
        return Err(none_admissible(job, false));
    }
    let mut result = SearchResult::new(job, problem, models, &course);
    result.conclusive &= result.models.iter().all(|model| !model.uncertainty.is_separated);
    Ok(result)
}
