//! Huber's loss, outcomes and counts.

use fastrand::Rng;
use sr_engine::DiagnosticCode::{Dispersion, Separation};
use sr_engine::{Band, Intercept, Library, Loss, Model, Regression, Strategy};

use super::{assert_constants, fit_of, formula, manual, message};
use crate::backends::fit_everywhere;
use crate::data::{Design, linear, planted, table};
use crate::reference::assert_close;

#[test]
fn an_outcome_gets_the_fit_of_most_likelihood_on_every_device() {
    let (library, data) = (Library::new().degree(1).functions(["log"]), manual("response"));
    let regression = Regression::new("responded").library(library).loss(Loss::Logistic);
    let report = fit_everywhere(&regression.max_terms(3), &data);
    let model = Model::from_json(&report.best().to_json()).unwrap();
    assert_constants(
        &model,
        &[
            ("1", -4.8459913411, 0.8814512758),
            ("age", 0.4401453357, 0.1212600036),
            ("log(dose)", 2.328606714, 0.3219293402),
        ],
    );
    assert_close(model.rss(), 118.1245085, 1e-9);
    assert_eq!((model.outcomes(), model.is_optimal()), (Some(["no", "yes"]), true));
    let new = table([("dose", vec![1.0]), ("age", vec![5.0])]);
    let band = model.predict_interval(&new, Band::Confidence, 0.99).unwrap();
    assert_close(
        band.values()[0],
        1.0 / (1.0 + (4.8459913411 - 5.0 * 0.4401453357f64).exp()),
        1e-6,
    );
    assert!(band.lower().unwrap()[0] > 0.0);
    assert!(model.predict_interval(&new, Band::Prediction, 0.9).is_err());
}

#[test]
fn a_logistic_proof_agrees_with_the_fit_of_every_subset() {
    for seed in 0..4 {
        let mut design = Design::correlated(seed, 60, 6, 0.6, 2);
        design.y.iter_mut().for_each(|y| *y = f64::from(*y > 0.3));
        let (data, names) = (design.table(), design.names());
        let logistic = linear().loss(Loss::Logistic).intercept(Intercept::Always);
        let report = logistic.clone().max_terms(4).fit(&data).unwrap();
        let mut least = [f64::INFINITY; 5];
        for set in (1..64u32).filter(|set| set.count_ones() <= 3) {
            let features = (0..6).filter(|at| set >> at & 1 == 1).map(|at| &names[at]);
            let full = logistic.clone().features(features).strategy(Strategy::Full);
            let size = 1 + set.count_ones() as usize;
            least[size] = least[size].min(full.fit(&data).unwrap().best().rss());
        }
        for (size, &least) in least.iter().enumerate().take(5).skip(2) {
            let best = report.best_of_size(size).unwrap();
            assert!(best.is_optimal());
            assert_close(best.rss(), least, 1e-9);
        }
    }
}

#[test]
fn separated_outcomes_get_a_warning_and_finite_coefficients() {
    let data = planted(40, 0.0, |a, _, _| f64::from(a > 3.0));
    let report = linear().loss(Loss::Logistic).fit(&data).unwrap();
    assert!(message(&report, Separation).is_some() && !report.best().is_optimal());
    assert_eq!(report.best().terms(), ["1", "a"]);
    assert!(report.best().coefficients().iter().all(|value| value.abs() < 100.0));
}

#[test]
fn counts_that_vary_too_much_say_so() {
    let regression = formula("rint(dose)", "a+b*age").loss(Loss::Poisson);
    let report = regression.fit(&manual("response")).unwrap();
    assert_constants(
        report.best(),
        &[("a", 1.90414145476, 0.0655729384), ("b", -0.01754108133, 0.01239022685)],
    );
    assert_close(report.best().rss(), 1619.494763, 1e-9);
    assert!(message(&report, Dispersion).is_some());
}

#[test]
fn a_huber_fit_solves_its_estimating_equations() {
    let data = manual("gauge");
    let report = fit_of("signal", Library::new()).loss(Loss::Huber).fit(&data).unwrap();
    assert_eq!(report.best().terms(), ["1", "load"]);
    assert!(report.models().iter().all(|model| !model.is_optimal()));
    let (prediction, signal) =
        (report.best().predict(&data).unwrap(), data.numbers("signal").unwrap());
    let errors: Vec<f64> = signal.iter().zip(prediction.values()).map(|(y, fit)| y - fit).collect();
    let mut sizes: Vec<f64> = errors.iter().map(|error| error.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let bend = 1.345 * sizes[12] / 0.6745;
    for power in 0..2 {
        let pulls = errors.iter().zip(data.numbers("load").unwrap());
        let pull: f64 = pulls.map(|(e, x)| e.clamp(-bend, bend) * (x / 100.0).powi(power)).sum();
        assert!(pull.abs() < 1e-6 * bend, "{pull}");
    }
}

#[test]
fn a_law_is_discovered_among_gross_errors() {
    let mut random = Rng::with_seed(1);
    let x: Vec<f64> = (1..=80).map(|row| 0.1 * f64::from(row)).collect();
    let gross = |row: usize| if row % 9 == 4 { 3.0 } else { 0.0 };
    let mut measured = |(row, x): (usize, &f64)| {
        7.3 * x / (1.9 + x) + 0.002 * crate::data::noise(&mut random) + gross(row)
    };
    let y = x.iter().enumerate().map(&mut measured).collect();
    let regression = fit_of("y", Library::new().discover(true)).loss(Loss::Huber).effort(0.03);
    let report = regression.fit(&table([("x", x), ("y", y)])).unwrap();
    let at_one = report.best().predict(&table([("x", vec![1.0])])).unwrap().values()[0];
    assert_close(at_one, 7.3 / 2.9, 2e-3);
}
