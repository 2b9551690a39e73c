//! Reads the rows below the header into columns of cells.
//!
//! One pass parses plain numbers. Only columns that hold anything else are read again, as text.

use std::mem::take;

use sr_model::internal::{Origin, Spellings, counted, quoted};
use sr_model::{Error, Result};

use crate::header::Header;
use crate::log::ReadLog;
use crate::number::{Decimal, is_missing, is_number, point_may_group};
use crate::quoting::{SPACES, StrictText};
use crate::records::{Records, Row};

pub(crate) enum RawColumn {
    /// Numbers that can be read in only one way.
    Plain {
        values: Vec<f64>,
        proves_point: bool,
    },
    Spelled(Cells),
}

/// The text of a column's cells, in one allocation.
#[derive(Default)]
pub(crate) struct Cells {
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Each cell, unless it is missing.
    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        self.ends.iter().scan(0, |start, &end| {
            let cell = &self.text[std::mem::replace(start, end)..end];
            Some((!is_missing(cell)).then_some(cell))
        })
    }
}

/// A column during the first pass.
#[derive(Clone, Default)]
struct Attempt {
    values: Vec<f64>,
    failed: bool,
    has_point: bool,
    proves_point: bool,
    spellings: Spellings,
}

impl Attempt {
    fn push(&mut self, cell: &str) {
        if self.failed {
            return;
        }
        match cell.parse::<f64>() {
            Ok(value) if value.is_finite() => {
                self.values.push(value);
                self.spellings.add(value, cell.as_bytes());
                if !self.proves_point && cell.contains('.') {
                    self.has_point = true;
                    self.proves_point = !point_may_group(cell);
                }
            }
            _ if is_missing(cell) => self.values.push(f64::NAN),
            _ => self.failed = true,
        }
    }

    fn finish(self, decimal: Option<Decimal>) -> RawColumn {
        let points_are_decimal = decimal.map_or(self.proves_point, |mark| mark == Decimal::Point);
        if self.failed || (self.has_point && !points_are_decimal) {
            return RawColumn::Spelled(Cells::default());
        }
        RawColumn::Plain { values: self.values, proves_point: self.proves_point }
    }
}

/// The lines that call for a warning.
#[derive(Default)]
struct Oddities {
    blank: Vec<u64>,
    comments: Vec<u64>,
    marked: Vec<u64>,
    extra_separators: Vec<u64>,
    line_breaks: Vec<u64>,
}

