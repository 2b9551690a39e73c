//! Indices, identifiers and dates are no features unless they are asked for.

use std::fmt::Write;

use fastrand::Rng;
use sr_engine::{Narx, Ode, Regression, Table, TableReader};

use crate::data::noise;

/// A decay of `y` in `t`, beside one more column.
fn beside(name: &str, cell: impl Fn(usize) -> String) -> Table<'static> {
    let (mut random, mut text) = (Rng::with_seed(1), format!("{name},t,y\n"));
    for row in 0..300 {
        let t = row as f64 / 100.0;
        writeln!(text, "{},{t},{}", cell(row), (-t).exp() + 1e-4 * noise(&mut random)).unwrap();
    }
    TableReader::new().read("table", text.as_bytes()).unwrap()
}

type Cell = fn(usize) -> String;

#[test]
fn a_label_is_left_out_with_its_reason() {
    let cases: [(&str, Cell, &str); 18] = [
        ("index", |row| row.to_string(), "numbers the rows"),
        ("Unnamed: 0.1", |row| (row + row / 7).to_string(), "numbers the rows"),
        ("Sample No.", |row| (row * 7 % 300).to_string(), "numbers the rows"),
        ("ID", |row| (1000 + 13 * row).to_string(), "like an identifier"),
        ("SubjectID", |row| format!("s{}", row / 10), "like an identifier"),
        (
            "part_id",
            |row| if row == 9 { "9b".into() } else { row.to_string() },
            "like an identifier",
        ),
        ("Date", |row| (20_240_101 + row).to_string(), "dates or times"),
        ("day", |row| format!("2024-03-{:02}", 1 + row / 15), "dates or times"),
        ("when", |row| format!("{} Mar 2024 12:30", 1 + row / 100), "dates or times"),
        ("...1", |row| row.to_string(), "numbers the rows"),
        ("sampleid", |row| (5 * row).to_string(), "like an identifier"),
        ("TimeStamp", |row| (1_700_000_000 + row).to_string(), "dates or times"),
        ("period", |row| format!("2024-{:02}", 1 + row / 30), "dates or times"),
        ("period", |row| format!("Mar-{}", 20 + row / 100), "dates or times"),
        ("period", |row| format!("2024-W{:02}", 1 + row / 10), "dates or times"),
        ("remark", |row| if row % 9 == 4 { "redo" } else { "" }.into(), "like notes"),
        ("player", |row| format!("p{row}"), "like names"),
        ("lot", |row| format!("L{}", row / 3), "over 64 levels"),
    ];
    for (name, cell, reason) in cases {
        let table = beside(name, cell);
        let fit = Regression::new("y").max_terms(3).fit(&table).unwrap();
        let narx = Narx::new(["y"]).ignore(["t"]).ylag([1]).max_terms(2).fit(&table).unwrap();
        let ode = Ode::new("t").max_terms(2).fit(&table).unwrap();
        assert_eq!(ode.equations().len(), 1, "{name}");
        // A rising index is also like a time, which a difference equation says first.
        for (report, reason) in
            [(&fit, reason), (&narx.equations()[0], ""), (&ode.equations()[0], reason)]
        {
            let (start, warnings) = (format!("left out column \"{name}\""), report.warnings());
            assert!(
                warnings.iter().any(|text| text.starts_with(&start) && text.contains(reason)),
                "{warnings:?}"
            );
            assert_eq!(report.candidates(), 3, "{name}");
        }
    }
}

#[test]
fn a_quantity_with_such_a_name_or_a_label_on_request_is_used() {
    let usual = || Regression::new("y").max_terms(2);
    let cases: [(&str, Cell, Regression); 11] = [
        ("Id", |row| format!("0.{}", row * 7 % 11), usual()),
        ("NO", |row| (row * 7 % 11).to_string(), usual()),
        ("cycle", |row| (row * 7 % 300).to_string(), usual()),
        ("atomic number", |row| (row * 7 % 300).to_string(), usual()),
        ("blend", |row| ["1:2:1", "1:1:1"][row % 2].into(), usual()),
        ("layup", |row| ["0/90/0", "0/45/90"][row % 2].into(), usual()),
        ("age", |row| format!("{}-{}", row % 14 * 5, row % 14 * 5 + 4), usual()),
        ("Height above datum", |row| (1000 + row * 7 % 11).to_string(), usual()),
        ("yield_to_date", |row| (1000 + row * 7 % 11).to_string(), usual()),
        ("index", |row| (row * 7 % 300).to_string(), usual().features(["index", "t"])),
        ("SubjectID", |row| format!("s{}", row % 3), usual().categorical(["SubjectID"])),
    ];
    for (name, cell, regression) in cases {
        let report = regression.fit(&beside(name, cell)).unwrap();
        let is_left_out = report.warnings().iter().any(|text| text.starts_with("left out column"));
        assert!(report.candidates() > 3 && !is_left_out, "{name}: {:?}", report.warnings());
    }
}

#[test]
fn codes_that_are_one_number_are_warned_of() {
    let table = beside("lot", |row| ["1.1", "1.10", "1.2"][row % 3].into());
    let warnings =
        |search: Regression| search.max_terms(2).fit(&table).unwrap().warnings().join("\n");
    let merged = "\"1.1\" and \"1.10\" are one number";
    assert!(warnings(Regression::new("y").categorical(["lot"])).contains(merged));
    assert!(!warnings(Regression::new("y")).contains(merged));
}

#[test]
fn no_lag_crosses_a_sample_in_a_comment() {
    let rows = |comment: &str| {
        let text = format!("u,y\n1,2\n0,5\n3,1\n# {comment}\n2,7\n1,3\n4,4\n0,8\n");
        let table = TableReader::new().read("table", text.as_bytes()).unwrap();
        Narx::new(["y"]).ylag([1]).xlag([1]).fit(&table).unwrap().equations()[0].rows()
    };
    assert_eq!((rows("5,99"), rows("valve 2 opened")), (5, 6));
}
