//! Each loss on one row, and the weighted least squares that match it there.

use sr_model::internal::medians;
use sr_model::{Loss, Model};

/// Huber's bend, in scales. It costs 5% of the efficiency on normal errors.
pub(crate) const HUBER_BEND: f64 = 1.345;
/// The median size of a standard normal value, as R's `rlm` rounds it.
const NORMAL_MEDIAN: f64 = 0.6745;
/// The Pearson residual of a row that is fitted absurdly is kept below the reciprocal root of this,
/// lest its rounding swamp the others.
const LEAST_VARIANCE: f64 = 1e-8;

#[derive(Clone, Copy)]
pub(crate) struct RowLoss {
    pub(crate) loss: Loss,
    /// Huber's.
    pub(crate) scale: f64,
    /// The share of a row by which each outcome is joined by a half, so that the likelihood has a maximum.
    pub(crate) smoothing: f64,
}

/// Near a sum η, the loss is about `objective` + (residual − slope·Δη)² − residual².
#[derive(Clone, Copy)]
pub(crate) struct RowFit {
    /// The squared residual, twice Huber's loss, or the deviance.
    pub(crate) objective: f64,
    pub(crate) residual: f64,
    pub(crate) slope: f64,
}

/// The scale of errors that most of `residuals` show.
pub(crate) fn robust_scale(residuals: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<f64> = residuals.map(f64::abs).collect();
    medians(&mut sizes).map_or(f64::NAN, |[lower, upper]| lower.midpoint(upper) / NORMAL_MEDIAN)
}

fn entropy_part(share: f64) -> f64 {
    if share > 0.0 && share != 1.0 { share * share.ln() } else { 0.0 }
}

impl RowLoss {
    pub(crate) const SQUARED: Self = Self::new(Loss::Squared);

    pub(crate) const fn new(loss: Loss) -> Self {
        Self { loss, scale: f64::INFINITY, smoothing: 0.0 }
    }

    /// That by which `model` was fitted.
    pub(crate) fn of(model: &Model) -> Self {
        Self { scale: model.uncertainty.noise, ..Self::new(model.loss()) }
    }

    /// The sum at which the prediction is `mean`.
    pub(crate) fn link(self, mean: f64) -> f64 {
        match self.loss {
            Loss::Logistic => (mean / (1.0 - mean)).ln(),
            Loss::Poisson => mean.ln(),
            _ => mean,
        }
    }

    /// The sum from which reweighting starts on a row, where no model is known. Both are times its `root` weight.
    pub(crate) fn start(self, target: f64, root: f64) -> f64 {
        match self.loss {
            Loss::Logistic => root * self.link((target / root + 0.5) / 2.0),
            Loss::Poisson => root * self.link(target / root + 0.5),
            _ => target,
        }
    }

    /// On a row with this `sum` and `target`, which are both times its `root` weight.
    #[inline(always)]
    pub(crate) fn at(self, sum: f64, target: f64, root: f64) -> RowFit {
        let (residual, bend) = (target - sum, HUBER_BEND * self.scale);
        let (y, mean, variance, deviance) = match self.loss {
            Loss::Huber if residual.abs() > bend => {
                let slope = (bend / residual.abs()).sqrt();
                return RowFit {
                    objective: bend * (2.0 * residual.abs() - bend),
                    residual: residual * slope,
                    slope,
                };
            }
            Loss::Logistic => {
                let (eta, y) =
                    (sum / root, (target / root + self.smoothing / 2.0) / (1.0 + self.smoothing));
                // The outcome that the sum disfavours has the chance odds/(1 + odds).
                let (odds, unlikely) = ((-eta.abs()).exp(), if eta > 0.0 { 1.0 - y } else { y });
                let chance = odds / (1.0 + odds);
                let entropy = if self.smoothing > 0.0 {
                    entropy_part(y) + entropy_part(1.0 - y)
                } else {
                    0.0
                };
                let pair = if eta > 0.0 { (chance, unlikely) } else { (unlikely, chance) };
                (
                    pair.0,
                    pair.1,
                    chance * (1.0 - chance),
                    odds.ln_1p() + unlikely * eta.abs() + entropy,
                )
            }
            Loss::Poisson => {
                let (eta, y) = (sum / root, target / root + self.smoothing / 2.0);
                let mean = eta.exp();
                (y, mean, mean, if y > 0.0 { y * (y.ln() - eta) - (y - mean) } else { mean })
            }
            _ => return RowFit { objective: residual * residual, residual, slope: 1.0 },
        };
        let slope = variance.max(LEAST_VARIANCE * (y - mean).powi(2)).max(1e-200).sqrt();
        let objective = if deviance < 0.0 { 0.0 } else { 2.0 * root * root * deviance };
        RowFit { objective, residual: root * (y - mean) / slope, slope }
    }
}
