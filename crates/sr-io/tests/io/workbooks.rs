//! A workbook gives what the same table gives as text.

use std::io::{Cursor, Write};

use sr_io::TableReader;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::tables::{assert_has, check, read, refusal};

/// Rows of cells between `|`. `'` marks text, `@` a date, `=` a formula's result and `#` an error.
fn worksheet(rows: &str) -> String {
    let cell = |(text, column): (&str, char), row: usize| {
        let (attributes, content) = match text.split_at_checked(1) {
            None => return String::new(),
            Some(("'", text)) => (r#"t="inlineStr""#, format!("<is><t>{text}</t></is>")),
            Some(("@", days)) => (r#"s="1""#, format!("<v>{days}</v>")),
            Some(("=", result)) => ("", format!("<f>A1*2</f><v>{result}</v>")),
            Some(("#", _)) => (r#"t="e""#, format!("<v>{text}</v>")),
            Some(_) => ("", format!("<v>{text}</v>")),
        };
        format!(r#"<c r="{column}{row}" {attributes}>{content}</c>"#)
    };
    let row = |(line, row): (&str, usize)| {
        let cells: String = line.split('|').zip('A'..).map(|placed| cell(placed, row)).collect();
        format!(r#"<row r="{row}">{cells}</row>"#)
    };
    let rows: String = rows.lines().zip(1..).map(row).collect();
    format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")
}

/// The files of a workbook with these sheets. One whose name begins with a dot is hidden.
pub fn parts(sheets: &[(&str, &str)]) -> Vec<(String, String)> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind: &str, to: &str| {
        format!(r#"<Relationship Id="rId{id}" Type="{KINDS}/{kind}" Target="{to}"/>"#)
    };
    let (mut parts, mut listed, mut links) = (Vec::new(), String::new(), String::new());
    for ((name, rows), id) in sheets.iter().zip(1..) {
        let state = if name.starts_with('.') { "hidden" } else { "visible" };
        listed +=
            &format!(r#"<sheet name="{name}" state="{state}" sheetId="{id}" r:id="rId{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/sheet{id}.xml"));
        parts.push((format!("xl/worksheets/sheet{id}.xml"), worksheet(rows)));
    }
    let root = link(1, "officeDocument", "xl/workbook.xml");
    let formats = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>"#;
    let rest = [
        ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{listed}</sheets></workbook>"#),
        ),
        ("xl/styles.xml", format!("<styleSheet>{formats}</styleSheet>")),
    ];
    parts.extend(rest.map(|(name, text)| (name.to_owned(), text)));
    parts
}

pub fn zipped(parts: &[(String, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, contents) in parts {
        archive.start_file(name, options).unwrap();
        archive.write_all(contents.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn book(rows: &str) -> Vec<u8> {
    zipped(&parts(&[("Sheet1", rows)]))
}

const TABLE: &str = "'x|'y\n1.5|1234.5\n-2|4";

#[test]
fn a_sheet_is_laid_out_like_text() {
    check(book(TABLE), "");
    check(book("\n\n||'x||'y\n||1.5||=1234.5\n||-2||=4"), "");
    check(book("'Run \"7\"; dry\n\n'x|'y\n'm|'s\n1.5|1234.5\n-2|4"), "skipped line 4");
    check(book("'x|'y\n1.5|1234.5\n'# recalibrated\n-2|4"), "comment on line 3");
    check(book("'x|'y\n'1,5|'1.234,5\n-2|4"), "decimal mark");
    check(book("|'x|'y\n0|1.5|1234.5\n1|-2|4"), "index");
}

#[test]
fn a_stored_number_has_one_reading_and_keeps_every_digit() {
    let values = [1.234, 987.0, 0.1 + 0.2, 1e-300, -1.7e308, 12.345];
    let rows = values.iter().fold("'x".to_owned(), |rows, value| format!("{rows}\n{value:e}"));
    for reader in [TableReader::new(), TableReader::new().decimal(',')] {
        let table = reader.read("t.xlsx", &book(&rows)[..]).unwrap();
        assert_eq!((table.numbers("x").unwrap(), table.warnings()), (&values[..], &[][..]));
    }
    assert_has(&refusal(book("'x|'y\n'1.234|0.5\n'987|1")), "--decimal");
}

#[test]
fn dates_errors_and_formulas_without_results_are_no_numbers() {
    assert_has(&refusal(book("'x|'y\n@45322|1\n@45323|2")), "line 2, column \"x\": \"2024-01-31\"");
    assert_has(&refusal(book("'x|'y\n@0.5|1")), "12:00:00");
    assert_has(&refusal(book("\n'x|'y\n1|1\n#DIV/0!|2\n3|3")), "line 4, column \"x\": \"#DIV/0!\"");
    let table = read(book("'x|'y\n#N/A|1\n=|2\n3|3")).unwrap();
    assert_eq!(format!("{:?}", table.numbers("x").unwrap()), "[NaN, NaN, 3.0]");
    assert_has(&table.warnings()[0], "no result as missing on line 3");
    assert_has(&read(book("'x|'y\n1|=0\n2|=0")).unwrap().warnings()[0], "every formula gives 0");
}

#[test]
fn the_sheet_is_chosen_only_if_there_is_no_doubt() {
    let other = "'x|'y\n7|8\n9|10";
    let notes = ("Notes", "'Operator|'Ada\n'Rate|100\n'Gain|2");
    check(zipped(&parts(&[notes, (".old", other), ("Data", TABLE)])), "read sheet \"Data\"");
    let two = zipped(&parts(&[("Dry", TABLE), ("Wet", other), ("Blank", "")]));
    assert_has(&refusal(&two), "\"Dry\", \"Wet\" may each be the table; choose one with --sheet");
    let with = |sheet| TableReader::new().sheet(sheet).read("t.xlsx", &two[..]);
    for sheet in ["Wet", "wet", "2"] {
        assert_eq!(with(sheet).unwrap().numbers("x").unwrap(), [7.0, 9.0]);
    }
    assert_has(
        &with("Wet").unwrap().numbers("z").unwrap_err().to_string(),
        "t.xlsx, sheet \"Wet\"",
    );
    assert_eq!(with("4").unwrap_err().setting(), Some("sheet"));
    assert_has(&with("Blank").unwrap_err().to_string(), "is empty");
}

#[test]
fn a_cell_in_the_far_corner_costs_no_memory() {
    let mut parts = parts(&[("Sheet1", TABLE)]);
    let corner = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>"#;
    parts[0].1 = parts[0].1.replace("</sheetData>", corner);
    let table = read(zipped(&parts)).unwrap();
    assert_eq!(table.numbers("x").unwrap()[..2], [1.5, -2.0]);
}

#[test]
fn a_newer_error_value_is_text_like_the_others() {
    check(zipped(&parts(&[("Data", TABLE), ("Notes", "'total|#SPILL!")])), "read sheet \"Data\"");
    assert_has(&refusal(book("'x|'y\n1|1\n#CALC!|2\n3|3")), "line 3, column \"x\": \"#CALC!\"");
}

#[test]
fn shared_strings_cannot_claim_or_multiply_memory() {
    let with_string = |count: u64, text: &str, uses: usize| {
        let mut parts = parts(&[("Sheet1", TABLE)]);
        let cells = r#"<row><c t="s"><v>0</v></c></row>"#.repeat(uses);
        parts[0].1 = parts[0].1.replace("</sheetData>", &(cells + "</sheetData>"));
        let strings = format!(r#"<sst uniqueCount="{count}"><si><t>{text}</t></si></sst>"#);
        parts.push(("xl/sharedStrings.xml".to_owned(), strings));
        zipped(&parts)
    };
    check(with_string(1 << 50, "a", 0), "");
    assert_has(&refusal(with_string(1, &"a".repeat(1 << 19), 5000)), "the limit");
}
