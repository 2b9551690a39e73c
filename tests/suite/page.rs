//! The HTML page of a fit.

use fastrand::Rng;
use sr_engine::internal::significant;
use sr_engine::{
    Criterion, ErrorKind, Intercept, Library, Narx, Ode, Page, Regression, Rules, Strategy, Table,
};

use crate::data::{first_order, linear, noise, planted, table, uniform};

const TAGS: &str = "html head meta title style body main footer h1 h2 h3 h4 p b ul li dl dt dd div \
    span var bdi sup sub abbr code pre details summary table thead tbody tr th td figure \
    figcaption svg g line text rect circle path";
const ATTRIBUTES: &str = "lang charset http-equiv content name class title colspan role aria-label \
    aria-hidden viewBox preserveAspectRatio transform text-anchor x y x1 x2 y1 y2 dy width height \
    r d";

/// A page whose markup was found to be well formed, and to hold nothing that runs or loads.
struct Checked {
    html: String,
    /// What a reader sees.
    text: String,
}

fn checked(page: Page<'_>) -> Checked {
    let html = page.to_html().unwrap();
    assert!(
        !html.contains(|c: char| c.is_control() && c != '\n' || "\u{202e}\u{200f}".contains(c))
    );
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|word| word == name);
    let (mut open, mut text) = (Vec::new(), String::new());
    for piece in html.strip_prefix("<!DOCTYPE html><").unwrap().split('<') {
        let (tag, following) = piece.split_once('>').unwrap();
        if let Some(name) = tag.strip_prefix('/') {
            assert_eq!(open.pop(), Some(name));
        } else {
            let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
            assert!(is_in(TAGS, name), "{tag}");
            for attribute in attributes.split('"').collect::<Vec<_>>().chunks_exact(2) {
                assert!(is_in(ATTRIBUTES, attribute[0].trim_matches([' ', '='])), "{tag}");
                assert!(!attribute[1].contains("NaN") && !attribute[1].contains("inf"), "{tag}");
            }
            open.extend((!tag.ends_with('/')).then_some(name));
        }
        match open.last() {
            Some(&"style") => {
                assert!(!following.contains("url(") && !following.contains("@import"))
            }
            _ => text += following,
        }
        text += if is_in("/td /th /dt /dd", tag) { "|" } else { "" };
    }
    assert!(open.is_empty() && html.contains("default-src 'none'"));
    for (entity, character) in [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")] {
        text = text.replace(entity, character);
    }
    Checked { html, text }
}

impl Checked {
    #[track_caller]
    fn says(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.text.contains(phrase), "no {phrase:?} in {}", self.text);
        }
    }

    fn plots(&self) -> Vec<&str> {
        self.html.split("<h4>").skip(1).map(|rest| rest.split('<').next().unwrap()).collect()
    }

    /// The data of the path of this class, in the first plot of this title.
    fn path(&self, title: &str, class: &str) -> &str {
        let plot = self.html.split_once(&format!("<h4>{title}<")).unwrap().1;
        plot.split_once(&format!("{class}\" d=\"")).unwrap().1.split('"').next().unwrap()
    }
}

fn law(a: f64, b: f64, _: f64) -> f64 {
    3.0 + 2.0 * a * a - 0.5 * b
}

fn driven(names: [&str; 2], rows: usize, gain: f64) -> Table<'static> {
    table(names.into_iter().zip(first_order(&mut Rng::with_seed(3), rows, gain, 0.01)))
}

/// An oscillator, measured with noise from the time 100 to 120.
fn oscillator([time, x, v]: [&str; 3]) -> Table<'static> {
    let mut random = Rng::with_seed(5);
    let times: Vec<f64> = (0..400).map(|row| 100.0 + 0.05 * f64::from(row)).collect();
    let [sines, cosines] = [f64::sin, f64::cos]
        .map(|wave| times.iter().map(|&t| wave(t) + 0.01 * noise(&mut random)).collect());
    table([(time, times), (x, sines), (v, cosines)])
}

