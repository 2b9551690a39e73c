//! `full` and `backward` on thousands of candidates, by the normal equations in tiles.
//!
//! They square the condition number. So the rows then refine the coefficients, and a library that
//! is too ill-conditioned for that goes to QR.

mod shedding;
mod sketch;

use sr_model::Result;
use sr_model::diagnostic;
use sr_model::internal::{add_scaled, data_error, quoted};

use crate::data::{Dataset, TermRows};
use crate::estimate::Draft;
use crate::found::Found;
use crate::job::Job;
use crate::judge::Fit;
use crate::linalg::Matrix;
use crate::moments::Moments;
use crate::monitor::Tally;
use crate::problem::{MAX_STORED, Problem};
use crate::settings::{Settings, Strategy};
use crate::strategy::select;
use crate::tiles::Normal;

/// The host holds two square matrices of the candidates.
pub(crate) const MAX_TILED: usize = 16_384;
/// The trace of the inverse Gram matrix up to which standard errors keep about five digits in df64.
const LARGEST_TRACE: f64 = 1e9;
/// `backward` leaves the last of its steps to the judge.
const MOST_SURVIVORS: usize = 512;

pub(crate) fn is_large(data: &Dataset<'_>, settings: &Settings) -> bool {
    matches!(settings.strategy, Strategy::Full | Strategy::Backward)
        && (settings.largest_untiled + 1..=MAX_TILED).contains(&data.terms.len())
        && data.rows > data.terms.len()
        && data.knowledge.forced.is_empty()
        && !data.knowledge.tests_subsets()
}

/// `None` if QR must take over.
pub(crate) fn find(job: Job<'_>) -> Result<Option<Found>> {
    let Job { data, settings, devices, .. } = job;
    let (host, monitor, may_use_qr) =
        (devices.host, devices.monitor, data.terms.len() <= MAX_STORED);
    let mut problem = sketch::problem(job)?;
    let (size, columns) = (problem.target(), &problem.columns);
    let terms: Vec<_> =
        columns[..size].iter().map(|own| data.terms[own.position].clone()).collect();
    let rows =
        &TermRows::new(data, &terms, columns.iter().map(|own| own.scale / own.norm).collect());
    let penalties: &Vec<f64> = &columns[..size].iter().map(|own| own.ridge.powi(2)).collect();
    let factor = match devices.backend.factorise(Normal { rows, penalties, host }, monitor)? {
        Ok(factor) => factor,
        Err(_) if may_use_qr => return Ok(None),
        Err(column) => {
            return Err(data_error(format!(
                "{} is, or nearly is, a combination of earlier candidates, which a library of over \
                 {MAX_STORED} cannot have; leave it out, or add a ridge",
                quoted(&terms[column].to_string())
            )));
        }
    };
    let inverse = monitor.on_cpu("solve", || host.invert(&factor))?;
    let (mut coefficients, mut variances) = (vec![0.0; size], vec![0.0; size]);
    for own in 0..size {
        add_scaled(&mut coefficients, factor[(own, size)], inverse.column(own));
        variances
            .iter_mut()
            .zip(inverse.column(own))
            .for_each(|(sum, entry)| *sum += entry * entry);
    }
    drop(factor);
    if !(0.0..=LARGEST_TRACE).contains(&variances.iter().sum()) {
        if may_use_qr {
            return Ok(None);
        }
        problem.warnings.push(diagnostic!(
            IllConditioned,
            "the candidates are too nearly dependent for the normal equations, so coefficients and \
             standard errors may have few correct digits; a ridge would help"
        ));
    }
    let covariance = || -> Result<Matrix> {
        let mut covariance = Matrix::zeros(size, size);
        monitor.on_cpu("solve", || host.add_outer(&mut covariance, &inverse, 1.0))?;
        Ok(covariance)
    };
    if settings.strategy == Strategy::Backward {
        let covariance = covariance()?;
        drop(inverse);
        return backward(job, &problem, covariance, coefficients).map(Some);
    }
    if problem.has_ridge {
        // The sandwich (G + A)⁻¹ G (G + A)⁻¹.
        let covariance = covariance()?;
        for (own, variance) in variances.iter_mut().enumerate() {
            let pairs = covariance.column(own).iter().zip(penalties);
            *variance -= pairs.map(|(entry, penalty)| entry * entry * penalty).sum::<f64>();
        }
    }
    let weight = 1.0 + coefficients.iter().map(|own| own.abs()).sum::<f64>();
    let deviations = variances.into_iter().map(|own| own.max(0.0).sqrt()).collect();
    let draft = Draft::of_inverse((data, &problem), inverse, coefficients, deviations);
    let draft = monitor.on_cpu("refit", || draft.refined(data));
    Ok(Some(Found {
        models: vec![draft.model(data, (settings.criterion, problem.candidates), true)?],
        exact: vec![Fit::is_rounding(draft.residual(), weight, problem.rounding())],
        candidates: problem.candidates,
        warnings: problem.warnings.clone(),
        tally: Tally::default(),
        interrupted: false,
        conclusive: true,
        draws: None,
    }))
}

fn backward(
    job: Job<'_>,
    whole: &Problem,
    covariance: Matrix,
    coefficients: Vec<f64>,
) -> Result<Found> {
    let Job { data, settings, devices, .. } = job;
    let count = MOST_SURVIVORS.min(settings.largest_untiled).max(settings.max_terms + 1);
    let shed = || shedding::survivors(job, covariance, coefficients, whole.free, count);
    let survivors = devices.monitor.on_cpu("backward", shed)?;
    let mut positions: Vec<usize> =
        survivors.into_iter().map(|own| whole.columns[own].position).collect();
    let first = usize::from(positions.first() != Some(&0));
    positions.splice(..0, (first == 1).then_some(0));
    let moments = Moments::read(data, &positions, devices.host, devices.monitor)?;
    let free: Vec<usize> = (first..positions.len()).collect();
    let problem = Problem {
        candidates: whole.candidates,
        warnings: whole.warnings.clone(),
        ..Problem::assemble(data, &moments, &free, settings.intercept, settings.ridge)
    };
    Found::of(job, &problem, select(&problem, settings, devices.backend, devices.monitor)?)
}
