//! The models that a fit kept, side by side: a table, and their errors against size and complexity.

use maud::{Markup, html};
use sr_core::Report;
use sr_model::Model;
use sr_model::internal::Term;

use crate::formula;
use crate::plot::{Axis, Labels, Marker, Plot, Point};
use crate::text::{counted, figure, no_plot, r2};

const MOST_ROWS: usize = 40;
const MOST_TERMS: usize = 8;

/// A model with its standing among the others.
struct Rival<'a> {
    model: &'a Model,
    is_chosen: bool,
    leads_its_size: bool,
    on_front: bool,
    test: Option<TestScore>,
}

#[derive(Clone, Copy)]
pub(crate) struct TestScore {
    pub(crate) rmse: f64,
    /// Whether it leaves out rows that have a target, because the model has no value there.
    pub(crate) is_partial: bool,
}

/// The models stand in the report's order: by size, and then by rank.
pub(crate) fn section(report: &Report, test: impl Fn(&Model) -> Option<TestScore>) -> Markup {
    let (models, front) = (report.models(), report.pareto_front());
    let rival = |at: usize| Rival {
        model: &models[at],
        is_chosen: std::ptr::eq(&models[at], report.best()),
        leads_its_size: at == 0 || models[at - 1].level() != models[at].level(),
        on_front: models[at].rmse().is_finite()
            && front.iter().any(|&other| std::ptr::eq(other, &models[at])),
        test: test(&models[at]),
    };
    let rivals: Vec<_> = (0..models.len()).map(rival).collect();
    html! { h3 { "Runner-up models" } (plots(&rivals)) (table(report, &rivals)) }
}

fn table(report: &Report, rivals: &[Rival<'_>]) -> Markup {
    if rivals.len() == 1 {
        return html! { p.absent { "The fit kept no other model." } };
    }
    let (best, shown) = (report.best(), nearest(rivals, report.best().level()));
    let has_cv = rivals.iter().any(|rival| rival.model.cv_rmse().is_some());
    let has_test = rivals.iter().any(|rival| rival.test.is_some());
    let has_run = best.validation_rrse().is_some();
    let is_partial = |rival: &Rival<'_>| rival.test.is_some_and(|test| test.is_partial);
    html! {
        div.scroll { table.rivals {
            thead { tr {
                th { "size" } th.words { "terms" } th { "fit RMSE" }
                @if has_cv { th { (if best.loss().has_link() { "CV √deviance" } else { "CV RMSE" }) } }
                @if has_test { th { "test RMSE" } }
                @if has_run { th { "free-run RRSE" } }
                th { "R²" }
                @if !has_cv { th { (report.criterion().name().to_uppercase()) } }
                th { "complexity" } th { "proved" }
            } }
            tbody {
                @for rival in &shown {
                    @let model = rival.model;
                    tr.chosen[rival.is_chosen] {
                        td { @if rival.is_chosen { "▸ " } (model.size()) }
                        td.words { (terms(model, best)) }
                        td { (figure(model.rmse(), 4)) }
                        @if has_cv { td { (figure(model.cv_rmse(), 4)) } }
                        @if has_test {
                            td { @if is_partial(rival) { "† " } (figure(rival.test.map(|test| test.rmse), 4)) }
                        }
                        @if has_run { td { (free_run(model)) } }
                        td { (r2(model.r2())) }
                        @if !has_cv { td { (score(model)) } }
                        td { @if rival.on_front { "* " } (model.complexity()) }
                        td { (if model.is_optimal() { "yes" } else { "no" }) }
                    }
                }
            }
        } }
        p.aside {
            "▸ chosen. * On the Pareto front. “Proved” means that no set of that size fits better. \
             The fit RMSE includes any weights."
            @if shown.iter().any(|rival| is_partial(rival)) {
                " † Without the test rows on which the model has no value."
            }
            @if shown.len() < rivals.len() {
                " The table leaves out " (counted(rivals.len() - shown.len(), "model"))
                " further from the chosen one."
            }
        }
    }
}

/// The best of each size count as nearer than the runners-up of that size.
fn nearest<'r, 'm>(rivals: &'r [Rival<'m>], size: usize) -> Vec<&'r Rival<'m>> {
    let mut places: Vec<usize> = (0..rivals.len()).collect();
    places.sort_by_cached_key(|&at| {
        let Rival { model, is_chosen, .. } = rivals[at];
        let rank = at - rivals.partition_point(|other| other.model.level() < model.level());
        (!is_chosen, model.level().abs_diff(size) + 2 * rank)
    });
    places.truncate(MOST_ROWS);
    places.sort_unstable();
    places.into_iter().map(|at| &rivals[at]).collect()
}

fn free_run(model: &Model) -> String {
    match model.validation_rrse() {
        Some(f64::INFINITY) => "diverged".to_owned(),
        rrse => figure(rrse, 4),
    }
}

fn score(model: &Model) -> String {
    let score = model.score();
    if (1.0..1e9).contains(&score.abs()) { format!("{score:.2}") } else { figure(score, 4) }
}

/// A long model is told by how it differs from the chosen one.
fn terms(model: &Model, best: &Model) -> Markup {
    let list = |terms: Vec<&Term>| {
        html! {
            @for (place, term) in terms.iter().take(MOST_TERMS).enumerate() {
                @if place > 0 { ", " }
                (formula::term(term))
            }
            @if terms.len() > MOST_TERMS { " and " (terms.len() - MOST_TERMS) " more" }
        }
    };
    if model.size() <= MOST_TERMS {
        return list(model.terms.iter().collect());
    }
    let (added, dropped) = (only_in(model, best), only_in(best, model));
    html! {
        "the chosen terms"
        @if !added.is_empty() { ", with " (list(added)) }
        @if !dropped.is_empty() { ", without " (list(dropped)) }
    }
}

/// Terms are compared by name, since the values of their parameters may differ.
fn only_in<'a>(model: &'a Model, other: &Model) -> Vec<&'a Term> {
    let others = other.terms();
    model.terms.iter().filter(|term| !others.contains(&term.to_string())).collect()
}

/// One kind of error, which is NaN for a model that lacks it.
struct Series {
    name: &'static str,
    class: &'static str,
    marker: Marker,
    error: fn(&Rival<'_>) -> f64,
}

const SERIES: [Series; 3] = [
    Series { name: "fit", class: "fit", marker: Marker::Disc, error: |rival| rival.model.rmse() },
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

fn plots(rivals: &[Rival<'_>]) -> Markup {
    if !rivals.iter().any(|rival| rival.model.rmse().is_finite()) {
        return no_plot("the errors", "their squares lie beyond the range of floating point");
    }
    // Discovered laws of one size have nothing in common.
    let has_sizes = rivals.iter().all(|rival| rival.model.discovered.is_none());
    html! { div.figures { @if has_sizes { (by_size(rivals)) } (by_complexity(rivals)) } }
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
        let point = |rival: &Rival<'_>| (f64::from(rival.model.complexity()), rival.model.rmse());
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
