//! Columns that only tell rows apart: indices, identifiers and dates.

use sr_model::Diagnostic;
use sr_model::diagnostic;
use sr_model::internal::{Column, quoted};

use super::dates::holds_dates;

/// A column of text with more levels is used only on request.
pub(super) const MOST_FOUND_LEVELS: usize = 64;

pub(crate) const EMPTY: &str = "it is empty";
const INDEX: &str = "it numbers the rows; list it among the features to use it";
const IDENTIFIER: &str = "it is named like an identifier; declare it categorical, or list it among the features, to use it";
const DATE: &str =
    "it holds dates or times; declare it categorical, or list it among the features, to use it";
const NAMES: &str = "most of its cells differ, like names; declare it categorical to use it";
const NOTES: &str = "it is mostly empty, like notes; declare it categorical to use it";
const MANY_LEVELS: &str = "it has over 64 levels; declare it categorical to use it";

/// What an index counts. An atomic number or a cycle number is a feature.
const COUNTED: &str = "case entry exp experiment lfd line obs observation participant patient point \
    record row rownames run s sample serial sl specimen subject test trial";
/// The last words of names such as `Sample No.`.
const COUNTER_WORDS: &str = "idx index no nr num number";
const DATE_WORDS: &str = "date datetime fecha timestamp";
/// Years, spreadsheets' days and Unix times all lie above it.
const LEAST_DATE: f64 = 1000.0;

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|own| own == word)
}

/// Why a column that nobody asked for is no feature, if there is a reason.
pub(crate) fn objection(name: &str, column: &Column<'_>) -> Option<&'static str> {
    let name = Name::new(name);
    match column {
        Column::Numbers(values) => {
            let present = || values.iter().filter(|value| !value.is_nan());
            let is_whole = || present().all(|value| value.fract() == 0.0);
            // A name alone is not enough: `Id` is also a current, and `NO` a gas.
            match () {
                _ if present().next().is_none() => Some(EMPTY),
                _ if name.is_identifier() && is_whole() => Some(IDENTIFIER),
                _ if name.is_counter() && is_whole() && counts_rows(values) => Some(INDEX),
                _ if name.is_date() && present().all(|&own| own >= LEAST_DATE) => Some(DATE),
                _ => None,
            }
        }
        Column::Text(cells) => {
            let (levels, rows) = (cells.levels.len(), cells.codes.len());
            let has_digits = |level: &String| level.contains(|c: char| c.is_ascii_digit());
            match () {
                _ if holds_dates(&cells.levels) => Some(DATE),
                _ if name.is_date() && cells.levels.iter().any(has_digits) => Some(DATE),
                _ if name.is_identifier() => Some(IDENTIFIER),
                _ if 2 * cells.codes.iter().flatten().count() < rows => Some(NOTES),
                _ if levels > (rows / 2).max(10) || (levels == rows && rows > 3) => Some(NAMES),
                _ => (levels > MOST_FOUND_LEVELS).then_some(MANY_LEVELS),
            }
        }
        Column::Mistyped { cells, .. } => {
            let has_fractions = cells.levels.iter().any(|level| level.contains(['.', ',']));
            (name.is_identifier() && !has_fractions).then_some(IDENTIFIER)
        }
    }
}

struct Name {
    lower: String,
    words: Vec<String>,
}

impl Name {
    fn new(name: &str) -> Self {
        Self { lower: name.to_lowercase(), words: words(name) }
    }

    fn is_identifier(&self) -> bool {
        self.words.last().is_some_and(|last| is_among(last, "id identifier uuid guid"))
            || self.lower.starts_with("id_")
            || self
                .lower
                .strip_suffix("id")
                .is_some_and(|own| own.len() > 2 && is_among(own, COUNTED))
    }

    fn is_counter(&self) -> bool {
        // What readr and pandas call an index without a name.
        let is_made_up =
            ["...", "unnamed: ", "level_0"].iter().any(|own| self.lower.starts_with(own));
        let is_counted = |words: &[String]| words.is_empty() || is_among(&words.concat(), COUNTED);
        is_made_up
            || is_among(&self.lower, "n° nº")
            || match &self.words[..] {
                [before @ .., last] if is_among(last, COUNTER_WORDS) => is_counted(before),
                words => self.lower != "s" && is_counted(words),
            }
    }

    fn is_date(&self) -> bool {
        let joined = self.words.concat();
        let has_word = self.words.iter().any(|word| is_among(word, DATE_WORDS));
        (has_word && !joined.ends_with("todate"))
            || joined.contains("timestamp")
            || joined == "datum"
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

pub(crate) fn unused_warning(name: &str, reason: &str) -> Diagnostic {
    diagnostic!(UnusedColumn, "left out column {}: {reason}", quoted(name))
}
