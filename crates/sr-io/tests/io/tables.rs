//! Tables as people save them give the right values, or an error that names the place.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use sr_io::{TableReader, read_table};
use sr_model::{ErrorKind, Result, Table};

pub fn read(bytes: impl AsRef<[u8]>) -> Result<Table<'static>> {
    TableReader::new().read("t.csv", bytes.as_ref())
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// Checks for the two columns that most cases spell, and for a warning unless `warning` is empty.
#[track_caller]
pub fn check(bytes: impl AsRef<[u8]>, warning: &str) {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let table = read(bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
    assert_eq!(table.names().collect::<Vec<_>>(), ["x", "y"], "{shown:?}");
    assert_eq!(table.numbers("x").unwrap(), [1.5, -2.0], "{shown:?}");
    assert_eq!(table.numbers("y").unwrap(), [1234.5, 4.0], "{shown:?}");
    assert_eq!(table.warnings().is_empty(), warning.is_empty(), "{:?}", table.warnings());
    assert_has(&table.warnings().join("\n"), warning);
}

/// The message for a file that is refused, or whose column `x` is.
pub fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let error = read(bytes).and_then(|table| table.numbers("x").map(<[f64]>::to_vec)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Data);
    error.to_string()
}

fn column_x(reader: TableReader, text: &str) -> Vec<f64> {
    reader.read("t.csv", text.as_bytes()).unwrap().numbers("x").unwrap().to_vec()
}

#[test]
fn delimiters_padding_and_line_ends() {
    for delimiter in [",", ";", "\t", "|", " ", "   ", " , ", " \t"] {
        for end in ["\n", "\r\n", "\r", "\r\r\n"] {
            for quote in ["", "\""] {
                let row =
                    |cells: [&str; 2]| cells.map(|c| [quote, c, quote].concat()).join(delimiter);
                check([["x", "y"], ["1.5", "1234.5"], ["-2", "4"]].map(row).join(end), "");
            }
        }
    }
    check("sep=:\nx:y\n1.5:1234.5\n-2:4\n", "sep=");
    assert_eq!(column_x(TableReader::new().delimiter(':'), "x:y\n1:2\n"), [1.0]);
    let labelled = format!("run\tx\n{}", "Run 1\t2.5\n".repeat(50));
    assert_eq!(column_x(TableReader::new(), &labelled), [2.5; 50]);
}

#[test]
fn what_surrounds_the_data_is_skipped_with_a_warning() {
    let rows = "1.5,1234.5\n-2,4\n";
    for (top, warning) in [
        ("My \"run\n\nx,y\n", "above the table"),
        ("\"Best\" run\nx,y\n", "above the table"),
        ("Title,\n,\nx,y\n", "above the table"),
        ("Operator,Ada\nRate,100\n\nx,y\n", "line 1 and 1 later line"),
        ("# a note,\"open\nx,y\n", "above the table"),
        ("# x,y\n", "comment on line 1"),
        ("x,y\nm,1/s\n", "skipped line 2"),
        ("x,y\n[m],\n", "skipped line 2"),
    ] {
        check(format!("{top}{rows}"), warning);
    }
    check("x,y\n1.5,1234.5\n\n,\n  \n-2,4\n", "blank row on line 3 and 2 later");
    check("x,y\n1.5,1234.5\n# 9,9\n-2,4\n,\n\n", "comment on line 3");
    check("x,y\n1.5,1234.5,\n-2,4,\n", "after the last column");
    check("x,y,\n1.5,1234.5,\n-2,4\n", "no name and no values: 3");
    check("| x | y |\n|---|--:|\n| 1.5 | 1234.5 |\n| -2 | 4 |\n", "skipped line 2");
    check(",x,y\n0,1.5,1234.5\n1,-2,4\n", "index");
    check("\"x\" \"y\"\n\"a\" 1.5 1234.5\n\"b\" -2 4\n", "index");
    check("     x       y\n0  1.5  1234.5\n1   -2       4\n", "index");
}

#[test]
fn names() {
    let names = |text: &str| read(text).unwrap().names().collect::<Vec<_>>().join("/");
    assert_eq!(names("T (K)   P (Pa)\n  1   2\n  3   4\n"), "T (K)/P (Pa)");
    assert_eq!(names("\"flow\nrate\", \"a, b\"\n1,2\n"), "flow rate/a, b");
    assert_eq!(names("y,400,410\n1,2,3\n4,5,6\n"), "y/400/410");
    assert_eq!(names(",y\n0.5,1\n1.5,2\n"), "column1/y");
    let table = read("1.5 2\n3 4\n").unwrap();
    assert_eq!(table.numbers("column1").unwrap(), [1.5, 3.0]);
    assert_has(&table.warnings()[0], "no header");
}

