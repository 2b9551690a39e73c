//! Errors and warnings that name their place in a file.

use std::fmt::Display;
use std::io;

use sr_model::internal::{counted, data_error, error, printable};
use sr_model::{Diagnostic, Error, ErrorKind, diagnostic};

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
    pub fn warn_of_lines(&mut self, message: &str, lines: &[u64]) {
        let Some((line, rest)) = lines.split_first() else { return };
        let later = match rest.len() {
            0 => String::new(),
            count => format!(" and {}", counted(count, "later line")),
        };
        self.add(diagnostic!(TableLayout, "{message} on line {line}{later}").about(message));
    }
}

pub(crate) fn io_error(action: &str, file: &str, cause: &io::Error) -> Error {
    error(ErrorKind::Io, format!("cannot {action} {}: {cause}", printable(file)))
}
