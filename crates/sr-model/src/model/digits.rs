//! The digits that an equation needs to fit as well as its model.
//!
//! Terms that cancel, such as the powers of a year, can lose all meaning at six digits. Rounding
//! changes the predictions by as many standard deviations of the noise as it moves the constants by
//! standard errors, taken jointly. So the covariance decides, and no rows are needed.

use super::{LeftSide, Member, Model};
use crate::vector::{add_scaled, dot, norm};

/// An equation is shown with no fewer.
const USUAL_DIGITS: usize = 6;
/// They restore any double.
pub const ALL_DIGITS: usize = 17;
/// Those of a model without a covariance: all but the rounding of the fit itself.
const SAFE_DIGITS: usize = 15;
/// The share of the residual's norm by which rounding may change the predictions. The residual of least
/// squares is orthogonal to that change, and so grows by half a percent. Any other may grow by all of it.
const ORTHOGONAL_SHARE: f64 = 0.1;
const ANY_SHARE: f64 = 0.01;
/// A smaller share of the predictions is the rounding of an exact fit.
const NEGLIGIBLE: f64 = 1e-12;
/// No integrator would notice a smaller share of a slope.
const NEGLIGIBLE_SLOPE: f64 = 1e-8;

/// The nearest number of so many significant `digits`.
pub(super) fn round_to(value: f64, digits: usize) -> f64 {
    let decimals = digits.clamp(1, ALL_DIGITS) - 1;
    let rounded = format!("{value:.decimals$e}").parse().ok();
    rounded.filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value)
}

/// The lower-triangular root of a covariance, row by row.
struct Triangle(Vec<Vec<f64>>);

impl Triangle {
    /// From the columns of any root, which have `width` entries each.
    fn new(directions: &[f64], width: usize) -> Self {
        let (mut basis, mut rows): (Vec<Vec<f64>>, _) = (Vec::new(), Vec::new());
        for place in 0..width {
            let mut rest: Vec<f64> = directions.chunks(width).map(|column| column[place]).collect();
            let mut row = Vec::with_capacity(place + 1);
            for unit in &basis {
                row.push(dot(unit, &rest));
                add_scaled(&mut rest, -row[row.len() - 1], unit);
            }
            let pivot = norm(&rest);
            rest.iter_mut().filter(|_| pivot > 0.0).for_each(|entry| *entry /= pivot);
            row.push(pivot);
            basis.push(rest);
            rows.push(row);
        }
        Self(rows)
    }

    /// The Mahalanobis length of `change`. It is infinite if that moves what cannot vary.
    fn length(&self, change: impl Iterator<Item = f64>) -> f64 {
        let mut solved = Vec::with_capacity(self.0.len());
        for (row, change) in self.0.iter().zip(change) {
            let rest = change - dot(&row[..solved.len()], &solved);
            solved.push(if rest == 0.0 { 0.0 } else { rest / row[solved.len()] });
        }
        if solved.iter().all(|entry| entry.is_finite()) { norm(&solved) } else { f64::INFINITY }
    }
}

#[doc(hidden)]
impl Model {
    /// Whether the coefficient at `place` was given or ended on a bound. It is never rounded.
    fn is_held(&self, place: usize) -> bool {
        self.uncertainty.fixed.contains(&place) || self.uncertainty.on_bound.contains(&place)
    }

    /// The coefficients and then the parameters, each as it is and with so many `digits`.
    fn roundings(&self, digits: usize) -> impl Iterator<Item = [f64; 2]> {
        let values =
            self.coefficients.iter().copied().chain(self.parameters.iter().map(|p| p.value));
        values.enumerate().map(move |(place, value)| {
            [value, if self.is_held(place) { value } else { round_to(value, digits) }]
        })
    }

    /// The model whose fitted constants have so many significant `digits`.
    pub fn rounded(&self, digits: usize) -> Self {
        if let Some(groups) = &self.groups {
            let member = |member: &Member| {
                let values = self
                    .with_member(member)
                    .roundings(digits)
                    .map(|[_, rounded]| rounded)
                    .collect();
                Member { values, ..member.clone() }
            };
            return self.grouped(
                groups.column.clone(),
                groups.levels.clone(),
                groups.own.clone(),
                groups.members.iter().map(member).collect(),
            );
        }
        self.with_constants(self.roundings(digits).map(|[_, rounded]| rounded))
    }

