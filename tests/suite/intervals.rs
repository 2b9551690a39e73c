//! Intervals hold what they promise, in seeded simulations.

use fastrand::Rng;
use sr_engine::{
    Band, Library, Model, Narx, Ode, Prediction, Regression, Rules, Strategy, System, Table,
};

use crate::backends::cpu;
use crate::data::{first_order, noise, table, uniform};
use crate::reference::assert_close;

const LEVEL: f64 = 0.9;

#[derive(Default)]
struct Coverage {
    hits: usize,
    count: usize,
}

impl Coverage {
    fn add_one(&mut self, (low, high): (f64, f64), truth: f64) {
        self.count += usize::from(!low.is_nan());
        self.hits += usize::from((low..=high).contains(&truth));
    }

    fn add(&mut self, prediction: &Prediction, truths: &[f64]) {
        let ends = prediction.lower().unwrap().iter().zip(prediction.upper().unwrap());
        ends.zip(truths).for_each(|((&low, &high), &truth)| self.add_one((low, high), truth));
    }

    /// A confidence band is to hold the column `mean`, and any other band `y`.
    fn add_band(&mut self, model: &Model, test: &Table<'_>, band: Band) {
        let truths = test.numbers(if band == Band::Confidence { "mean" } else { "y" }).unwrap();
        self.add(&model.predict_interval(test, band, LEVEL).unwrap(), truths);
    }

    fn share(&self, what: &str) -> f64 {
        let share = self.hits as f64 / self.count as f64;
        println!("{what}: {:.1}% of {}", 100.0 * share, self.count);
        share
    }

    #[track_caller]
    fn check(&self, what: &str) {
        let share = self.share(what);
        assert!((0.87..=0.93).contains(&share), "{what} covers {share}");
    }
}

/// Columns a, b, c, a weight w, the `mean` of `law`, and y with an `error` over the root of the weight.
fn drawn(
    random: &mut Rng,
    rows: usize,
    law: fn(f64, f64) -> f64,
    error: fn(&mut Rng) -> f64,
    weighted: bool,
) -> Table<'static> {
    let [a, b, c] = [(); 3].map(|()| uniform(random, rows, 1.0, 5.0));
    let w = if weighted { uniform(random, rows, 0.05, 9.0) } else { vec![1.0; rows] };
    let mean: Vec<f64> = a.iter().zip(&b).map(|(&a, &b)| law(a, b)).collect();
    let y = mean.iter().zip(&w).map(|(mean, w)| mean + error(random) / w.sqrt()).collect();
    table([("a", a), ("b", b), ("c", c), ("w", w), ("mean", mean), ("y", y)])
}

fn regression() -> Regression {
    Regression::new("y").features(["a", "b", "c"]).weights("w").max_terms(5).engine(&cpu())
}

fn reloaded(model: &Model) -> Model {
    let loaded = Model::from_json(&model.to_json()).unwrap();
    assert_eq!(&loaded, model);
    loaded
}

#[test]
fn prediction_bands_cover_after_a_search_and_the_rest_without_one() {
    let known = regression().library(Library::new().degree(0).term("a*b")).strategy(Strategy::Full);
    for weighted in [false, true] {
        let mut random = Rng::with_seed(1);
        let [mut new, mut mean, mut slope, mut chosen] = [(); 4].map(|()| Coverage::default());
        for _ in 0..600 {
            let law = |a: f64, b: f64| 4.0 + 2.0 * a * b;
            let mut draw = |rows| drawn(&mut random, rows, law, |rng| 0.2 * noise(rng), weighted);
            let (train, test) = (draw(60), draw(10));
            let [searched, given] =
                [&regression(), &known].map(|search| reloaded(search.fit(&train).unwrap().best()));
            new.add_band(&searched, &test, Band::Prediction);
            mean.add_band(&given, &test, Band::Confidence);
            chosen.add_band(&searched, &test, Band::Confidence);
            slope.add_one(given.intervals(LEVEL).unwrap()[1], 2.0);
        }
        new.check("prediction");
        mean.check("confidence");
        slope.check("coefficient");
        // The manual warns of this.
        assert!(chosen.share("confidence after a search") < mean.share("confidence") - 0.01);
    }
}

#[test]
fn few_rows_get_the_width_of_students_t() {
    let (mut random, mut new) = (Rng::with_seed(2), Coverage::default());
    let full = regression()
        .library(Library::new().degree(1))
        .strategy(Strategy::Full)
        .rules(Rules::new().fix("b", 1.0));
    for _ in 0..2000 {
        let mut draw = |rows| drawn(&mut random, rows, |a, b| a + b, noise, false);
        let (report, test) = (full.fit(&draw(5)).unwrap(), draw(2));
        new.add_band(report.best(), &test, Band::Prediction);
    }
    new.check("prediction with two degrees of freedom");
}

