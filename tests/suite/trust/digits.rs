//! An equation as it is shown fits and runs as its model does.

use fastrand::Rng;
use sr_engine::{
    Export, Format, Intercept, Library, Model, Narx, Page, Regression, Rules, Strategy, System,
    Table,
};
use sr_model::internal::parse;

use crate::data::{noise, planted, table};

/// The RMSE of the right side of `equation`, read back as text.
fn rmse_of_text(equation: &str, data: &Table<'_>, template: &Model) -> f64 {
    let mut model = template.clone();
    let right_side = parse(equation.split_once(" = ").unwrap().1, false).unwrap();
    (model.terms, model.coefficients, model.parameters) = (vec![right_side], vec![1.0], Vec::new());
    model.discovered = None;
    model.predict(data).unwrap().rmse().unwrap()
}

fn years(first: f64, deviation: f64) -> Table<'static> {
    let mut random = Rng::with_seed(3);
    let x: Vec<f64> = (0..40).map(|step| first + f64::from(step)).collect();
    let law = |t: f64| 3.1 + t * (0.77 + t * (0.0613 - 0.00217 * t));
    let y = x.iter().map(|x| law(x - first) + deviation * noise(&mut random)).collect();
    table([("x", x), ("y", y)])
}

#[test]
fn terms_that_cancel_get_the_digits_that_they_need() {
    let cubic = Regression::new("y").library(Library::new().degree(3));
    let fits = [cubic.clone(), cubic.clone().strategy(Strategy::Full).ridge(1e-12)];
    for (first, deviation) in [(1980.0, 0.1), (273.0, 1e-4), (20_000.0, 0.5), (0.0, 1e-7)] {
        let data = years(first, deviation);
        for regression in &fits {
            let report = regression.fit(&data).unwrap();
            for model in report.models() {
                let own = model.predict(&data).unwrap().rmse().unwrap();
                assert!(rmse_of_text(&model.to_string(), &data, model) <= 1.01 * own, "{model}");
                let loaded = Model::from_json(&model.to_json()).unwrap();
                assert_eq!(loaded.to_string(), model.to_string());
            }
        }
    }
    let data = years(1980.0, 0.1);
    let report = cubic.fit(&data).unwrap();
    let (best, shown) = (report.best(), report.best().to_string());
    assert!(rmse_of_text(&format!("{best:.6}"), &data, best) > 10.0);
    let slope = shown.split(' ').find_map(|word| word.strip_suffix("*x^3"));
    assert!(
        Page::of_fit(&report, &data).to_html().unwrap().contains(&format!("{}·", slope.unwrap()))
    );
}

/// Each value in the table of the format `paper`.
fn values_in_paper(model: &Model) -> Vec<f64> {
    let value = |line: &str| {
        let (value, rest) = line.split_once("$ & $")?.1.split_once(r" \pm ")?;
        // A factor follows the value, or the bracket around it and its error.
        let scaled = if value.starts_with(r"\left(") { rest } else { value };
        let power =
            scaled.split_once("10^{").map_or("0", |(_, power)| power.split('}').next().unwrap());
        let mantissa = value.trim_start_matches(r"\left(").split(' ').next()?;
        Some(format!("{mantissa}e{power}").parse().unwrap())
    };
    model.export(Format::Paper).lines().filter_map(value).collect()
}

