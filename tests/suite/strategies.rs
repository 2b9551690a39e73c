//! The heuristic strategies against their textbook definitions, and the criteria.

use std::collections::HashMap;

use sr_engine::{Criterion, Intercept, Library, Model, Regression, Strategy};

use crate::backends::{fit_everywhere, fit_on, gpus};
use crate::data::{Design, linear, planted};
use crate::reference::{assert_close, least_squares, supports};

fn best_of(design: &Design, options: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rss = |terms: &Vec<String>| {
        least_squares(design, terms, 0.0).map_or(f64::INFINITY, |fit| fit.rss)
    };
    options.min_by(|a, b| rss(a).total_cmp(&rss(b))).unwrap()
}

fn designs() -> [Design; 4] {
    // So nearly exact that no Gram matrix can rank its later steps.
    let mut quiet = Design::correlated(4, 70, 45, 0.5, 0);
    quiet.y.iter_mut().zip(&quiet.columns[7]).for_each(|(y, x)| *y = x + 1e-9 * *y);
    [
        quiet,
        Design::correlated(1, 60, 14, 0.8, 4),
        Design::correlated(2, 90, 36, 0.3, 9),
        Design::raw_units(3, 1e-3),
    ]
}

#[test]
fn forward_adds_the_best_term_each_time() {
    for design in designs() {
        let report = fit_everywhere(
            &linear().strategy(Strategy::Forward).intercept(Intercept::Never).max_terms(7),
            &design.table(),
        );
        let (names, mut chosen) = (design.names(), Vec::new());
        for model in report.models() {
            let with = |new: &String| {
                names.iter().filter(|&name| name == new || chosen.contains(name)).cloned().collect()
            };
            chosen = best_of(&design, names.iter().filter(|name| !chosen.contains(name)).map(with));
            assert_eq!(model.terms(), chosen);
            assert_eq!(model.is_optimal(), chosen.len() == 1);
        }
        assert_eq!(chosen.len(), 7);
    }
}

#[test]
fn frols_gives_each_term_the_share_that_it_explained_when_added() {
    let design = Design::correlated(2, 90, 36, 0.3, 9);
    let frols = linear().strategy(Strategy::Frols).intercept(Intercept::Never).max_terms(6);
    let report = fit_everywhere(&frols, &design.table());
    let total: f64 = design.y.iter().map(|y| y * y).sum();
    let (mut ratios, mut before) = (HashMap::new(), total);
    for model in report.models() {
        let rss = least_squares(&design, &model.terms(), 0.0).unwrap().rss;
        for (term, &ratio) in model.terms().into_iter().zip(model.err().unwrap()) {
            assert_close(ratio, *ratios.entry(term).or_insert((before - rss) / total), 1e-10);
        }
        before = rss;
        assert_eq!(&Model::from_json(&model.to_json()).unwrap(), model);
    }
    assert_eq!(ratios.len(), 6);
    assert_eq!(linear().fit(&design.table()).unwrap().best().err(), None);
}

/// The terms that `rounds` rounds of `picks` take, cut down to the `rounds` largest.
fn textbook_aols(design: &Design, rounds: usize, picks: usize) -> Vec<String> {
    let (names, mut taken) = (design.names(), Vec::new());
    let fit = |terms: &[String]| least_squares(design, terms, 0.0).unwrap();
    for _ in 0..rounds {
        let rss_with = |name: &String| {
            (fit(&[&taken[..], std::slice::from_ref(name)].concat()).rss, name.clone())
        };
        let mut ranked: Vec<_> =
            names.iter().filter(|name| !taken.contains(*name)).map(rss_with).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        taken.extend(ranked.into_iter().take(picks).map(|(_, name)| name));
    }
    let mut ranked: Vec<_> = fit(&taken).coefficients.into_iter().zip(&taken).collect();
    ranked.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let largest: Vec<_> = ranked[..rounds].iter().map(|&(_, term)| term).collect();
    names.into_iter().filter(|name| largest.contains(&name)).collect()
}

#[test]
fn aols_keeps_the_largest_of_what_its_rounds_took_in_narrow_and_wide_libraries() {
    for (count, picks) in [(36, 1), (36, 3), (2100, 2)] {
        let design = Design::correlated(2, 60, count, 0.3, 5);
        let aols = linear().strategy(Strategy::Aols).aols_picks(picks).intercept(Intercept::Never);
        let report = fit_everywhere(&aols.max_terms(3), &design.table());
        assert_eq!(report.models().len(), 3);
        for model in report.models() {
            assert_eq!(model.terms(), textbook_aols(&design, model.size(), picks));
            assert_eq!(model.is_optimal(), model.size() == 1 && picks == 1);
        }
    }
}

#[test]
fn aols_stops_at_its_threshold() {
    let table = planted(100, 0.001, |a, b, c| 10.0 * a + b + 0.01 * c);
    let sizes = |norm| {
        let report = linear().strategy(Strategy::Aols).aols_threshold(norm).fit(&table).unwrap();
        assert!(
            report
                .diagnostics()
                .iter()
                .all(|found| found.code() == sr_engine::DiagnosticCode::LackOfFit)
        );
        report.models().len()
    };
    assert_eq!([100.0, 1.0, 0.02, 0.0].map(sizes), [1, 2, 3, 4]);
}

#[test]
fn backward_drops_the_weakest_term_each_time_and_keeps_to_the_size_limit() {
    for design in designs() {
        let mut expected = vec![design.names()];
        while let Some(kept) = expected.last().filter(|kept| kept.len() > 1) {
            expected.push(best_of(
                &design,
                (0..kept.len()).map(|place| [&kept[..place], &kept[place + 1..]].concat()),
            ));
        }
        expected.reverse();
        for max_terms in [4, 34] {
            let regression = linear()
                .strategy(Strategy::Backward)
                .intercept(Intercept::Never)
                .max_terms(max_terms);
            let found = supports(&fit_everywhere(&regression, &design.table()));
            assert_eq!(found, expected[..max_terms.min(expected.len())]);
        }
    }
}

