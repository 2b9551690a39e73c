//! The normal equations of a whole library.
//!
//! They square the condition number. So the rows then refine the coefficients, and a library that
//! is too ill-conditioned for that goes to QR.

use sr_model::internal::{add_scaled, data_error, quoted};
use sr_model::{Result, diagnostic};

use super::backward::backward_survivors;
use super::sketch::sketched_problem;
use crate::backend::{Devices, Normal};
use crate::estimate::{Draft, Scoring, SearchResult, refine};
use crate::linalg::{Matrix, variances_of};
use crate::problem::{Fit, Problem, weight_of};
use crate::select::{Approach, Course, Job};

/// The trace of the inverse Gram matrix up to which standard errors keep about five digits in df64.
const LARGEST_TRACE: f64 = 1e9;

/// What the normal equations make of a library.
pub(crate) enum Tiled {
    /// The fit of all candidates.
    Solved(SearchResult),
    /// The candidates that outlast the first backward steps.
    Narrowed(Box<Problem>),
    /// QR must take over.
    IllConditioned,
}

/// Solves the normal equations of all candidates. Unless it `may_use_qr`, it makes do with them.
pub(crate) fn solve_in_tiles(job: Job<'_>, may_use_qr: bool) -> Result<Tiled> {
    let Job { candidates, settings, devices: Devices { host, backend, monitor }, .. } = job;
    let mut problem = sketched_problem(job)?;
    let (size, columns) = (problem.target(), &problem.columns);
    let terms: Vec<_> = (0..size).map(|column| problem.term(candidates, column).clone()).collect();
    let scales = columns.iter().map(|column| column.scale / column.norm).collect();
    let rows = &*job.held()?.blocks(&terms, scales);
    let penalties = &Vec::from_iter(columns[..size].iter().map(|column| column.ridge.powi(2)));
    let factor = match backend.factorise(Normal { rows, penalties, host }, monitor)? {
        Ok(factor) => factor,
        Err(_) if may_use_qr => return Ok(Tiled::IllConditioned),
        Err(column) => {
            return Err(data_error(format!(
                "{} is, or nearly is, a combination of earlier candidates, which so large a library \
                 cannot have; leave it out, or add a ridge",
                quoted(&terms[column].to_string())
            )));
        }
    };
    let inverse = monitor.on_cpu("solve", || host.invert(&factor, monitor))?;
    let (mut coefficients, mut variances) = (vec![0.0; size], variances_of(&inverse, size));
    for column in 0..size {
        add_scaled(&mut coefficients, factor[(column, size)], inverse.column(column));
    }
    drop(factor);
    if !(0.0..=LARGEST_TRACE).contains(&variances.iter().sum()) {
        if may_use_qr {
            return Ok(Tiled::IllConditioned);
        }
        problem.warnings.push(diagnostic!(
            IllConditioned,
            "the candidates are too nearly dependent for the normal equations, so coefficients and \
             standard errors may have few correct digits; a ridge would help"
        ));
    }
    let covariance = || -> Result<Matrix> {
        let mut covariance = Matrix::zeros(size, size);
        monitor.on_cpu("solve", || host.add_outer(&mut covariance, &inverse, 1.0, monitor))?;
        Ok(covariance)
    };
    if settings.strategy.definition().approach == Approach::Shrinking {
        let covariance = covariance()?;
        drop(inverse);
        let steps = || backward_survivors(job, covariance, coefficients, problem.free);
        return narrowed(job, &problem, &monitor.on_cpu("backward", steps)?)
            .map(|problem| Tiled::Narrowed(problem.into()));
    }
    if problem.has_ridge {
        // The sandwich (G + A)⁻¹ G (G + A)⁻¹.
        let covariance = covariance()?;
        for (column, variance) in variances.iter_mut().enumerate() {
            let pairs = covariance.column(column).iter().zip(penalties);
            *variance -= pairs.map(|(entry, penalty)| entry * entry * penalty).sum::<f64>();
        }
    }
    let weight = weight_of(&coefficients);
    let deviations = variances.into_iter().map(|variance| variance.max(0.0).sqrt()).collect();
    let mut draft = [Draft::of_inverse(candidates, &problem, inverse, coefficients, deviations)];
    monitor.on_cpu("refit", || refine(&mut draft, job.rows))?;
    let model = draft[0].model(Scoring::new(job, problem.candidates), true)?;
    let is_exact = Fit::is_rounding(draft[0].residual(), weight, problem.rounding());
    let course = Course { conclusive: true, ..Course::default() };
    Ok(Tiled::Solved(SearchResult::new(job, &problem, vec![(model, is_exact)], &course)))
}

/// The problem of just the `survivors` among the free columns of `whole`.
fn narrowed(job: Job<'_>, whole: &Problem, survivors: &[usize]) -> Result<Problem> {
    let mut positions = Vec::from_iter(survivors.iter().map(|&at| whole.columns[at].position));
    let first = usize::from(positions.first() != Some(&0));
    positions.splice(..0, (first == 1).then_some(0));
    let free: Vec<usize> = (first..positions.len()).collect();
    let factor = job.factor_at(&positions)?;
    let problem = Problem::assemble(job.candidates, &factor, &free, job.settings);
    Ok(Problem { warnings: whole.warnings.clone(), ..problem.narrowed_from(whole.candidates) })
}
