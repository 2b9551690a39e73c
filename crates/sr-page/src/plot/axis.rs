//! Scales, and their ticks.

use crate::text::power_of_ten;

/// The share of the data's range that is left free at each end.
const MARGIN: f64 = 0.04;
const MOST_INTERVALS: f64 = 6.5;

#[derive(Clone)]
pub(crate) struct Axis {
    /// The ends, or their logarithms.
    low: f64,
    high: f64,
    logarithmic: bool,
    pub(super) ticks: Vec<(f64, String)>,
    /// Completes the title where the ticks are shifted or scaled to keep them short.
    pub(super) unit: String,
}

/// The least and the greatest of the finite values.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// digits × 10^exponent. Unlike `powi`, parsing is exact, and the same on every platform.
fn decimal(digits: i64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}

impl Axis {
    /// Holds all finite `values`, with a margin.
    pub(crate) fn linear(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = padded(extent(values).unwrap_or_default());
        Self::between(low, high, f64::MIN_POSITIVE)
    }

    /// The same, with ticks at whole numbers only.
    pub(crate) fn whole(values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values).unwrap_or_default();
        let margin = (MARGIN * (high - low)).max(0.5);
        Self::between(low - margin, high + margin, 1.0)
    }

    /// From exactly 0, for bars of counts.
    pub(crate) fn counts(most: f64) -> Self {
        Self::between(0.0, most.max(1.0) * (1.0 + MARGIN), 1.0)
    }

    /// Logarithmic if the errors differ fivefold, and none is 0.
    pub(crate) fn errors(values: impl IntoIterator<Item = f64>) -> Self {
        match extent(values).unwrap_or_default() {
            (low, high) if low > 0.0 && high / low >= 5.0 => Self::logarithmic(low, high),
            (0.0, 0.0) => Self::linear([0.0, 1.0]),
            // A difference in the fifth digit must not fill the plot.
            (low, high) => Self::linear([low.min(0.9 * high), high]),
        }
    }

    /// 0 at the low end and 1 at the high end.
    pub(crate) fn share(&self, value: f64) -> f64 {
        let value = if self.logarithmic { value.log10() } else { value };
        // Halves cannot overflow.
        (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)
    }

    /// Which of `count` equal parts holds the value.
    pub(crate) fn part(&self, value: f64, count: usize) -> usize {
        ((self.share(value) * count as f64) as usize).min(count - 1)
    }

    fn between(low: f64, high: f64, least_step: f64) -> Self {
        let wanted = (high / MOST_INTERVALS - low / MOST_INTERVALS).max(least_step);
        let exponent = wanted.log10().floor() as i32;
        let (stride, exponent) = [(1, exponent), (2, exponent), (5, exponent)]
            .into_iter()
            .find(|&(stride, exponent)| decimal(stride, exponent) >= wanted)
            .unwrap_or((1, exponent + 1));
        let step = decimal(stride, exponent);
        // Each tick is a whole number of units of 10^exponent.
        let [first, last] = [(low / step).ceil(), (high / step).floor()].map(|n| n as i64 * stride);
        let offset = if first.abs().max(last.abs()) >= 100_000 { first / 100 * 100 } else { 0 };
        let longest = (first - offset).abs().max((last - offset).abs()).max(1);
        let magnitude = exponent + longest.ilog10() as i32;
        let power = if exponent >= -4 && magnitude < 5 { 0 } else { magnitude.div_euclid(3) * 3 };

        let tick = |units: i64| {
            let (shown, decimals) = (decimal(units - offset, exponent - power), power - exponent);
            let text = format!("{shown:.*}", decimals.max(0) as usize);
            (decimal(units, exponent), text.replace('-', "−"))
        };
        let ticks = (first..=last).step_by(stride as usize).map(tick).collect();
        let mut unit = String::new();
        if offset != 0 {
            let sign = if offset < 0 { '+' } else { '−' };
            unit += &format!(" {sign} {:?}", decimal(offset.abs(), exponent));
        }
        if power != 0 {
            unit += &format!(", in units of {}", power_of_ten(power));
        }
        Self { low, high, logarithmic: false, ticks, unit }
    }

    pub(crate) fn logarithmic(least: f64, most: f64) -> Self {
        let (low, high) = padded((least.log10(), most.log10()));
        let multiples: &[i64] = if high - low < 2.5 { &[1, 2, 5] } else { &[1] };
        let decades = ((high - low) / MOST_INTERVALS).ceil() as i32;
        let is_plain = low > -4.0 && high < 5.0;
        let tick = |multiple: i64, exponent: i32| {
            let value = decimal(multiple, exponent);
            let text = match multiple {
                _ if is_plain => value.to_string(),
                1 => power_of_ten(exponent),
                _ => format!("{multiple}·{}", power_of_ten(exponent)),
            };
            (value, text)
        };
        let ticks = (low.floor() as i32..=high.floor() as i32)
            .filter(|exponent| exponent % decades == 0)
            .flat_map(|exponent| multiples.iter().map(move |&multiple| tick(multiple, exponent)))
            .filter(|(value, _)| (low..=high).contains(&value.log10()))
            .collect();
        Self { low, high, logarithmic: true, ticks, unit: ", log scale".to_owned() }
    }
}

