use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn term(text: &str) -> Term {
    parse(text, false).unwrap()
}

/// The value at x = 3 and y = -2.
fn value(text: &str) -> f64 {
    value_of(&term(text))
}

fn value_of(term: &Term) -> f64 {
    let program = Program::new(&[term]);
    let mut block = vec![0.0; program.slots()];
    program.run(&mut block, 1, 1, |variable, out| {
        out[0] = if program.variables()[variable].column() == "x" { 3.0 } else { -2.0 };
    });
    block[0]
}

#[test]
fn operators_bind_as_in_mathematics() {
    let cases = [
        ("-x^2", -9.0),
        ("2^x^2", 512.0),
        ("x-y-1", 4.0),
        ("12/x/2", 2.0),
        ("y^-1", -0.5),
        ("x**2*y", -18.0),
        ("1.5e1 + x*-y", 21.0),
        ("rint(2.5)+rint(-3.5)", -2.0),
        ("sign(x-3)+sign(y)", -1.0),
        ("min(x,y)*max(x,y)", -6.0),
        ("hypot(x,2*y)", 5.0),
        ("atan2(0,y)/pi", 1.0),
        ("cbrt(4*y)+log10(1000)", 1.0),
    ];
    for (text, expected) in cases {
        assert!((value(text) - expected).abs() < 1e-15, "{text} gave {}", value(text));
    }
}

#[test]
fn min_and_max_do_not_hide_an_undefined_argument() {
    for text in ["min(log(y),x)", "min(x,log(y))", "max(log(y),x)", "max(x,log(y))"] {
        assert!(value(text).is_nan(), "{text}");
    }
}

#[test]
fn complexity_counts_degrees_functions_and_divisions() {
    let cases = [
        ("1", 0),
        ("I(c=a)", 1),
        ("x^2*y", 3),
        ("y[t-3]^2*u[t]", 3),
        ("1/x", 2),
        ("x/y", 3),
        ("x^-2", 3),
        ("exp(-x)", 2),
    ];
    for (text, expected) in cases {
        assert_eq!(term(text).complexity(), expected, "{text}");
    }
}

#[test]
fn a_column_named_pi_wins() {
    assert_eq!(parse("pi", true), Ok(Term::column("pi")));
    assert_eq!(parse("pi", false), Ok(Term::Pi));
}