#[test]
fn a_fit_shows_its_equation_its_rivals_and_its_errors() {
    let (data, test) = (planted(200, 0.1, law), planted(50, 0.3, law));
    let fit = || Regression::new("y").max_terms(4).top(2).fit(&data).unwrap();
    let report = fit();
    let page = checked(Page::of_fit(&report, &data).test(&test).note("one").note("two"));
    let best = report.best();
    page.says(&["onetwo", &best.equation(), "Proved:", "terms were selected", "--bootstrap N"]);
    assert!(page.html.contains("·<var>a</var><sup>2</sup>"));
    for model in report.models() {
        let rmse = model.predict(&test).unwrap().rmse().unwrap();
        page.says(&[&format!("|{}|", significant(rmse, 4))]);
    }
    let residuals = ["Predicted against measured", "Residuals", "Distribution of the residuals"];
    let errors = ["Error against size", "Error against complexity"];
    assert_eq!(
        page.plots(),
        [&["Along b", "Along a"][..], &errors, &residuals, &residuals].concat()
    );
    assert_eq!(page.path("Residuals", "dots").matches('M').count(), 200);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fit.html");
    Page::of_fit(&fit(), &data).test(&test).note("one").note("two").save(&path).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), page.html);
    let failure = Page::of_fit(&report, &data).save(path.join("below.html")).unwrap_err();
    assert_eq!(failure.kind(), ErrorKind::Io);
}

#[test]
fn intervals_rules_cross_validation_and_stability_appear() {
    let data = planted(100, 0.05, |a, b, _| 4.0 * (-0.7 * a).exp() + b);
    let library = Library::new().degree(1).term("exp(-k*a)").param("k", 0.1..=3.0);
    let report = Regression::new("y").library(library).max_terms(2).fit(&data).unwrap();
    let (best, page) = (report.best(), checked(Page::of_fit(&report, &data)));
    page.says(&["·exp(−k·a), where k = 0.", "Not proved"]);
    for (low, high) in
        [best.intervals(0.95).unwrap()[1], best.parameter_intervals(0.95).unwrap()[0]]
    {
        page.says(&[&format!("|{} to {}|", significant(low, 6), significant(high, 6))]);
    }

    let data = planted(100, 0.1, law);
    let regression = Regression::new("y").rules(Rules::new().force("c")).max_terms(5);
    let report = regression.criterion(Criterion::Cv).bootstrap(20).fit(&data).unwrap();
    let page = checked(Page::of_fit(&report, &data));
    let cv = format!("cross-validated RMSE|{}|", significant(report.best().cv_rmse().unwrap(), 4));
    page.says(&[&cv, &report.rules()[0], "20 bootstrap samples", "▸ a2||100%|"]);
    assert!(page.path("Error against size", "line cv").contains('L'));
}

#[test]
fn terms_keep_their_meaning_when_typeset() {
    for (term, expected) in [
        ("a-(b-c)", "2·(a − (b − c))"),
        ("1/(a*b)", "2/(a·b)"),
        ("exp(-a/b)", "2·exp(−a/b)"),
        ("-a*b", "2·(−a·b)"),
        ("(a+b)^2/c", "2·(a + b)2/c"),
    ] {
        let data = planted(30, 0.0, law);
        let only = || linear().library(Library::new().degree(0).term(term));
        let fit = |data| only().intercept(Intercept::Never).fit(data).unwrap();
        let first = fit(&data);
        let (scale, values) =
            (first.best().coefficients()[0], first.best().predict(&data).unwrap());
        let [a, b, c] = ["a", "b", "c"].map(|name| data.numbers(name).unwrap().to_vec());
        let y = values.values().iter().map(|value| 2.0 * value / scale).collect();
        let data = table([("a", a), ("b", b), ("c", c), ("y", y)]);
        checked(Page::of_fit(&fit(&data), &data)).says(&[&format!("y = {expected}y =")]);
    }
}

