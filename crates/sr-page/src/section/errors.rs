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
    Series { name: "fit", class: "fit", marker: Marker::Disc, error: |own| fit_rmse(own.model) },
    Series {
        name: "cross-validated",
        class: "cv",
        marker: Marker::Diamond,
        error: |own| own.model.cv_rmse().unwrap_or(f64::NAN),
    },
    Series {
        name: "test",
        class: "test",
        marker: Marker::Square,
        error: |own| own.test.map_or(f64::NAN, |test| test.rmse),
    },
];

pub(crate) fn plots(rivals: &[Rival<'_>]) -> Markup {
    if !rivals.iter().any(|own| fit_rmse(own.model).is_finite()) {
        return no_plot("the errors", "their squares lie beyond the range of floating point");
    }
    html! { div.figures { (by_size(rivals)) (by_complexity(rivals)) } }
}

fn by_size(rivals: &[Rival<'_>]) -> Markup {
    let leaders = || rivals.iter().filter(|own| own.leads_its_size || own.is_chosen);
    let point = |own: &Rival<'_>, series: &Series| (own.model.size() as f64, (series.error)(own));
    let drawn: Vec<(&Series, Vec<Point>)> = (SERIES.iter())
        .map(|series| (series, leaders().map(|own| point(own, series)).collect::<Vec<_>>()))
        .filter(|(_, points)| points.iter().any(|point| point.1.is_finite()))
        .collect();
    let all = || drawn.iter().flat_map(|(_, points)| points);
    let plot =
        Plot { x: Axis::whole(all().map(|own| own.0)), y: Axis::errors(all().map(|own| own.1)) };
    let chosen = rivals.iter().filter(|own| own.is_chosen).map(|own| point(own, &SERIES[0]));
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
        let point = |own: &Rival<'_>| (f64::from(own.model.complexity()), fit_rmse(own.model));
        let mut points: Vec<Point> = rivals.iter().filter(|own| keep(own)).map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points
    };
    let (front, others) = (points(|own| own.on_front), points(|own| !own.on_front));
    let all = || front.iter().chain(&others);
    let plot =
        Plot { x: Axis::whole(all().map(|own| own.0)), y: Axis::errors(all().map(|own| own.1)) };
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
        (plot.markers("ink", Marker::Halo, points(|own| own.is_chosen)))
    };
    let caption = html! {
        (Marker::Disc.key("fit", "Pareto front"))
        @if !others.is_empty() { (Marker::Circle.key("muted", "other models")) }
        (Marker::Halo.key("ink", "chosen"))
    };
    let title = "Error against complexity";
    plot.figure(Labels { title, x: "complexity", y: "fit RMSE", caption }, marks)
}
