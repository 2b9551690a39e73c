//! Users' text as distinct identifiers that shadow nothing.

use std::collections::HashSet;

use crate::term::Variable;

/// The identifiers in use in one export.
pub(super) struct Names {
    taken: HashSet<String>,
    longest: usize,
}

impl Names {
    /// `reserved` holds words with white space between them. A name is cut after `longest` bytes.
    pub(super) fn avoiding(reserved: &str, longest: usize) -> Self {
        Self { taken: reserved.split_whitespace().map(str::to_owned).collect(), longest }
    }

    fn stem(&self, text: &str) -> String {
        let whole = identifier(text);
        identifier(&whole[..whole.len().min(self.longest)])
    }

    /// A new identifier that resembles `text`.
    pub(super) fn claim(&mut self, text: &str) -> String {
        let stem = self.stem(text);
        let (mut name, mut count) = (stem.clone(), 1);
        while !self.taken.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }

    /// One identifier a text. Those that need no change go first, so that the argument `a_b` is
    /// the column `a_b` and never the column `a b`.
    pub(super) fn claim_all(&mut self, texts: impl Iterator<Item = String>) -> Vec<String> {
        let texts: Vec<String> = texts.collect();
        let keep = |text: &String| self.stem(text) == *text && self.taken.insert(text.clone());
        let kept: Vec<bool> = texts.iter().map(keep).collect();
        let name = |(text, is_kept): (String, bool)| if is_kept { text } else { self.claim(&text) };
        texts.into_iter().zip(kept).map(name).collect()
    }
}

/// ASCII words with single underscores between them: the form that no language reserves,
/// normalises or warns about.
pub(super) fn identifier(text: &str) -> String {
    let mut words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if !words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_alphabetic())) {
        words.insert(0, "x");
    }
    words.join("_")
}

/// What a variable's argument is called, before it becomes an identifier.
pub(super) fn argument_name(variable: &Variable) -> String {
    match variable {
        Variable::Lag { column, lag } => lag_name(column, *lag),
        _ => variable.column().to_owned(),
    }
}

/// `y_t` for `y[t]`, and `y_t_2` for `y[t-2]`.
pub(super) fn lag_name(column: &str, lag: usize) -> String {
    if lag == 0 { format!("{column}_t") } else { format!("{column}_t_{lag}") }
}
