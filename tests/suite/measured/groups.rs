//! Constants for each group.

use fastrand::Rng;
use sr_engine::{Band, Library, Model, Strategy, Table};

use super::{assert_constants, fit_of, formula, manual};
use crate::data::{noise, table};
use crate::reference::assert_close;

const GROWTH: &str = "A/(1+exp((m-hour)/s))";

/// So many groups `g` of twelve rows. The law takes the group's number, x and z.
fn grouped(count: usize, deviation: f64, law: impl Fn(f64, f64, f64) -> f64) -> Table<'static> {
    let (mut random, mut columns) = (Rng::with_seed(6), [const { Vec::new() }; 4]);
    for row in 0..12 * count {
        let (g, x, z) = ((row % count) as f64, 0.2 + 5.0 * random.f64(), random.f64());
        let cells = [g, x, z, law(g, x, z) + deviation * noise(&mut random)];
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }
    table(["g", "x", "z", "y"].into_iter().zip(columns))
}

#[test]
fn a_shared_constant_is_fitted_to_all_groups() {
    let data = manual("growth");
    let report = formula("area", GROWTH).per("dish").shared(["s"]).effort(0.1).fit(&data).unwrap();
    let model = Model::from_json(&report.best().to_json()).unwrap();
    assert_constants(
        &model,
        &[
            ("s", 1.980711209, 0.02342038362),
            ("A[A]", 4.076868606, 0.01799603416),
            ("m[D]", 13.103517592, 0.05169255198),
        ],
    );
    assert_close(model.rss(), 0.06641525274, 1e-9);
    assert_eq!((model.per(), model.freedom(), model.parameters().len()), (Some("dish"), 39, 9));
    let band = model.predict_interval(&data, Band::Confidence, 0.9).unwrap();
    assert_close(band.rmse().unwrap().powi(2) * 48.0, model.rss(), 1e-9);
    assert!(band.upper().unwrap().iter().zip(band.values()).all(|(upper, value)| upper > value));
}

#[test]
fn groups_that_share_nothing_are_fitted_as_each_alone() {
    let (data, regression) = (manual("growth"), formula("area", GROWTH).effort(0.1));
    let together = regression.clone().per("dish").fit(&data).unwrap();
    let alone = regression.r#where(["dish=C"]).fit(&data).unwrap();
    for constant in alone.best().parameters() {
        let of_group = together.best().parameter(&format!("{}[C]", constant.name())).unwrap();
        assert_close(of_group.value(), constant.value(), 1e-7);
    }
}

#[test]
fn each_of_many_groups_reaches_its_own_minimum() {
    let rate = |g: f64| 0.05 * 1.01f64.powf(g) * if g % 7.0 == 3.0 { -0.1 } else { 1.0 };
    let data = grouped(300, 0.0, |g, x, _| (1.0 + g) * (-rate(g) * x).exp() + 2.0);
    let report = formula("y", "a*exp(-k*x)+c").per("g").effort(0.1).fit(&data).unwrap();
    for g in 0..300 {
        let found = report.best().parameter(&format!("k[{g}]")).unwrap().value();
        assert_close(found, rate(g.into()), 1e-6);
    }
}

#[test]
fn a_search_proves_terms_that_pooled_rows_hide() {
    // The slopes of x*z cancel over the groups.
    let data = grouped(6, 0.01, |g, x, z| (g - 2.5) * x * z + 0.5 * x);
    let regression = fit_of("y", Library::new()).per("g").shared(["x"]).max_terms(3);
    let report = regression.clone().fit(&data).unwrap();
    assert_eq!(report.best().terms(), ["x", "x*z"]);
    assert!(report.best().is_optimal() && report.best().coefficients()[1].is_nan());
    assert_close(report.best().coefficients()[0], 0.5, 0.01);
    let all = regression.strategy(Strategy::Exhaustive).top(20).fit(&data).unwrap();
    for model in all.models() {
        assert!(model.rss() >= report.best_of_size(model.size()).unwrap().rss() * (1.0 - 1e-9));
    }
}

#[test]
fn a_discovered_form_gets_constants_for_each_group() {
    let data = grouped(3, 0.0, |g, x, _| (2.3 + g) * x / (0.7 + 0.9 * g + x));
    let regression = fit_of("y", Library::new().discover(true)).per("g").ignore(["z"]).effort(0.03);
    let report = regression.fit(&data).unwrap();
    assert_eq!(report.best().parameters().len(), 6, "{}", report.best());
    assert!(report.best().predict(&data).unwrap().rrse().unwrap() < 1e-9);
}
