//! Rows of cells, each with the line on which it begins.

use csv::{Reader, ReaderBuilder, StringRecord, Terminator};
use memchr::memchr2;

use crate::number::{Placeholders, is_number};
use crate::quoting::{SPACES, StrictText, comment_text, is_marked};

/// How many rows are studied to find the delimiter and the header.
pub(crate) const SAMPLE_ROWS: usize = 1000;

#[derive(Clone, Default)]
pub(crate) struct Row {
    pub line: u64,
    /// Later than `line` if a cell holds a line break.
    pub last_line: u64,
    pub is_comment: bool,
    /// Whether a remark after its cells was dropped.
    pub had_remark: bool,
    record: StringRecord,
}

impl Row {
    /// The number of cells, empty ones included.
    pub fn width(&self) -> usize {
        self.record.len()
    }

    /// The number of cells up to the last that is not empty.
    pub fn filled_width(&self) -> usize {
        self.width() - self.cells().rev().take_while(|cell| cell.is_empty()).count()
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// A cell, which is empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or_default().trim()
    }

    /// The number of cells before a remark that begins with `!` or `#`, and what is left of the last.
    /// Such a mark may be a cell's own, so it must follow all the `width` columns. Until those are
    /// known, a space must follow it.
    fn before_remark(&self, width: Option<usize>, delimiter: u8) -> Option<(usize, &str)> {
        let is_spaced =
            |text: &str| text[1..].starts_with(' ') || (text.len() == 1 && delimiter == SPACES);
        let opens = |text: &str| {
            is_marked(text) && !text.starts_with('%') && (width.is_some() || is_spaced(text))
        };
        let is_remark_after = |(column, cell): (usize, &'_ str)| {
            let next = self.cell(column + 1);
            opens(next) && (width.is_some() || next == "!" || is_number(cell))
        };
        let last_columns = width.map_or(0..self.width(), |width| width.saturating_sub(1)..width);
        last_columns.map(|column| (column, self.cell(column))).find_map(|(column, cell)| match cell
            .split_once(char::is_whitespace)
        {
            Some((number, rest)) if opens(rest.trim_start()) && is_number(number) => {
                Some((column + 1, number))
            }
            _ => is_remark_after((column, cell)).then_some((column + 1, cell)),
        })
    }
}

/// Lends one row at a time, so that reading allocates nothing per row.
pub(crate) struct Records<'a> {
    text: &'a str,
    earlier_lines: u64,
    delimiter: u8,
    na: &'a Placeholders,
    /// The number of columns, once that is known.
    width: Option<usize>,
    reader: Reader<&'a [u8]>,
    row: Row,
}

impl<'a> Records<'a> {
    pub fn new(strict: &'a StrictText, width: Option<usize>) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(strict.delimiter)
            .terminator(Terminator::Any(b'\n'))
            .from_reader(strict.text.as_bytes());
        let &StrictText { ref text, earlier_lines, delimiter, ref na, .. } = strict;
        Self { text, earlier_lines, delimiter, na, width, reader, row: Row::default() }
    }

    /// The next row. Lines with no characters at all are passed over.
    pub fn next_row(&mut self) -> Option<&Row> {
        let start = self.reader.position().clone();
        let has_row = self.reader.read_record(&mut self.row.record);
        if !has_row.expect("UTF-8 in memory, split at ASCII into rows of any width, always reads") {
            return None;
        }
        let end = self.reader.position();
        let consumed = &self.text[start.byte() as usize..end.byte() as usize];
        let raw = consumed.trim_start_matches('\n');
        self.row.line = self.earlier_lines + start.line() + (consumed.len() - raw.len()) as u64;
        self.row.last_line = self.earlier_lines + end.line() - u64::from(raw.ends_with('\n'));
        self.row.is_comment = comment_text(raw).is_some();
        let may_have_remark = !self.row.is_comment && memchr2(b'!', b'#', raw.as_bytes()).is_some();
        let kept = may_have_remark.then(|| self.row.before_remark(self.width, self.delimiter));
        let kept: Option<StringRecord> = kept
            .flatten()
            .map(|(count, last)| self.row.cells().take(count - 1).chain([last]).collect());
        self.row.had_remark = kept.is_some();
        if let Some(kept) = kept {
            self.row.record = kept;
        }
        if !self.na.is_empty() && self.row.cells().any(|cell| self.na.has(cell)) {
            let cells = self.row.cells().map(|cell| if self.na.has(cell) { "NA" } else { cell });
            self.row.record = cells.collect();
        }
        Some(&self.row)
    }
}

/// The first rows that are neither blank nor comments.
pub(crate) fn sample(strict: &StrictText) -> Vec<Row> {
    let mut records = Records::new(strict, None);
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS
        && let Some(row) = records.next_row()
    {
        if !row.is_comment && !row.is_blank() {
            rows.push(row.clone());
        }
    }
    rows
}

/// The commonest width. A tie goes to the later rows, since titles come first.
pub(crate) fn usual_width(rows: &[Row]) -> usize {
    let mut counts = std::collections::HashMap::new();
    for row in rows {
        *counts.entry(row.width()).or_insert(0) += 1;
    }
    rows.iter().map(Row::width).max_by_key(|width| counts[width]).unwrap_or(0)
}

/// The cells of an aligned line, if single spaces belong to them.
pub(crate) fn between_wide_gaps(line: &str) -> Vec<&str> {
    let parts = line.split('\t').flat_map(|part| part.split("  ")).map(str::trim);
    parts.filter(|part| !part.is_empty()).collect()
}