#[test]
fn difference_equations_show_runs_and_correlation_tests() {
    let (data, test) = (driven(["u", "y"], 300, 0.6), driven(["u", "y"], 100, 0.5));
    let report = Narx::new(["y"]).max_terms(3).fit(&data).unwrap();
    let page = checked(Page::of_system(&report, &data).test(&test));
    let [one_step, free] = [report.best().predict(&test, 1), report.best().simulate(&test)]
        .map(|run| run.unwrap().output("y").unwrap().clone())
        .map(|run| [run.rmse(), run.rrse()].map(|error| significant(error.unwrap(), 4)).join("|"));
    page.says(&[
        "y[t] = ",
        "·u[t−1]",
        &format!("y|test|{one_step}|{free}|"),
        "0 of 5 tests failed",
    ]);
    for title in ["Free run of y on the test table", "e[t], u[t-k]"] {
        assert!(page.plots().contains(&title), "{title}");
    }
    // The first two rows are copied, not predicted.
    assert_eq!(page.path("Residuals", "dots").matches('M').count(), 298);

    let poor = Narx::new(["y"]).max_terms(1).fit(&data).unwrap();
    checked(Page::of_system(&poor, &data)).says(&["Failed"]);
}

#[test]
fn differential_equations_run_against_their_times() {
    let data = oscillator(["clock", "x", "v"]);
    let report = Ode::new("clock").library(Library::new().degree(1)).fit(&data).unwrap();
    let page = checked(Page::of_system(&report, &data));
    page.says(&["x/dt = ", "v/dt = −", "100105110115120", "clock", "about −0.5 at lag 1"]);
    assert_eq!(
        page.path("Free run of v on the fitted table", "line fit").matches('L').count(),
        399
    );
    assert_eq!(page.plots().iter().filter(|&&title| title == "e[t], e[t-k]").count(), 2);
    assert!(Page::of_fit(&report.equations()[0], &data).to_html().is_err());
}

#[test]
fn hostile_names_stay_text() {
    let names = [
        "</script></style></svg>",
        "<img src=x onerror=\"f('&lt;')\">",
        "\u{202e}\0\n\u{200f}--><!--",
    ];
    let shown = [names[0], names[1], r"\u{202e}\u{0}\n\u{200f}--><!--"];
    for turn in 0..3 {
        let [a, b, c] = [0, 1, 2].map(|place| names[(place + turn) % 3]);
        let levels: Vec<&str> = (0..60).map(|row| names[row % 3]).collect();
        let data = driven([a, b], 60, 0.5).with_categories(c, &levels).unwrap();
        let report = Regression::new(b).strategy(Strategy::Full).fit(&data).unwrap();
        checked(Page::of_fit(&report, &data).test(&data).note(c)).says(&shown);

        let report = Narx::new([b]).inputs([a]).max_terms(3).fit(&data).unwrap();
        checked(Page::of_system(&report, &data).note(c)).says(&shown);

        let data = oscillator([a, b, c]);
        let report = Ode::new(a).max_terms(2).fit(&data).unwrap();
        checked(Page::of_system(&report, &data)).says(&shown);
    }
}

#[test]
fn a_million_rows_make_a_small_page_that_shows_their_one_outlier() {
    let mut random = Rng::with_seed(1);
    let [x, errors] = [(); 2].map(|()| uniform(&mut random, 1_000_000, -1.0, 1.0));
    let mut y: Vec<f64> = x.iter().zip(errors).map(|(x, error)| x + error).collect();
    y[654_320] += 30.0;
    let data = table([("x", x), ("y", y)]);
    let report = linear().fit(&data).unwrap();
    let page = checked(Page::of_fit(&report, &data));
    assert!(page.html.len() < 100_000, "{}", page.html.len());
    page.says(&["1,000,000 rows", "in data row 654321", "Beyond this range: 1 row."]);
    // Each stroke is "x y h length", from the top down.
    let strokes = page.path("Residuals", "cells-1").split('M').skip(1);
    let cells: Vec<Vec<u32>> =
        strokes.map(|path| path.split([' ', 'h']).map(|n| n.parse().unwrap()).collect()).collect();
    assert!(cells[0][1] < 5 && cells[0][2] == 0 && cells[1][1] > 60, "{cells:?}");
}

