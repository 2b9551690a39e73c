//! Finds the character between cells.

use sr_core::Result;

use crate::number::{Decimal, is_number};
use crate::quoting::StrictText;
use crate::records::{Row, SAMPLE_ROWS, SPACES, comment_text, sample, usual_width};
use crate::report::Report;

/// A tie goes to the earlier, which is less likely to occur inside a cell.
const CANDIDATES: [u8; 5] = [b'\t', b';', b'|', b',', SPACES];

/// The character as a delimiter, unless it could be part of a number or a word.
pub(crate) fn as_delimiter(c: char) -> Option<u8> {
    let allowed = matches!(c, ' ' | '\t') || (c.is_ascii_punctuation() && !"\".+-".contains(c));
    allowed.then_some(c as u8)
}

/// Empties a first line such as `sep=;`, which is Excel's, and returns the delimiter it names.
pub(crate) fn take_declared(text: &mut String, report: &mut Report) -> Option<u8> {
    let line = text.lines().next()?;
    let declared = line.trim_matches('"').strip_prefix("sep=")?;
    let delimiter = as_delimiter(declared.chars().next()?)?;
    text.drain(..line.len());
    report.warn("skipped the \"sep=\" declaration on line 1");
    Some(delimiter)
}

pub(crate) fn detect(text: &str, decimal: Option<Decimal>, report: &Report) -> Result<u8> {
    let head = head(text);
    // A table of one column gets a delimiter that is no decimal mark.
    let mut best = (if decimal == Some(Decimal::Comma) { b';' } else { b',' }, 0.0);
    for candidate in CANDIDATES {
        let rows = sample(&StrictText::new(head, candidate));
        if candidate == b',' && could_be_one_column(head, &rows) {
            match decimal {
                Some(Decimal::Comma) => continue,
                Some(Decimal::Point) if rows[0].width() == 1 => return Ok(b';'),
                Some(Decimal::Point) => {}
                None => {
                    let line = rows.iter().find(|row| row.width() > 1).map_or(1, |row| row.line);
                    let problem = "the comma may separate columns or belong to a number; pass \
                        --delimiter , for columns, --decimal , for decimals, or --decimal . for \
                        thousands under a header";
                    return Err(report.error_at(line, 1, problem));
                }
            }
        }
        let score = score(&rows);
        if score > best.1 {
            best = (candidate, score);
        }
    }
    Ok(best.0)
}

fn head(text: &str) -> &str {
    let mut rows = 0;
    let lines = text.split_inclusive('\n').take_while(|line| {
        rows += usize::from(!line.trim().is_empty() && comment_text(line).is_none());
        rows <= SAMPLE_ROWS
    });
    &text[..lines.map(str::len).sum()]
}

/// Whether every line with a comma is also one number, such as `1,5`.
fn could_be_one_column(head: &str, rows: &[Row]) -> bool {
    let lines: Vec<&str> = head.lines().collect();
    let names_two = |line: &&str| comment_text(line).is_some_and(|text| text.contains(','));
    let mut split = rows.iter().filter(|row| row.width() > 1).peekable();
    split.peek().is_some()
        && !lines.iter().any(names_two)
        && split.all(|row| lines.get(row.line as usize - 1).is_some_and(|l| is_number(l.trim())))
}

/// Rewards rows of one width first, and cells that are numbers second.
fn score(rows: &[Row]) -> f64 {
    let width = usual_width(rows);
    if width < 2 {
        return 0.0;
    }
    let share_of_numbers = |row: &Row| {
        let filled = row.cells().filter(|cell| !cell.is_empty()).count();
        row.cells().filter(|cell| is_number(cell)).count() as f64 / filled as f64
    };
    rows.iter().filter(|row| row.width() == width).map(|row| 2.0 + share_of_numbers(row)).sum()
}