fn padded((low, high): (f64, f64)) -> (f64, f64) {
    const NEGLIGIBLE: f64 = 1e-306;
    let (half, size) = (high / 2.0 - low / 2.0, low.abs().max(high.abs()));
    // Values that differ only by rounding are drawn as one.
    let margin = match half > (1e-14 * size).max(NEGLIGIBLE) {
        true => 2.0 * MARGIN * half,
        false if size > 10.0 * NEGLIGIBLE => 0.1 * size,
        false => 1.0,
    };
    ((low - margin).max(f64::MIN), (high + margin).min(f64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> String {
        let ticks: Vec<&str> = axis.ticks.iter().map(|(_, text)| text.as_str()).collect();
        ticks.join(" ") + &axis.unit
    }

    #[test]
    fn ticks_are_round_and_short() {
        for (axis, expected) in [
            (Axis::linear([-0.21, 0.33]), "−0.2 −0.1 0.0 0.1 0.2 0.3"),
            (Axis::linear([0.0, 4e-7]), "0 100 200 300 400, in units of 10⁻⁹"),
            (Axis::linear([1e9, 1e9 + 3.0]), "0.0 0.5 1.0 1.5 2.0 2.5 3.0 − 1000000000.0"),
            (Axis::whole([3.0]), "3"),
            (Axis::errors([0.04, 1.1]), "0.05 0.1 0.2 0.5 1, log scale"),
            (Axis::errors([1e-15, 2.0]), "10⁻¹⁵ 10⁻¹² 10⁻⁹ 10⁻⁶ 10⁻³ 10⁰, log scale"),
            (Axis::errors([99.999, 100.0]), "90 92 94 96 98 100"),
            (Axis::errors([0.0, 40.0]), "0 10 20 30 40"),
        ] {
            assert_eq!(labels(&axis), expected);
        }
    }

    #[test]
    fn any_two_values_lie_on_an_axis_with_a_few_ticks() {
        let sizes = [0.0, 5e-324, 1e-307, 1e-300, 1.0, 1.0 + 1e-15, 1.0 + 1e-13, 1e300, f64::MAX];
        let values = || sizes.into_iter().flat_map(|size| [size, -size]);
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            for (axis, ends) in [
                (Axis::linear([a, b, f64::NAN, f64::INFINITY]), [a, b]),
                (Axis::errors([a.abs(), b.abs()]), [a.abs(), b.abs()]),
            ] {
                assert!((2..=9).contains(&axis.ticks.len()), "{a:e} {b:e}: {}", labels(&axis));
                for value in axis.ticks.iter().map(|tick| tick.0).chain(ends) {
                    assert!(
                        (-0.01..=1.01).contains(&axis.share(value)),
                        "{value:e} of {a:e} {b:e}"
                    );
                }
            }
        }
    }
}