#[test]
fn errors_point_at_the_character() {
    let cases = [
        ("x*", "character 3: expected a number"),
        ("(x", "character 3: expected \")\""),
        ("2x", "character 2: expected an operator"),
        ("é+sqr(x)", "character 3: unknown function \"sqr\"; did you mean \"sqrt\"?"),
        ("min(x)", "character 6: expected \",\""),
        ("1e999", "character 1: not a finite number"),
        ("x[1]", "character 3: expected \"t\""),
        ("x[t-1.5]", "character 6: expected \"]\""),
        ("`x", "character 3: expected \"`\""),
        (&"(".repeat(100_000), "nested more than"),
        (&"x+".repeat(100_000), "operands"),
    ];
    for (text, expected) in cases {
        let error = parse(text, false).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

fn any_term() -> impl Strategy<Value = Term> {
    let name = || "[a-cI_é1`=. (\\-]{1,4}";
    let leaf = prop_oneof![
        Just(Term::Pi),
        prop::num::f64::POSITIVE.prop_map(Term::Number),
        name().prop_map(|name| Term::column(&name)),
        (prop_oneof![name(), "pi|t|log"], 0..=MAX_LAG, any::<bool>()).prop_map(
            |(column, lag, present)| {
                Term::Variable(Variable::Lag {
                    column: column.into(),
                    lag: if present { 0 } else { lag },
                })
            }
        ),
        (name(), name()).prop_map(|(column, level)| {
            Term::Variable(Variable::Indicator { column: column.into(), level: level.into() })
        }),
    ];
    leaf.prop_recursive(5, 30, 2, |inner| {
        let unary = prop_oneof![Just(Unary::Neg), prop::sample::select(Unary::ALL)];
        prop_oneof![
            (unary, inner.clone()).prop_map(|(function, x)| Term::unary(function, x)),
            (prop::sample::select(Binary::ALL), inner.clone(), inner)
                .prop_map(|(function, a, b)| Term::binary(function, a, b)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_printed_term_parses_back(term in any_term()) {
        prop_assert_eq!(parse(&term.to_string(), false), Ok(term));
    }

    #[test]
    fn whatever_parses_prints_as_the_same_term(text in "[x1.e()+*/^,`I= é-]{0,12}") {
        if let Ok(term) = parse(&text, false) {
            prop_assert_eq!(parse(&term.to_string(), false), Ok(term));
        }
    }
}

/// Texts that are mostly terms, and then damaged.
fn damaged_text() -> impl Strategy<Value = String> {
    let pieces = [
        "(", ")", "`", "[t-", "]", ",", "**", "-", "e", "1e", ".", "I(", "=", "pi", " ", "\n",
        "\u{202e}", "²", "٣", "\0",
    ];
    let edit = (any::<prop::sample::Index>(), 0..3usize, prop::sample::select(pieces.to_vec()));
    (any_term(), prop::collection::vec(edit, 1..4)).prop_map(|(term, edits)| {
        let mut text: Vec<char> = term.to_string().chars().collect();
        for (place, removed, piece) in edits {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + removed), piece.chars());
        }
        text.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_parses_stably_or_is_pointed_at(text in damaged_text()) {
        let pi_is_column = text.contains("`pi`");
        match parse(&text, pi_is_column) {
            Ok(term) => prop_assert_eq!(parse(&term.to_string(), pi_is_column), Ok(term)),
            Err(message) => {
                let lines: Vec<&str> = message.lines().collect();
                prop_assert!(lines.len() == 3 && lines[2].trim() == "^", "{}", message);
                prop_assert!(lines[2].len() <= lines[1].chars().count() + 1, "{}", message);
                prop_assert!(!message.contains(['\0', '\u{202e}']), "{}", message);
            }
        }
    }
}

#[test]
fn an_error_shows_its_place() {
    assert!(
        parse("exp(-é/T))*x", false).unwrap_err().ends_with("\n    exp(-é/T))*x\n             ^")
    );
}

#[test]
fn whatever_is_accepted_at_the_limits_can_be_saved_and_read_again() {
    let shapes = [
        ("-", ""),
        ("x^", ""),
        ("x^-", ""),
        ("neg(", ")"),
        ("x*-(", ")"),
        ("x/-", ""),
        ("sin(", ")"),
    ];
    for (opening, closing) in shapes {
        let nested = |depth: usize| opening.repeat(depth) + "x" + &closing.repeat(depth);
        let deepest = (1..).map_while(|depth| parse(&nested(depth), false).ok()).last().unwrap();
        assert_eq!(parse(&deepest.to_string(), false), Ok(deepest), "{opening}");
    }
}

#[test]
fn every_derivative_matches_a_difference_quotient() {
    let unary = Unary::ALL.iter().map(|f| format!("{}(0.1*p*x+p^2)", f.name()));
    let binary = Binary::ALL.iter().flat_map(|&f| {
        [("p*x", "p^3"), ("x", "p"), ("p", "x-1")]
            .map(|(a, b)| Term::binary(f, term(a), term(b)).to_string())
    });
    for text in unary.chain(binary).chain(["(p*y)^(-2)".to_owned(), "(p-x)^1".to_owned()]) {
        let at = |p: f64| term(&text).with_parameters(&|name| (name == "p").then_some(p));
        let exact = at(0.7).derivative("p").map_or(0.0, |slope| value_of(&slope));
        let quotient = (value_of(&at(0.7 + 1e-6)) - value_of(&at(0.7 - 1e-6))) / 2e-6;
        assert!(
            (exact - quotient).abs() < 1e-7 * (1.0 + exact.abs()),
            "{text}: {exact}, not {quotient}"
        );
    }
}