#[test]
fn the_constants_of_a_paper_and_digits_that_draw_no_warning_keep_the_fit() {
    let cubic = Regression::new("y").library(Library::new().degree(3));
    let (mut warned, mut passed) = (0, 0);
    for (first, deviation) in [(1980.0, 0.1), (273.0, 1e-4), (0.0, 2.0), (0.0, 1e-7)] {
        let data = years(first, deviation);
        let rmse = |model: &Model| model.predict(&data).unwrap().rmse().unwrap();
        for regression in [cubic.clone(), cubic.clone().ridge(1e-3)] {
            for model in regression.fit(&data).unwrap().models() {
                let coefficients = values_in_paper(model);
                assert_eq!(coefficients.len(), model.size());
                assert!(
                    rmse(&Model { coefficients, ..model.clone() }) <= 1.01 * rmse(model),
                    "{model}"
                );
                for digits in 1..=12 {
                    let exported =
                        model.export_with(&Export::new(Format::Text).digits(digits)).unwrap();
                    let error = rmse_of_text(exported.text().trim_end(), &data, model);
                    let is_warned = !exported.diagnostics().is_empty();
                    assert!(is_warned || error <= 1.01 * rmse(model), "{}", exported.text());
                    *(if is_warned { &mut warned } else { &mut passed }) += 1;
                }
            }
        }
    }
    assert!(warned > 50 && passed > 50, "{warned} {passed}");
}

#[test]
fn a_paper_gives_each_constant_to_the_second_digit_of_its_error() {
    let data = planted(400, 0.1, |a, b, c| 2.0 * b + 30.0 * (-0.7 * a).exp() + 0.5 * c);
    let library = Library::new().degree(1).term("1e7*exp(-k*a)").param("k", 0.1..=3.0);
    let regression = Regression::new("y").library(library).rules(Rules::new().fix("c", 0.5));
    let report = regression.max_terms(3).fit(&data).unwrap();
    insta::assert_snapshot!(report.best().export(Format::Paper));
}

#[test]
fn a_discovered_law_gets_them_too() {
    let x: Vec<f64> = (1..60).map(f64::from).collect();
    let mut random = Rng::with_seed(1);
    let y = x.iter().map(|x| 7.123456789 * x / (3.987654321 + x) + 1e-8 * noise(&mut random));
    let data = table([("y", y.collect()), ("x", x.clone())]);
    let search = Regression::new("y").library(Library::new().discover(true)).effort(0.05);
    let report = search.fit(&data).unwrap();
    assert!(rmse_of_text(&report.best().to_string(), &data, report.best()) < 1.3e-8);
}

#[test]
fn an_ordinary_or_a_round_equation_keeps_six() {
    let shown = |deviation| {
        let data = planted(100, deviation, |a, b, _| 2.0 + 0.5 * a * b);
        Regression::new("y").fit(&data).unwrap().best().clone()
    };
    assert_eq!(shown(0.01).to_string(), format!("{:.6}", shown(0.01)));
    assert_eq!(shown(0.0).to_string(), "y = 2 + 0.5*a*b");
}

#[test]
fn a_free_run_gets_more_than_one_step_needs() {
    // A mass with hardly any friction: its position sums every error twice.
    let (mut random, mut y) = (Rng::with_seed(2), vec![0.0; 4000]);
    let u: Vec<f64> = (0..4000).map(|t| (f64::from(t) / 37.0).cos() + noise(&mut random)).collect();
    for t in 2..y.len() {
        y[t] = 1.998_765_432 * y[t - 1] - 0.998_767_654 * y[t - 2]
            + 0.01 * (u[t - 1] + 0.3 * noise(&mut random));
    }
    let data = table([("u", u), ("y", y)]);
    let narx = Narx::new(["y"]).library(Library::new().degree(1)).intercept(Intercept::Never);
    let system = narx.max_terms(3).fit(&data).unwrap().best();
    let error = |digits: usize| {
        let equations = vec![system.equations()[0].rounded(digits)];
        let run = System { equations, ..system.clone() }.simulate(&data).unwrap();
        run.output("y").unwrap().rmse().unwrap()
    };
    let mut one_step = system.equations()[0].clone();
    one_step.least_digits = None;
    assert!(error(one_step.digits()) > 1.01 * error(17));
    assert!(error(system.equations()[0].digits()) <= 1.01 * error(17));
    assert_eq!(System::from_json(&system.to_json()).unwrap().to_string(), system.to_string());
}
