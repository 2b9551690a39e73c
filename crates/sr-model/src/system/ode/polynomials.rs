//! Weights that turn a few samples into the value, slope or integral of a polynomial through them.

use crate::vector::{add_scaled, dot, norm};

/// Four-point Gauss–Legendre quadrature on [0, 1], as places and weights. It is exact to degree 7.
const GAUSS: [(f64, f64); 4] = [
    (0.069_431_844_202_973_71, 0.173_927_422_568_726_93),
    (0.330_009_478_207_571_87, 0.326_072_577_431_273_07),
    (0.669_990_521_792_428_1, 0.326_072_577_431_273_07),
    (0.930_568_155_797_026_3, 0.173_927_422_568_726_93),
];

/// Polynomials that are orthonormal on some times. A least-squares fit is then a sum over degrees,
/// so that one basis serves a rule and the lower-order rule that checks it.
#[derive(Default)]
pub struct Polynomials {
    origin: f64,
    span: f64,
    places: Vec<f64>,
    /// The values of one degree after another.
    values: Vec<f64>,
    /// The recurrence: `height`·pₖ₊₁ = (x − `centre`)·pₖ − the previous height·pₖ₋₁.
    steps: Vec<(f64, f64)>,
}

impl Polynomials {
    /// Builds the basis on rising `times`, which must outnumber `degree`.
    pub fn build(&mut self, times: &[f64], degree: usize) {
        let count = times.len();
        (self.origin, self.span) = (times[count / 2], times[count - 1] - times[0]);
        self.places.clear();
        self.places.extend(times.iter().map(|time| (time - self.origin) / self.span));
        self.values.clear();
        self.values.resize(count * (degree + 1), (count as f64).sqrt().recip());
        self.steps.clear();
        for built in 1..=degree {
            let (earlier, next) = self.values[..(built + 1) * count].split_at_mut(built * count);
            let last = &earlier[(built - 1) * count..];
            for ((next, last), place) in next.iter_mut().zip(last).zip(&self.places) {
                *next = last * place;
            }
            let centre = dot(next, last);
            // Full reorthogonalisation: the three-term recurrence drifts on clustered times.
            for other in earlier.chunks(count).rev() {
                let along = dot(next, other);
                add_scaled(next, -along, other);
            }
            let height = norm(next);
            next.iter_mut().for_each(|value| *value /= height);
            self.steps.push((centre, height));
        }
    }

    /// The polynomial of this degree at each of the times.
    pub fn of_degree(&self, degree: usize) -> &[f64] {
        &self.values[degree * self.places.len()..][..self.places.len()]
    }

    /// The value and the slope of each degree at `offset` after `time`.
    pub fn at(&self, time: f64, offset: f64) -> impl Iterator<Item = (f64, f64)> {
        let place = (time - self.origin + offset) / self.span;
        // Each pair is of degrees k − 1 and k.
        let (mut values, mut slopes, mut last_height) = ([0.0, self.values[0]], [0.0; 2], 0.0);
        let step = move |&(centre, height): &(f64, f64)| {
            let value = ((place - centre) * values[1] - last_height * values[0]) / height;
            let slope =
                ((place - centre) * slopes[1] + values[1] - last_height * slopes[0]) / height;
            (values, slopes, last_height) = ([values[1], value], [slopes[1], slope], height);
            (value, slope / self.span)
        };
        std::iter::once((self.values[0], 0.0)).chain(self.steps.iter().map(step))
    }

    /// The mean of each degree, up to 7, between two times.
    pub fn means(&self, from: f64, to: f64) -> [f64; 8] {
        self.weighted_means(from, to, |_| 1.0)
    }

    /// The same under a `weight`, which takes the share of the way.
    pub fn weighted_means(&self, from: f64, to: f64, weight: impl Fn(f64) -> f64) -> [f64; 8] {
        let mut means = [0.0; 8];
        for (place, share) in GAUSS {
            for (mean, (value, _)) in means.iter_mut().zip(self.at(from, place * (to - from))) {
                *mean += share * weight(place) * value;
            }
        }
        means
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_samples_of_a_polynomial_give_its_slope_and_mean() {
        let times = [10.0, 10.1, 10.15, 10.4, 10.7, 10.72, 11.0, 11.3];
        let samples = times.map(|time: f64| (time - 10.0).powi(7));
        let mut basis = Polynomials::default();
        basis.build(&times, 7);
        let along = |degree| dot(&samples, basis.of_degree(degree));
        let slope: f64 = basis.at(10.5, 0.0).enumerate().map(|(k, at)| at.1 * along(k)).sum();
        let mean: f64 = (0..8).map(|k| basis.means(10.0, 11.0)[k] * along(k)).sum();
        assert!((slope - 7.0 / 64.0).abs() < 1e-12, "{slope}");
        assert!((mean - 1.0 / 8.0).abs() < 1e-12, "{mean}");
    }
}
