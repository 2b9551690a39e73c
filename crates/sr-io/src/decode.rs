//! From a file's bytes to text whose lines end in `\n`.

use std::sync::OnceLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use sr_model::Result;

use crate::log::ReadLog;
use crate::quoting::is_comment;

/// The lines beyond ASCII that the detector reads.
const MOST_STUDIED: usize = 1000;
/// Names such as `µm` or `°C` are too short to tell, and this makes them Windows-1252.
const WESTERN_DOMAIN: &[u8] = b"us";

/// First bytes of the formats that are most often mistaken for a text table.
const SIGNATURES: &[(&[u8], &str)] = &[
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook; save it as plain xlsx or CSV"),
    (b"\x1f\x8b", "compressed twice; unpack it first"),
    (b"BZh91AY", "compressed with bzip2; unpack it, or use gzip"),
    (b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"),
    (b"\xff\xfe\0\0", "in UTF-32; save it as UTF-8"),
    (b"\0\0\xfe\xff", "in UTF-32; save it as UTF-8"),
    (b"%PDF-", "a PDF document; save the table as CSV"),
];

/// Decodes the parts of one file.
pub(crate) struct Decoder {
    /// The user's choice. Only a byte-order mark overrules it.
    chosen: Option<&'static Encoding>,
    /// What a part has shown. All must agree, or one level would be read as two.
    found: OnceLock<&'static Encoding>,
}

/// The encoding of those `lines` that are not ASCII, if there are any.
fn guess<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Option<&'static Encoding> {
    let mut lines = lines.filter(|line| !line.is_ascii()).take(MOST_STUDIED).peekable();
    lines.peek()?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for line in lines {
        detector.feed(line, false);
    }
    Some(detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow))
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = if bytes.is_ascii() { &[] } else { bytes };
    bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'))
}

/// A stray byte in a comment has no say in how the table is read.
fn guess_without_comments(bytes: &[u8]) -> Option<&'static Encoding> {
    guess(lines(bytes).filter(|line| !is_comment(&String::from_utf8_lossy(line))))
}

impl Decoder {
    pub(crate) fn new(chosen: Option<&'static Encoding>) -> Self {
        Self { chosen, found: OnceLock::new() }
    }

    /// What the user or the first `bytes` of a file declare.
    pub(crate) fn declared(&self, bytes: &[u8]) -> Option<&'static Encoding> {
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        marked.or(self.chosen).or_else(|| unmarked_utf16(bytes))
    }

    /// A whole table, or its first part.
    pub(crate) fn first_part(&self, bytes: Vec<u8>, log: &mut ReadLog) -> Result<String> {
        if let Some((_, format)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
            return Err(log.error(format!("the file is {format}")));
        }
        // The names may stand in a comment.
        let shown = || guess_without_comments(&bytes).or_else(|| guess(lines(&bytes)));
        if let Some(encoding) = self.declared(&bytes).or_else(shown) {
            self.found.get_or_init(|| encoding);
        }
        let mut text = self.text(bytes, 0, log)?;
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if text.trim().is_empty() {
            return Err(log.error("the file is empty"));
        }
        if looks_like_json(&text) {
            return Err(log.error("the file is JSON, not a table; save the table as CSV"));
        }
        Ok(text)
    }

    /// A part that begins after so many lines.
    pub(crate) fn later_part(
        &self,
        bytes: Vec<u8>,
        earlier_lines: u64,
        log: &mut ReadLog,
    ) -> Result<String> {
        let shown = self.chosen.is_none().then(|| guess_without_comments(&bytes)).flatten();
        if shown.is_some_and(|encoding| encoding != *self.found.get_or_init(|| encoding)) {
            let problem = "is partly in one encoding and partly in another, as it seems";
            return Err(log.error(format!("the file {problem}; pass --encoding")));
        }
        self.text(bytes, earlier_lines, log)
    }

    /// Also unifies the line ends, and drops the Ctrl-Z with which DOS programs end a file.
    fn text(&self, bytes: Vec<u8>, earlier_lines: u64, log: &mut ReadLog) -> Result<String> {
        let (text, encoding, is_damaged) = self.found.get().unwrap_or(&UTF_8).decode(&bytes);
        let is_guessed = self.chosen.is_none() && Encoding::for_bom(&bytes).is_none();
        let (mut text, name) = (unify_line_ends(&text), encoding.name());
        drop(bytes);
        text.truncate(text.trim_end_matches('\x1a').len());
        if is_guessed && encoding != UTF_8 {
            // Any bytes are valid in some encoding, so only control codes give a binary file away.
            if text.bytes().any(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)) {
                return Err(log.error("the file is binary, not a text table"));
            }
            log.warn(format!("not UTF-8, so read as {name}; if names look wrong, pass --encoding"));
        }
        let numbered = || (earlier_lines + 1..).zip(text.lines());
        if text.contains('\0')
            && let Some((line, _)) = numbered().find(|(_, line)| line.contains('\0'))
        {
            return Err(
                log.error(format!("line {line} holds a NUL: the file is binary or damaged"))
            );
        }
        let is_garbled = |line: &str| line.contains('\u{fffd}') && !is_comment(line);
        if is_damaged && let Some((line, _)) = numbered().find(|(_, line)| is_garbled(line)) {
            if self.chosen.is_none() {
                return Err(log.error(format!("line {line} is not valid {name}; pass --encoding")));
            }
            log.warn(format!(
                "line {line} is not valid {name}, and holds \u{fffd} for what is not"
            ));
        }
        Ok(text)
    }
}

/// A model file is UTF-8, or the UTF-16 that PowerShell's `>` writes.
pub(crate) fn model_text(bytes: Vec<u8>, log: &mut ReadLog) -> Result<String> {
    let text = Decoder::new(None).text(bytes, 0, log);
    text.map_err(|_| log.error("not a valid model file: it is not UTF-8 text"))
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

fn unify_line_ends(text: &str) -> String {
    if !text.contains('\r') {
        return text.to_owned();
    }
    // The doubled CR is what a CSV writer leaves in a text-mode file on Windows.
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

fn looks_like_json(text: &str) -> bool {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    ["{\"", "[{\"", "[["].iter().any(|opening| start.starts_with(opening))
}
