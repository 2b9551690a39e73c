//! The layouts that instruments and plotting programs write.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use sr_io::TableReader;
use sr_io::internal::unpacks_beyond;

use crate::tables::{assert_has, check, read, refusal};

const ROWS: usize = 30;

/// Rows of x = 0.5, 1.5, … and y = 2x, as `row` spells them.
fn rows(row: impl Fn(usize, f64, f64) -> String) -> String {
    (0..ROWS).map(|at| row(at, at as f64 + 0.5, 2.0 * at as f64 + 1.0) + "\n").collect()
}

#[track_caller]
fn assert_reads(reader: TableReader, text: &str, warning: &str) {
    let table =
        reader.read("t.csv", text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let expected: Vec<f64> = (0..ROWS).map(|at| at as f64 + 0.5).collect();
    assert_eq!(table.numbers("x").unwrap(), expected, "{text}");
    assert_eq!(table.numbers("y").unwrap(), Vec::from_iter(expected.iter().map(|x| 2.0 * x)));
    assert_has(&table.warnings().join("\n"), warning);
}

#[track_caller]
fn assert_found(text: String, warning: &str) {
    assert_reads(TableReader::new(), &text, warning);
}

#[test]
fn rows_may_leave_out_their_last_columns() {
    let tabbed = rows(|at, x, y| format!("{at}\t{x}\t{y}"));
    let settings = "Channels\t2\t\t\nY_Unit_Label\tVolts\tAmps\t\nDelta_X\t0.01\t0.01\t\n***End_of_Header***\t\t\t\n";
    assert_found(format!("{settings}X_Value\tx\ty\tComment\n{tabbed}"), "which the row lacks");
    let scope = rows(|at, x, y| format!("{at},{x},{y},"));
    assert_found(
        format!("n,x,y,Start,Increment,\nSequence,Volt,Volt,-3e-4,1e-5\n{scope}"),
        "which the row lacks",
    );
    assert_found(
        format!("Run 7, dry, by hand, May\nx,y,note\n{}", rows(|_, x, y| format!("{x},{y},"))),
        "above the table",
    );
    let noted = rows(|at, x, y| format!("{x},{y}{}", if at % 3 == 0 { "" } else { ",seen" }));
    assert_found(format!("x,y,note\n{noted}"), "which the row lacks");
}

#[test]
fn a_lone_short_row_needs_the_option() {
    for gap in [",", " "] {
        let text = format!(
            "x,y,z\n{}",
            rows(|at, x, y| format!("{x},{y}{}", if at == 7 { "" } else { ",1" }))
        );
        let text = text.replace(',', gap);
        assert_has(&refusal(&text), "--pad-rows");
        assert_reads(TableReader::new().pad_rows(true), &text, "on line 9");
    }
}

#[test]
fn a_preamble_may_be_longer_than_the_table() {
    let data = rows(|_, x, y| format!("{x},{y}"));
    for (count, form) in
        [(50, "Setting#,#"), (1500, "Setting#,#"), (1500, "Setting # = #"), (80, "Key#;on;#")]
    {
        let preamble: String =
            (0..count).map(|at| form.replace('#', &at.to_string()) + "\n").collect();
        let text = format!("{preamble}x,y\n{data}");
        assert_found(text.clone(), &format!("line 1 and {} later", count - 1));
        assert_reads(TableReader::new().header(count + 1), &text, "above the table");
    }
    let sparse =
        format!("id,kind,x,y\n{}{}", "a,b,,\n".repeat(100), rows(|_, x, y| format!("a,b,{x},{y}")));
    assert_eq!(read(sparse).unwrap().rows(), 100 + ROWS);
}

#[test]
fn comments_and_statistics_may_follow_the_units() {
    let data = rows(|_, x, y| format!("{x}\t{y}"));
    for below in
        ["s\tV\n\tsample A\n", "s\tV\n25 °C\tdry run\n\tSmp\n", "\tV\n", "s\tV\nMin\t1\nMax\t59\n"]
    {
        assert_found(format!("x\ty\n{below}{data}"), "skipped line 2");
    }
    let logged = rows(|at, x, y| format!("\"2021-03-04 05:{at:02}:00\",{x},{y}"));
    assert_found(
        format!(
            "\"TOA5\",\"hut\",\"CR6\",\"7\",\"Std\"\n\"TIMESTAMP\",x,y\nTS,m,Deg C\n,,Avg\n{logged}"
        ),
        "line 4",
    );
}

#[test]
fn marks_begin_comments_and_remarks() {
    for mark in ["#", "!", "%"] {
        assert_found(
            format!("x y\n{}", rows(|at, x, y| format!("{x} {y}\n{mark}{at} 9"))),
            "skipped a comment",
        );
    }
    for (gap, remark) in [(" ", "  ! a, b"), (" ", " #first"), (",", " ! a, b"), ("\t", "\t! a")] {
        for every in [1, 7] {
            let data = rows(|at, x, y| {
                format!("{x}{gap}{y}{}", if at % every == 0 { remark } else { "" })
            });
            assert_found(format!("! made by hand\nx{gap}y ! names\n{data}"), "ignored a remark");
        }
    }
    for gap in [",", " "] {
        assert_found(
            format!(
                "x{gap}colour{gap}y\n{}",
                rows(|at, x, y| format!("{x}{gap}#f{at:02x}{gap}{y}"))
            ),
            "",
        );
    }
    let labels = read("id,x,note\n#1,2,stop !\n#2,3,!odd\n").unwrap();
    assert_eq!((labels.rows(), labels.names().count()), (2, 3));
    assert_eq!(read("x flag\n1 !\n2 ok\n3 #2\n4 ok\n5 ok\n").unwrap().names().count(), 2);
}

#[test]
fn notes_may_end_a_table_but_not_interrupt_it() {
    let data = rows(|_, x, y| format!("{x},{y}"));
    for notes in ["Source: a survey\n", "\nNotes:,\nAll dry, at 20 C, in May\n\n", "* estimated\n"]
    {
        assert_found(format!("x,y\n{data}{notes}"), "a note under the table");
    }
    assert_has(&refusal(format!("x,y\n{data}Second run\n{data}")), "line 32");
    assert_has(&refusal(format!("x,y\n{data}31.\n")), "line 32");
}

#[test]
fn dashes_and_named_placeholders_are_gaps() {
    let x = |reader: TableReader, text: &str| {
        format!("{:?}", reader.read("t", text.as_bytes()).unwrap().numbers("x").unwrap())
    };
    assert_eq!(x(TableReader::new(), "x,y\n--,1\n2,—\n"), "[NaN, 2.0]");
    assert_eq!(x(TableReader::new(), "x;y\n1,5;1\n--;2\n"), "[1.5, NaN]");
    assert_eq!(
        x(TableReader::new().na("-999").na("n.d."), "x,y\n-999.0,1\nn.d.,2\n3,4\n"),
        "[NaN, NaN, 3.0]"
    );
    let graded = read("x,y\n++,1\n--,2\n+,3\n").unwrap();
    assert_eq!(graded.categories("x").unwrap().levels, ["+", "++", "--"]);
}

fn packed(text: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzEncoder::new(text, Compression::fast()).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_gzip_may_be_padded_but_not_unpack_without_end() {
    let table = packed(&b"x,y\n1.5,1234.5\n-2,4\n"[..]);
    check([&table[..], &[0; 700]].concat(), "");
    assert_has(
        &read([&table[..], b"\0\0junk and more junk"].concat()).unwrap_err().to_string(),
        "damaged",
    );
    let blanks = packed(std::io::repeat(b'\n').take(1 << 20));
    assert_has(
        &read([table.clone(), blanks.repeat(300)].concat()).unwrap_err().to_string(),
        "the limit",
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [blanks.repeat(2), table].concat()).unwrap();
    assert!(unpacks_beyond(file.path(), 2 << 20) && !unpacks_beyond(file.path(), 3 << 20));
}
