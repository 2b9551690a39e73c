//! Rules that cannot be kept.

use sr_engine::{ErrorKind, Intercept, Library, Regression, Rules, Strategy};

use crate::backends::cpu;
use crate::data::{planted, table};

fn regression(rules: Rules) -> Regression {
    Regression::new("y").rules(rules).engine(&cpu())
}

fn message(regression: &Regression) -> String {
    regression.fit(&planted(50, 0.1, |a, b, _| 2.0 * a + b)).unwrap_err().to_string()
}

#[test]
fn contradictions_name_both_sides() {
    let rules = Rules::new;
    for (rules, expected) in [
        (rules().force("b*a").forbid("a*b"), r#"force: force "a*b" contradicts forbid "a*b""#),
        (rules().fix("a", 1.0).forbid("a"), r#"fix "a" at 1 contradicts forbid "a""#),
        (rules().positive("a").negative("a"), r#"negative "a" contradicts positive "a""#),
        (
            rules().positive("a").bound("a", -1.0..=0.0),
            r#"bound "a" to -1..0 contradicts positive "a""#,
        ),
        (
            rules().bound("a", 0.0..=1.0).bound("a", 2.0..=3.0),
            r#"to 2..3 contradicts bound "a" to 0..1"#,
        ),
        (rules().fix("a", 0.0).negative("a"), r#"negative "a" contradicts fix "a" at 0"#),
        (
            rules().force("a*b").hierarchy().forbid("b"),
            r#"force "a*b" with hierarchy contradicts forbid "b""#,
        ),
        (
            rules().force("a").together(["a", "c"]).forbid("c"),
            r#"with together "a", "c" contradicts forbid "c""#,
        ),
        (
            rules().force("a").force("b").at_most(1, ["a", "b", "c"]),
            r#"force "a", force "b" contradicts at-most 1 of"#,
        ),
        (rules().force("a^2").max_complexity(1), r#"force "a^2" contradicts max-complexity 1"#),
        (rules().bound("a", 2.0..=1.0), "leaves no value"),
        (rules().fix("a", f64::NAN), "needs a finite number"),
        (rules().equation("z", rules().force("a")), r#""z" has no equation"#),
    ] {
        let message = message(&regression(rules));
        assert!(message.contains(expected), "{message}");
    }
    for (regression, expected) in [
        (
            regression(rules().force("1")).intercept(Intercept::Never),
            r#"force "1" contradicts intercept never"#,
        ),
        (
            regression(rules().forbid("1")).intercept(Intercept::Always),
            r#"intercept always contradicts forbid "1""#,
        ),
        (
            regression(rules().force("a*b").hierarchy()).max_terms(2),
            "contradicts max-terms 2, by asking for 3 terms",
        ),
        (
            regression(rules().force("a*b").hierarchy())
                .library(Library::new().degree(0).term("a*b")),
            "which is no candidate",
        ),
    ] {
        assert!(message(&regression).contains(expected), "{}", message(&regression));
    }
}

#[test]
fn an_unknown_term_gets_the_nearest_name() {
    let table = table([
        ("speed", vec![1.0, 2.0, 4.0, 3.0]),
        ("air temp", vec![3.0, 1.0, 2.0, 7.0]),
        ("y", vec![1.0, 5.0, 2.0, 3.0]),
    ]);
    for (name, nearest) in [("sped", "speed"), ("speed^3", "speed^2"), ("`air tmp`", "`air temp`")]
    {
        let error = regression(Rules::new().forbid(name)).fit(&table).unwrap_err();
        assert_eq!((error.kind(), error.setting()), (ErrorKind::Usage, Some("forbid")));
        assert!(error.to_string().ends_with(&format!("the nearest is \"{nearest}\"")), "{error}");
    }
    for (name, term) in [
        ("air temp", "`air temp`"),
        (" `air temp` * speed", "speed*`air temp`"),
        ("speed*speed", "speed^2"),
    ] {
        let report = regression(Rules::new().force(name)).max_terms(1).fit(&table).unwrap();
        assert_eq!(report.best().terms(), [term]);
    }
}

#[test]
fn rules_that_the_data_cannot_keep_are_an_error() {
    let wrong = Rules::new().force("a").force("b").negative("a");
    let only = regression(wrong).library(Library::new().degree(1));
    assert!(
        message(&only.clone().strategy(Strategy::Exhaustive))
            .starts_with("no model of \"y\" with 1 to 8 terms keeps")
    );
    assert!(message(&only.strategy(Strategy::Full)).contains("breaks a rule"));

    let library = Library::new().degree(1).term("a+b").term("log(a-3)");
    let dependent =
        regression(Rules::new().force("a").force("b").force("a+b")).library(library.clone());
    assert_eq!(message(&dependent), r#"the forced term "a+b" is a combination of "a", "b""#);
    let faulty = message(&regression(Rules::new().force("log(a-3)")).library(library));
    assert!(
        faulty.contains("cannot be in every model") && faulty.contains("non-finite"),
        "{faulty}"
    );
}

#[test]
fn a_multiple_hides_no_named_term_and_is_named_where_it_evades_a_rule() {
    let (table, library) =
        (planted(50, 0.1, |a, b, _| 2.0 * a + b), Library::new().degree(1).term("2*a"));
    let terms = |rules: Rules| {
        regression(rules.forbid("1")).library(library.clone()).fit(&table).unwrap().best().terms()
    };
    assert_eq!(terms(Rules::new().force("2*a")), ["b", "2*a"]);
    assert_eq!(terms(Rules::new().forbid("a")), ["b", "2*a"]);
    let evaded =
        regression(Rules::new().negative("2*a").forbid("1")).library(library).fit(&table).unwrap();
    assert_eq!(evaded.best().terms(), ["a", "b"]);
    assert!(
        evaded.warnings()[0]
            .contains("does not hold for its multiples, unless they are forbidden: a (of 2*a)")
    );
}
