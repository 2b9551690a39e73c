//! The data with the fitted curve, as plots show them.

use fastrand::Rng;
use sr_engine::{Band, Errors, Library, Model, Page, Regression, Result, Table};
use sr_model::internal::{CurvePlotter, Curves};

use crate::data::{noise, planted, table, uniform};

fn curves(model: &Model, table: &Table<'_>, input: &str) -> Result<Curves> {
    CurvePlotter::new(model, table)?.along(input)
}

#[test]
fn moved_rows_keep_their_residuals() {
    let data = planted(201, 0.1, |a, b, _| 3.0 + 2.0 * a * b);
    let report = Regression::new("y").fit(&data).unwrap();
    let (model, mut b) = (report.best(), data.numbers("b").unwrap().to_vec());
    assert_eq!(model.terms(), ["1", "a*b"]);
    b.sort_by(f64::total_cmp);
    let at_median = |a: &[f64]| table([("a", a.to_vec()), ("b", vec![b[100]; a.len()])]);
    let plot = curves(model, &data, "a").unwrap();
    let curve = &plot.curves[0];
    assert_eq!((plot.curves.len(), curve.points.len(), plot.is_logarithmic), (1, 201, [false; 2]));

    let band = model.predict_interval(&at_median(&plot.grid), Band::Confidence, 0.95).unwrap();
    assert_eq!(curve.values, band.values());
    assert_eq!(curve.band.as_ref().unwrap()[0], band.lower().unwrap());
    let moved = model.predict(&at_median(data.numbers("a").unwrap())).unwrap();
    let (fitted, y) = (model.predict(&data).unwrap(), data.numbers("y").unwrap());
    for (row, (_, shown)) in curve.points.iter().enumerate() {
        assert!((shown - moved.values()[row] - (y[row] - fitted.values()[row])).abs() < 1e-12);
    }
    let Err(error) = curves(model, &data, "c") else { panic!("c is not in the model") };
    assert!(error.to_string().ends_with(r#"numeric inputs: "a", "b""#), "{error}");
}

#[test]
fn data_that_span_decades_get_logarithmic_axes_and_relative_residuals() {
    let mut random = Rng::with_seed(4);
    let [x, z] = [(); 2]
        .map(|()| Vec::from_iter(uniform(&mut random, 200, 0.0, 7.0).into_iter().map(f64::exp)));
    let y = x.iter().zip(&z).map(|(x, z)| x * z * (1.0 + 0.02 * noise(&mut random))).collect();
    let data = table([("x", x), ("z", z), ("y", y)]);
    let report = Regression::new("y").errors(Errors::Relative).max_terms(1).fit(&data).unwrap();
    let plot = curves(report.best(), &data, "x").unwrap();
    assert_eq!(plot.is_logarithmic, [true; 2]);
    assert!((plot.grid[1] / plot.grid[0] - plot.grid[199] / plot.grid[198]).abs() < 1e-12);
    let slope = plot.curves[0].values[0] / plot.grid[0];
    assert!(plot.curves[0].points.iter().all(|(x, y)| (y / (slope * x) - 1.0).abs() < 0.1));
    assert!(Page::of_fit(&report, &data).to_html().unwrap().contains("x, log scale"));
}

fn grouped(levels: usize) -> Table<'static> {
    let mut random = Rng::with_seed(5);
    let x = uniform(&mut random, 140, 1.0, 5.0);
    let groups = Vec::from_iter((0..140).map(|row| format!("<g{}>", row % levels)));
    let y = (0..140).map(|row| x[row] + 3.0 * (row % levels) as f64 + 0.1 * noise(&mut random));
    let y = y.collect();
    table([("x", x), ("y", y)]).with_categories("group", &groups).unwrap()
}

#[test]
fn a_few_levels_get_a_curve_each_and_many_are_held() {
    let regression = Regression::new("y").library(Library::new().degree(1));
    let data = grouped(2);
    let report = regression.fit(&data).unwrap();
    let plot = curves(report.best(), &data, "x").unwrap();
    assert!(
        plot.held.is_empty()
            && (plot.curves[1].values[0] - plot.curves[0].values[0] - 3.0).abs() < 0.1
    );
    assert_eq!(
        plot.curves[1].points[0],
        (data.numbers("x").unwrap()[1], data.numbers("y").unwrap()[1])
    );
    let html = Page::of_fit(&report, &data).to_html().unwrap();
    assert!(
        html.contains("strip group-1") && html.contains("&lt;g1&gt;") && !html.contains("<g1>")
    );

    let data = grouped(7);
    let plot = curves(regression.fit(&data).unwrap().best(), &data, "x").unwrap();
    assert_eq!((plot.curves.len(), plot.held[0].1.to_string()), (1, "<g0>".to_owned()));
    assert!(plot.curves[0].points.iter().all(|(x, y)| (y - x).abs() < 0.5));
}
