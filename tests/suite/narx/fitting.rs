//! Which rows and terms a fit of difference equations takes.

use sr_engine::{Library, Narx, Regression, Report, Strategy, System, TableReader, read_table};

use super::{BILINEAR, Record, assert_near, columns, given, joined, narx, uniform};
use crate::backends::{cpu, gpus};

#[test]
fn every_strategy_finds_the_law_in_a_lagged_library() {
    let table = Record::bilinear(1, 400, 0.01).table();
    for &strategy in Strategy::ALL.iter().filter(|&&strategy| strategy != Strategy::Full) {
        let report = narx().strategy(strategy).fit(&table).unwrap();
        let fit = report.equation("y").unwrap();
        assert_eq!((fit.rows(), fit.candidates()), (398, 15));
        assert_eq!(fit.best().terms(), BILINEAR, "{strategy}");
        assert_near(fit.best().coefficients(), &[0.2, 0.9, 0.1], 0.005);
        assert_eq!(fit.best().complexity(), 4);
    }
}

#[test]
fn a_fit_equals_the_regression_on_columns_shifted_by_hand() {
    let record = Record::bilinear(2, 700, 0.05);
    let mut weights: Vec<f64> = (0..700).map(|row| f64::from(1 + row % 5)).collect();
    // Neither row is fitted, but both are the history of the next.
    (weights[300], weights[400]) = (0.0, f64::NAN);
    let (u, y) = (&record.u, &record.y);
    let lagged = narx().ylag([3, 1]).xlag([0]).weights("w").ridge(0.5).strategy(Strategy::Full);
    let lagged = lagged.fit(&columns(&[("u", u), ("y", y), ("w", &weights)])).unwrap().best();
    let shifted = columns(&[
        ("a", &y[2..699]),
        ("b", &y[..697]),
        ("c", &u[3..]),
        ("y", &y[3..]),
        ("w", &weights[3..]),
    ]);
    let plain = Regression::new("y")
        .weights("w")
        .ridge(0.5)
        .strategy(Strategy::Full)
        .fit(&shifted)
        .unwrap();
    let lagged = &lagged.equations()[0];
    assert_eq!(lagged.terms()[..4], ["1", "y[t-1]", "y[t-3]", "u[t]"]);
    assert_eq!((lagged.rows(), lagged.coefficients()), (695, plain.best().coefficients()));
}

#[test]
fn lags_cross_no_recording_missing_value_or_blank_row() {
    let records =
        [Record::bilinear(3, 300, 0.0), Record::bilinear(4, 2, 0.0), Record::bilinear(5, 41, 0.0)];
    let lines = |record: &Record| -> String {
        record.u.iter().zip(&record.y).map(|(u, y)| format!("{u},{y}\n")).collect()
    };
    let file = |gap: &str| {
        let text = format!("u,y\n{}", records.iter().map(lines).collect::<Vec<_>>().join(gap));
        TableReader::new().read("gaps.csv", text.as_bytes()).unwrap()
    };
    for (narx, table) in [
        (narx().run("batch"), joined(&records)),
        (narx(), file("0.5,\n")),
        (narx(), file("NA,0.5\n")),
        (narx(), file(",\n")),
        (narx(), file("\n")),
    ] {
        let report = narx.fit(&table).unwrap();
        let fit = &report.equations()[0];
        assert_eq!((fit.rows(), fit.best().terms()), (337, BILINEAR.map(String::from).to_vec()));
        assert_near(fit.best().coefficients(), &[0.2, 0.9, 0.1], 1e-13);
        assert!(fit.warnings().iter().any(|text| text.contains("2 rows in stretches too short")));
    }
    for gap in ["NA,0.5\n", ",\n", "\n"] {
        let run = narx().fit(&file(gap)).unwrap().best().simulate(&file(gap)).unwrap();
        assert!(run.output("y").unwrap().rmse().unwrap() < 1e-13);
        let is_break = |text: &&String| text.contains("afresh") || text.contains("no lag");
        assert_eq!(run.warnings().iter().filter(is_break).count(), 1);
    }
}

