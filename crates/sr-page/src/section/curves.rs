//! The data with the fitted curve and its band, against each input.

use maud::{Markup, html};
use sr_model::internal::{CURVE_LEVEL, Curve, CurvePlotter, Curves};
use sr_model::{Model, Table};

use crate::plot::{Axis, Labels, MOST_DOTS, Plot, cloud, extent, line_key};
use crate::text::{counted, label, no_plot};

const MOST_INPUTS: usize = 6;
/// The share of the data's range by which a curve may widen the plot at each end. A pole would
/// otherwise flatten the rest.
const REACH: f64 = 0.25;

pub(crate) fn section(model: &Model, table: &Table<'_>) -> Markup {
    let inputs = model.numeric_columns();
    let plotter = CurvePlotter::new(model, table);
    let plot = |input: &str| match plotter
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|plotter| plotter.along(input))
    {
        Ok(curves) => figure(model, input, &curves),
        Err(error) => no_plot(&format!("the curve along {}", label(input)), error),
    };
    html! {
        @if !inputs.is_empty() {
            h3 { "The data and the fitted curve" }
            div.figures { @for input in inputs.iter().take(MOST_INPUTS) { (plot(input)) } }
            @if let rest @ 1.. = inputs.len().saturating_sub(MOST_INPUTS) {
                p.aside { "Not drawn: " (counted(rest, "further input")) "." }
            }
        }
    }
}

fn axes(curves: &Curves) -> Plot {
    let axis = |is_logarithmic: bool, (low, high): (f64, f64)| match is_logarithmic {
        true => Axis::logarithmic(low, high),
        false => Axis::linear([low, high]),
    };
    let [of_input, of_target] = curves.is_logarithmic;
    let measured = curves.curves.iter().flat_map(|curve| &curve.points).map(|&(_, y)| y);
    let (low, high) = extent(measured).unwrap_or_default();
    let of_data = axis(of_target, (low, high));
    let drawn =
        curves.curves.iter().flat_map(|curve| curve.band.iter().flatten().chain([&curve.values]));
    let near =
        drawn.flatten().copied().filter(|&y| (-REACH..=1.0 + REACH).contains(&of_data.share(y)));
    Plot {
        x: axis(of_input, extent(curves.grid.iter().copied()).unwrap_or_default()),
        y: axis(of_target, extent(near.chain([low, high])).unwrap_or_default()),
    }
}

fn figure(model: &Model, input: &str, curves: &Curves) -> Markup {
    let plot = axes(curves);
    let classed = || (0..).map(|place| format!("group-{place}")).zip(&curves.curves);
    let points = || curves.curves.iter().flat_map(|curve| curve.points.iter().copied());
    let shaded = (points().count() > MOST_DOTS).then(|| cloud(&plot, points()));
    let line = |curve: &Curve| {
        let shown = |&y: &f64| if (0.0..=1.0).contains(&plot.y.share(y)) { y } else { f64::NAN };
        Vec::from_iter(curves.grid.iter().copied().zip(curve.values.iter().map(shown)))
    };
    let marks = html! {
        @if let Some((cells, _)) = &shaded { (cells) }
        @for (class, curve) in classed() {
            @if let Some(ends) = &curve.band { (plot.strip(&format!("strip {class}"), &curves.grid, ends)) }
            @if shaded.is_none() { (plot.dots(&format!("dots {class}"), curve.points.iter().copied())) }
            @let class = if curves.group.is_none() { "ink" } else { &class };
            (plot.line(&format!("line {class}"), line(curve)))
        }
    };
    let held = curves
        .held
        .iter()
        .map(|(name, value)| format!("{} = {}", label(name), label(&value.to_string())));
    let caption = html! {
        @if let Some(group) = &curves.group {
            (label(group)) ": "
            @for (class, curve) in classed() { (line_key(&format!("line {class}"), &label(&curve.level))) }
        }
        @if curves.curves.iter().any(|curve| curve.band.is_some()) {
            "The band is the curve’s " (100.0 * CURVE_LEVEL) "% confidence band. "
        }
        @if !curves.held.is_empty() {
            "At " (Vec::from_iter(held).join(", ")) ". The rows are moved there, and keep their residuals. "
        }
        @if let Some((_, legend)) = &shaded { (legend) }
    };
    let (x, y) = (label(input), label(model.target()));
    plot.figure(Labels { title: &format!("Along {x}"), x: &x, y: &y, caption }, marks)
}
