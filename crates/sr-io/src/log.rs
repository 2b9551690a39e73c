//! Errors and warnings that name their place in a file.

use std::fmt::Display;
use std::io;

use sr_model::internal::{counted, data_error, error, printable};
use sr_model::{Diagnostic, Error, ErrorKind, diagnostic};

/// What a warning says of some lines: the first, and how many follow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lines {
    first: Option<u64>,
    later: usize,
}

impl Extend<u64> for Lines {
    fn extend<I: IntoIterator<Item = u64>>(&mut self, lines: I) {
        let mut lines = lines.into_iter();
        self.first = self.first.or_else(|| lines.next());
        self.later += lines.count();
    }
}

impl FromIterator<u64> for Lines {
    fn from_iter<I: IntoIterator<Item = u64>>(lines: I) -> Self {
        let mut all = Self::default();
        all.extend(lines);
        all
    }
}

/// The name of the file being read, and the warnings about it so far.
pub(crate) struct ReadLog {
    /// As messages give it.
    pub file: String,
    pub warnings: Vec<Diagnostic>,
}

impl ReadLog {
    pub fn new(file: &str) -> Self {
        Self { file: printable(file), warnings: Vec::new() }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        data_error(format!("{}: {problem}", self.file))
    }

    /// `column` is a number from 1 or a quoted name.
    pub fn error_at(&self, line: u64, column: impl Display, problem: impl Display) -> Error {
        data_error(format!("{}, line {line}, column {column}: {problem}", self.file))
    }

    /// Of the file's layout.
    pub fn warn(&mut self, message: impl Display) {
        self.add(diagnostic!(TableLayout, "{message}"));
    }

    pub fn add(&mut self, warning: Diagnostic) {
        self.warnings.push(warning.reworded(format!("{}: {warning}", self.file)));
    }

    /// One warning for any number of lines, and none for none.
    pub fn warn_of_lines(&mut self, message: &str, lines: Lines) {
        let Lines { first: Some(line), later } = lines else { return };
        let later = match later {
            0 => String::new(),
            count => format!(" and {}", counted(count, "later line")),
        };
        self.add(diagnostic!(TableLayout, "{message} on line {line}{later}").about(message));
    }
}

pub(crate) fn io_error(action: &str, file: &str, cause: &io::Error) -> Error {
    error(ErrorKind::Io, format!("cannot {action} {}: {cause}", printable(file)))
}
