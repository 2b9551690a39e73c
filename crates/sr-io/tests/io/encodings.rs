//! Bytes become the text that was meant.

use encoding_rs::{EUC_KR, GBK, KOI8_R, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use sr_io::TableReader;

use crate::tables::{assert_has, check, read};

fn names(reader: TableReader, bytes: &[u8]) -> String {
    reader.read("t.csv", bytes).unwrap().names().collect::<Vec<_>>().join(",")
}

#[test]
fn unicode_needs_no_mark() {
    let text = "x,y\r\n1.5,1234.5\r\n-2,4\r\n";
    let marked = format!("\u{feff}{text}");
    let utf16 =
        |text: &str, to: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to).collect::<Vec<_>>();
    check(&marked, "");
    check(utf16(&marked, u16::to_le_bytes), "");
    check(utf16(&marked, u16::to_be_bytes), "");
    check(utf16(text, u16::to_le_bytes), "UTF-16LE");
    let table = read(b"T \xb0C,\x80\n1,2\n").unwrap();
    assert_eq!(table.names().collect::<Vec<_>>(), ["T °C", "€"]);
    assert_has(&table.warnings()[0], "windows-1252");
}

#[test]
fn older_encodings_are_found() {
    let western = ["µ,y", "d (µm),T (°C)", "x,±", "Ø,£", "Länge,µg/m³", "Durée,Coût €"];
    let others = [
        (WINDOWS_1251, "Время,Сила"),
        (SHIFT_JIS, "時間,電圧の値"),
        (GBK, "温度,压力"),
        (EUC_KR, "온도,압력"),
    ];
    for (encoding, header) in western.map(|header| (WINDOWS_1252, header)).into_iter().chain(others)
    {
        for top in ["", "# "] {
            let text = format!("{top}{header}\r\n1,2\r\n3,4\r\n");
            assert_eq!(names(TableReader::new(), &encoding.encode(&text).0), header);
        }
    }
}

#[test]
fn stray_bytes_in_comments_rename_nothing() {
    let bytes =
        [b"# mesur\xe9 \xe0 20\xb0C\n#\xff\n", "µ,y\n1,2\n".as_bytes(), b"# \xb5\n3,4\n"].concat();
    assert_eq!(names(TableReader::new(), &bytes), "µ,y");
}

#[test]
fn the_option_overrules_the_guess() {
    assert_eq!(
        names(TableReader::new().encoding("koi8-r"), &KOI8_R.encode("Ток,y\n1,2\n").0),
        "Ток,y"
    );
    let titled = [b"Essai n\xb0 7\n", "µ,y\n1,2\n3,4\n".as_bytes()].concat();
    let table = TableReader::new().encoding("UTF-8").read("t.csv", &titled[..]).unwrap();
    assert_eq!(table.numbers("µ").unwrap(), [1.0, 3.0]);
    assert_has(&table.warnings()[0], "line 1 is not valid UTF-8");
    assert_eq!(
        TableReader::new().encoding("elvish").open("t.csv").unwrap_err().setting(),
        Some("encoding")
    );
}
