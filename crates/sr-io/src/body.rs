//! Reads the rows below the header into columns of cells.
//!
//! One pass parses plain numbers. Only columns that hold anything else are read again, as text.

use std::mem::take;
use std::ops::Range;

use sr_model::internal::{Origin, counted, quoted};
use sr_model::{Error, Result};

use crate::cells::{Attempt, RawColumn};
use crate::header::Header;
use crate::limits::{has_room_for_cells, too_large};
use crate::log::{Lines, ReadLog};
use crate::number::{
    Decimal, is_gap, is_missing, is_number, is_spreadsheet_error, resembles_number,
};
use crate::quoting::{SPACES, StrictText, is_marked};
use crate::records::{Records, Row};

/// The most lines of notes under a table.
const MOST_NOTES: usize = 1000;
/// A table of empty cells takes eight times its text. This share of the text has room for little more.
const SPARSEST: u64 = 8;

/// The lines that call for a warning.
#[derive(Default)]
struct Oddities {
    blank: Lines,
    comments: Lines,
    marked: Lines,
    remarks: Lines,
    short: Lines,
    notes: Lines,
    extra_separators: Lines,
    line_breaks: Lines,
}

/// The first pass.
struct Body<'a> {
    header: &'a Header,
    strict: &'a StrictText<'a>,
    attempts: Vec<Attempt>,
    lines: Vec<u64>,
    after_blanks: Vec<usize>,
    odd: Oddities,
    /// The line after the last row that was seen.
    next_line: u64,
    /// Blank lines count only once a row follows them.
    blanks: Vec<Range<u64>>,
    follows_a_sample: bool,
}

impl Body<'_> {
    fn fits(&self, row: &Row) -> bool {
        let width = self.attempts.len();
        row.width() >= self.header.least_width
            && (row.width() <= width || row.filled_width() <= width)
    }

    fn is_comment(&self, row: &Row) -> bool {
        row.is_comment
            || (is_marked(row.cell(0)) && (self.header.begins_with_numbers || !self.fits(row)))
    }

    /// Whether `row` is a note, provided that no data follow it.
    fn may_be_note(&self, row: &Row) -> bool {
        let first = row.cell(0);
        let is_prose = || {
            self.header.begins_with_numbers
                && self.attempts.len() > 1
                && !row.cells().any(resembles_number)
        };
        let is_value = || is_gap(first) || resembles_number(first) || is_spreadsheet_error(first);
        if first.starts_with(|c: char| c.is_ascii_digit()) {
            return false;
        }
        (!self.fits(row) || is_prose()) && !is_value()
    }

    /// Notes the blank lines from the last row up to `line`.
    fn skip_to(&mut self, line: u64) {
        match self.blanks.last_mut() {
            _ if line <= self.next_line => {}
            Some(last) if last.end == self.next_line => last.end = line,
            _ => self.blanks.push(self.next_line..line),
        }
        self.next_line = line;
    }

    fn add(&mut self, row: &Row, log: &ReadLog) -> Result<()> {
        self.skip_to(row.line + u64::from(row.is_blank()));
        self.next_line = row.last_line + 1;
        if row.is_blank() {
            return Ok(());
        }
        if self.is_comment(row) {
            self.odd.comments.extend([row.line]);
            self.follows_a_sample |= is_disabled_sample(row);
            return Ok(());
        }
        if !self.fits(row) {
            return Err(ragged(row, self.header, self.strict.delimiter, log));
        }
        let Self { attempts, lines, odd, blanks, .. } = self;
        let width = attempts.len();
        // With one column, a blank line is how a missing value is saved.
        let gaps = blanks.iter().filter(|_| width == 1).flat_map(Range::clone);
        let rows = (lines.len() + gaps.clone().count()) as u64;
        if !has_room_for_cells(self.strict.text.len() as u64 / SPARSEST, rows, width) {
            return Err(log.error(too_large()));
        }
        for line in gaps {
            attempts[0].push("");
            lines.push(line);
        }
        // A sample in a comment leaves a gap, like a blank row.
        let is_break = take(&mut self.follows_a_sample) || (width > 1 && !blanks.is_empty());
        self.after_blanks.extend((is_break && !lines.is_empty()).then_some(lines.len()));
        blanks.drain(..).for_each(|run| odd.blank.extend(run));
        let line_if = |is_so: bool| is_so.then_some(row.line);
        odd.marked.extend(line_if(row.cell(0).starts_with('#') && !is_missing(row.cell(0))));
        odd.remarks.extend(line_if(row.had_remark));
        odd.short.extend(line_if(row.width() < self.header.named_width));
        odd.extra_separators.extend(line_if(row.width() > width));
        odd.line_breaks.extend(line_if(row.last_line > row.line));
        lines.push(row.line);
        attempts.iter_mut().enumerate().for_each(|(column, to)| to.push(row.cell(column)));
        Ok(())
    }

    /// If the text `ends_file`, it may end in notes.
    fn add_all(&mut self, ends_file: bool, log: &ReadLog) -> Result<()> {
        let mut records = Records::new(self.strict, Some(self.attempts.len()));
        let mut doubtful: Vec<Row> = Vec::new();
        while let Some(row) = records.next_row() {
            if row.line < self.header.data_line {
                continue;
            }
            let is_note = || match row.is_blank() || self.is_comment(row) {
                true => !doubtful.is_empty(),
                false => self.may_be_note(row),
            };
            if ends_file && is_note() && doubtful.len() < MOST_NOTES {
                doubtful.push(row.clone());
                continue;
            }
            doubtful.drain(..).try_for_each(|earlier| self.add(&earlier, log))?;
            self.add(row, log)?;
        }
        // Under a header alone they are more likely rows that do not fit it.
        if self.lines.is_empty() && self.strict.earlier_lines == 0 {
            doubtful.drain(..).try_for_each(|row| self.add(&row, log))?;
        }
        self.odd.notes =
            doubtful.iter().filter(|row| !row.is_blank()).map(|row| row.line).collect();
        Ok(())
    }
}

