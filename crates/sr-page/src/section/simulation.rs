//! Free runs beside the measurements, and their scores.

use maud::{Markup, html};
use sr_model::{Prediction, Result, Simulation};

use crate::formula::name;
use crate::plot::{Axis, Labels, Marker, Plot, line_key, trace};
use crate::runs::Runs;
use crate::text::{counted, figure, label, no_plot, warnings};

/// More measurements than this are drawn as a line.
const MOST_DOTS: usize = 1000;
/// Beyond this a run may fill its plot, so its start is drawn again by itself.
const LONG_RUN: usize = 5000;
const CLOSE_UP: usize = 500;

pub(crate) fn scores(outputs: &[&str], tables: &[Runs<'_>]) -> Markup {
    let cells = |run: &Result<Simulation>, output: &str| {
        let prediction = run.as_ref().ok().and_then(|run| run.output(output));
        html! {
            @if run.as_ref().is_ok_and(|run| run.diverged_at().is_some()) {
                td colspan="2" { "diverged" }
            } @else {
                td { (figure(prediction.and_then(Prediction::rmse), 4)) }
                td { (figure(prediction.and_then(Prediction::rrse), 4)) }
            }
        }
    };
    html! {
        div.scroll { table {
            thead { tr {
                th.words { "output" } th.words { "table" }
                th { "one-step RMSE" } th { "RRSE" } th { "free-run RMSE" } th { "RRSE" }
            } }
            tbody {
                @for output in outputs { @for runs in tables {
                    tr {
                        td.words.math { (name(output)) } td.words { (runs.role) }
                        (cells(&runs.one_step, output)) (cells(&runs.free, output))
                    }
                } }
            }
        } }
        p.aside {
            "A free run starts from the first measurements of each recording, and then feeds on \
             its own predictions. RRSE is the RMSE over the output’s standard deviation."
        }
    }
}

pub(crate) fn plots(runs: &Runs<'_>) -> Markup {
    let subject = format!("the free run on the {} table", runs.role);
    let run = match &runs.free {
        Ok(run) => run,
        Err(error) => return no_plot(&subject, error),
    };
    if let Some(divergence) = run.divergence() {
        return no_plot(&subject, divergence);
    }
    let (axis, times) = runs.times();
    html! {
        (warnings(run.warnings()))
        @for (output, prediction) in run.outputs() {
            @let measured = runs.table.numbers(output).unwrap_or_default();
            @let title = format!("Free run of {} on the {} table", label(output), runs.role);
            @let draw = |title: &str, rows: usize| {
                let series = [&times[..], measured, prediction.values()];
                let shown = series.map(|values| &values[..rows.min(values.len())]);
                plot(title, &axis, &label(output), shown)
            };
            (draw(&title, times.len()))
            @if times.len() > LONG_RUN { (draw(&format!("Its first {CLOSE_UP} rows"), CLOSE_UP)) }
        }
    }
}

fn plot(title: &str, x: &str, y: &str, [times, measured, simulated]: [&[f64]; 3]) -> Markup {
    let plot = Plot {
        x: Axis::linear(times.iter().copied()),
        y: Axis::linear(measured.iter().chain(simulated).copied()),
    };
    let is_short = times.len() <= MOST_DOTS;
    let [measured, simulated] = [measured, simulated].map(|values| trace(&plot.x, times, values));
    let marks = html! {
        @if is_short {
            (plot.dots("dots muted", measured))
            (plot.line("line fit", simulated))
        } @else {
            (plot.line("line broad muted", measured))
            (plot.line("line fine fit", simulated))
        }
    };
    let caption = html! {
        @if is_short {
            (Marker::Disc.key("muted", "measured"))
        } @else {
            (line_key("line broad muted", "measured"))
        }
        (line_key("line fit", "simulated"))
        @if !is_short {
            "The lines keep every peak and trough of " (counted(times.len(), "row")) " that the width can show."
        }
    };
    plot.figure(Labels { title, x, y, caption }, marks)
}
