//! Damaged tables give a table or an error, never a panic. `SR_FUZZ=N` tries N times as many.

use fastrand::Rng;
use sr_io::TableReader;

use crate::workbooks::{parts, zipped};

const PIECES: &[&str] = &[
    "1",
    "234",
    "x",
    "é",
    ",",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\n",
    "\r",
    "\"",
    ".",
    "#",
    "# ",
    "-",
    "---",
    "NA",
    "D",
    "\u{feff}",
    "\u{a0}",
    "sep=",
    "|",
    "1e999",
    "4294967296",
    "ZZZZZZZ",
    "<",
    "/>",
];
const TEXTS: &[&str] = &[
    "Title\n\nx;y;kind\nm;s;\n1,5;1.234,5;\"a;b\"\n-2;NA;c\n",
    "# x y\n  1.0D+03   2\n  3   4\n",
    ",x,\"y\nz\"\r\n0,1.5,2\r\n1,3,4,\r\n",
    "| x | y |\n|---|--:|\n| 1 | 2 |\n",
];

fn damaged(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..4));
        let piece = match random.u8(..5) {
            0 => vec![random.u8(..)],
            1 => bytes[random.usize(..=start)..start].to_vec(),
            _ => PIECES[random.usize(..PIECES.len())].into(),
        };
        bytes.splice(start..end, piece);
    }
    bytes
}

/// Reads so many files from `make`, of which some must be tables and some not.
fn fuzz(files: usize, make: impl Fn(&mut Rng) -> Vec<u8>) {
    let files = files * std::env::var("SR_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    let (mut random, mut tables) = (Rng::with_seed(1), 0);
    for _ in 0..files {
        let reader = match random.u8(..8) {
            0 => TableReader::new().header(random.u64(1..5)),
            1 => TableReader::new().no_header(),
            2 => TableReader::new().decimal(','),
            3 => TableReader::new().delimiter(' '),
            _ => TableReader::new(),
        };
        let bytes = make(&mut random);
        let read = || {
            let table = reader.read("t", &bytes[..]).ok()?;
            let mut columns = table.names().filter_map(|name| table.numbers(name).ok());
            assert!(columns.all(|values| values.len() == table.rows()));
            Some(())
        };
        let outcome = std::panic::catch_unwind(read);
        assert!(outcome.is_ok(), "{reader:?} on {:?}", String::from_utf8_lossy(&bytes));
        tables += outcome.iter().flatten().count();
    }
    assert!(0 < tables && tables < files);
}

#[test]
fn random_text() {
    fuzz(10_000, |random| {
        (0..random.usize(..24)).flat_map(|_| PIECES[random.usize(..PIECES.len())].bytes()).collect()
    });
}

#[test]
fn damaged_text() {
    fuzz(10_000, |random| {
        let text = TEXTS[random.usize(..TEXTS.len())];
        let utf16 = || text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let bytes: Vec<u8> = if random.u8(..8) == 0 { utf16() } else { text.into() };
        damaged(&bytes, random)
    });
}

#[test]
fn damaged_workbooks() {
    let whole = parts(&[("Data", "'x|'y|'day\n1.5|=2|@45322\n#N/A|4|@0.5")]);
    fuzz(3000, |random| {
        let mut parts: Vec<_> =
            whole.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes())).collect();
        match parts.get_mut(random.usize(..whole.len() + 5).saturating_sub(4)) {
            Some((_, contents)) => *contents = damaged(contents, random),
            None => return damaged(&zipped(&parts), random),
        }
        zipped(&parts)
    });
}

#[test]
fn damaged_typed_files() {
    let files = [crate::typed::parquet(1), crate::typed::npy("'<f8'", "(2, 2)", false, &[1.0; 4])];
    fuzz(1000, |random| damaged(&files[random.usize(..2)], random));
}
