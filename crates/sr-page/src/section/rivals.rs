//! The models that a fit kept, side by side.

use maud::{Markup, html};
use sr_core::Report;
use sr_model::Model;

use super::errors;
use super::summary::fit_rmse;
use crate::formula::Typesetter;
use crate::text::{counted, figure, r2};

const MOST_ROWS: usize = 40;
const MOST_TERMS: usize = 8;

/// A model with its standing among the others.
pub(crate) struct Rival<'a> {
    pub(crate) model: &'a Model,
    pub(crate) is_chosen: bool,
    pub(crate) leads_its_size: bool,
    pub(crate) on_front: bool,
    pub(crate) test: Option<TestScore>,
}

#[derive(Clone, Copy)]
pub(crate) struct TestScore {
    pub(crate) rmse: f64,
    /// Whether it leaves out rows that have a target, because the model has no value there.
    pub(crate) is_partial: bool,
}

/// In the report's order: by size, and then by rank.
pub(crate) fn of(report: &Report, test: impl Fn(&Model) -> Option<TestScore>) -> Vec<Rival<'_>> {
    let (models, front) = (report.models(), report.pareto_front());
    let rival = |at: usize| Rival {
        model: &models[at],
        is_chosen: std::ptr::eq(&models[at], report.best()),
        leads_its_size: at == 0 || models[at - 1].size() != models[at].size(),
        on_front: fit_rmse(&models[at]).is_finite()
            && front.iter().any(|&other| std::ptr::eq(other, &models[at])),
        test: test(&models[at]),
    };
    (0..models.len()).map(rival).collect()
}

pub(crate) fn section(report: &Report, rivals: &[Rival<'_>], typesetter: Typesetter) -> Markup {
    html! { h3 { "Runner-up models" } (errors::plots(rivals)) (table(report, rivals, typesetter)) }
}

fn table(report: &Report, rivals: &[Rival<'_>], typesetter: Typesetter) -> Markup {
    if rivals.len() == 1 {
        return html! { p.absent { "The fit kept no other model." } };
    }
    let (best, shown) = (report.best(), nearest(rivals, report.best().size()));
    let has_cv = rivals.iter().any(|rival| rival.model.cv_rmse().is_some());
    let has_test = rivals.iter().any(|rival| rival.test.is_some());
    let has_run = best.validation_rrse().is_some();
    let is_partial = |rival: &Rival<'_>| rival.test.is_some_and(|test| test.is_partial);
    html! {
        div.scroll { table.rivals {
            thead { tr {
                th { "size" } th.words { "terms" } th { "fit RMSE" }
                @if has_cv { th { "CV RMSE" } }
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
                        td.words { (terms(model, best, typesetter)) }
                        td { (figure(fit_rmse(model), 4)) }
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
        let rank = at - rivals.partition_point(|other| other.model.size() < model.size());
        (!is_chosen, model.size().abs_diff(size) + 2 * rank)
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
fn terms(model: &Model, best: &Model, typesetter: Typesetter) -> Markup {
    let list = |terms: &[String]| {
        html! {
            @for (place, term) in terms.iter().take(MOST_TERMS).enumerate() {
                @if place > 0 { ", " }
                (typesetter.term(term))
            }
            @if terms.len() > MOST_TERMS { " and " (terms.len() - MOST_TERMS) " more" }
        }
    };
    let names = model.terms();
    if names.len() <= MOST_TERMS {
        return list(&names);
    }
    let chosen = best.terms();
    let lacking = |all: &[String], others: &[String]| -> Vec<String> {
        all.iter().filter(|term| !others.contains(term)).cloned().collect()
    };
    let (added, dropped) = (lacking(&names, &chosen), lacking(&chosen, &names));
    html! {
        "the chosen terms"
        @if !added.is_empty() { ", with " (list(&added)) }
        @if !dropped.is_empty() { ", without " (list(&dropped)) }
    }
}