#[test]
fn long_runs_large_models_and_long_names_make_small_pages() {
    let data = driven(["u", "y"], 100_000, 0.6);
    let report = Narx::new(["y"]).max_terms(2).fit(&data).unwrap();
    let page = checked(Page::of_system(&report, &data));
    assert!(page.html.len() < 120_000 && page.plots().contains(&"Its first 500 rows"));

    let (mut random, long) = (Rng::with_seed(2), "n".repeat(2000));
    let names = (0..20).map(|column| format!("x{column}")).chain([long.clone(), "y".to_owned()]);
    let data = table(names.map(|name| (name, uniform(&mut random, 400, -1.0, 1.0))));
    let report = Regression::new("y").strategy(Strategy::Full).fit(&data).unwrap();
    let page = checked(Page::of_fit(&report, &data));
    let equation = report.best().equation();
    page.says(&[&equation, "(229 more terms)", "leaves out 53 more terms", "no other model"]);
    assert!(!page.text.replace(&equation, "").contains(&long[..50]));
}

#[test]
fn degenerate_targets_still_make_a_page() {
    let x: Vec<f64> = (1..=16).map(f64::from).collect();
    let page = |y: fn(f64) -> f64| {
        let data = table([("x", x.clone()), ("y", x.iter().copied().map(y).collect())]);
        checked(Page::of_fit(&linear().fit(&data).unwrap(), &data).test(&data))
    };
    page(|_| 4.0).says(&["R²|–|", "every residual is 0"]);
    page(|x| 2.0 * x).says(&["y = 2·x", "R²|1.000000|"]);
    let unknown = ["fit RMSE|–|", "No plot of the errors"];
    page(|x| 1e300 * (x + x.sin())).says(&[unknown[0], unknown[1], "in units of 10³⁰⁰"]);
    page(|x| 1e-300 * (x + x.sin())).says(&[unknown[0], unknown[1], "in units of 10⁻³⁰⁰"]);
    page(|x| 1e12 + x + x.sin()).says(&["measured y − 1000000000000"]);
}

#[test]
fn a_failed_prediction_or_run_becomes_a_sentence() {
    let with_levels = |levels: [&str; 2]| {
        let cells: Vec<&str> = (0..40).map(|row| levels[row % 2]).collect();
        planted(40, 0.1, law).with_categories("kind", &cells).unwrap()
    };
    let report = linear().strategy(Strategy::Full).fit(&with_levels(["p", "q"])).unwrap();
    checked(Page::of_fit(&report, &with_levels(["p", "z"])))
        .says(&["No plot of the predictions", "never saw the level \"z\""]);

    let (data, test) = (driven(["u", "y"], 30, 1.3), driven(["u", "y"], 4000, 0.5));
    let report = Narx::new(["y"]).library(Library::new().degree(1)).fit(&data).unwrap();
    let page = checked(Page::of_system(&report, &data).test(&test));
    page.says(&["|diverged|", "No plot of the free run on the test table", "diverged at row"]);
    assert_eq!(page.plots().iter().filter(|title| title.starts_with("Free run")).count(), 1);
}

#[test]
fn a_test_table_that_cannot_score_is_an_error() {
    let data = driven(["u", "y"], 50, 0.5);
    let fit = linear().strategy(Strategy::Full).fit(&data).unwrap();
    let system = Narx::new(["y"]).max_terms(2).fit(&data).unwrap();
    let (ones, blanks) = (vec![1.0; 9], vec![f64::NAN; 9]);
    for test in [
        table([("u", ones.clone())]),
        table([("y", ones.clone())]),
        table([("u", ones), ("y", blanks)]),
    ] {
        for page in [Page::of_fit(&fit, &data), Page::of_system(&system, &data)] {
            assert_eq!(page.test(&test).to_html().unwrap_err().kind(), ErrorKind::Data);
        }
    }
}
