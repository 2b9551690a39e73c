//! Columns that only tell rows apart: indices, identifiers and dates.

use sr_model::Result;
use sr_model::internal::{
    Column, ColumnProfile, Counter, LabelGuesses, PROFILED_LEVELS, quoted, range_of, setting_error,
};

use crate::dates::holds_dates;

/// A column of text with more levels is used only on request.
const MOST_FOUND_LEVELS: usize = 64;

const EMPTY: &str = "it is empty";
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
    list.split_whitespace().any(|entry| entry == word)
}

/// How columns that nobody asked for are told from features.
pub const LABEL_GUESSES: LabelGuesses = LabelGuesses { profile, objection };

/// It reads the numbers only where the name raises a suspicion. A name alone is not enough: `Id` is
/// also a current, and `NO` a gas.
fn profile(name: &str, column: &Column<'_>) -> ColumnProfile {
    let name = Name::new(name);
    let (rows, may_identify) = (column.rows(), name.is_identifier());
    let mut profile = ColumnProfile { rows, may_identify, ..ColumnProfile::default() };
    match column {
        Column::Numbers(values) => {
            let present = || values.iter().copied().filter(|value| !value.is_nan());
            let is_whole = || present().all(|value| value.fract() == 0.0);
            profile.is_empty = present().next().is_none();
            profile.may_identify = profile.may_identify && is_whole();
            profile.may_be_date = name.is_date() && present().all(|value| value >= LEAST_DATE);
            profile.counter =
                (name.is_counter() && is_whole()).then(|| counter(present().collect())).flatten();
        }
        Column::Text(cells) => {
            profile.texts = cells.codes.iter().flatten().count();
            profile.levels = cells.levels.iter().take(PROFILED_LEVELS).cloned().collect();
            profile.level_count = cells.levels.len();
            profile.is_empty = profile.texts == 0;
        }
        Column::Mistyped { cells, .. } => {
            profile.may_identify &= !cells.levels.iter().any(|level| level.contains(['.', ',']));
        }
    }
    profile
}

fn objection(name: &str, profile: &ColumnProfile) -> Result<Option<&'static str>> {
    let &ColumnProfile { rows, texts, ref levels, level_count, .. } = profile;
    let has_digits = |level: &String| level.contains(|c: char| c.is_ascii_digit());
    Ok(match profile.counter.map(|counter| counter.unit_steps) {
        _ if profile.is_empty => Some(EMPTY),
        _ if holds_dates(levels) => Some(DATE),
        _ if levels.iter().any(has_digits) && Name::new(name).is_date() => Some(DATE),
        _ if profile.may_identify => Some(IDENTIFIER),
        // Rows may have been removed or shuffled since they were numbered.
        Some(Some(unit_steps)) if 2 * unit_steps >= rows => Some(INDEX),
        Some(None) => {
            let message = format!(
                "a stream cannot tell whether column {} only numbers the rows; ignore it, or list it among the features",
                quoted(name)
            );
            return Err(setting_error("ignore", message));
        }
        _ if profile.may_be_date => Some(DATE),
        _ if texts == 0 => None,
        _ if 2 * texts < rows => Some(NOTES),
        _ if level_count > (rows / 2).max(10) || (level_count == rows && rows > 3) => Some(NAMES),
        _ => (level_count > MOST_FOUND_LEVELS).then_some(MANY_LEVELS),
    })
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
        let is_counted = |stem: &str| stem.len() > 2 && is_among(stem, COUNTED);
        self.words.last().is_some_and(|last| is_among(last, "id identifier uuid guid"))
            || self.lower.starts_with("id_")
            || self.lower.strip_suffix("id").is_some_and(is_counted)
    }

    fn is_counter(&self) -> bool {
        // What readr and pandas call an index without a name.
        let is_made_up =
            ["...", "unnamed: ", "level_0"].iter().any(|start| self.lower.starts_with(start));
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

/// `None` if one of the whole `values` repeats.
fn counter(mut values: Vec<f64>) -> Option<Counter> {
    values.sort_unstable_by(f64::total_cmp);
    let steps = |size: f64| values.windows(2).filter(|pair| pair[1] - pair[0] == size).count();
    (steps(0.0) == 0).then(|| Counter {
        count: values.len(),
        range: range_of(&values),
        unit_steps: Some(steps(1.0)),
    })
}
