//! No nonsense between the rows, and a word where a model may mislead.

use fastrand::Rng;
use sr_engine::{DiagnosticCode, Library, Loss, Regression, Table, read_table};

use super::{BRIEF, codes, curve, discovery, forms, skeleton};
use crate::backends::cpu;
use crate::data::{noise, sample, table, uniform};

fn expansion() -> Regression {
    Regression::new("y").library(Library::new().expand(2)).max_terms(3).engine(&cpu())
}

/// Every model between its `ends` stays within the data's values, widened by their spread.
fn assert_tame(regression: &Regression, data: &Table<'_>, ends: [f64; 2]) {
    let y = data.numbers("y").unwrap();
    let (low, high) = y.iter().fold((y[0], y[0]), |(low, high), &y| (low.min(y), high.max(y)));
    let dense = (0..=4000).map(|at| ends[0] * (ends[1] / ends[0]).powf(f64::from(at) / 4000.0));
    let best = regression.fit(data).unwrap().best().clone();
    let values = best.predict(&table([("x", dense.collect())])).unwrap().values().to_vec();
    let travel: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum();
    assert!(travel < 3.0 * (high - low), "{best} travels {travel}");
}

#[test]
fn a_few_settings_of_a_column_give_no_wave_through_them() {
    let mut random = Rng::with_seed(1);
    let levels = [(300.0, 84.0), (350.0, 70.0), (400.0, 41.0), (450.0, 38.0), (500.0, 19.0)];
    let rows = || levels.iter().cycle().take(150);
    let y = rows().map(|(_, y)| y + 0.3 * noise(&mut random)).collect();
    let data = table([("x", rows().map(|(x, _)| *x).collect()), ("y", y)]);
    assert_tame(&discovery().effort(BRIEF), &data, [300.0, 500.0]);
    assert_tame(&expansion(), &data, [300.0, 500.0]);
}

#[test]
fn scattered_rows_over_decades_give_no_pole_between_them() {
    let mut random = Rng::with_seed(6);
    let x: Vec<f64> = uniform(&mut random, 60, -4.0, 8.0).into_iter().map(f64::exp).collect();
    let y = x.iter().map(|x| 8.0 * x.powf(0.75) * (0.6 * noise(&mut random)).exp()).collect();
    let ends = x.iter().fold([x[0]; 2], |[low, high], &x| [low.min(x), high.max(x)]);
    let data = table([("x", x), ("y", y)]);
    assert_tame(&discovery().effort(BRIEF), &data, ends);
    assert_tame(&expansion(), &data, ends);
}

#[test]
fn a_misprint_in_a_short_table_gets_no_term_of_its_own() {
    let mut random = Rng::with_seed(5);
    let x: Vec<f64> = (0..22).map(|row| 1.0 + 0.5 * f64::from(row)).collect();
    let mut y: Vec<f64> =
        x.iter().map(|x| 4.3 * (-0.57 * x).exp() * (1.0 + 0.002 * noise(&mut random))).collect();
    y[6] *= 1.2;
    let report = discovery().effort(6.0 * BRIEF).fit(&table([("x", x), ("y", y)])).unwrap();
    assert_eq!(skeleton(report.best()), "y = #*exp(-#*x)");
}

#[test]
fn several_misprints_in_a_longer_table_get_no_spike() {
    let mut random = Rng::with_seed(6);
    let [a, b] = [(); 2].map(|()| uniform(&mut random, 160, 1.0, 5.0));
    let mut y: Vec<f64> = a.iter().map(|a| 6.3 / a + 1e-3 * noise(&mut random)).collect();
    let mut by_b: Vec<usize> = (0..160).collect();
    by_b.sort_by(|&one, &other| b[one].total_cmp(&b[other]));
    // A steep power of b could meet those at the ends of its range.
    for (rank, error) in [(0, 0.9), (40, -0.3), (80, 0.4), (120, -0.5), (159, 1.1)] {
        y[by_b[rank]] += error;
    }
    let report = discovery().effort(4.0 * BRIEF).fit(&table([("a", a), ("b", b), ("y", y)]));
    assert_eq!(skeleton(report.unwrap().best()), "y = #/a");
}

#[test]
fn the_rounding_of_a_handbook_gets_no_term_of_its_own() {
    let x: Vec<f64> = (0..20).map(|row| 1.0 + 0.5 * f64::from(row)).collect();
    let y = x.iter().map(|x| (430.0 * (-1.1 * x).exp() * 100.0).round() / 100.0).collect();
    let report = discovery().effort(6.0 * BRIEF).fit(&table([("x", x), ("y", y)])).unwrap();
    assert_eq!(skeleton(report.best()), "y = #*exp(-#*x)");
}

#[test]
fn the_poles_of_a_tangent_are_named() {
    let report = discovery().fit(&curve(300, [0.0, 3.0], 0.0, |x| 1.7 * x.tan())).unwrap();
    assert_eq!(
        (report.best().to_string().as_str(), codes(&report)),
        ("y = 1.7*tan(x)", vec![DiagnosticCode::Pole])
    );
}

#[test]
fn a_cotangent_has_no_pole_where_its_tangent_has() {
    let report = discovery().fit(&curve(300, [0.3, 2.8], 0.0, |x| 1.7 / x.tan())).unwrap();
    assert_eq!((report.best().to_string().as_str(), codes(&report)), ("y = 1.7/tan(x)", vec![]));
}