#[test]
fn a_report_gives_the_system_of_any_size_that_it_has() {
    let report = narx().max_terms(4).fit(&Record::bilinear(7, 200, 0.1).table()).unwrap();
    assert_eq!(report.system(&[3]).unwrap(), report.best());
    assert_eq!(report.system(&[1]).unwrap().equations()[0].terms(), ["u[t-2]"]);
    for sizes in [&[5][..], &[], &[1, 1]] {
        assert_eq!(report.system(sizes).unwrap_err().setting(), Some("sizes"));
    }
}

#[test]
fn a_blank_line_in_one_column_is_a_missing_sample() {
    let table = TableReader::new().read("y.csv", &b"y\n1\n2\n4\n\n16\n32\n64\n"[..]).unwrap();
    let report = narx().ylag([1]).fit(&table).unwrap();
    assert_eq!(
        (report.best().to_string().as_str(), report.equations()[0].rows()),
        ("y[t] = 2*y[t-1]", 4)
    );
}

#[test]
fn models_may_have_only_inputs_or_only_outputs() {
    let moving = Record::new(6, 200, 0.0, 0.0, |_, u, t| u[t] - 0.5 * u[t - 2].powi(2));
    let system = narx().ylag([]).xlag(0..=2).fit(&moving.table()).unwrap().best();
    assert_eq!(system.to_string(), "y[t] = 1*u[t] - 0.5*u[t-2]^2");
    let run = system.simulate(&columns(&[("u", &moving.u)])).unwrap();
    assert_near(&run.output("y").unwrap().values()[2..], &moving.y[2..], 1e-14);

    let henon =
        Record::new(7, 200, 0.0, 0.0, |y, _, t| 1.0 - 1.4 * y[t - 1].powi(2) + 0.3 * y[t - 2]);
    let clock: Vec<f64> = (0..200).map(f64::from).collect();
    let report = narx().fit(&columns(&[("time", &clock), ("y", &henon.y)])).unwrap();
    assert_eq!(report.best().to_string(), "y[t] = 1 + 0.3*y[t-2] - 1.4*y[t-1]^2");
    assert!(report.equations()[0].warnings()[0].contains("\"time\": it moves one way"));
    assert_eq!(narx().xlag([]).fit(&henon.table()).unwrap().best(), report.best());
}

#[test]
fn written_terms_functions_and_levels_join_the_lags() {
    let mode: Vec<&str> = (0..300).map(|row| if row % 7 < 3 { "off" } else { "on" }).collect();
    let record = Record::new(8, 300, 0.0, 0.0, |y, u, t| {
        let seasonal = if t >= 5 { 0.3 * y[t - 5] * u[t] } else { 0.0 };
        0.5 * y[t - 1].tanh() + u[t - 2] + seasonal + f64::from(mode[t] == "on")
    });
    let table = record.table().with_categories("mode", &mode).unwrap();
    let library = Library::new().degree(1).functions(["tanh"]).term("u * y[ t - 5 ]");
    let report = narx().library(library).lag("u", [2]).fit(&table).unwrap();
    assert_eq!(
        report.best().to_string(),
        "y[t] = 1*u[t-2] + 1*I(mode=on) + 0.5*tanh(y[t-1]) + 0.3*u[t]*y[t-5]"
    );
    assert_eq!(report.equations()[0].rows(), 295);
    let run = report.best().simulate(&table).unwrap();
    assert_near(run.output("y").unwrap().values(), &record.y, 1e-12);
}

#[test]
fn several_outputs_are_fitted_and_run_together() {
    let u = uniform(&mut fastrand::Rng::with_seed(9), 300, -1.0, 1.0);
    let (mut a, mut b) = (vec![0.3], vec![-0.2]);
    for t in 1..300 {
        a.push(0.5 * b[t - 1] + u[t]);
        b.push(0.4 * a[t - 1] * b[t - 1] - 0.7 * a[t - 1]);
    }
    let table = columns(&[("a", &a), ("flow rate", &b), ("u", &u)]);
    let narx = Narx::new(["a", "flow rate"]).ylag([1]).xlag([0]).max_terms(4);
    let system = narx.fit(&table).unwrap().best();
    assert_eq!(
        system.to_string(),
        "a[t] = 0.5*`flow rate`[t-1] + 1*u[t]\n`flow rate`[t] = -0.7*a[t-1] + 0.4*a[t-1]*`flow rate`[t-1]"
    );
    let start = |values: &[f64]| [&values[..1], &[f64::NAN; 299]].concat();
    let run = system
        .simulate(&columns(&[("u", &u), ("flow rate", &start(&b)), ("a", &start(&a))]))
        .unwrap();
    assert_near(run.output("a").unwrap().values(), &a, 1e-12);
    assert_near(run.output("flow rate").unwrap().values(), &b, 1e-12);
    assert_eq!(System::from_json(&system.to_json()).unwrap(), system);
    assert_eq!(narx.fit_validated(&table, &table).unwrap().best().to_string(), system.to_string());
}