#[test]
fn bands_allow_for_nonlinear_parameters() {
    let (mut random, mut new, mut mean) =
        (Rng::with_seed(3), Coverage::default(), Coverage::default());
    let library = Library::new().degree(0).term("exp(-k*a)").param("k", 0.1..=2.0);
    let law = |a: f64, _| 1.0 + 8.0 * (-0.6 * a).exp();
    for _ in 0..400 {
        let mut draw = |rows| drawn(&mut random, rows, law, |rng| 0.05 * noise(rng), false);
        let report =
            regression().library(library.clone()).strategy(Strategy::Full).fit(&draw(20)).unwrap();
        let (model, test) = (reloaded(report.best()), draw(10));
        new.add_band(&model, &test, Band::Prediction);
        mean.add_band(&model, &test, Band::Confidence);
    }
    new.check("parametric prediction");
    mean.check("parametric confidence");
}

#[test]
fn a_band_at_a_unit_row_is_the_coefficients_interval() {
    let train = drawn(&mut Rng::with_seed(4), 30, |a, b| a - b, noise, true);
    let units = table([("a", vec![1.0, 0.0]), ("b", vec![0.0, 1.0])]);
    for ridge in [0.0, 30.0] {
        let library = Library::new().degree(0).term("a").term("b");
        let full = regression()
            .library(library)
            .rules(Rules::new().forbid("1"))
            .strategy(Strategy::Full)
            .ridge(ridge);
        let model = full.fit(&train).unwrap().best().clone();
        let band = model.predict_interval(&units, Band::Confidence, LEVEL).unwrap();
        for (row, (low, high)) in model.intervals(LEVEL).unwrap().into_iter().enumerate() {
            assert_close(band.lower().unwrap()[row], low, 1e-10);
            assert_close(band.upper().unwrap()[row], high, 1e-10);
        }
        let unweighted = model.predict_interval(&units, Band::Prediction, LEVEL).unwrap();
        assert!(unweighted.warnings().last().unwrap().ends_with("a row of weight 1"));
    }
}

#[test]
fn conformal_bands_cover_a_wrong_model_with_skewed_noise() {
    let (mut random, mut held, mut apart) =
        (Rng::with_seed(5), Coverage::default(), Coverage::default());
    let skewed = |random: &mut Rng| noise(random).powi(4);
    for round in 0..300 {
        let mut draw =
            |rows| drawn(&mut random, rows, |a, b| (a * b).sin() + a, skewed, round % 2 == 0);
        let report = regression().calibration(0.5).seed(round).fit(&draw(118)).unwrap();
        assert_eq!(report.rows(), 59);
        let (model, test) = (reloaded(report.best()), draw(20));
        held.add_band(&model, &test, Band::Conformal);
        let model = reloaded(&model.calibrated(&draw(1500)).unwrap());
        apart.add_band(&model, &test, Band::Conformal);
    }
    held.check("conformal, from a share");
    apart.check("conformal, from a table");
}

#[test]
fn a_conformal_band_is_the_error_of_its_rank_or_refused() {
    let line = table([("a", vec![1.0, 2.0, 3.0]), ("y", vec![2.0, 4.0, 6.0])]);
    let model = Regression::new("y").engine(&cpu()).fit(&line).unwrap().best().clone();
    assert_eq!(
        model.predict_interval(&line, Band::Conformal, LEVEL).unwrap_err().setting(),
        Some("band")
    );
    let model = model
        .calibrated(&table([("a", vec![0.0; 19]), ("y", (1..20).map(f64::from).collect())]))
        .unwrap();
    for (level, error) in [(0.9, 18.0), (0.95, 19.0), (0.51, 11.0)] {
        let band = model.predict_interval(&line, Band::Conformal, level).unwrap();
        assert_close(band.upper().unwrap()[0], 2.0 + error, 1e-12);
    }
    let refusal = model.predict_interval(&line, Band::Conformal, 0.99).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "interval: the model was calibrated on 19 rows, and 0.99 needs 99"
    );
    assert!(
        model.intervals(95.0).is_err()
            && model.predict_interval(&line, Band::Prediction, f64::NAN).is_err()
    );
}

fn driven(random: &mut Rng, rows: usize, deviation: f64) -> Table<'static> {
    let [u, y] = first_order(random, rows, 0.7, deviation);
    table([("u", u), ("y", y)])
}