/// All columns of the file, and the lines behind them. Those at `texts` are known to hold text.
pub(crate) fn read(
    strict: &StrictText,
    header: &Header,
    decimal: Option<Decimal>,
    texts: &[usize],
    ends_file: bool,
    log: &mut ReadLog,
) -> Result<(Vec<RawColumn>, Origin)> {
    let width = header.names.len();
    let mut body = Body {
        header,
        strict,
        attempts: vec![Attempt::default(); width],
        lines: Vec::new(),
        after_blanks: Vec::new(),
        odd: Oddities::default(),
        next_line: header.data_line,
        blanks: Vec::new(),
        follows_a_sample: false,
    };
    texts.iter().for_each(|&column| body.attempts[column].failed = true);
    body.add_all(ends_file, log)?;
    let Body { mut attempts, lines, after_blanks, odd, .. } = body;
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
        log.warn_of_lines(blank, self.blank);
        log.warn_of_lines("skipped a comment", self.comments);
        log.warn_of_lines("read a row that begins with \"#\" as data", self.marked);
        log.warn_of_lines("ignored a remark after the cells", self.remarks);
        log.warn_of_lines("took the last cells, which the row lacks, as missing", self.short);
        log.warn_of_lines("skipped a note under the table", self.notes);
        log.warn_of_lines("ignored empty cells after the last column", self.extra_separators);
        log.warn_of_lines("a quoted cell runs over several lines, starting", self.line_breaks);
    }
}

/// Whether a comment is a row of numbers that was put out of use.
fn is_disabled_sample(comment: &Row) -> bool {
    let words = || comment.cells().flat_map(str::split_whitespace).skip(1);
    2 * words().filter(|word| is_number(word)).count() > words().count()
}

fn collect_spellings(strict: &StrictText, lines: &[u64], columns: &mut [RawColumn]) {
    let mut wanted = lines.iter().peekable();
    let mut records = Records::new(strict, Some(columns.len()));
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
        SPACES => {
            "; between spaces, a missing value must be written as NA, unless --pad-rows says that the last cells are lacking"
        }
        _ if row.width() < width => "; pass --pad-rows if the last cells are lacking",
        _ => "",
    };
    let (cells, shown) = (counted(row.width(), "cell"), quoted(&char::from(delimiter).to_string()));
    let problem = format!("the row has {cells}, but {expected} (with --delimiter {shown}){hint}");
    log.error_at(row.line, column, problem)
}