/// All columns of the file, and the lines behind them. Those at `texts` are known to hold text.
pub(crate) fn read(
    strict: &StrictText,
    header: &Header,
    decimal: Option<Decimal>,
    texts: &[usize],
    log: &mut ReadLog,
) -> Result<(Vec<RawColumn>, Origin)> {
    let width = header.names.len();
    let named_width = header.names.iter().rposition(|name| !name.is_empty());
    let least_width = named_width.map_or(width, |last| last + 1);
    let mut attempts = vec![Attempt::default(); width];
    texts.iter().for_each(|&column| attempts[column].failed = true);
    let (mut lines, mut after_blanks, mut odd) = (Vec::new(), Vec::new(), Oddities::default());
    // Blank lines count only once a row follows them.
    let (mut blank_run, mut follows_a_sample) = (Vec::new(), false);
    let mut next_line = header.data_line;
    let mut records = Records::new(strict);
    while let Some(row) = records.next_row() {
        if row.line < header.data_line {
            continue;
        }
        blank_run.extend(next_line..row.line);
        next_line = row.last_line + 1;
        if row.is_blank() {
            blank_run.push(row.line);
            continue;
        }
        let fits =
            row.width() >= least_width && (row.width() <= width || row.filled_width() <= width);
        let is_marked = row.cell(0).starts_with('#') && !is_missing(row.cell(0));
        if row.is_comment || (is_marked && !fits && !is_spreadsheet_error(row.cell(0))) {
            odd.comments.push(row.line);
            follows_a_sample |= is_disabled_sample(row);
            continue;
        }
        if !fits {
            return Err(ragged(row, header, strict.delimiter, log));
        }
        if width == 1 {
            // With one column, a blank line is how a missing value is saved.
            blank_run.iter().for_each(|_| attempts[0].push(""));
            lines.extend_from_slice(&blank_run);
        }
        // A sample in a comment leaves a gap, like a blank row.
        let is_break = take(&mut follows_a_sample) || (width > 1 && !blank_run.is_empty());
        after_blanks.extend((is_break && !lines.is_empty()).then_some(lines.len()));
        odd.blank.append(&mut blank_run);
        odd.marked.extend(is_marked.then_some(row.line));
        odd.extra_separators.extend((row.width() > width).then_some(row.line));
        odd.line_breaks.extend((row.last_line > row.line).then_some(row.line));
        lines.push(row.line);
        attempts.iter_mut().enumerate().for_each(|(column, to)| to.push(row.cell(column)));
    }
    odd.warn(width, log);
    let spellings = attempts.iter_mut().map(|column| take(&mut column.spellings)).collect();
    let mut columns: Vec<_> = attempts.into_iter().map(|column| column.finish(decimal)).collect();
    if columns.iter().any(|column| matches!(column, RawColumn::Spelled(_))) {
        collect_spellings(strict, &lines, &mut columns);
    }
    Ok((columns, Origin { file: log.file.clone(), lines, after_blanks, spellings }))
}

impl Oddities {
    fn warn(&self, width: usize, log: &mut ReadLog) {
        let blank = if width == 1 { "read a missing value" } else { "skipped a blank row" };
        log.warn_of_lines(blank, &self.blank);
        log.warn_of_lines("skipped a comment", &self.comments);
        log.warn_of_lines("read a row that begins with \"#\" as data", &self.marked);
        log.warn_of_lines("ignored empty cells after the last column", &self.extra_separators);
        log.warn_of_lines("a quoted cell runs over several lines, starting", &self.line_breaks);
    }
}

/// Whether a comment is a row of numbers that was put out of use.
fn is_disabled_sample(comment: &Row) -> bool {
    let words = || comment.cells().flat_map(str::split_whitespace).skip(1);
    2 * words().filter(|word| is_number(word)).count() > words().count()
}

fn is_spreadsheet_error(cell: &str) -> bool {
    cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase)
}

fn collect_spellings(strict: &StrictText, lines: &[u64], columns: &mut [RawColumn]) {
    let mut wanted = lines.iter().peekable();
    let mut records = Records::new(strict);
    while let Some(row) = records.next_row() {
        while let Some(&line) = wanted.next_if(|&&line| line <= row.line) {
            for (position, column) in columns.iter_mut().enumerate() {
                if let RawColumn::Spelled(cells) = column {
                    cells.push(if line == row.line { row.cell(position) } else { "" });
                }
            }
        }
    }
}

fn ragged(row: &Row, header: &Header, delimiter: u8, log: &ReadLog) -> Error {
    let width = header.names.len();
    let position = row.width().min(width);
    let column = match header.names.get(position) {
        Some(name) if !name.is_empty() => quoted(name),
        _ => (position + 1).to_string(),
    };
    let expected = match header.line {
        Some(line) => format!("the header on line {line} has {width}"),
        None => format!("most rows have {width}"),
    };
    let hint = match delimiter {
        b',' if row.width() > width => "; a cell that holds a comma needs quotes",
        SPACES if row.width() > width => "; a cell that holds a space needs quotes",
        SPACES => "; between spaces, a missing value must be written as NA",
        _ => "",
    };
    let (cells, shown) = (counted(row.width(), "cell"), quoted(&char::from(delimiter).to_string()));
    let problem = format!("the row has {cells}, but {expected} (with --delimiter {shown}){hint}");
    log.error_at(row.line, column, problem)
}