#[test]
fn the_header_can_be_pointed_out() {
    let with = |reader: TableReader, text: &str| reader.read("t.csv", text.as_bytes());
    let spectrum = "Run 7\n400,410\n1,2.5\n3,4\n";
    assert_has(&read("400,410\n1,2.5\n").unwrap().warnings()[0], "--header 1");
    assert_eq!(
        with(TableReader::new().header(2), spectrum).unwrap().numbers("410").unwrap(),
        [2.5, 4.0]
    );
    assert_eq!(column_x(TableReader::new().header(1), "# x,y\n1,2\n"), [1.0]);
    let bare = with(TableReader::new().no_header(), "a,b,1\nc,d,2\n").unwrap();
    assert_eq!((bare.numbers("column3").unwrap(), bare.warnings()), (&[1.0, 2.0][..], &[][..]));
    assert_has(&with(TableReader::new().header(9), spectrum).unwrap_err().to_string(), "line 9");
    assert_eq!(with(TableReader::new().header(0), spectrum).unwrap_err().setting(), Some("header"));
}

#[test]
fn gzip_is_unpacked_and_checked() {
    let packed = |text: &str| {
        let mut bytes = Vec::new();
        GzEncoder::new(text.as_bytes(), Compression::fast()).read_to_end(&mut bytes).unwrap();
        bytes
    };
    let whole = packed("x,y\n1.5,1234.5\n-2,4\n");
    check(&whole, "");
    check([packed("x,y\n1.5,12"), packed("34.5\n-2,4\n")].concat(), "");
    for end in 2..whole.len() {
        assert_has(&read(&whole[..end]).unwrap_err().to_string(), "damaged or cut short");
    }
}

#[test]
fn spellings_of_numbers() {
    check("x y\n0.15D+01 1.2345d3\n−2 +4.\n", "");
    check("x;y\n1,5;1234,5\n-2;4\n", "decimal mark");
    check("x;y\n1,5;1.234,5\n-2;4\n", "thousands");
    check("x;y\n1,5;1\u{a0}234,5\n-2;4\n", "thousands");
    check("x,y\n1.5,\"1,234.5\"\n-2,4\n", "thousands");
    check("x,y\n\"1,5\",\"1234,5\"\n-2,4\n", "decimal mark");
    assert_eq!(column_x(TableReader::new(), "x;y\n1,234;0,5\n"), [1.234]);
    assert_eq!(column_x(TableReader::new(), "x;y\n1.234;0.5\n"), [1.234]);
    assert_has(&read("x,y\n1.234,1\n987,2\n").unwrap().warnings()[0], "--decimal ,");
}

#[test]
fn an_ambiguous_number_needs_the_option() {
    for (text, with_point, with_comma) in [
        ("x;y\n1.234;1\n", 1.234, 1234.0),
        ("x;y\n1.234;0,5\n", 1.234, 1234.0),
        ("x;y\n1.234;0.5\n987;1\n", 1.234, 1234.0),
        ("x\ty\n1,234\t1\n", 1234.0, 1.234),
        ("x,y\n\"1,234\",0.5\n", 1234.0, 1.234),
        ("x\n1,234\n", 1234.0, 1.234),
    ] {
        assert_has(&refusal(text), "line 2");
        assert_has(&refusal(text), "--decimal");
        assert_eq!(column_x(TableReader::new().decimal('.'), text)[0], with_point);
        assert_eq!(column_x(TableReader::new().decimal(','), text)[0], with_comma);
    }
    assert_has(&refusal("x;y\n1.5;1\n2,5;1\n3.5;1\n"), "line 3, column \"x\": \"2,5\"");
}

#[test]
fn missing_values() {
    let text = "x,y\nNA,1\nNaN,1\nN/A,1\n#N/A,1\nnull,1\n,1\n7,1\n";
    let values = column_x(TableReader::new(), text);
    assert!(values[..6].iter().all(|value| value.is_nan()) && values[6..] == [7.0]);
    assert_eq!(
        format!("{:?}", column_x(TableReader::new(), "x\n1D+0\n\n3\n\n")),
        "[1.0, NaN, 3.0]"
    );
    assert_has(&refusal("x,y\nNa,1\nK,2\n"), "\"Na\"");
}

#[test]
fn a_bad_cell_is_an_error_on_its_true_line_when_used() {
    let text = "# note\r\n\r\nx,y,note\r\n1,2,\"two\r\nlines\"\r\n\r\n3.1.4,5,a\r\n6,7,b\r\n";
    assert_eq!(refusal(text), "t.csv, line 7, column \"x\": \"3.1.4\" is not a number");
    assert_eq!(read(text).unwrap().numbers("y").unwrap(), [2.0, 5.0, 7.0]);
    for cell in ["oops", "#DIV/0!", "<0.1", "(5)", "3D4", "1 23", "1e999", "\x1b[2J"] {
        let message = refusal(format!("x,name\n{cell},a\n2,b\n3,c\n"));
        assert_has(&message, "line 2, column \"x\"");
        assert!(!message.contains('\x1b'));
    }
}

#[test]
fn only_a_mostly_text_column_is_categorical() {
    let is_mistyped = |text: &str| format!("{:?}", read(text).unwrap()).contains("Mistyped");
    assert!(is_mistyped("x,y\n1,1\nb,2\n3,3\n"));
    assert!(is_mistyped("x,y\n10%,1\n20%,2\n"));
    assert!(!is_mistyped("x,y\na,1\nb,2\n3,3\n"));
}

