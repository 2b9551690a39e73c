//! Finds the row of names among titles, comments and units, and the line where the data begin.

use std::collections::{HashMap, HashSet};

use sr_model::Result;
use sr_model::internal::quoted;

use crate::log::ReadLog;
use crate::number::{is_gap, is_number, resembles_number};
use crate::preamble::warn_of_skipped;
use crate::quoting::{SPACES, StrictText, comment_text, is_marked};
use crate::records::{Row, between_wide_gaps, sample, usual_width};
use crate::units::{are_surely_units, could_be_units, names_a_statistic};

/// Below the names, Origin and data loggers write units, comments and statistics.
const MOST_UNIT_ROWS: usize = 8;
const UNITS_OFFER: &str = "; a fit uses the units only with --unit file";
/// Rows that are short alike are no slips, if there are so many, and one in `RAREST_SHORT`.
const FEWEST_SHORT: usize = 3;
const RAREST_SHORT: usize = 10;

/// What the user has said about the header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Place {
    #[default]
    Unknown,
    Line(u64),
    Absent,
}

#[derive(Clone)]
pub(crate) struct Header {
    /// One per column, and empty where the file gives none.
    pub names: Vec<String>,
    /// The cells of the row of units, if there is one.
    pub units: Vec<String>,
    /// The line that holds the names, if any does.
    pub line: Option<u64>,
    /// Nothing before this line is data.
    pub data_line: u64,
    /// The columns up to the last that has a name.
    pub named_width: usize,
    /// A row may leave out the cells after so many.
    pub least_width: usize,
    /// Whether the first column holds numbers, so that a row that begins otherwise is no data.
    pub begins_with_numbers: bool,
}

/// The first rows of a file, with what the later of them show about the columns.
struct Sample<'a> {
    original: &'a str,
    delimiter: u8,
    rows: Vec<Row>,
    /// The text of each.
    texts: HashMap<u64, &'a str>,
    width: usize,
    /// The same without the separators that end every row.
    filled_width: usize,
    numeric_columns: Vec<usize>,
}

pub(crate) fn find(
    original: &str,
    strict: &StrictText,
    place: Place,
    log: &mut ReadLog,
) -> Result<Header> {
    let sample = Sample::new(original, strict);
    if sample.rows.is_empty() {
        return Err(log.error("the file has no rows of data"));
    }
    let header = match place {
        Place::Line(line) => sample.header_on_line(line, log),
        Place::Absent => Ok(sample.no_header(&sample.rows[0])),
        Place::Unknown => sample.above_units(log).map_or_else(|| sample.guess(log), Ok),
    };
    // Without a header, the line at fault may be the one that was meant as it.
    let first_line = header.as_ref().ok().and_then(|header| header.line).unwrap_or(0);
    if let Some(fault) = strict.faults.iter().find(|fault| fault.line >= first_line) {
        return Err(log.error_at(fault.line, fault.column, fault.problem));
    }
    let header = header?;
    warn_of_skipped(original, header.line.unwrap_or(header.data_line), log);
    Ok(header)
}

impl<'a> Sample<'a> {
    fn new(original: &'a str, strict: &StrictText) -> Self {
        let rows = sample(strict);
        let width = usual_width(&rows);
        let full: Vec<&Row> = rows.iter().filter(|row| row.width() == width).collect();
        let is_numeric = |&column: &usize| {
            let cells = full[full.len() / 2..].iter().map(|row| row.cell(column));
            let present = cells.filter(|cell| !is_gap(cell) && !is_marked(cell));
            let numbers = present.clone().filter(|cell| is_number(cell)).count();
            numbers > 0 && 2 * numbers >= present.count()
        };
        let numeric_columns = (0..width).filter(is_numeric).collect();
        let filled_width =
            full[full.len() / 2..].iter().map(|row| row.filled_width()).max().unwrap_or(0);
        let mut lines = (1..).zip(original.lines());
        let texts =
            rows.iter().filter_map(|row| lines.find(|&(line, _)| line == row.line)).collect();
        let delimiter = strict.delimiter;
        Self { original, delimiter, rows, texts, width, filled_width, numeric_columns }
    }

