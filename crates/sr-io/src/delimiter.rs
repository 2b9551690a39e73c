//! Finds the character between cells.

use sr_model::Result;
use sr_model::internal::quoted;

use crate::log::ReadLog;
use crate::number::{Decimal, is_number};
use crate::quoting::{SPACES, StrictText, comment_text};
use crate::records::{Row, SAMPLE_ROWS, between_wide_gaps, sample, usual_width};

/// A tie goes to the earlier, which is less likely to occur inside a cell.
const CANDIDATES: [u8; 5] = [b'\t', b';', b'|', b',', SPACES];

/// The character as a delimiter, unless it could be part of a number or a word.
pub(crate) fn as_delimiter(c: char) -> Option<u8> {
    let allowed = matches!(c, ' ' | '\t') || (c.is_ascii_punctuation() && !"\".+-".contains(c));
    allowed.then_some(c as u8)
}

/// Empties a first line such as `sep=;`, which is Excel's, and returns the delimiter it names.
pub(crate) fn take_declared(text: &mut String, log: &mut ReadLog) -> Option<u8> {
    let line = text.lines().next()?;
    let declared = line.trim_matches('"').strip_prefix("sep=")?;
    let delimiter = as_delimiter(declared.chars().next()?)?;
    text.drain(..line.len());
    log.warn("skipped the \"sep=\" declaration on line 1");
    Some(delimiter)
}

pub(crate) fn detect(text: &str, decimal: Option<Decimal>, log: &mut ReadLog) -> Result<u8> {
    let (numbers, lines) = first_lines(text);
    let head = &lines.join("\n");
    let has_commented_names = || {
        let end = numbers.last().map_or(0, |&line| line as usize);
        text.lines().take(end).filter_map(comment_text).any(|comment| comment.contains(','))
    };
    // A table of one column gets a delimiter that is no decimal mark.
    let mut delimiter = if decimal == Some(Decimal::Comma) { b';' } else { b',' };
    let mut best = Fit::default();
    for candidate in CANDIDATES {
        let strict = StrictText::new(head, candidate);
        let rows = sample(&strict);
        if candidate == b','
            && strict.faults.is_empty()
            && could_be_one_column(&lines, &rows)
            && !has_commented_names()
        {
            match decimal {
                Some(Decimal::Comma) => continue,
                Some(Decimal::Point) if rows[0].width() == 1 => return Ok(b';'),
                Some(Decimal::Point) => {}
                None => {
                    let line = rows
                        .iter()
                        .find(|row| row.width() > 1)
                        .map_or(1, |row| numbers[row.line as usize - 1]);
                    let problem = "the comma may separate columns or belong to a number; pass \
                        --delimiter , for columns, --decimal , for decimals, or --decimal . for \
                        thousands under a header";
                    return Err(log.error_at(line, 1, problem));
                }
            }
        }
        let fit = Fit::of(&rows);
        // Spaces split at tabs as well, and would win by finding the number in a cell like "Run 1".
        let is_whole_table = best.has_header && 2 * best.rows > rows.len();
        let only_splits_finer =
            candidate == SPACES && delimiter == b'\t' && (fit.rows <= best.rows || is_whole_table);
        if fit.score() > best.score() && !only_splits_finer {
            (delimiter, best) = (candidate, fit);
        }
    }
    if delimiter == SPACES {
        check_single_spaces(&lines, &numbers, log)?;
    }
    Ok(delimiter)
}

/// Aligned columns are in doubt if the wider gaps alone split every line, into fewer cells.
fn check_single_spaces(lines: &[&str], numbers: &[u64], log: &mut ReadLog) -> Result<()> {
    let rows = sample(&StrictText::new(&lines.join("\n"), SPACES));
    let width = usual_width(&rows);
    let wide = |row: &Row| between_wide_gaps(lines[row.line as usize - 1]);
    let rows: Vec<_> = rows
        .iter()
        .filter(|row| row.width() == width)
        .map(|row| (numbers[row.line as usize - 1], wide(row)))
        .collect();
    let Some(((line, first), rest)) = rows.split_first() else { return Ok(()) };
    if !(2..width).contains(&first.len())
        || rest.is_empty()
        || rest.iter().any(|(_, cells)| cells.len() != first.len())
    {
        return Ok(());
    }
    let is_joined = |column: usize| rest.iter().all(|(_, cells)| cells[column].contains(' '));
    let Some(column) = (0..first.len()).find(|&at| first[at].contains(' ') && is_joined(at)) else {
        return Ok(());
    };
    let (cell, advice) = (quoted(first[column]), "if it is one cell, save the table with tabs");
    if rest.iter().all(|(_, cells)| is_number(cells[column])) {
        let problem = format!(
            "{cell} may be one column or several; pass --delimiter \" \" for several, and {advice}"
        );
        return Err(log.error_at(*line, column + 1, problem));
    }
    log.warn(format!("split {cell} on line {line} at its space; {advice}"));
    Ok(())
}

/// The first lines that are neither blank nor comments, after their numbers.
fn first_lines(text: &str) -> (Vec<u64>, Vec<&str>) {
    let counts = |(_, line): &(u64, &str)| !line.trim().is_empty() && comment_text(line).is_none();
    (1..).zip(text.lines()).filter(counts).take(SAMPLE_ROWS).unzip()
}

/// Whether every line with a comma is also one number, such as `1,5`.
fn could_be_one_column(lines: &[&str], rows: &[Row]) -> bool {
    let mut split = rows.iter().filter(|row| row.width() > 1).peekable();
    split.peek().is_some()
        && split.all(|row| lines.get(row.line as usize - 1).is_some_and(|l| is_number(l.trim())))
}

/// How well a delimiter splits the first rows.
#[derive(Default)]
struct Fit {
    /// The rows that have the usual width.
    rows: usize,
    /// The share of cells that are numbers, summed over those rows.
    numbers: f64,
    /// Whether one of them has no number.
    has_header: bool,
}

impl Fit {
    fn of(rows: &[Row]) -> Self {
        let width = usual_width(rows);
        // Trailing separators need not be on every line.
        let usual = rows.iter().filter(|row| row.width() == width);
        let filled = usual.map(Row::filled_width).max().unwrap_or(0).max(2);
        let regular = rows
            .iter()
            .filter(|row| width > 1 && row.width() >= filled && row.filled_width() <= width);
        let share_of_numbers = |row: &Row| {
            let filled = row.cells().filter(|cell| !cell.is_empty()).count();
            row.cells().filter(|cell| is_number(cell)).count() as f64 / filled as f64
        };
        let shares: Vec<f64> = regular.map(share_of_numbers).collect();
        Self { rows: shares.len(), numbers: shares.iter().sum(), has_header: shares.contains(&0.0) }
    }

    fn score(&self) -> f64 {
        2.0 * self.rows as f64 + self.numbers
    }
}
