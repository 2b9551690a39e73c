//! Error against size and against complexity.

use maud::{Markup, html};

use super::rivals::Rival;
use super::summary::fit_rmse;
use crate::plot::{Axis, Labels, Marker, Plot, Point};
use crate::text::no_plot;

/// One kind of error, which is NaN for a model that lacks it.
struct Series {
    name: &'static str,
    class: &'static str,
    marker: Marker,
    error: fn(&Rival<'_>) -> f64,
}

const SERIES: [Series; 3] = [
    Series {
        name: "fit",
        class: "fit",
        marker: Marker::Disc,
        error: |rival| fit_rmse(rival.model),
    },
    Series {
        name: "cross-validated",
        class: "cv",
        marker: Marker::Diamond,
        error: |rival| rival.model.cv_rmse().unwrap_or(f64::NAN),
    },
    Series {
        name: "test",
        class: "test",
        marker: Marker::Square,
        error: |rival| rival.test.map_or(f64::NAN, |test| test.rmse),
    },
];

pub(crate) fn plots(rivals: &[Rival<'_>]) -> Markup {
    if !rivals.iter().any(|rival| fit_rmse(rival.model).is_finite()) {
        return no_plot("the errors", "their squares lie beyond the range of floating point");
    }
    html! { div.figures { (by_size(rivals)) (by_complexity(rivals)) } }
}

fn plot_around<'a>(points: impl Iterator<Item = &'a Point>) -> Plot {
    let (counts, errors): (Vec<f64>, Vec<f64>) = points.copied().unzip();
    Plot { x: Axis::whole(counts), y: Axis::errors(errors) }
}

fn by_size(rivals: &[Rival<'_>]) -> Markup {
    let leaders = || rivals.iter().filter(|rival| rival.leads_its_size || rival.is_chosen);
    let point =
        |rival: &Rival<'_>, series: &Series| (rival.model.size() as f64, (series.error)(rival));
    let drawn: Vec<(&Series, Vec<Point>)> = (SERIES.iter())
        .map(|series| (series, leaders().map(|rival| point(rival, series)).collect::<Vec<_>>()))
        .filter(|(_, points)| points.iter().any(|(_, error)| error.is_finite()))
        .collect();
    let plot = plot_around(drawn.iter().flat_map(|(_, points)| points));
    let chosen =
        rivals.iter().filter(|rival| rival.is_chosen).map(|rival| point(rival, &SERIES[0]));
    let marks = html! {
        @for (series, points) in drawn.iter().rev() {
            (plot.line(&format!("line {}", series.class), points.iter().copied()))
            (plot.markers(series.class, series.marker, points.iter().copied()))
        }
        (plot.markers("ink", Marker::Halo, chosen))
    };
    let caption = html! {
        @for (series, _) in &drawn { (series.marker.key(series.class, series.name)) }
        (Marker::Halo.key("ink", "chosen"))
    };
    plot.figure(Labels { title: "Error against size", x: "terms", y: "RMSE", caption }, marks)
}

fn by_complexity(rivals: &[Rival<'_>]) -> Markup {
    const MOST_MARKERS: usize = 200;
    let points = |keep: fn(&Rival<'_>) -> bool| {
        let point =
            |rival: &Rival<'_>| (f64::from(rival.model.complexity()), fit_rmse(rival.model));
        let mut points: Vec<Point> = rivals.iter().filter(|rival| keep(rival)).map(point).collect();
        points.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        points
    };
    let (front, others) = (points(|rival| rival.on_front), points(|rival| !rival.on_front));
    let plot = plot_around(front.iter().chain(&others));
    // The least error at or below each complexity is a staircase.
    let stairs = front.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
    let marks = html! {
        @if others.len() <= MOST_MARKERS {
            (plot.markers("muted", Marker::Circle, others.iter().copied()))
        } @else {
            (plot.dots("dots muted", others.iter().copied()))
        }
        (plot.line("line fit", stairs))
        (plot.markers("fit", Marker::Disc, front.iter().copied()))
        (plot.markers("ink", Marker::Halo, points(|rival| rival.is_chosen)))
    };
    let caption = html! {
        (Marker::Disc.key("fit", "Pareto front"))
        @if !others.is_empty() { (Marker::Circle.key("muted", "other models")) }
        (Marker::Halo.key("ink", "chosen"))
    };
    let title = "Error against complexity";
    plot.figure(Labels { title, x: "complexity", y: "fit RMSE", caption }, marks)
}