    /// The header of these `names`, which stand on `line`.
    fn header(&self, names: Vec<String>, line: Option<u64>, data_line: u64) -> Header {
        let named_width =
            names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1);
        let below = &self.rows[self.rows.partition_point(|row| row.line < data_line)..];
        let is_usual = |&width: &usize| {
            let count =
                below.iter().filter(|row| row.width() == width && self.is_surely_data(row)).count();
            count >= FEWEST_SHORT.max(below.len() / RAREST_SHORT)
        };
        // Between spaces, the cell that a row lacks may be any.
        let widths: HashSet<usize> = below
            .iter()
            .map(Row::width)
            .filter(|&width| width < named_width && self.delimiter != SPACES)
            .collect();
        let least_width = widths.into_iter().filter(is_usual).min().unwrap_or(named_width);
        let begins_with_numbers = self.numeric_columns.first() == Some(&0);
        Header {
            names,
            units: Vec::new(),
            line,
            data_line,
            named_width,
            least_width,
            begins_with_numbers,
        }
    }

    fn line_text(&self, line: u64) -> &str {
        self.texts.get(&line).copied().unwrap_or_default()
    }

    fn numeric_cells<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        let present = self.numeric_columns.iter().take_while(|&&column| column < row.width());
        present.map(|&column| row.cell(column))
    }

    fn has_text_for_a_number(&self, row: &Row) -> bool {
        self.numeric_cells(row).any(|cell| !is_gap(cell) && !is_number(cell))
    }

    fn is_surely_data(&self, row: &Row) -> bool {
        let numbers = self.numeric_cells(row).filter(|cell| is_number(cell)).count();
        2 * numbers > self.numeric_columns.len() && !self.has_text_for_a_number(row)
    }

    /// Whether a row has words, and no number where numbers belong.
    fn is_labels(&self, row: &Row) -> bool {
        !self.numeric_cells(row).any(resembles_number)
            && row.cells().any(|cell| !is_gap(cell))
            && (self.has_text_for_a_number(row) || row.filled_width() == 1)
    }

    /// A row's cells. Between aligned columns, a name may hold single spaces.
    fn names_in(&self, row: &Row) -> Vec<String> {
        if self.delimiter == SPACES
            && row.width() > self.width
            && let Some(names) = self.aligned_names(self.line_text(row.line))
        {
            return names;
        }
        row.cells().map(str::to_owned).collect()
    }

    fn aligned_names(&self, line: &str) -> Option<Vec<String>> {
        let names: Vec<_> = between_wide_gaps(line).into_iter().map(str::to_owned).collect();
        (names.len() == self.width).then_some(names)
    }

    /// How well a row would serve as the header: its distinct names, unless there are too many.
    fn merit(&self, row: &Row) -> usize {
        let names = self.names_in(row);
        let is_name =
            |name: &&String| !name.is_empty() && (*name != "#" || names.len() <= self.width);
        let distinct: HashSet<_> = names.iter().filter(is_name).collect();
        if distinct.len() > self.width || is_rule(row) { 0 } else { distinct.len() }
    }

    /// The position of the best row of names in the last paragraph of words above the data.
    fn row_of_labels(&self) -> Option<usize> {
        let rows = &self.rows;
        let Some(data) = rows.iter().position(|row| self.is_surely_data(row)) else {
            // With no clean row of numbers to go by, the first row of full width is the header.
            return rows.iter().position(|row| 2 * self.merit(row) > self.width).or(Some(0));
        };
        let could_be_header = |row: &Row| {
            let filled = row.cells().filter(|cell| !cell.is_empty()).count();
            self.is_labels(row) && !is_rule(row) && 2 * filled >= self.width
        };
        let last = rows[..data].iter().rposition(could_be_header)?;
        let joins_next = |position: usize| rows[position].last_line + 1 == rows[position + 1].line;
        let first = (0..last).rev().take_while(|&position| joins_next(position)).last();
        let upwards = (first.unwrap_or(last)..=last).rev();
        let are_labels = |&position: &usize| self.is_labels(&rows[position]);
        let nearest = upwards.clone().take_while(are_labels);
        let fitting = upwards.filter(are_labels);
        self.header_of_short_rows(nearest)
            .or_else(|| fitting.max_by_key(|&position| self.merit(&rows[position])))
    }

    /// Of the rows at these falling `positions`, one that names every column of the data and further
    /// ones, unless another names just those of the data.
    fn header_of_short_rows(&self, positions: impl Iterator<Item = usize>) -> Option<usize> {
        let rank = |position: usize| {
            let row = &self.rows[position];
            let names: Vec<String> =
                row.cells().take(self.filled_width).map(str::to_owned).collect();
            let fits = row.filled_width() <= self.width && !are_surely_units(&names);
            (names.iter().collect::<HashSet<_>>().len(), fits)
        };
        let best = positions
            .filter(|_| self.delimiter != SPACES)
            .max_by_key(|&position| rank(position))?;
        let is_wider = self.rows[best].filled_width() > self.width;
        (is_wider && rank(best).0 == self.filled_width).then_some(best)
    }

    fn guess(&self, log: &mut ReadLog) -> Result<Header> {
        match self.row_of_labels() {
            Some(position) => self.header_at(position, log),
            None => self.header_without_labels(log),
        }
    }

    /// If the best guess is a row of units, the names in the line of words before it.
    fn above_units(&self, log: &mut ReadLog) -> Option<Header> {
        let unheard = &mut ReadLog::new("");
        let units = self.guess(unheard).ok().filter(|guess| are_surely_units(&guess.names))?;
        let above = (1..units.line?).zip(self.original.lines());
        let (line, _) = above.filter(|(_, text)| text.contains(char::is_alphanumeric)).last()?;
        let Header { names, .. } = self.header_on_line(line, unheard).ok()?;
        let words = names.iter().filter(|name| !name.is_empty() && !is_number(name)).count();
        if names.len() != units.names.len() || words + 1 < names.len().max(3) {
            return None;
        }
        log.warn(format!(
            "took the names from line {line}, and line {} as units{UNITS_OFFER}",
            units.line?
        ));
        Some(Header { units: units.names, ..self.header(names, Some(line), units.data_line) })
    }

    fn header_at(&self, position: usize, log: &mut ReadLog) -> Result<Header> {
        let row = &self.rows[position];
        let mut names = self.names_in(row);
        if names.len() > self.width && names[0] == "#" && row.filled_width() > self.width {
            names.remove(0);
            log.warn(format!("dropped the \"#\" before the names on line {}", row.line));
        } else if let Some(first) = names.first_mut()
            && first.starts_with('#')
            && first[1..].starts_with(char::is_alphabetic)
        {
            first.remove(0);
            log.warn(format!("dropped the \"#\" before the names on line {}", row.line));
        }
        let (mut below, mut units) = (&self.rows[position + 1..], Vec::new());
        let (mut data_line, mut unit_rows) = (row.last_line + 1, 0);
        while let [next, rest @ ..] = below {
            let mut has_units = false;
            if !is_rule(next) {
                let has_room = unit_rows < MOST_UNIT_ROWS && !rest.is_empty();
                if !has_room || !self.describes_columns(next, unit_rows > 0) {
                    break;
                }
                unit_rows += 1;
                if units.is_empty() && could_be_units(self.numeric_cells(next)) {
                    (units, has_units) = (self.names_in(next), true);
                }
            }
            let text = quoted(self.line_text(next.line));
            let skipped =
                format!("skipped line {}, {text}, as units, comments or a rule", next.line);
            match has_units {
                true => log.add(sr_model::diagnostic!(Units, "{skipped}{UNITS_OFFER}")),
                false => log.warn(skipped),
            }
            (below, data_line) = (rest, next.last_line + 1);
        }
        if names.len() + 1 == self.width && self.begin_with_row_labels(row, below) {
            names.insert(0, String::new());
        }
        if let Some(last) = names.last_mut() {
            last.truncate(last.find(" ! ").unwrap_or(last.len()));
        }
        Ok(Header { units, ..self.header(names, Some(row.line), data_line) })
    }

    /// Whether a `row` between the names and the data holds units, comments or statistics.
    fn describes_columns(&self, row: &Row, follows_units: bool) -> bool {
        let label = row.cell(0);
        let is_statistic = names_a_statistic(label)
            && (follows_units || self.numeric_columns.first() == Some(&0))
            && self.rows.iter().filter(|other| other.cell(0) == label).count() == 1;
        let is_comment = follows_units && self.has_text_for_a_number(row) && self.is_labels(row);
        is_statistic || is_comment || could_be_units(self.numeric_cells(row))
    }

    /// R and pandas print a label before each row, and nothing above those labels.
    fn begin_with_row_labels(&self, header: &Row, rows: &[Row]) -> bool {
        // Elsewhere the extra cell may be half a number, split at a comma or a space.
        let leaves_room = self.delimiter == b'\t'
            || (self.delimiter == SPACES && self.line_text(header.line).starts_with(' '));
        let counts_from = |first: usize| {
            leaves_room
                && rows.iter().zip(first..).all(|(row, index)| row.cell(0).parse() == Ok(index))
        };
        let is_quoted = |row: &Row| self.line_text(row.line).starts_with('"');
        rows.iter().any(|row| row.filled_width() == self.width)
            && (counts_from(0) || counts_from(1) || rows.iter().take(20).all(is_quoted))
    }

    /// The names are in a comment, or some are numbers, or there are none.
    fn header_without_labels(&self, log: &mut ReadLog) -> Result<Header> {
        let is_title = |row: &Row| self.is_labels(row) || is_rule(row);
        let position = self.rows.iter().position(|row| !is_title(row)).unwrap_or(0);
        let first = &self.rows[position];
        if let Some(header @ Header { line: Some(line), .. }) = self.header_in_comment(first.line) {
            log.warn(format!("took the column names from the comment on line {line}"));
            return Ok(header);
        }
        let counts_columns = first.cells().skip(1).zip(0..).all(|(cell, n)| cell.parse() == Ok(n));
        if self.has_text_for_a_number(first) || (first.cell(0).is_empty() && counts_columns) {
            let line = first.line;
            log.warn(format!("took line {line} as the header, though it holds numbers"));
            return self.header_at(position, log);
        }
        if let Some(above) = self.rows[..position].last()
            && above.last_line + 1 == first.line
        {
            // Words right above the data are a header that does not fit, until shown otherwise.
            return self.header_at(position - 1, log);
        }
        log.warn(format!(
            "found no header, so line {0} is data and the columns are named column1, column2, …; \
             pass --header {0} if it holds the names",
            first.line
        ));
        Ok(self.no_header(first))
    }

    fn no_header(&self, first: &Row) -> Header {
        self.header(vec![String::new(); self.width], None, first.line)
    }

    fn header_on_line(&self, line: u64, log: &mut ReadLog) -> Result<Header> {
        if let Some(position) = self.rows.iter().position(|row| row.line == line) {
            return self.header_at(position, log);
        }
        let is_near = self.rows.last().is_some_and(|last| line < last.line);
        match is_near.then(|| self.header_in_comment(line + 1)).flatten() {
            Some(header) if header.line == Some(line) => Ok(header),
            _ => Err(log.error(format!(
                "--header names line {line}, but that must have a name for each column, and rows below it"
            ))),
        }
    }

    /// The nearest comment above the data with one name per column, as NumPy writes it.
    fn header_in_comment(&self, data_line: u64) -> Option<Header> {
        let above = (1..data_line).zip(self.original.lines());
        let has_words =
            |text: &str| comment_text(text).unwrap_or(text).contains(char::is_alphanumeric);
        let (line, text) = above.filter(|(_, text)| has_words(text)).last()?;
        let text = comment_text(text)?;
        let row = sample(&StrictText::new(text, self.delimiter)).pop()?;
        let covers =
            |other: &Row| other.width() != self.width || other.filled_width() <= row.width();
        let names = if row.width() <= self.width && self.rows.iter().all(covers) {
            row.cells().map(str::to_owned).collect()
        } else {
            self.aligned_names(text).filter(|_| self.delimiter == SPACES)?
        };
        let has_number = names.iter().any(|name| is_number(name));
        (!has_number).then(|| self.header(names, Some(line), line + 1))
    }
}

/// A line such as `-----  -----` or Markdown's `|---|--:|`.
fn is_rule(row: &Row) -> bool {
    row.cells().all(|cell| cell.chars().all(|c| "-=_:+ ".contains(c)))
        && row.cells().any(|cell| cell.len() >= 3)
}
