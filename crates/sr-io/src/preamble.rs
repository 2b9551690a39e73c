//! Text above a table that is long enough to pass for the table.

use sr_model::internal::quoted;

use crate::header::Place;
use crate::log::{Lines, ReadLog};
use crate::number::is_missing;
use crate::quoting::comment_text;
use crate::records::SAMPLE_ROWS;

/// The lines among which the table must begin, unless `--header` says where.
const MOST_LINES: usize = 20_000;
/// So many rows of numbers, one after the other, are a table.
const FEWEST_ROWS: usize = 8;
/// The names, and the units and comments below them.
const MOST_HEADINGS: usize = 5;
const DELIMITERS: [char; 5] = ['\t', ';', '|', ',', ' '];

/// The delimiter is not known yet, so any one splits.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(DELIMITERS).map(|word| word.trim_matches('"')).filter(|word| !word.is_empty())
}

fn is_plain_number(word: &str) -> bool {
    word.parse::<f64>().is_ok()
}

fn is_row_of_numbers(line: &str) -> bool {
    let numbers = words(line).filter(|word| is_plain_number(word)).count();
    // A date and a time may come first.
    let begins_with_digit = line.trim_start_matches('"').starts_with(|c: char| c.is_ascii_digit());
    numbers >= 2 && (begins_with_digit || 2 * numbers > words(line).count())
}

fn is_heading(line: &str) -> bool {
    words(line).all(|word| !is_plain_number(word) && !is_missing(word))
}

/// Whether `line` could be a row of the same table as `row`.
fn resembles(line: &str, row: &str) -> bool {
    let width = |text: &str| match DELIMITERS.into_iter().find(|&delimiter| row.contains(delimiter))
    {
        Some(' ') | None => words(text).count(),
        Some(delimiter) => text.matches(delimiter).count(),
    };
    let begins_with_number = |text| words(text).next().is_some_and(is_plain_number);
    width(line) == width(row) && (begins_with_number(line) || !begins_with_number(row))
}

/// The line of the headings above the first rows of numbers, if what precedes them would outvote
/// those rows when the delimiter and the columns are sought.
fn first_heading(text: &str) -> Option<u64> {
    let counts = |(_, line): &(u64, &str)| !line.trim().is_empty() && comment_text(line).is_none();
    let (mut lines, mut above, mut run) = ((1..).zip(text.lines()).filter(counts), Vec::new(), 0);
    while run < FEWEST_ROWS {
        let (number, line) = lines.next().filter(|_| above.len() < MOST_LINES)?;
        run = if is_row_of_numbers(line) { run + 1 } else { 0 };
        above.push((number, line));
    }
    let (_, row) = above[above.len() - 1];
    above.truncate(above.len() - run);
    let near = above.len().saturating_sub(MOST_HEADINGS)..above.len();
    let headings = near.rev().skip_while(|&at| !is_heading(above[at].1));
    let first = headings.take_while(|&at| is_heading(above[at].1)).last()?;
    let foreign = above[..first].iter().filter(|(_, line)| !resembles(line, row)).count();
    let outvotes = || 2 * first >= run + lines.take(SAMPLE_ROWS).count();
    (2 * foreign > first && outvotes()).then_some(above[first].0)
}

/// Empties the lines of `text` that are known to lie above the header.
pub(crate) fn remove(text: &mut String, header: Place, log: &mut ReadLog) {
    let top = match header {
        Place::Line(line) => Some(line),
        Place::Unknown => first_heading(text),
        Place::Absent => None,
    };
    let Some(count) = top.and_then(|top| usize::try_from(top - 1).ok()) else { return };
    let end: usize = text.split_inclusive('\n').take(count).map(str::len).sum();
    if end < text.len() {
        warn_of_skipped(text, count as u64 + 1, log);
        text.replace_range(..end, &"\n".repeat(count));
    }
}

/// Says that what `text` has above the line `top` is no part of the table.
pub(crate) fn warn_of_skipped(text: &str, top: u64, log: &mut ReadLog) {
    let skipped = || (1..top).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    if let Some((_, first)) = skipped().next() {
        let first = quoted(first.trim_end_matches([',', ';', '\t']));
        let lines: Lines = skipped().map(|(line, _)| line).collect();
        log.warn_of_lines(&format!("skipped text above the table, {first},"), lines);
    }
}
