//! Backward steps on the inverse of the Gram matrix, which is updated a block of steps at a time.

use sr_model::Result;
use sr_model::internal::add_scaled;

use crate::linalg::Matrix;
use crate::select::{Job, stopped_too_early};

const BLOCK_STEPS: usize = 128;
/// The last of the steps are left to the judge.
const MOST_SURVIVORS: usize = 512;

/// The few of the first `free` columns that outlast the others. The later ones are forced.
pub(super) fn backward_survivors(
    Job { settings, devices, .. }: Job<'_>,
    mut covariance: Matrix,
    mut coefficients: Vec<f64>,
    free: usize,
) -> Result<Vec<usize>> {
    let count = MOST_SURVIVORS.min(settings.largest_untiled).max(settings.max_terms + 1);
    let (mut columns, forced): (Vec<usize>, _) =
        ((0..coefficients.len()).collect(), coefficients.len() - free);
    while columns.len() > forced + count {
        if devices.monitor.is_stopped() {
            return Err(stopped_too_early(settings, devices.monitor));
        }
        let size = columns.len();
        let mut removals = Matrix::zeros(size, BLOCK_STEPS.min(size - forced - count));
        let mut variances: Vec<f64> = (0..size).map(|at| covariance[(at, at)]).collect();
        let mut kept: Vec<usize> = (0..size).collect();
        for step in 0..removals.columns() {
            let cost = |place: usize| coefficients[kept[place]].powi(2) / variances[kept[place]];
            // Of equals, the one that comes later in the library goes.
            let weakest =
                (0..kept.len() - forced).rev().min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
            let weakest = kept.remove(weakest.unwrap_or(0));
            let mut column = covariance.column(weakest).to_vec();
            for earlier in 0..step {
                add_scaled(&mut column, -removals[(weakest, earlier)], removals.column(earlier));
            }
            let (deviation, removal) = (column[weakest].sqrt(), removals.column_mut(step));
            add_scaled(removal, 1.0 / deviation, &column);
            let multiple = coefficients[weakest] / deviation;
            add_scaled(&mut coefficients, -multiple, removal);
            variances.iter_mut().zip(&*removal).for_each(|(left, entry)| *left -= entry * entry);
        }
        devices.host.add_outer(&mut covariance, &removals, -1.0, devices.monitor)?;
        covariance = covariance.principal(&kept);
        (columns, coefficients) = kept.iter().map(|&at| (columns[at], coefficients[at])).unzip();
    }
    columns.truncate(columns.len() - forced);
    Ok(columns)
}
