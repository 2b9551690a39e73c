//! Rewrites text as strict CSV, line for line.
//!
//! The `csv` crate never rejects a quote: it reads `"1"2` as 12 and lets an unclosed quote swallow
//! rows. Nor does it know padding around quotes, or runs of spaces. All that is settled here.

use std::borrow::Cow;

use crate::number::{Placeholders, is_missing, is_spreadsheet_error};

/// As a delimiter, a space stands for any run of spaces and tabs.
pub(crate) const SPACES: u8 = b' ';

/// What a comment says, if the line is one. `#N/A` and `#12` are not: they may be cells.
pub(crate) fn comment_text(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(' ');
    let text = match line.as_bytes().first()? {
        b'#' => line.trim_start_matches('#'),
        b'%' | b'!' => &line[1..],
        b'/' => line.strip_prefix("//")?,
        b'`' => return line.starts_with("```").then_some(""),
        _ => return None,
    };
    text.starts_with(' ').then(|| text.trim())
}

/// Whether a cell begins as a comment does, with or without a space after the mark.
pub(crate) fn is_marked(cell: &str) -> bool {
    cell.starts_with(['#', '!', '%']) && !is_missing(cell) && !is_spreadsheet_error(cell)
}

/// Whether a line is a comment, or is likely to be one.
pub(crate) fn is_comment(line: &str) -> bool {
    comment_text(line).is_some() || is_marked(line)
}

/// Text that the `csv` crate splits as its writer meant it.
pub(crate) struct StrictText<'a> {
    pub text: Cow<'a, str>,
    pub delimiter: u8,
    /// The lines of the file before this text.
    pub earlier_lines: u64,
    /// What the user has named as missing.
    pub na: Placeholders,
    /// These are errors only inside the table: a title may use quotes as it likes.
    pub faults: Vec<QuoteFault>,
}

/// A line with broken quoting. It is rewritten as one cell.
pub(crate) struct QuoteFault {
    pub line: u64,
    pub column: usize,
    pub problem: &'static str,
}

impl<'a> StrictText<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        if delimiter != SPACES && !text.contains('"') {
            return Self::of(text.into(), delimiter, Vec::new());
        }
        let mut strict = String::with_capacity(text.len());
        let mut faults = Vec::new();
        let (mut rest, mut line) = (text, 1);
        while !rest.is_empty() {
            let start = strict.len();
            let (first_line, later_lines) = rest.split_once('\n').unwrap_or((rest, ""));
            if comment_text(first_line).is_some() {
                strict.push_str(&first_line.replace('"', ""));
                rest = later_lines;
            } else {
                let copied = copy_record(rest, char::from(delimiter), &mut strict);
                rest = copied.unwrap_or_else(|(column, problem)| {
                    faults.push(QuoteFault { line, column, problem });
                    strict.truncate(start);
                    strict.extend(["\"", &first_line.replace('"', "\"\""), "\""]);
                    later_lines
                });
            }
            strict.push('\n');
            line += strict[start..].bytes().filter(|&byte| byte == b'\n').count() as u64;
        }
        Self::of(strict.into(), delimiter, faults)
    }

    fn of(text: Cow<'a, str>, delimiter: u8, faults: Vec<QuoteFault>) -> Self {
        Self { text, delimiter, earlier_lines: 0, na: Placeholders::default(), faults }
    }
}

/// Copies the first record and returns the text after it, or the column at fault and its problem.
fn copy_record<'a>(
    mut rest: &'a str,
    delimiter: char,
    strict: &mut String,
) -> Result<&'a str, (usize, &'static str)> {
    let aligned = delimiter == char::from(SPACES);
    let is_padding = |c: char| matches!(c, ' ' | '\t') && (aligned || c != delimiter);
    let ends_cell = |c: char| c == delimiter || c == '\n' || (aligned && c == '\t');
    let mut column = 1;
    loop {
        rest = rest.trim_start_matches(is_padding);
        let length = if rest.starts_with('"') {
            quoted_length(rest).ok_or((column, "a quote is never closed"))?
        } else {
            rest.find(ends_cell).unwrap_or(rest.len())
        };
        let (cell, after) = rest.split_at(length);
        strict.push_str(cell);
        rest = after.trim_start_matches(is_padding);
        match rest.chars().next() {
            None => return Ok(rest),
            Some('\n') => return Ok(&rest[1..]),
            Some(next) if next == delimiter => rest = &rest[1..],
            Some(_) if aligned && rest.len() < after.len() => {}
            Some(_) if cell.contains('\n') => return Err((column, "a quote is never closed")),
            Some(_) => return Err((column, "text follows the closing quote")),
        }
        strict.push(delimiter);
        column += 1;
    }
}

/// The length of the quoted cell that `text` begins with, both quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let mut length = 0;
    // A doubled quote closes one stretch and opens the next.
    while text[length..].starts_with('"') {
        length += text[length + 1..].find('"')? + 2;
    }
    Some(length)
}