#[test]
fn a_free_run_on_another_table_can_choose_the_size() {
    // A weak echo of the input, which few rows cannot prove but a clean run shows.
    let law = |y: &[f64], u: &[f64], t: usize| 0.5 * y[t - 1] + u[t - 1] + 0.05 * u[t - 2].powi(2);
    let (table, clean) =
        (Record::new(10, 150, 0.2, 0.0, law).table(), Record::new(11, 500, 0.0, 0.0, law).table());
    let narx = given(&["y[t-1]", "u[t-1]", "u[t-2]^2", "y[t-2]^3", "u[t-1]^3"])
        .strategy(Strategy::Forward);
    let report = narx.fit_validated(&table, &clean).unwrap();
    let fit = &report.equations()[0];
    for model in fit.models() {
        let fixed =
            narx.clone().min_terms(model.size()).max_terms(model.size()).fit(&table).unwrap();
        let rrse = fixed.best().simulate(&clean).unwrap().output("y").unwrap().rrse();
        assert_eq!(model.validation_rrse(), rrse);
        assert!(fit.best().validation_rrse() <= rrse);
    }
    assert_eq!(narx.fit(&table).unwrap().best().equations()[0].size(), 2);
    assert_eq!(fit.best().size(), 3);
}

#[test]
fn models_from_every_backend_predict_alike() {
    let (table, later) = (Record::bilinear(12, 600, 0.02).table(), Record::bilinear(13, 600, 0.02));
    let size = later.y.iter().fold(0.0, |size, y| y.abs().max(size));
    for strategy in [Strategy::Auto, Strategy::Frols, Strategy::Aols] {
        let narx = narx().ylag(1..=3).library(Library::new().degree(3)).strategy(strategy);
        let run = |engine| {
            let report = narx.clone().min_terms(5).max_terms(5).engine(engine).fit(&table).unwrap();
            report.best().simulate(&later.table()).unwrap().output("y").unwrap().values().to_vec()
        };
        let (cpu, gpus) = (cpu(), gpus());
        let expected = run(&cpu);
        gpus.iter().for_each(|gpu| assert_near(&run(gpu), &expected, 1e-14 * size));
    }
}

#[test]
fn the_sample_tank() {
    let read = |name| read_table(crate::data::sample(&format!("{name}.csv"))).unwrap();
    let narx = Narx::new(["level"]).inputs(["pump"]).strategy(Strategy::Frols).max_terms(6);
    let report = narx.fit_validated(&read("tank"), &read("tank_check")).unwrap();
    let line = |model: &sr_engine::Model| {
        format!("RRSE {:.3}  {model:.4}\n", model.validation_rrse().unwrap())
    };
    insta::assert_snapshot!(report.equations()[0].models().iter().map(line).collect::<String>());
}

#[test]
fn one_pass_over_the_rows_serves_all_outputs() {
    let (first, second) = (Record::bilinear(1, 300, 0.01), Record::bilinear(2, 300, 0.01));
    let table = columns(&[("u", &first.u), ("y", &first.y), ("v", &second.u), ("z", &second.y)]);
    let report = Narx::new(["y", "z"]).engine(&cpu()).fit(&table).unwrap();
    let reads_rows =
        |report: &Report| report.stages().iter().any(|stage| stage.name() == "moments");
    assert!(report.equations().iter().map(reads_rows).eq([true, false]));
    assert_eq!(report.equations()[0].best().terms(), BILINEAR);
    assert_eq!(report.equations()[1].best().terms(), ["z[t-1]", "v[t-2]", "z[t-1]*v[t-1]"]);
}
