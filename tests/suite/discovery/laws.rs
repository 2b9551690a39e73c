//! Laws are found, and written as a person would write them.

use fastrand::Rng;
use sr_engine::{Band, Errors, Format, Model};

use super::{BRIEF, codes, curve, discovery, forms, saturation, skeleton};
use crate::data::{noise, planted, table, uniform};

#[test]
fn curves_with_inner_constants_are_exact() {
    type Case = ([f64; 2], fn(f64) -> f64, &'static str);
    let cases: [Case; 8] = [
        ([0.01, 1.1], |x| 212.7 * x / (0.064 + x), "212.7*x/(x+0.064)"),
        ([150.0, 1500.0], |x| 1.458e-6 * x.powf(1.5) / (x + 110.4), "1.458e-6*x^(3/2)/(x+110.4)"),
        ([0.0, 3.0], |x| 8.2 + 67.0 * (-1.9 * x).exp(), "8.2 + 67*exp(-1.9*x)"),
        ([0.5, 25.0], |x| 92.0 * (-4.1 * (-0.23 * x).exp()).exp(), "92*exp(-4.1*exp(-0.23*x))"),
        ([0.0, 8.0], |x| 2.2 * (-0.3 * x).exp() * (4.1 * x).cos(), "2.2*exp(-0.3*x)*cos(4.1*x)"),
        ([-9.0, 9.0], |x| 1.3 * (0.7 * x).atan(), "1.3*atan(0.7*x)"),
        ([-40.0, -1.0], |x| 3.1 * (-x).powf(0.37), "3.1*(-x)^0.37"),
        ([0.1, 9.0], |x| 2.0 * std::f64::consts::PI * x.sqrt(), "2*pi*sqrt(x)"),
    ];
    for (ends, law, expected) in cases {
        let report = discovery().fit(&curve(300, ends, 0.0, law)).unwrap();
        assert_eq!(report.best().to_string(), format!("y = {expected}"));
        assert_eq!(codes(&report), [], "{expected}");
        assert!(report.models().iter().all(|model| !model.is_optimal()) && !report.is_conclusive());
    }
}

#[test]
fn laws_of_several_columns_are_exact() {
    type Law = fn(f64, f64, f64) -> f64;
    let cases: [(Law, &str); 4] = [
        (|a, b, _| 0.023 * a.powf(0.8) * b.powf(0.4), "0.023*a^0.8*b^0.4"),
        (|a, b, c| a * b * b / (2.0 * c), "a*b^2/(2*c)"),
        (|a, b, c| 1.7 * (a - b) / c, "1.7*(a-b)/c"),
        (|a, b, c| c * (-2.6 * a / b).exp(), "c*exp(-2.6*a/b)"),
    ];
    for (law, expected) in cases {
        let report = discovery().fit(&planted(300, 0.0, law)).unwrap();
        assert_eq!(report.best().to_string(), format!("y = {expected}"));
    }
}

#[test]
fn an_exponent_is_simple_only_where_the_data_pin_it_down() {
    let laws = |share| {
        let data = curve(200, [0.2, 5.0], share, |x| 3.7 * x.powf(1.5));
        skeleton(discovery().effort(BRIEF).fit(&data).unwrap().best())
    };
    assert_eq!(laws(0.005), "y = #*x^(3/2)");
    assert_eq!(laws(0.1), "y = #*x^#");
}

#[test]
fn a_constant_that_stands_twice_is_one_parameter() {
    let hill = |x: f64| 5.3 * x.powf(2.7) / (41.0 + x.powf(2.7));
    let report = discovery().fit(&curve(300, [0.3, 12.0], 0.0, hill)).unwrap();
    assert_eq!(report.best().to_string(), "y = 5.3*x^2.7/(x^2.7+41)");
    assert_eq!(report.best().parameters().len(), 2);
}

#[test]
fn named_functions_replace_the_usual_ones() {
    let kinked = curve(300, [0.0, 10.0], 0.0, |x| (1.3 * x).min(6.1));
    let with = |names: &[&str]| discovery().library(forms().functions(names.iter().copied()));
    let best = with(&["min"]).fit(&kinked).unwrap().best().clone();
    assert!(best.to_string().contains("min(") && best.rss() < 1e-20, "{best}");
    let wave = curve(200, [0.0, 3.0], 0.0, |x| (1.3 * x).sin());
    let report = with(&["log"]).effort(BRIEF / 4.0).fit(&wave).unwrap();
    let is_barred =
        |model: &Model| ["sin", "cos", "exp"].iter().any(|name| model.to_string().contains(name));
    assert!(!report.models().iter().any(is_barred));
}

#[test]
fn a_noisy_law_is_an_ordinary_model() {
    let report = discovery().effort(BRIEF).fit(&saturation()).unwrap();
    let best = report.best();
    assert_eq!((skeleton(best).as_str(), best.errors()), ("y = #*x/(x+#)", Errors::Relative));
    assert_eq!(codes(&report), []);
    let half = &best.parameters()[0];
    assert!((half.value() - 1.9).abs() < 3.0 * half.std_error() && half.std_error() < 0.02);
    assert!((best.coefficients()[0] - 7.3).abs() < 3.0 * best.std_errors()[0]);
    assert_eq!(&Model::from_json(&best.to_json()).unwrap(), best);
    assert!(Format::ALL.iter().all(|&format| best.export(format).contains("7.")));

    // The band grows with the value, and so covers small and large ones alike.
    for ends in [[0.05, 0.3], [8.0, 12.0]] {
        let fresh = curve(2000, ends, 0.01, |x| 7.3 * x / (1.9 + x));
        let band = best.predict_interval(&fresh, Band::Prediction, 0.9).unwrap();
        let limits = band.lower().unwrap().iter().zip(band.upper().unwrap());
        let inside = limits
            .zip(fresh.numbers("y").unwrap())
            .filter(|((low, high), y)| (*low..*high).contains(y));
        assert!((1700..1900).contains(&inside.count()), "{ends:?}");
    }
}

#[test]
fn other_units_change_only_the_constants() {
    let mut random = Rng::with_seed(8);
    let hours = uniform(&mut random, 150, 0.1, 12.0);
    let dose = |t: f64| 9.0 * ((-0.2 * t).exp() - (-1.3 * t).exp());
    let level: Vec<f64> = hours.iter().map(|&t| dose(t) + 0.03 * noise(&mut random)).collect();
    let [a, b] = [(1.0, 1.0), (60.0, 1e-6)].map(|(of_time, of_level)| {
        let scaled = |values: &[f64], unit: f64| values.iter().map(|value| value * unit).collect();
        let data = table([("t", scaled(&hours, of_time)), ("y", scaled(&level, of_level))]);
        let best = discovery().effort(4.0 * BRIEF).fit(&data).unwrap().best().clone();
        (best.complexity(), scaled(best.predict(&data).unwrap().values(), of_level.recip()))
    });
    let (first, second): (&Vec<f64>, &Vec<f64>) = (&a.1, &b.1);
    assert_eq!(a.0, b.0);
    assert!(first.iter().zip(second).all(|(a, b)| (a - b).abs() < 0.02));
}

#[test]
fn idle_columns_and_many_rows_do_not_hide_a_law() {
    let (mut random, rows) = (Rng::with_seed(4), 20_000);
    let x: Vec<Vec<f64>> = (0..50).map(|_| uniform(&mut random, rows, 1.0, 5.0)).collect();
    let y = (0..rows).map(|row| 3.1 * x[7][row] / (2.2 + x[31][row])).collect();
    let columns = (0..).zip(x).map(|(at, values)| (format!("x{at}"), values));
    let data = table(columns.chain([("y".to_owned(), y)]));
    let report = discovery().library(forms().degree(1)).max_terms(3).fit(&data).unwrap();
    assert_eq!(
        (report.best().to_string().as_str(), report.best().rows()),
        ("y = 3.1*x7/(x31+2.2)", rows)
    );
}

#[test]
fn levels_of_a_category_get_their_own_constants() {
    let x = uniform(&mut Rng::with_seed(2), 200, 0.0, 4.0);
    let sites = ["east", "west"].repeat(100);
    let y = (0..200).map(|row| 2.4 * (-0.7 * x[row]).exp() + 1.1 * (row % 2) as f64).collect();
    let data = table([("x", x), ("y", y)]).with_categories("site", &sites).unwrap();
    let best = discovery().fit(&data).unwrap().best().to_string();
    assert_eq!(best, "y = 1.1*I(site=west) + 2.4*exp(-0.7*x)");
}