#[test]
fn broken_files_are_refused() {
    for (bytes, message) in [
        (&b"x,y\n1,2\n3\n4,5\n"[..], "t.csv, line 3, column \"y\": the row has 1 cell"),
        (b"x,y\n1,5,2\n2,5,4\n", "line 2, column 3"),
        (b"x y\n1 234 5\n2 345 6\n", "line 2, column 3"),
        (b"x,y\n1,2\n3,\"4\n5,6\n", "line 3, column 2: a quote is never closed"),
        (b"x,y\n1,\"a\n2,\"b\"\n", "line 2, column 2: a quote is never closed"),
        (b"\"x,y\n1,2\n3,4\n", "line 1, column 1: a quote is never closed"),
        (b"x,y\n\"1\"2,3\n4,5\n", "line 2, column 1: text follows"),
        (b"x,x\n1,2\n", "line 1, column 2: column 1 is also named \"x\""),
        (b"x,y\n", "no rows"),
        (b" \n", "empty"),
        (b"x,y\n1,2\0\n", "line 2 holds a NUL"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (b"PK\x03\x04", "xlsx"),
        (b"\xd0\xcf\x11\xe0", "old or encrypted Excel"),
    ] {
        assert_has(&refusal(bytes), message);
    }
}

#[test]
fn bad_options_and_paths() {
    let setting = |reader: TableReader| reader.open("absent.csv").unwrap_err();
    assert_eq!(setting(TableReader::new().delimiter('é')).setting(), Some("delimiter"));
    assert_eq!(setting(TableReader::new().decimal(';')).setting(), Some("decimal"));
    let error = read_table("absent.csv").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert_has(&error.to_string(), "absent.csv");
}

#[test]
fn a_space_in_a_name_and_its_cells_splits_nothing_in_silence() {
    for top in ["", "Run 7 data\n"] {
        let table =
            read(format!("{top}Mass (g)\ty\n1 200\t24\t\n2 500\t50\t\n3 100\t62\t\n")).unwrap();
        assert_eq!(table.numbers("Mass (g)").unwrap(), [1200.0, 2500.0, 3100.0]);
    }
    let aligned = "x y   z\n1 200   24\n2 500   50\n";
    assert_has(&refusal(aligned), "line 1, column 1: \"x y\" may be one column or several");
    assert_eq!(column_x(TableReader::new().delimiter(' '), aligned), [1.0, 2.0]);
    let labelled = read("Sample name   y\nRun 1   2\nRun 2   4\n").unwrap();
    assert_has(&labelled.warnings()[0], "split \"Sample name\"");
}

#[test]
fn odd_headers_units_and_margins() {
    check("# x,y\n1.5,1234.5,\n-2,4,\n", "comment on line 1");
    check("#\tx\ty\n1.5\t1234.5\n-2\t4\n", "dropped the \"#\"");
    check("x,y\n(1),(m)\n1.5,1234.5\n-2,4\n", "skipped line 2");
    for top in ["# x,y\n# m/s,kg\n", "# x,y\nm,kg\n", "x,y\n\n[m],[s]\n"] {
        check(format!("{top}1.5,1234.5\n-2,4\n"), "took the names from line 1");
    }
    assert!(read("Spring,test\n\nm,N\n1,2\n").unwrap().numbers("N").is_ok());
    for units in ["1,m,kg", "10^3 m,m,kg", "nA,N/A,kg"] {
        assert_eq!(
            column_x(TableReader::new(), &format!("x,y,z\n{units}\n1,2,3\n4,5,6\n")),
            [1.0, 4.0]
        );
    }
    let noted = read("x,y,\n1,2,\n2,4,check\n3,6,\n").unwrap();
    assert_eq!(noted.names().count(), 2);
    assert_has(&noted.warnings()[0], "column 3 as notes");
    let joined = read(",x\n0,5\n1,6\n2,4\n3,1\n0,7\n1,2\n2,2\n").unwrap();
    assert_eq!(joined.names().count(), 1);
    assert_has(&joined.warnings()[1], "that index skips on line 6");
    let titled = read("Operator,Ada\nx,y\n1,2\n3,4\n").unwrap();
    assert_has(&titled.numbers("y").unwrap_err().to_string(), "--header");
    assert_eq!(
        column_x(TableReader::new(), "x y\n0.1250-100 1\n-1.0000+200 2\n"),
        [1.25e-101, -1e200]
    );
}

#[test]
fn a_row_of_totals_is_warned_of() {
    for (first, last) in [("1", "Total"), ("a", "Grand Total:"), ("a", "Mean,1\nSD")] {
        let table = read(format!("id,x\n{first},1\n{first}2,2\n{first}3,3\n{last},6\n")).unwrap();
        assert_has(&table.warnings().join("\n"), "line 5");
    }
    assert!(read("load,x\nmin,1\nmax,2\nmin,3\nmax,4\n").unwrap().warnings().is_empty());
}
