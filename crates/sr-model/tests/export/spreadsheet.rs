//! The Excel export, filled down and calculated by Gnumeric.

use std::fs;
use std::mem::take;

use sr_model::Format;

use crate::cases::{self, Cell, model};
use crate::tools::{program, run_cleanly};

/// A sheet with the `export` pasted at A1, and its formulas filled down beside the `rows`.
fn sheet(name: usize, export: &str, rows: &[Vec<Cell>]) -> String {
    let cell = |row: usize, column: usize, attribute: &str, content: &str| {
        let content = content.replace('&', "&amp;").replace('<', "&lt;");
        format!("<g:Cell Row=\"{row}\" Col=\"{column}\" {attribute}>{content}</g:Cell>\n")
    };
    let (headings, formulas) = export.strip_suffix('\n').unwrap().split_once('\n').unwrap();
    let mut cells: String =
        (0..).zip(headings.split('\t')).map(|(at, text)| cell(0, at, "", text)).collect();
    for (row, inputs) in (1..).zip(rows) {
        for (column, formula) in formulas.split('\t').enumerate() {
            assert!(formula.len() < 8192 && formula.is_empty() == (column < inputs.len()));
            let shared = format!("ExprID=\"{}\"", 1000 * name + column + 1);
            cells += &match inputs.get(column) {
                Some(Cell::Number(value)) if value.is_nan() => String::new(),
                Some(Cell::Number(value)) => {
                    cell(row, column, "ValueType=\"40\"", &format!("{value:e}"))
                }
                Some(Cell::Level(text)) => {
                    let codes = text.chars().map(|c| format!("&UNICHAR({})", u32::from(c)));
                    cell(row, column, "", &format!("=\"\"{}", String::from_iter(codes)))
                }
                None => cell(row, column, &shared, if row == 1 { formula } else { "" }),
            };
        }
    }
    format!("<g:Sheet><g:Name>s{name}</g:Name><g:Cells>\n{cells}</g:Cells></g:Sheet>\n")
}

/// The calculated cells of each export with its rows, row by row.
pub fn calculated(exports: &[(String, &[Vec<Cell>])]) -> Option<Vec<Vec<Vec<String>>>> {
    let folder = tempfile::tempdir().unwrap();
    let names: String =
        (0..exports.len()).map(|name| format!("<g:SheetName>s{name}</g:SheetName>")).collect();
    let sheets: String =
        (0..).zip(exports).map(|(name, (export, rows))| sheet(name, export, rows)).collect();
    let book = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<g:Workbook xmlns:g=\"http://www.gnumeric.org/v10.dtd\">\
         <g:SheetNameIndex>{names}</g:SheetNameIndex><g:Sheets>{sheets}</g:Sheets></g:Workbook>"
    );
    fs::write(folder.path().join("book.gnumeric"), book).unwrap();
    run_cleanly(
        program("ssconvert")?.current_dir(&folder).env("GSETTINGS_BACKEND", "memory").args([
            "--recalc",
            "--export-file-per-sheet",
            "--export-type=Gnumeric_stf:stf_assistant",
            "--export-options=format=raw quoting-mode=never separator=¦ eol=windows",
            "book.gnumeric",
            "%s.txt",
        ]),
    );
    let cells = |name: usize| {
        let text = fs::read_to_string(folder.path().join(format!("s{name}.txt"))).unwrap();
        text.split_terminator("\r\n")
            .map(|row| row.split('¦').map(str::to_owned).collect())
            .collect()
    };
    Some((0..exports.len()).map(cells).collect())
}

#[test]
fn excel_agrees_with_predict() {
    let mut cases = cases::mathematical();
    cases.extend([cases::nested(), cases::long(), cases::unseen_levels()]);
    // A spreadsheet has no negative zero.
    for case in &mut cases {
        let is_possible =
            |cell: &Cell| !matches!(cell, Cell::Number(x) if *x == 0.0 && x.is_sign_negative());
        let rows = take(&mut case.rows).into_iter().zip(take(&mut case.expected));
        (case.rows, case.expected) = rows.filter(|(row, _)| row.iter().all(is_possible)).unzip();
    }
    let exports =
        Vec::from_iter(cases.iter().map(|case| (case.model.export(Format::Excel), &case.rows[..])));
    let Some(sheets) = calculated(&exports) else { return };
    for ((case, (export, _)), sheet) in cases.iter().zip(&exports).zip(sheets) {
        let (columns, target) = (case.model.columns(), case.model.target());
        assert_eq!(sheet[0][..columns.len()], columns);
        assert_eq!(sheet[0][columns.len()], format!("predicted {target}"));
        let result = |row: &Vec<String>| match &*row[columns.len()] {
            "#N/A" | "#NUM!" | "#DIV/0!" => f64::NAN,
            number => number.parse().unwrap(),
        };
        case.check(&Vec::from_iter(sheet[1..].iter().map(result)), 1e-14, export);
    }
}

#[test]
fn excel_gets_its_own_logarithm_and_its_own_brackets() {
    let model = model("=y", &["x"], "", &[(-2.0, "exp(-x^2)"), (1e-7, "log(x)")]);
    assert_eq!(
        model.export(Format::Excel),
        "=\"x\"\t=\"predicted =y\"\n\t=IF(ISNUMBER(A2),-2*EXP(-(A2^2))+1E-7*LN(A2),NA())\n"
    );
}
