//! Quantiles of Student's t, and the tails of its kin.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal, StudentsT};
use statrs::function::beta::checked_beta_reg;

use crate::error::{Result, setting_error};

/// With more degrees of freedom, the expansion is exact to rounding and the inversion is not.
const MANY: usize = 2000;

pub(super) fn check_level(level: f64) -> Result<()> {
    if level > 0.0 && level < 1.0 {
        return Ok(());
    }
    Err(setting_error("interval", format!("{level} is not a share between 0 and 1, such as 0.95")))
}

/// The magnitude that t stays below with the probability `level`. NaN with no `freedom`.
pub(super) fn critical_value(level: f64, freedom: usize) -> Result<f64> {
    check_level(level)?;
    let (tail, n) = ((1.0 - level) / 2.0, freedom as f64);
    if freedom <= MANY {
        return Ok(StudentsT::new(0.0, 1.0, n).map_or(f64::NAN, |t| -t.inverse_cdf(tail)));
    }
    // The expansion of Cornish and Fisher, in powers of 1/n.
    let z = -Normal::standard().inverse_cdf(tail);
    let s = z * z;
    let terms = [
        (s + 1.0) / 4.0,
        ((5.0 * s + 16.0) * s + 3.0) / 96.0,
        (((3.0 * s + 19.0) * s + 17.0) * s - 15.0) / 384.0,
        ((((79.0 * s + 776.0) * s + 1482.0) * s - 1920.0) * s - 945.0) / 92160.0,
    ];
    Ok(z * (1.0 + terms.iter().rfold(0.0, |sum, term| (sum + term) / n)))
}

/// The chance that χ² with so many degrees of `freedom` exceeds `value`.
pub fn chance_of_chi_square(value: f64, freedom: usize) -> f64 {
    ChiSquared::new(freedom as f64)
        .map_or(f64::NAN, |law| if value.is_nan() { value } else { law.sf(value) })
}

/// The chance that a standard normal value exceeds `z`.
pub fn normal_tail(z: f64) -> f64 {
    Normal::standard().sf(z)
}

/// The chance that so many `regressors` beside the constant explain this share of so many `rows` of
/// Gaussian noise, or more.
pub fn chance_of_r2(r2: f64, regressors: usize, rows: usize) -> f64 {
    let freedom = rows.saturating_sub(regressors + 1) as f64;
    checked_beta_reg(freedom / 2.0, regressors as f64 / 2.0, 1.0 - r2).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_scipys() {
        for (level, freedom, expected) in [
            (0.95, 1, 12.706204736174694),
            (0.999999, 1, 636619.7723487513),
            (0.5, 2, 0.8164965809277261),
            (0.01, 7, 0.012987718654428932),
            (0.9, 431, 1.6483967118221996),
            (0.999, 30, 3.6459586350420214),
            (0.99, 2000, 2.5782897875575186),
            (0.99, 2001, 2.578288556825569),
            (0.999999, 2001, 4.906914706546767),
            (0.95, 10000000, 1.959964221767205),
        ] {
            let actual = critical_value(level, freedom).unwrap();
            assert!((actual / expected - 1.0).abs() < 1e-10, "{level}, {freedom}: {actual}");
        }
    }
}