#[test]
fn a_true_pole_is_found_and_named() {
    let report = discovery().fit(&curve(300, [0.0, 5.0], 0.0, |x| 1.7 / (x - 2.3))).unwrap();
    assert_eq!(report.best().to_string(), "y = 1.7/(x-2.3)");
    assert_eq!(codes(&report), [DiagnosticCode::Pole]);
}

#[test]
fn noise_has_no_law() {
    let mut random = Rng::with_seed(9);
    let [a, b] = [(); 2].map(|()| uniform(&mut random, 150, 1.0, 5.0));
    let y = (0..150).map(|_| 3.0 + noise(&mut random)).collect();
    let report = discovery().effort(BRIEF).fit(&table([("a", a), ("b", b), ("y", y)])).unwrap();
    assert_eq!(report.best().terms(), ["1"]);
    assert!(codes(&report).contains(&DiagnosticCode::NoSignal));
}

#[test]
fn an_approximation_says_that_it_is_one() {
    let steps = curve(300, [0.0, 9.0], 0.001, |x| 1.0 + x.floor());
    let report = discovery().library(forms().functions(["log"])).effort(BRIEF / 4.0).fit(&steps);
    assert!(codes(&report.unwrap()).contains(&DiagnosticCode::LackOfFit));

    let report =
        expansion().fit(&curve(300, [0.01, 1.1], 0.0, |x| 212.7 * x / (0.064 + x))).unwrap();
    let warning =
        report.diagnostics().iter().find(|warning| warning.code() == DiagnosticCode::LackOfFit);
    assert!(warning.unwrap().message().contains("discover"));
}

#[test]
fn a_narrow_range_leaves_rivals() {
    let report =
        discovery().effort(BRIEF).fit(&curve(40, [2.0, 2.2], 0.06, |x| x.powf(1.5))).unwrap();
    assert!(codes(&report).contains(&DiagnosticCode::AmbiguousTerms), "{:?}", report.warnings());
}

#[test]
fn tables_at_the_edges_give_a_law_or_an_error() {
    let x: Vec<f64> = (1..=30).map(f64::from).collect();
    let of = |law: fn(f64) -> f64| x.iter().map(|&x| law(x)).collect::<Vec<f64>>();
    let fit = |x: Vec<f64>, y: Vec<f64>| {
        discovery().effort(BRIEF / 4.0).fit(&table([("x", x), ("y", y)]))
    };
    let equation = |x, y| fit(x, y).unwrap().best().to_string();
    assert_eq!(equation(x.clone(), of(|_| 4.2)), "y = 4.2");
    assert_eq!(equation(of(|x| 1e150 * x), of(|x| 1e-150 * 3.7 * x)), "y = 3.7e-300*x");
    assert_eq!(fit(vec![1.0, 2.0], vec![3.0, 4.7]).unwrap().best().size(), 1);
    assert!(fit(of(|_| 1.0), x.clone()).is_err() && fit(x.clone(), of(|_| 0.0)).is_err());
}

/// Sixty rows of a saturation curve, of which `count` lie 20 to 60 deviations too high.
fn with_outliers(seed: u64, count: usize) -> Table<'static> {
    let mut random = Rng::with_seed(seed);
    let x = uniform(&mut random, 60, 0.1, 10.0);
    let mut y = Vec::from_iter(x.iter().map(|x| 5.0 * x / (1.3 + x) + 0.05 * noise(&mut random)));
    y.iter_mut().zip(uniform(&mut random, count, 1.0, 3.0)).for_each(|(y, error)| *y += error);
    table([("x", x), ("y", y)])
}

#[test]
fn forms_that_bend_to_outliers_do_not_crowd_out_the_law() {
    for (seed, count, loss) in
        [(1, 3, Loss::Squared), (2, 3, Loss::Squared), (3, 3, Loss::Huber), (4, 6, Loss::Huber)]
    {
        let report =
            discovery().loss(loss).effort(4.0 * BRIEF).fit(&with_outliers(seed, count)).unwrap();
        assert_eq!(skeleton(report.best()), "y = #*x/(x+#)", "{seed}");
        assert!(codes(&report).contains(&DiagnosticCode::Outliers), "{seed}");
    }
}

#[test]
fn under_hubers_loss_a_cluster_gets_no_notch_and_a_real_peak_stays() {
    let robust = discovery().loss(Loss::Huber).effort(4.0 * BRIEF);
    let gauge = read_table(sample("gauge.csv")).unwrap();
    let [x, y] = ["load", "signal"].map(|name| gauge.numbers(name).unwrap().to_vec());
    assert_eq!(robust.fit(&table([("x", x), ("y", y)])).unwrap().best().terms(), ["1", "x"]);

    let peaked = curve(120, [0.0, 10.0], 0.01, |x| 2.0 + 3.0 * (-4.3 * (x - 6.1).powi(2)).exp());
    let best = robust.fit(&peaked).unwrap().best().clone();
    assert!(
        (best.predict(&table([("x", vec![6.1])])).unwrap().values()[0] - 5.0).abs() < 0.2,
        "{best}"
    );
}

#[test]
fn a_fit_within_the_error_bars_does_not_outdo_a_simpler_one_unmentioned() {
    let kinetics = read_table(sample("kinetics.csv")).unwrap();
    let regression = Regression::new("log(k)").sigma("k_err/k").library(forms()).engine(&cpu());
    let report = regression.effort(4.0 * BRIEF).fit(&kinetics).unwrap();
    let said = format!("{} {}", report.best(), report.warnings().join(" "));
    assert!(said.contains("/T"), "{said}");
}
