//! Discovery beside the other options.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sr_engine::{CancelHandle, Criterion, Errors, Intercept, Library, Regression, Rules, Strategy};

use super::{BRIEF, curve, discovery, saturation, skeleton};
use crate::backends::cpu;
use crate::data::planted;

#[test]
fn the_front_rises_in_complexity_and_any_row_can_be_picked() {
    let (data, brief) = (saturation(), discovery().effort(BRIEF));
    let report = brief.fit(&data).unwrap();
    let front: Vec<_> = report.pareto_front();
    assert!(front.len() >= 3);
    assert!(
        front.windows(2).all(
            |pair| pair[0].complexity() < pair[1].complexity() && pair[0].rss() > pair[1].rss()
        )
    );
    assert_eq!(brief.pick(2).fit(&data).unwrap().best(), &report.models()[1]);

    let plain = Regression::new("y").engine(&cpu()).top(2);
    let (all, picked) = (plain.fit(&data).unwrap(), plain.clone().pick(2).fit(&data).unwrap());
    assert!(picked.best() == &all.models()[1] && !picked.is_conclusive());
    for row in [0, 99] {
        assert_eq!(plain.clone().pick(row).fit(&data).unwrap_err().setting(), Some("pick"));
    }
}

#[test]
fn every_law_keeps_the_rules() {
    let data = planted(200, 0.01, |a, b, c| 2.0 * (-0.6 * a).exp() + 0.8 * b - 0.3 * c);
    let rules = Rules::new().force("c").bound("c", -0.2..=0.0).forbid("b").max_complexity(45);
    let ruled = discovery().effort(BRIEF).rules(rules).max_terms(4).intercept(Intercept::Never);
    for model in ruled.fit(&data).unwrap().models() {
        let (terms, has) =
            (model.terms(), |name: &str| model.terms().iter().position(|term| term == name));
        assert!(terms.len() <= 4 && model.complexity() <= 45, "{model}");
        assert!(has("b").is_none() && has("1").is_none(), "{model}");
        assert!((-0.2..=0.0).contains(&model.coefficients()[has("c").unwrap()]), "{model}");
    }
    let rules = Rules::new().fix("b", 0.8).force("c");
    let best = discovery().effort(BRIEF).rules(rules).fit(&data).unwrap().best().clone();
    assert!(
        best.to_string().contains("0.8*b")
            && best.fixed_terms().contains(&"b".into())
            && best.rss() < 200.0 * 1.3e-4,
        "{best}"
    );
}

#[test]
fn folds_and_samples_repeat_the_search() {
    let resampled = discovery().effort(BRIEF).criterion(Criterion::Cv).folds(3).bootstrap(3);
    let report = resampled.fit(&saturation()).unwrap();
    let is_true = |model: &&sr_engine::Model| skeleton(model) == "y = #*x/(x+#)";
    let law = report.models().iter().find(is_true).unwrap();
    assert!((0.008..0.012).contains(&law.cv_rmse().unwrap()), "{:?}", law.cv_rmse());
    assert!(report.best().cv_rmse() <= law.cv_rmse());

    let report = discovery().effort(BRIEF).bootstrap(4).fit(&saturation()).unwrap();
    assert!(report.stability().unwrap().frequency(&report.best().terms()[0]) >= 0.75);
}

#[test]
fn a_time_limit_or_a_handle_ends_it_with_the_best_so_far() {
    let (data, endless) = (saturation(), discovery().effort(1e5));
    for limit in [Duration::ZERO, Duration::from_millis(200)] {
        let report = endless.clone().time_limit(limit).fit(&data).unwrap();
        assert!(report.was_interrupted() && report.best().r2() > 0.5, "{}", report.best());
    }
    let (handle, seen) = (CancelHandle::new(), Arc::new(Mutex::new(None)));
    let (cancel, record) = (handle.clone(), seen.clone());
    let watched = endless.cancel_handle(&handle).on_progress(move |progress| {
        if let Some(law) = progress.best() {
            *record.lock().unwrap() = Some(law.to_owned());
            cancel.cancel();
        }
    });
    assert!(watched.fit(&data).unwrap().was_interrupted());
    assert!(seen.lock().unwrap().take().unwrap().contains('x'));
}

#[test]
fn effort_sets_the_work_unless_a_fit_is_exact() {
    let tried = |effort: f64, share: f64| {
        let data = curve(100, [0.05, 12.0], share, |x| 7.3 * x / (1.9 + x));
        discovery().effort(effort).fit(&data).unwrap().subsets_scored()
    };
    assert!(tried(BRIEF, 0.01) > 2.0 * tried(BRIEF / 4.0, 0.01));
    assert_eq!(tried(1.0, 0.0), tried(1000.0, 0.0));
}

#[test]
fn what_cannot_work_with_it_is_refused_by_name() {
    let data = saturation();
    let plain = Regression::new("y").library(Library::new()).engine(&cpu());
    let cases = [
        (discovery().ridge(0.1), "ridge"),
        (discovery().top(2), "top"),
        (discovery().strategy(Strategy::Full), "strategy"),
        (discovery().effort(0.0), "effort"),
        (discovery().effort(f64::NAN), "effort"),
        (discovery().weights("x").errors(Errors::Relative), "errors"),
        (plain.effort(2.0), "effort"),
    ];
    for (regression, setting) in cases {
        assert_eq!(regression.fit(&data).unwrap_err().setting(), Some(setting));
    }
    assert!(discovery().prepare(&data).is_err() && discovery().moments(&data).is_err());
}