    /// The test of whether some changes of the constants move the predictions by at most this `share` of
    /// the residual's norm. Only a model with a covariance has it.
    fn tolerance(&self, share: f64) -> Option<impl Fn(&[f64]) -> bool> {
        let directions =
            self.uncertainty.directions.as_ref().filter(|_| self.uncertainty.noise > 0.0)?;
        let root = Triangle::new(directions, self.size() + self.parameters.len());
        let fitted = |(place, &value): (usize, &f64)| if self.is_held(place) { 0.0 } else { value };
        let coefficients = self.coefficients.iter().enumerate().map(fitted);
        let predictions = root.length(
            coefficients.chain(
                self.parameters
                    .iter()
                    .map(|parameter| if self.is_formula { parameter.value } else { 0.0 }),
            ),
        );
        let negligible =
            if self.left == LeftSide::Derivative { NEGLIGIBLE_SLOPE } else { NEGLIGIBLE };
        let floor = if predictions.is_finite() { negligible * predictions } else { 0.0 };
        let allowed = floor.max(share * (self.freedom() as f64).sqrt());
        Some(move |changes: &[f64]| root.length(changes.iter().copied()) <= allowed)
    }

    /// The digits, from the `fewest` on, at which rounding stays within the tolerance of this `share`.
    fn digits_within(&self, share: f64, fewest: usize) -> usize {
        if self.groups.is_some() {
            // A group whose constants the data leave open says nothing of the digits.
            let determined =
                self.members().filter(|member| member.uncertainty.directions.is_some());
            return determined.fold(fewest, |fewest, member| member.digits_within(share, fewest));
        }
        let Some(tolerates) = self.tolerance(share) else { return SAFE_DIGITS.max(fewest) };
        let suffices = |&digits: &usize| {
            tolerates(&Vec::from_iter(
                self.roundings(digits).map(|[value, rounded]| rounded - value),
            ))
        };
        (fewest..ALL_DIGITS).find(suffices).unwrap_or(ALL_DIGITS)
    }

    /// The fewest digits that are known to do, apart from the covariance. No run is tried with under six.
    fn fewest_digits(&self) -> usize {
        self.least_digits.unwrap_or(if self.left == LeftSide::Value { 1 } else { USUAL_DIGITS })
    }

    /// The digits, from the `fewest` on, that keep its error within 1% however it was fitted.
    pub(super) fn safe_digits_from(&self, fewest: usize) -> usize {
        let is_unchanged = self.groups.is_none()
            && self.roundings(fewest).all(|[value, rounded]| value == rounded);
        if is_unchanged {
            fewest
        } else {
            self.digits_within(ANY_SHARE, fewest.max(self.fewest_digits()))
        }
    }

    /// For each coefficient and then each parameter, the significant digits that reach the second of
    /// its standard error, and as many more as keep the error within 1%. A given value has none.
    pub(super) fn digits_by_uncertainty(&self) -> Vec<Option<usize>> {
        let errors =
            self.std_errors.iter().copied().chain(self.parameters.iter().map(|p| p.std_error));
        let constants: Vec<(f64, f64)> =
            self.roundings(ALL_DIGITS).map(|[value, _]| value).zip(errors).collect();
        let digits_with = |extra: usize| -> Vec<Option<usize>> {
            let digits = |(place, &(value, error)): (usize, &(f64, f64))| {
                // An error of 0 asks for every digit, and an infinite one for the fewest.
                let orders = value.abs().log10().floor() - error.log10().floor();
                let digits = (orders + 2.0).clamp(1.0, ALL_DIGITS as f64) as usize + extra;
                (!self.is_held(place)).then(|| digits.max(self.fewest_digits()).min(ALL_DIGITS))
            };
            constants.iter().enumerate().map(digits).collect()
        };
        let Some(tolerates) = self.tolerance(ANY_SHARE) else {
            return Vec::from_iter(
                digits_with(0).iter().map(|digits| digits.and(Some(self.digits()))),
            );
        };
        let suffices = |digits: &Vec<Option<usize>>| {
            let change = |(&(value, _), digits): (&(f64, f64), &Option<usize>)| {
                digits.map_or(0.0, |digits| round_to(value, digits) - value)
            };
            tolerates(&Vec::from_iter(constants.iter().zip(digits).map(change)))
        };
        (0..ALL_DIGITS).map(digits_with).find(suffices).unwrap_or_else(|| digits_with(ALL_DIGITS))
    }

    /// The significant digits, from the `fewest` on, with which its error stays within 1%.
    pub fn digits_from(&self, fewest: usize) -> usize {
        self.digits_within(ORTHOGONAL_SHARE, fewest.max(self.least_digits.unwrap_or(0)))
    }

    /// Those with which it is shown.
    pub fn digits(&self) -> usize {
        self.digits_from(USUAL_DIGITS)
    }

    /// Says that it needs at least so many `digits`, for a reason that its covariance does not show.
    pub fn keep_digits(&mut self, digits: usize) {
        if digits > USUAL_DIGITS {
            self.least_digits = self.least_digits.max(Some(digits));
        }
    }

    /// Keeps the digits that a fit needs if it is no plain least squares.
    pub fn keep_digits_of_biased_fit(&mut self) {
        self.keep_digits(self.digits_within(ANY_SHARE, USUAL_DIGITS));
    }
}
