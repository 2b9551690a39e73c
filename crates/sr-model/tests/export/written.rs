//! What the exports say, where running them cannot tell.

use sr_model::{Format, Model};

use crate::cases::{self, model};

fn latex(term: &str) -> String {
    let equation = model("z", &["x", "y", "c"], "c", &[(2.0, term)]).export(Format::Latex);
    equation.strip_prefix(r"z = 2 \cdot ").unwrap().trim_end().to_owned()
}

#[test]
fn text_and_latex_keep_every_digit_and_every_term() {
    let terms = [(0.1 + 0.2, "1"), (-3.0000000000000006e-160, "P^3"), (0.0, "Q")];
    let model = model("y", &["P", "Q"], "", &terms);
    assert_eq!(
        model.export(Format::Text),
        "y = 0.30000000000000004 - 3.0000000000000006e-160*P^3 + 0*Q\n"
    );
    assert_eq!(
        model.export(Format::Latex).trim_end(),
        r"y = 0.30000000000000004 - 3.0000000000000006 \times 10^{-160} \cdot P^{3} + 0 \cdot Q"
    );
}

#[test]
fn latex_brackets_only_where_the_meaning_needs_it() {
    let cases = [
        ("x^2*y", r"x^{2} \cdot y"),
        ("x-(y-1)", r"\left(x - \left(y - 1\right)\right)"),
        ("-x*y", r"\left(-x\right) \cdot y"),
        ("(x+1)/(y*pi)", r"\frac{x + 1}{y \cdot \pi}"),
        ("(x/y)^(x+1)", r"\left(\frac{x}{y}\right)^{x + 1}"),
        ("(x^2)^3", r"\left(x^{2}\right)^{3}"),
        ("1e-7^x", r"\left(1 \times 10^{-7}\right)^{x}"),
        ("log(abs(x))", r"\ln\left(\left|x\right|\right)"),
        ("hypot(-x,cbrt(y))", r"\sqrt{\left(-x\right)^{2} + \left(\sqrt[3]{y}\right)^{2}}"),
        ("I(c=base)", r"\mathbf{1}\left[c = \text{base}\right]"),
    ];
    for (term, expected) in cases {
        assert_eq!(latex(term), expected);
    }
}

#[test]
fn latex_keeps_names_as_text() {
    let cases = [
        ("a_b 5% $#&", r"\text{a\_b 5\% \$\#\&}"),
        (r"\end{x}", r"{{\backslash}\text{end\{x\}}}"),
        ("^^M~", r"{{\hat{\ }}{\hat{\ }}\text{M}{\sim}}"),
        ("é\n", r"{\text{é}{\backslash}\text{n}}"),
        ("Δωµ", r"{\Delta\omega\mu}"),
        ("%", r"\text{\%}"),
    ];
    for (name, expected) in cases {
        let model = model(name, &[], "", &[(-1.0, "1")]);
        assert_eq!(model.export(Format::Latex), format!("{expected} = -1\n"));
    }
}

#[test]
fn a_name_that_is_already_an_identifier_keeps_it() {
    let terms = [(1.0, "`a b`*a_b*T*lambda*`2x`")];
    let model = model("y", &["a b", "a_b", "T", "lambda", "2x"], "", &terms);
    let source = model.export(Format::Python);
    assert!(source.contains("def predict(a_b_2, a_b, T, lambda_2, x_2x):"), "{source}");
}

#[test]
fn comments_say_what_an_unseen_level_does() {
    let model = cases::unseen_levels().model;
    for format in [Format::Rust, Format::C] {
        assert!(model.export(format).contains("// A level that the fit never saw gives NaN"));
    }
}

#[test]
fn a_nul_does_not_cut_a_level_short_in_c() {
    let file = model("y", &["c"], "c", &[(1.0, "I(c=base)")]).to_json();
    let model = Model::from_json(&file.replace("a b", r"a\u0000b")).unwrap();
    assert!(model.export(Format::C).contains(r#"strcmp(c, "a\300\200b")"#));
}
