//! Generated and screened libraries.

use fastrand::Rng;
use sr_engine::{Intercept, Library, Model, Narx, Regression, Screening, Strategy};

use crate::backends::{cpu, gpus, same_on};
use crate::data::{Design, linear, noise, planted, table, uniform};
use crate::ode_data::{Plant, cubic};

fn expanded(depth: usize) -> Regression {
    Regression::new("y").library(Library::new().expand(depth)).max_terms(3).engine(&cpu())
}

type Law = fn(f64, f64, f64) -> f64;

#[test]
fn laws_are_found_in_their_simplest_form_with_and_without_noise() {
    let laws: [(usize, Law, &[&str]); 8] = [
        (1, |a, b, c| a * b * b / c.exp() + b / a, &["a*b^2/exp(c)", "b/a"]),
        (2, |a, b, c| a * b * (2.0 * c).sin(), &["a*b*sin(2*c)"]),
        (1, |a, b, c| 3.0 * a.powi(5) * b.sqrt() / c.powf(2.5), &["a^5*sqrt(b)/c^2.5"]),
        (1, |a, b, c| a * b * b * c.sin(), &["a*b^2*sin(c)"]),
        (1, |a, b, c| 7.0 + a * a * b / (1.0 + c), &["1", "a^2*b/(1+c)"]),
        (
            1,
            |a, b, c| a.powf(2.5) * b / c - 9.0 * c.powf(1.5) / (a * b.sqrt()),
            &["a^2.5*b/c", "c^1.5/(a*sqrt(b))"],
        ),
        (2, |a, b, c| a * (-b / c).exp() / c, &["a/(c*exp(b/c))"]),
        (2, |a, b, c| c.powi(3) / (a * a + b * b).sqrt(), &["c^3/sqrt(a^2+b^2)"]),
    ];
    for (depth, law, terms) in laws {
        for deviation in [0.0, 1e-3] {
            let report = expanded(depth).fit(&planted(300, deviation, law)).unwrap();
            let mut found = report.best().terms();
            found.sort();
            assert_eq!(found, terms, "{deviation}: {}", report.best());
            assert!(
                report.models().iter().all(|model| !model.is_optimal()) && !report.is_conclusive()
            );
            // Only an exact fit shows that the columns' units suit a function or a sum.
            let is_scaled = terms
                .iter()
                .any(|term| term.contains("exp(") || term.contains("sin(") || term.contains('+'));
            let warnings = report.warnings();
            assert_eq!(warnings.len(), usize::from(is_scaled && deviation > 0.0), "{warnings:?}");
            assert!(warnings.iter().all(|warning| warning.contains("other units")));
            assert_eq!(&Model::from_json(&report.best().to_json()).unwrap(), report.best());
        }
    }
}

#[test]
fn the_deepest_level_streams_within_its_budget_and_says_so() {
    let data = planted(3000, 0.0, |a, b, c| a / ((b + c) * (b + c) + a.cos()));
    let report = expanded(3).max_terms(1).fit(&data).unwrap();
    assert!(
        report.warnings()[0].contains("of which the simplest 195312 were screened"),
        "{:?}",
        report.warnings()
    );
    let data = planted(3000, 0.0, |a, b, c| a * (b * c).sin().exp());
    assert!(expanded(3).fit(&data).unwrap().best().predict(&data).unwrap().rrse().unwrap() < 1e-13);
}

#[test]
fn zeros_signs_and_weights_do_not_hide_a_product() {
    let mut random = Rng::with_seed(3);
    let [mut a, b, w] = [(-2.0, 2.0), (-3.0, -1.0), (0.1, 9.0)]
        .map(|(low, high)| uniform(&mut random, 200, low, high));
    a[7] = 0.0;
    let y = a.iter().zip(&b).map(|(a, b)| 2.0 * a.powi(5) / b.powi(4)).collect();
    let report =
        expanded(2).weights("w").fit(&table([("a", a), ("b", b), ("w", w), ("y", y)])).unwrap();
    assert_eq!(report.best().to_string(), "y = 2*a^5/b^4");
}

#[test]
fn pure_noise_and_a_few_rows_are_not_explained_by_generated_terms() {
    let report = expanded(2).fit(&planted(200, 1.0, |_, _, _| 5.0)).unwrap();
    assert_eq!(report.best().terms(), ["1"]);
    let report = expanded(2).fit(&planted(7, 0.01, |a, _, _| a.powf(1.5))).unwrap();
    assert_eq!(report.models().len(), 1);
    assert!(report.warnings()[0].contains("no model of over 1 term was sought"));
}

#[test]
fn either_screen_thins_an_ordinary_library_and_counts_it_whole() {
    let design = Design::correlated(4, 1500, 300, 0.3, 3);
    let expected = linear().max_terms(3).fit(&design.table()).unwrap();
    for &screening in Screening::ALL {
        let library = Library::new().degree(1).screen(screening);
        let report =
            linear().library(library).strategy(Strategy::Exhaustive).fit(&design.table()).unwrap();
        assert_eq!(
            (report.best().terms(), report.candidates()),
            (expected.best().terms(), 301),
            "{screening}"
        );
        assert!(
            (report.best().score() - expected.best().score()).abs() < 1e-8
                && !report.best().is_optimal()
        );
    }
    let mrmr = expanded(2).library(Library::new().expand(2).screen(Screening::Mrmr));
    let report = mrmr.fit(&planted(1000, 1e-3, |a, b, c| (a * b).sin() + (c * c).cos())).unwrap();
    assert_eq!(report.best().terms().len(), 2, "{}", report.best());
    assert!(report.best().r2() > 0.9999);
}

