//! The page of an analysis.

use std::f64::consts::TAU;

use maud::{Markup, html};
use sr_dynamics::{Analysis, OperatingPoint};
use sr_model::internal::listed;

use crate::document;
use crate::plot::{Axis, Labels, Marker, Plot, extent};
use crate::text::{figure, label, visible, warnings};

/// The most pairs of an input and an output that are plotted at each point.
const MOST_PATHS: usize = 16;

fn poles(analysis: &Analysis, point: &OperatingPoint) -> Markup {
    let (poles, is_discrete) = (point.poles(), analysis.step().is_some());
    let reach = 1.1
        * poles
            .iter()
            .map(|(x, y)| x.hypot(*y))
            .fold(if is_discrete { 1.0 } else { f64::MIN_POSITIVE }, f64::max);
    let plot = Plot { x: Axis::linear([-reach, reach]), y: Axis::linear([-reach, reach]) };
    let circle = (0..=90).map(|step| (TAU * f64::from(step) / 90.0).sin_cos());
    let marks = html! {
        @if is_discrete { (plot.line("guide", circle)) } @else { (plot.line("guide", [(0.0, -reach), (0.0, reach)])) }
        (plot.markers("fit", Marker::Diamond, poles.iter().copied()))
    };
    let caption = html! { (if is_discrete { "Stable poles lie within the unit circle." } else { "Stable poles lie left of the imaginary axis." }) };
    plot.figure(Labels { title: "Poles", x: "real part", y: "imaginary part", caption }, marks)
}

fn bode(analysis: &Analysis, point: &OperatingPoint, output: usize, input: usize) -> Markup {
    let (frequencies, [magnitudes, phases]) =
        (analysis.frequencies(), analysis.bode(point, output, input));
    let Some((least, most)) =
        extent(magnitudes.iter().copied().filter(|&magnitude| magnitude > 0.0))
    else {
        return html! {};
    };
    let path = format!(
        "from {} to {}",
        label(&analysis.inputs()[input]),
        label(&analysis.outputs()[output])
    );
    let x = format!("radians per {}", analysis.time_unit());
    let draw = |name: &str, y: &str, axis: Axis, values: &[f64]| {
        let plot = Plot {
            x: Axis::logarithmic(frequencies[0], frequencies[frequencies.len() - 1]),
            y: axis,
        };
        let marks = plot.line("line fit", frequencies.iter().copied().zip(values.iter().copied()));
        plot.figure(Labels { title: &format!("{name} {path}"), x: &x, y, caption: html! {} }, marks)
    };
    html! { div.figures {
        (draw("Magnitude", "ratio", Axis::logarithmic(least / 1.5, most * 1.5), &magnitudes))
        (draw("Phase", "degrees", Axis::linear(phases.iter().copied()), &phases))
    } }
}

pub(crate) fn render(analysis: &Analysis, notes: &[String]) -> String {
    let (outputs, inputs) = (analysis.outputs(), analysis.inputs());
    let paths = || {
        (0..outputs.len()).flat_map(|output| (0..inputs.len()).map(move |input| (output, input)))
    };
    let messages = Vec::from_iter(analysis.diagnostics().iter().map(ToString::to_string));
    let body = html! {
        (warnings(&messages))
        @for point in analysis.points() {
            h2 { (visible(&analysis.title(point))) }
            @if !inputs.is_empty() { div.scroll { table {
                thead { tr { th.words { "gain to" } @for input in inputs { th { "from " (label(input)) } } } }
                tbody { @for (output, name) in outputs.iter().enumerate() { tr {
                    td.words { (label(name)) }
                    @for input in 0..inputs.len() { td { (figure(point.gain(output, input), 6)) } }
                } } }
            } } }
            div.figures { (poles(analysis, point)) }
            @for (output, input) in paths().take(MOST_PATHS) { (bode(analysis, point, output, input)) }
            @if paths().count() > MOST_PATHS { p.aside { "Only the first " (MOST_PATHS) " responses are plotted." } }
        }
    };
    document::render(
        &format!("Analysis of {}", listed(outputs.iter().map(|name| label(name)))),
        notes,
        body,
    )
}