#[test]
fn bands_of_difference_equations_cover() {
    let mut random = Rng::with_seed(6);
    let [mut new, mut held, mut ahead, mut free] = [(); 4].map(|()| Coverage::default());
    for _ in 0..400 {
        let narx = Narx::new(["y"]).max_terms(3).calibration(0.4).engine(&cpu());
        let system = narx.fit(&driven(&mut random, 250, 0.1)).unwrap().best();
        let (system, test) =
            (System::from_json(&system.to_json()).unwrap(), driven(&mut random, 22, 0.1));
        let add = |coverage: &mut Coverage, system: &System, steps, band| {
            let run = system.predict_interval(&test, steps, band, LEVEL).unwrap();
            coverage.add(run.output("y").unwrap(), test.numbers("y").unwrap());
        };
        add(&mut new, &system, 1, Band::Prediction);
        add(&mut held, &system, 1, Band::Conformal);
        assert!(system.predict_interval(&test, 5, Band::Conformal, LEVEL).is_err());
        assert!(system.simulate_interval(&test, Band::Prediction, LEVEL).is_err());
        let recalibrated = system.calibrated(&driven(&mut random, 200, 0.1), 5).unwrap();
        add(&mut ahead, &recalibrated, 5, Band::Conformal);
        let clean = driven(&mut random, 22, 0.0);
        let run = system.simulate_interval(&clean, Band::Confidence, LEVEL).unwrap();
        free.add(run.output("y").unwrap(), clean.numbers("y").unwrap());
    }
    assert_eq!(new.count, 400 * 20);
    new.check("NARX prediction");
    held.check("NARX conformal");
    ahead.check("NARX conformal, five steps");
    free.check("NARX confidence of a free run");
}

#[test]
fn bands_of_differential_equations_cover() {
    let mut random = Rng::with_seed(7);
    let [mut new, mut held, mut free] = [(); 3].map(|()| Coverage::default());
    let mut spring = |rows: u32, deviation: f64| {
        let t: Vec<f64> = (0..rows).map(|row| 0.05 * f64::from(row)).collect();
        let mut measured = |of: fn(f64) -> f64| {
            t.iter().map(|&t| of(t) + deviation * noise(&mut random)).collect()
        };
        table([("x", measured(f64::sin)), ("v", measured(f64::cos)), ("t", t.clone())])
    };
    for _ in 0..150 {
        let ode = Ode::new("t").library(Library::new().degree(1)).calibration(0.25).engine(&cpu());
        let system =
            System::from_json(&ode.fit(&spring(400, 0.01)).unwrap().best().to_json()).unwrap();
        let (test, clean) = (spring(30, 0.01), spring(100, 0.0));
        for name in ["x", "v"] {
            let run = |band| system.predict_interval(&test, 1, band, LEVEL).unwrap();
            new.add(run(Band::Prediction).output(name).unwrap(), test.numbers(name).unwrap());
            held.add(run(Band::Conformal).output(name).unwrap(), test.numbers(name).unwrap());
            let run = system.simulate_interval(&clean, Band::Confidence, LEVEL).unwrap();
            free.add(run.output(name).unwrap(), clean.numbers(name).unwrap());
        }
    }
    new.check("ODE prediction");
    held.check("ODE conformal");
    free.check("ODE confidence of a free run");
}

#[test]
fn leaving_the_fitted_range_draws_a_warning() {
    let train = table([
        ("a", vec![1.0, 2.0, 3.0, 9.0]),
        ("b", vec![5.0, 1.0, 2.0, 0.0]),
        ("y", vec![2.0, 4.0, 6.0, f64::NAN]),
    ]);
    let model = reloaded(Regression::new("y").engine(&cpu()).fit(&train).unwrap().best());
    assert_eq!((model.range("a"), model.range("b")), (Some((1.0, 3.0)), None));
    let warnings = |a: Vec<f64>| model.predict(&table([("a", a)])).unwrap().warnings().to_vec();
    assert!(warnings(vec![1.0, 3.0]).is_empty());
    assert_eq!(
        warnings(vec![2.0, 3.5, 0.0]),
        [
            r#"extrapolating: "a" leaves the fitted range, 1.00000 to 3.00000, in 2 rows (first at row 2)"#
        ]
    );

    let train = driven(&mut Rng::with_seed(8), 200, 0.1);
    let system = Narx::new(["y"]).engine(&cpu()).fit(&train).unwrap().best();
    assert!(system.simulate(&train).unwrap().warnings().is_empty());
    for (u, column) in [(0.95, "\"y\""), (1.5, "\"u\"")] {
        let run = system.simulate(&table([("u", vec![u; 40]), ("y", vec![0.0; 40])])).unwrap();
        assert!(
            run.warnings()[0].starts_with(&format!("extrapolating: {column}")),
            "{:?}",
            run.warnings()
        );
    }
}
