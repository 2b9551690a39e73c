//! Predictions beside measurements.

use maud::{Markup, html};

use crate::plot::{Axis, Labels, Plot, Point, cloud, extent, line_key};
use crate::text::{counted, figure, label, no_plot};

/// The histogram ends this many interquartile ranges beyond the quartiles, or about 7 deviations
/// from the middle of normal noise. An outlier would otherwise squeeze the rest into one bar.
const FENCE: f64 = 5.0;

#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub(crate) target: &'a str,
    pub(crate) measured: &'a [f64],
    pub(crate) predicted: &'a [f64],
}

impl Comparison<'_> {
    /// Measured and predicted, where both are finite.
    pub(crate) fn pairs(self) -> impl Iterator<Item = Point> + Clone {
        let pairs = self.measured.iter().copied().zip(self.predicted.iter().copied());
        pairs.filter(|(measured, predicted)| measured.is_finite() && predicted.is_finite())
    }

    /// One a row.
    pub(crate) fn residuals(self) -> impl Iterator<Item = f64> {
        self.measured.iter().zip(self.predicted).map(|(measured, predicted)| measured - predicted)
    }

    /// Predicted against measured, and both plots of the residuals.
    pub(crate) fn plots(self) -> Markup {
        if !self.residuals().any(f64::is_finite) {
            return no_plot("the predictions", "no row has both a prediction and a measurement");
        }
        html! { div.figures.three { (self.agreement()) (self.scatter()) (self.distribution()) } }
    }

    fn agreement(self) -> Markup {
        let axis = Axis::linear(self.pairs().flat_map(<[f64; 2]>::from));
        let plot = Plot { x: axis.clone(), y: axis };
        let (marks, legend) = cloud(&plot, self.pairs());
        let caption = html! { (counted(self.pairs().count(), "row")) ". " (legend) };
        let [x, y] = ["measured", "predicted"].map(|kind| format!("{kind} {}", label(self.target)));
        let labels = Labels { title: "Predicted against measured", x: &x, y: &y, caption };
        plot.figure(labels, html! { (marks) (plot.diagonal()) })
    }

    fn scatter(self) -> Markup {
        let points = self.pairs().map(|(measured, predicted)| (predicted, measured - predicted));
        let plot = Plot {
            x: Axis::linear(points.clone().map(|(predicted, _)| predicted)),
            y: Axis::linear(points.clone().map(|(_, residual)| residual).chain([0.0])),
        };
        let (marks, legend) = cloud(&plot, points);
        let known = self.residuals().enumerate().filter(|(_, residual)| residual.is_finite());
        let largest = known.max_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs()));
        let caption = html! {
            @if let Some((row, residual)) = largest.filter(|&(_, residual)| residual != 0.0) {
                "The largest is " (figure(residual, 3)) ", in data row " (row + 1) ". "
            }
            (legend)
        };
        let x = format!("predicted {}", label(self.target));
        let labels = Labels { title: "Residuals", x: &x, y: "measured − predicted", caption };
        plot.figure(labels, html! { (marks) (plot.level(0.0)) })
    }

    fn distribution(self) -> Markup {
        let mut residuals: Vec<f64> =
            self.residuals().filter(|residual| residual.is_finite()).collect();
        let total = residuals.len();
        let [lower, upper] = [total / 4, 3 * total / 4]
            .map(|at| *residuals.select_nth_unstable_by(at, f64::total_cmp).1);
        if lower < upper {
            let reach = FENCE * (upper - lower);
            residuals.retain(|residual| (lower - reach..=upper + reach).contains(residual));
        }
        let (low, high) = extent(residuals.iter().copied()).unwrap_or_default();
        if low == high {
            return no_plot("their distribution", format!("every residual is {}", figure(low, 3)));
        }

        // On shares of the range, no sum overflows or underflows.
        let (bins, count) =
            ((2.0 * (total as f64).cbrt()).clamp(5.0, 50.0).floor(), residuals.len() as f64);
        let scale = low.abs().max(high.abs());
        let width = high / scale - low / scale;
        let shares = || residuals.iter().map(|residual| (residual / scale - low / scale) / width);
        let value = |share: f64| low * (1.0 - share) + high * share;
        let mut counts = vec![0.0; bins as usize];
        shares().for_each(|share| counts[(share * bins).min(bins - 1.0) as usize] += 1.0);
        let mean = shares().sum::<f64>() / count;
        let variance = shares().map(|share| (share - mean).powi(2)).sum::<f64>() / count;
        let peak = count / bins / (std::f64::consts::TAU * variance).sqrt();
        let normal = (0..=100)
            .map(|step| f64::from(step) / 100.0)
            .map(|share| (value(share), peak * (-0.5 * (share - mean).powi(2) / variance).exp()));

        let tallest = counts.iter().copied().fold(0.0, f64::max);
        // A curve far narrower than a bar would dwarf the bars.
        let has_curve = peak <= 2.0 * tallest;
        let most = if has_curve { tallest.max(peak) } else { tallest };
        let plot = Plot { x: Axis::linear([low, high]), y: Axis::counts(most) };
        let edge = |bin: usize| value(bin as f64 / bins);
        let bars = counts.iter().enumerate().map(|(bin, &count)| [edge(bin), edge(bin + 1), count]);
        let marks = html! {
            (plot.bars("bars pale", bars))
            @if has_curve { (plot.line("guide", normal)) }
        };
        let caption = html! {
            @if has_curve { (line_key("guide", "normal curve")) }
            @if residuals.len() < total {
                "Beyond this range: " (counted(total - residuals.len(), "row")) "."
            }
        };
        let title = "Distribution of the residuals";
        plot.figure(Labels { title, x: "measured − predicted", y: "rows", caption }, marks)
    }
}
