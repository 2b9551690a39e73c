//! From a file's bytes to text whose lines end in `\n`.

use std::sync::OnceLock;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use sr_model::Result;

use crate::log::ReadLog;

/// First bytes of the formats that are most often mistaken for a text table.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook; save it as plain xlsx or CSV"),
    (b"\x1f\x8b", "compressed twice; unpack it first"),
    (b"BZh91AY", "compressed with bzip2; unpack it, or use gzip"),
    (b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"),
    (b"PAR1\x15", "in the Parquet format; save the table as CSV"),
    (b"\xff\xfe\0\0", "in UTF-32; save it as UTF-8"),
    (b"\0\0\xfe\xff", "in UTF-32; save it as UTF-8"),
    (b"%PDF-", "a PDF document; save the table as CSV"),
];

pub(crate) fn decode(bytes: Vec<u8>, log: &mut ReadLog) -> Result<String> {
    if let Some((_, format)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(log.error(format!("the file is {format}")));
    }
    let mut text = tidied(to_unicode(bytes, log)?, 0, log)?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.trim().is_empty() {
        return Err(log.error("the file is empty"));
    }
    if looks_like_json(&text) {
        return Err(log.error("the file is JSON, not a table; save the table as CSV"));
    }
    Ok(text)
}

/// Whether these bytes are no UTF-8, unless they are all ASCII and show nothing.
pub(crate) fn is_legacy(bytes: &[u8]) -> Option<bool> {
    (!bytes.is_ascii()).then(|| str::from_utf8(bytes).is_err())
}

/// A later part of a file, which begins after so many lines. All parts must agree on whether the
/// file is in Windows-1252, or one level would be read as two.
pub(crate) fn decode_later(
    bytes: Vec<u8>,
    earlier_lines: u64,
    file_is_legacy: &OnceLock<bool>,
    log: &mut ReadLog,
) -> Result<String> {
    if is_legacy(&bytes).is_some_and(|legacy| legacy != *file_is_legacy.get_or_init(|| legacy)) {
        let problem = "is partly in UTF-8 and partly not; save it as UTF-8, or pass --stream never";
        return Err(log.error(format!("the file {problem}")));
    }
    let text = String::from_utf8(bytes).or_else(|error| legacy_text(error.as_bytes(), log))?;
    tidied(text, earlier_lines, log)
}

/// Unifies the line ends, drops the Ctrl-Z with which DOS programs end a file, and refuses a NUL.
fn tidied(text: String, earlier_lines: u64, log: &ReadLog) -> Result<String> {
    let mut text = unify_line_ends(text);
    text.truncate(text.trim_end_matches('\x1a').len());
    let Some(offset) = text.find('\0') else { return Ok(text) };
    let line = earlier_lines + line_at(&text, offset) as u64;
    Err(log.error(format!("line {line} holds a NUL: the file is binary or damaged")))
}

/// Whether a file that begins with these bytes is in UTF-16.
pub(crate) fn is_utf16(bytes: &[u8]) -> bool {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let encoding = marked.or_else(|| unmarked_utf16(bytes));
    encoding == Some(UTF_16BE) || encoding == Some(UTF_16LE)
}

fn to_unicode(bytes: Vec<u8>, log: &mut ReadLog) -> Result<String> {
    let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let Some(encoding) = marked.or_else(|| unmarked_utf16(&bytes)) else {
        return String::from_utf8(bytes).or_else(|error| legacy_text(error.as_bytes(), log));
    };
    let (text, damaged) = encoding.decode_with_bom_removal(&bytes);
    if damaged {
        let text = unify_line_ends(text.into_owned());
        let line = line_at(&text, text.find('\u{fffd}').unwrap_or(0));
        return Err(log.error(format!("line {line} is not valid {}", encoding.name())));
    }
    if marked.is_none() {
        log.warn(format!("read as {}, though it has no byte-order mark", encoding.name()));
    }
    Ok(text.into_owned())
}

/// A table is mostly ASCII, which in UTF-16 has a zero in every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = || bytes.chunks_exact(2).take(512);
    let is_high_byte = |high: usize| {
        let ascii = pairs().filter(|pair| pair[high] == 0 && pair[1 - high] >= b'\t').count();
        4 * ascii > 3 * pairs().count()
    };
    (0..2).find(|&high| is_high_byte(high)).map(|high| [UTF_16BE, UTF_16LE][high])
}

fn legacy_text(bytes: &[u8], log: &mut ReadLog) -> Result<String> {
    // Any bytes are valid Windows-1252, so only control codes give a binary file away.
    if bytes.iter().any(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)) {
        return Err(log.error("the file is binary, not a text table"));
    }
    log.warn("not UTF-8, so read as Windows-1252; if names look wrong, save it as UTF-8");
    Ok(WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
}

fn unify_line_ends(text: String) -> String {
    if !text.contains('\r') {
        return text;
    }
    // The doubled CR is what a CSV writer leaves in a text-mode file on Windows.
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

fn looks_like_json(text: &str) -> bool {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    ["{\"", "[{\"", "[["].iter().any(|opening| start.starts_with(opening))
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text[..offset].matches('\n').count()
}
