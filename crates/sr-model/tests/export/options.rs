//! Exports with fewer digits or another name.

use sr_model::{DiagnosticCode, ErrorKind, Export, Format};

use crate::cases::model;

#[test]
fn a_function_takes_any_name_that_its_language_allows() {
    let model = model("y", &["rate"], "", &[(2.0, "rate")]);
    let named = |format, name: &str| model.export_with(&Export::new(format).name(name));
    assert!(named(Format::C, "rate").unwrap().text().contains("double rate(double rate_2)"));
    assert_eq!(named(Format::C, "predict").unwrap().text(), model.export(Format::C));
    // R and MATLAB have a `predict` of their own.
    assert!(model.export(Format::R).contains("\npredict_y <- function(rate)"));
    for (format, name, cause) in [
        (Format::Python, "f(); import os", "ASCII letters"),
        (Format::Python, "", "ASCII letters"),
        (Format::Rust, "fn", "is a word"),
        (Format::Matlab, &"f".repeat(64), "longer than 56"),
        (Format::Latex, "f", "defines no function"),
    ] {
        let error = named(format, name).unwrap_err();
        assert_eq!((error.kind(), error.setting()), (ErrorKind::Usage, Some("name")));
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn digits_round_every_format_but_that_of_a_paper() {
    let model = model("y", &["x"], "", &[(0.123456, "1"), (-98765.4, "x")]);
    let rounded = |format, digits| model.export_with(&Export::new(format).digits(digits));
    let text = rounded(Format::Text, 3).unwrap();
    assert_eq!(text.text(), "y = 0.123 - 98800*x\n");
    assert_eq!(text.diagnostics()[0].code(), DiagnosticCode::Rounded);
    assert!(rounded(Format::Text, 6).unwrap().diagnostics().is_empty());
    assert!(rounded(Format::Julia, 2).unwrap().text().contains("y -= 99000.0 * x"));
    for (format, digits) in [(Format::Text, 0), (Format::C, 18), (Format::Paper, 3)] {
        assert_eq!(rounded(format, digits).unwrap_err().setting(), Some("digits"));
    }
}