#[test]
fn every_device_gathers_the_same_terms() {
    let data = planted(120, 0.01, |a, b, c| a * (b / c).sin() + (a * c).cos());
    let library = Library::new()
        .degree(1)
        .expand(2)
        .functions(["exp", "log", "sin", "cos", "tan", "tanh", "cosh", "cbrt"]);
    let regression = expanded(2).library(library).intercept(Intercept::Always);
    let report = same_on(&gpus(), |engine| {
        let report = regression.clone().engine(engine).fit(&data).unwrap();
        let on_gpu = |name| {
            report.stages().iter().any(|stage| stage.name() == name && stage.devices()[0] != "cpu")
        };
        assert_eq!(on_gpu("scan"), on_gpu("gram"));
        report
    });
    assert!(report.best().r2() > 0.999, "{}", report.best());
}

#[test]
fn dynamic_systems_take_generated_terms() {
    let (u, mut y) = (uniform(&mut Rng::with_seed(2), 300, 0.5, 2.0), vec![1f64; 300]);
    (1..300).for_each(|t| y[t] = 0.5 * y[t - 1] + (y[t - 1] * u[t - 1]).cos());
    let narx = Narx::new(["y"]).library(Library::new().expand(2)).engine(&cpu());
    let system = narx.fit(&table([("u", u), ("y", y)])).unwrap().best();
    assert_eq!(system.to_string(), "y[t] = 0.5*y[t-1] + 1*cos(y[t-1]*u[t-1])");

    let field = |s: &[f64], _| vec![s[1], -3.0 * s[0].sin() - 0.2 * s[1]];
    let truth: &[&[_]] = &[&[("y", 1.0)], &[("y", -0.2), ("sin(x)", -3.0)]];
    let pendulum = Plant { field, start: &[2.9, 0.0], truth, length: 20.0 };
    let recording = pendulum.record(pendulum.even(1000)).noisy(1e-3, 1);
    pendulum
        .found_in(&recording.fit(&cubic().library(Library::new().expand(1)).max_terms(4)), 0.01);
}

#[test]
fn what_cannot_be_generated_is_refused() {
    let data = planted(30, 0.1, |a, _, _| a);
    for (regression, complaint) in [
        (expanded(4), "expand: 4 is more than 3"),
        (expanded(1).strategy(Strategy::Full), "takes no generated or screened library"),
        (expanded(1).ignore(["a", "b", "c"]), "no numeric feature"),
    ] {
        assert!(regression.fit(&data).unwrap_err().to_string().contains(complaint), "{complaint}");
    }
}

#[test]
fn a_root_of_a_difference_is_found_in_either_order_of_the_columns() {
    let mut random = Rng::with_seed(5);
    let [v, c] = [(1.0, 2.0), (3.0, 10.0)].map(|(low, high)| uniform(&mut random, 200, low, high));
    let y = v.iter().zip(&c).map(|(v, c)| c / (c * c - v * v).sqrt()).collect();
    let data = table([("v", v), ("c", c), ("y", y)]);
    for features in [["v", "c"], ["c", "v"]] {
        let report = expanded(2).features(features).fit(&data).unwrap();
        assert_eq!(report.best().to_string(), "y = 1*c/sqrt(c^2-v^2)");
    }
}

#[test]
fn an_exact_sum_of_products_is_not_replaced_by_an_imitation() {
    let data = planted(300, 0.0, |a, b, c| a * (a * a + b * b + c * c));
    let mut terms = expanded(3).fit(&data).unwrap().best().terms();
    terms.sort();
    assert_eq!(terms, ["a*b^2", "a*c^2", "a^3"]);
}

#[test]
fn noise_does_not_buy_a_longer_expression_than_the_truth() {
    let laws: [(f64, Law, &[&str]); 4] = [
        (1.0, |_, _, _| 5.0, &["1"]),
        (0.01, |a, b, _| 3.0 * a + b, &["a", "b"]),
        (0.05, |a, b, _| 2.0 * a + 2.03 * b, &["a", "b"]),
        (0.1, |a, b, c| 1.0 + 0.7 * a + 2.3 * b * b - 1.4 * a * c, &["1", "a", "a*c", "b^2"]),
    ];
    for seed in 0..4 {
        let mut random = Rng::with_seed(seed);
        for (deviation, law, terms) in laws {
            let [a, b, c] = [(); 3].map(|()| uniform(&mut random, 200, 1.0, 3.0));
            let y = (0..200).map(|at| law(a[at], b[at], c[at]) + deviation * noise(&mut random));
            let y = y.collect();
            let data = table([("a", a), ("b", b), ("c", c), ("y", y)]);
            let report = expanded(2).max_terms(5).fit(&data).unwrap();
            // The library's own terms may err as they do without the generated ones.
            let plain = Regression::new("y").max_terms(5).engine(&cpu()).fit(&data).unwrap();
            let found = report.best().terms();
            assert!(found == terms || found == plain.best().terms(), "seed {seed}: {found:?}");
        }
    }
}

#[test]
fn a_short_table_gets_a_logarithm_and_no_polynomial_in_its_place() {
    let mut random = Rng::with_seed(2);
    let is_found = |_: &usize| {
        let x = uniform(&mut random, 20, 100.0, 600.0);
        let y = x.iter().map(|x| 3.0 - 4.0 * x.ln() + 0.2 * noise(&mut random)).collect();
        expanded(2).fit(&table([("x", x), ("y", y)])).unwrap().best().terms() == ["1", "log(x)"]
    };
    let found = (0..10).filter(is_found).count();
    assert!(found >= 7, "{found}");
}