/// The lasso's supports by coordinate descent, on a fine grid of penalties.
fn lasso_supports(design: &Design) -> Vec<Vec<String>> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let standardise = |values: &Vec<f64>| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let centred: Vec<f64> = values.iter().map(|value| value - mean).collect();
        centred.iter().map(|value| value / dot(&centred, &centred).sqrt()).collect::<Vec<f64>>()
    };
    let (columns, mut residual): (Vec<_>, _) =
        (design.columns.iter().map(standardise).collect(), standardise(&design.y));
    let (mut coefficients, mut supports) = (vec![0.0; columns.len()], Vec::new());
    for penalty in (0..6000).map(|step| 0.998f64.powi(step)) {
        let mut change = 1.0;
        while change > 1e-11 {
            change = 0.0;
            for (coefficient, column) in coefficients.iter_mut().zip(&columns) {
                let free = *coefficient + dot(column, &residual);
                let step = free.signum() * (free.abs() - penalty).max(0.0) - *coefficient;
                residual
                    .iter_mut()
                    .zip(column)
                    .for_each(|(residual, value)| *residual -= step * value);
                *coefficient += step;
                change += step.abs();
            }
        }
        let active = design
            .names()
            .into_iter()
            .zip(&coefficients)
            .filter(|(_, coefficient)| **coefficient != 0.0);
        supports.push(["1".to_owned()].into_iter().chain(active.map(|(name, _)| name)).collect());
    }
    supports.dedup();
    supports
}

#[test]
fn lasso_reports_every_support_of_the_path_also_where_terms_leave() {
    let (gpus, mut departures) = (gpus(), 0);
    for seed in 0..8 {
        let design = Design::correlated(seed, 12, 7, 0.6, 3);
        let mut expected = lasso_supports(&design);
        departures += expected.windows(2).filter(|pair| pair[1].len() < pair[0].len()).count();
        let regression = linear().strategy(Strategy::Lasso).intercept(Intercept::Always).top(20);
        let mut found = supports(&fit_on(&gpus, &regression, &design.table()));
        found.sort();
        expected.sort();
        expected.dedup();
        assert_eq!(found, expected, "seed {seed}");
    }
    assert!(departures > 0);
}

#[test]
fn lasso_can_choose_the_constant_or_do_without() {
    let lasso = linear().strategy(Strategy::Lasso);
    assert_eq!(
        fit_everywhere(&lasso, &planted(100, 0.01, |a, _, _| 4.0 + a)).best().terms(),
        ["1", "a"]
    );
    assert_eq!(fit_everywhere(&lasso, &planted(100, 0.01, |a, _, _| a)).best().terms(), ["a"]);
}

#[test]
fn full_names_the_dependent_terms_that_it_leaves_out() {
    let report = linear().strategy(Strategy::Full).fit(&Design::dependent(1).table()).unwrap();
    assert_eq!(report.best().size(), 9);
    assert!(report.warnings()[0].ends_with("x8, x9, x10, x11"), "{:?}", report.warnings());
}

#[test]
fn criteria_follow_their_formulas_and_the_lowest_wins() {
    let design = Design::correlated(5, 50, 9, 0.2, 2);
    let choose =
        |n: usize, k: usize| (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product::<f64>();
    for &criterion in Criterion::ALL.iter().filter(|&&other| other != Criterion::Cv) {
        let report = linear().criterion(criterion).fit(&design.table()).unwrap();
        for model in report.models() {
            let (k, n) = (model.size() as f64, 50f64);
            let penalty = match criterion.name() {
                "aic" => 2.0 * k,
                "aicc" => 2.0 * k + 2.0 * k * (k + 1.0) / (n - k - 1.0),
                "bic" => k * n.ln(),
                "fpe" => n * ((n + k) / (n - k)).ln(),
                "lilc" => 2.0 * k * n.ln().ln(),
                "apress" => 2.0 * n * (n / (n - k)).ln(),
                _ => k * n.ln() + 2.0 * choose(10, model.size().min(5)).ln(),
            };
            assert!((model.score() - n * (model.rss() / n).ln() - penalty).abs() < 1e-9);
            assert!(report.best().score() <= model.score());
        }
    }
}

#[test]
fn an_exact_fit_ends_every_search() {
    let table = planted(50, 0.0, |a, b, _| 2.0 + 3.0 * a - 1.5 * a * b);
    for strategy in [Strategy::Auto, Strategy::Exhaustive, Strategy::Backward] {
        let report = fit_everywhere(
            &Regression::new("y").library(Library::new().degree(3)).strategy(strategy),
            &table,
        );
        assert_eq!(report.best().to_string(), "y = 2 + 3*a - 1.5*a*b");
        assert_eq!(report.models().last(), Some(report.best()));
    }
}

#[test]
fn the_pareto_front_holds_just_the_undominated_models() {
    let report = Regression::new("y").top(5).fit(&planted(60, 0.5, |a, b, c| a * b + c)).unwrap();
    let front = report.pareto_front();
    assert!(front.len() > 3 && front.is_sorted_by(|a, b| a.complexity() < b.complexity()));
    for model in report.models() {
        let dominated = report
            .models()
            .iter()
            .any(|other| other.complexity() <= model.complexity() && other.rss() < model.rss());
        assert_eq!(front.contains(&model), !dominated, "{model}");
    }
}
