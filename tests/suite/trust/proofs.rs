//! Proofs in libraries with duplicate or dependent candidates.

use fastrand::Rng;
use sr_engine::{Library, Model, Narx, Prove, Regression, Rules, Strategy, read_table};

use crate::backends::cpu;
use crate::data::{Design, linear, noise, sample, table, uniform};

#[test]
fn hierarchy_sees_a_product_that_duplicates_another_in_any_order_of_the_columns() {
    let mut random = Rng::with_seed(4);
    let [n, t, v] = [(); 3].map(|()| uniform(&mut random, 40, 1.0, 9.0));
    let p = (0..40).map(|row| 8.3 * n[row] * t[row] / v[row]).collect();
    let y = (0..40)
        .map(|row| 5.0 * n[row] - 3.0 * t[row] + n[row] * t[row] + 0.01 * noise(&mut random));
    let y: Vec<f64> = y.collect();
    let mut columns = [("p", p), ("v", v), ("n", n), ("t", t), ("y", y)];
    for _ in 0..columns.len() {
        columns.rotate_left(1);
        let search = Regression::new("y").rules(Rules::new().hierarchy()).max_terms(3);
        let report = search.fit(&table(columns.clone())).unwrap();
        assert!(report.best().is_optimal() && report.best().rss() < 0.01, "{}", report.best());
    }
}

#[test]
fn an_exhaustive_search_beyond_the_rank_is_conclusive() {
    let report =
        linear().strategy(Strategy::Exhaustive).max_terms(12).fit(&Design::dependent(1).table());
    let report = report.unwrap();
    assert!(report.is_conclusive() && report.models().len() == 9);
}

#[test]
fn a_size_that_wins_from_under_its_ceiling_has_its_true_runners_up() {
    let mut random = Rng::with_seed(1);
    let mut draw = || Vec::from_iter((0..200).map(|_| noise(&mut random)));
    let mut x = Vec::from_iter((0..520).map(|_| draw()));
    let mix = |a: &[f64], share: f64, b: &[f64]| {
        Vec::from_iter(a.iter().zip(b).map(|(a, b)| a + share * b))
    };
    // Only three columns together show the signal, so no greedy step finds them.
    let signal = draw();
    x[2] = mix(&mix(&x[0], 1.0, &x[1]), 0.05, &signal);
    (x[3], x[4]) = (mix(&x[2], 0.005, &draw()), mix(&x[1], 0.005, &draw()));
    let target = ("y".to_owned(), mix(&signal, 0.3, &draw()));
    let data = table([target].into_iter().chain((0..).map(|place| format!("x{place}")).zip(x)));
    let [best, sizes] = [Prove::Best, Prove::Sizes].map(|prove| {
        let regression = Regression::new("y").library(Library::new().degree(1)).engine(&cpu());
        let report = regression.max_terms(3).top(3).prove(prove).fit(&data).unwrap();
        Vec::from_iter(report.models().iter().filter(|model| model.size() == 3).map(Model::terms))
    });
    assert_eq!(best, sizes);
}

#[test]
fn a_gap_holds_where_the_rss_overflows() {
    let mut random = Rng::with_seed(2);
    let [a, b] = [(); 2].map(|()| uniform(&mut random, 30, 1.0, 2.0));
    let y = a.iter().map(|a| 1e160 * (a + 0.01 * noise(&mut random))).collect();
    let regression = Regression::new("y").library(Library::new().degree(1)).max_terms(1).top(2);
    let report = regression.engine(&cpu()).fit(&table([("a", a), ("b", b), ("y", y)])).unwrap();
    assert_eq!(report.gap(&report.models()[0]), Some(0.0));
    assert!(report.gap(&report.models()[1]).unwrap() > 100.0);
}

#[test]
fn the_size_that_a_free_run_chooses_is_proved_too() {
    let read = |name| read_table(sample(name)).unwrap();
    let narx = Narx::new(["level"]).inputs(["pump"]).prove(Prove::Best).engine(&cpu());
    let report = narx.fit_validated(&read("tank.csv"), &read("tank_check.csv")).unwrap();
    assert!(report.equations()[0].models().iter().all(Model::is_optimal));
}
