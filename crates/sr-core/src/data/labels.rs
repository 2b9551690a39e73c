//! Columns that only tell rows apart: indices, identifiers and dates.

use crate::table::{Categories, Column};
use crate::text::quoted;

/// A column of text with more levels is used only on request.
pub(super) const MOST_FOUND_LEVELS: usize = 64;

pub(crate) const EMPTY: &str = "it is empty";
const INDEX: &str = "it numbers the rows; list it among the features to use it";
const IDENTIFIER: &str = "it is named like an identifier; declare it categorical, or list it among the features, to use it";
const DATE: &str =
    "it holds dates or times; declare it categorical, or list it among the features, to use it";
const NAMES: &str = "most of its cells differ, like names; declare it categorical to use it";
const MANY_LEVELS: &str = "it has over 64 levels; declare it categorical to use it";

/// What an index counts. An atomic number or a cycle number is a feature.
const COUNTED: &[&str] = &[
    "",
    "case",
    "entry",
    "exp",
    "experiment",
    "lfd",
    "line",
    "obs",
    "observation",
    "point",
    "record",
    "row",
    "rownames",
    "run",
    "serial",
    "sample",
    "test",
    "trial",
    "unnamed0",
];
/// The last words of names such as `Sample No.`.
const COUNTER_WORDS: &[&str] = &["idx", "index", "no", "nr", "num", "number"];
const DATE_WORDS: &[&str] = &["date", "datetime", "datum", "fecha", "timestamp"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Why a column that nobody asked for is no feature, if there is a reason.
pub(crate) fn objection(name: &str, column: &Column<'_>) -> Option<&'static str> {
    let words = words(name);
    let last = words.last().map_or("", String::as_str);
    let is_identifier = matches!(last, "id" | "uuid" | "guid") || name.starts_with("ID_");
    match column {
        Column::Numbers(values) => {
            let present = || values.iter().filter(|value| !value.is_nan());
            let is_whole = || present().all(|value| value.fract() == 0.0);
            let counted = &words[..words.len() - usize::from(COUNTER_WORDS.contains(&last))];
            let is_counter = COUNTED.contains(&counted.concat().as_str());
            // A name alone is not enough: `Id` is also a current, and `NO` a gas.
            match () {
                _ if present().next().is_none() => Some(EMPTY),
                _ if is_identifier && is_whole() => Some(IDENTIFIER),
                _ if is_counter && is_whole() && counts_rows(values) => Some(INDEX),
                _ if DATE_WORDS.contains(&last) => Some(DATE),
                _ => None,
            }
        }
        Column::Text(cells) if holds_dates(cells) => Some(DATE),
        Column::Text(_) if is_identifier => Some(IDENTIFIER),
        Column::Text(cells) => {
            let (levels, rows) = (cells.levels.len(), cells.codes.len());
            let differ = levels > (rows / 2).max(10) || (levels == rows && rows > 3);
            differ.then_some(NAMES).or((levels > MOST_FOUND_LEVELS).then_some(MANY_LEVELS))
        }
        Column::Mistyped { cells, .. } => {
            let has_fractions = cells.levels.iter().any(|level| level.contains(['.', ',']));
            (is_identifier && !has_fractions).then_some(IDENTIFIER)
        }
    }
}

/// `SubjectID`, `subject_id` and `Subject Id.` all give `subject` and `id`.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut before) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        let begins = !before.is_alphanumeric() || (before.is_lowercase() && c.is_uppercase());
        match words.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(word) if !begins => word.extend(c.to_lowercase()),
            _ => words.push(c.to_lowercase().collect()),
        }
        before = c;
    }
    words
}

/// Whether, once sorted, none repeats and most steps are one.
/// Rows may have been removed or shuffled since they were numbered.
fn counts_rows(values: &[f64]) -> bool {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let steps = |size: f64| sorted.windows(2).filter(|pair| pair[1] - pair[0] == size).count();
    steps(0.0) == 0 && 2 * steps(1.0) >= values.len()
}

/// Whether most of the first levels are dates or times. A few levels such as `1:10` are ratios.
fn holds_dates(cells: &Categories) -> bool {
    let fewest_parts = if cells.levels.len() > 12 { 2 } else { 3 };
    let first = &cells.levels[..cells.levels.len().min(100)];
    2 * first.iter().filter(|level| date_parts(level) >= Some(fewest_parts)).count() > first.len()
}

/// How many numbers and months a date or time has, or `None` if the cell is something else.
fn date_parts(cell: &str) -> Option<usize> {
    let cell = cell.to_lowercase();
    let is_among = |word: &str, names: &[&str]| {
        word.len() >= 3 && names.iter().any(|name| name.starts_with(word))
    };
    let mut months = 0;
    for word in cell.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        months += usize::from(is_among(word, &MONTHS));
        let is_filler = ["t", "z", "q", "am", "pm", "utc", "gmt"].contains(&word);
        (is_filler || is_among(word, &MONTHS) || is_among(word, &WEEKDAYS)).then_some(())?;
    }
    let numbers = cell.split(|c: char| !c.is_ascii_digit()).filter(|own| !own.is_empty());
    Some(months + numbers.count())
}

pub(crate) fn unused_warning(name: &str, reason: &str) -> String {
    format!("left out column {}: {reason}", quoted(name))
}
