//! The table reader's options.

use sr_model::Result;
use sr_model::internal::{quoted, setting_error};

use crate::delimiter::as_delimiter;
use crate::header::Place;
use crate::number::Decimal;

/// Reads tables as people and programs save them: text, text in gzip, or xlsx.
///
/// The encoding, delimiter, header and decimal mark are found from the contents. What is skipped
/// or assumed appears in [`Table::warnings`](sr_model::Table::warnings). A broken layout is an error
/// at once; a cell that is no number, or an ambiguous one, is an error when its column is used.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(crate) delimiter: Option<char>,
    pub(crate) decimal: Option<char>,
    pub(crate) header: Place,
    pub(crate) sheet: Option<String>,
}

impl TableReader {
    /// A reader that finds the delimiter and the decimal mark by itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the character between cells: a tab, a space (for any run of spaces and tabs), or
    /// ASCII punctuation other than `"`, `.`, `+` and `-`. Any other is an error on reading.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Sets the decimal mark, `.` or `,`; the other may then separate thousands.
    /// Any other character is an error on reading.
    pub fn decimal(mut self, decimal: char) -> Self {
        self.decimal = Some(decimal);
        self
    }

    /// Sets the line, counted from 1, that holds the columns' names. All above it is skipped.
    pub fn header(mut self, line: u64) -> Self {
        self.header = Place::Line(line);
        self
    }

    /// Says that the first row is data. The columns are named `column1`, `column2` and so on.
    pub fn no_header(mut self) -> Self {
        self.header = Place::Absent;
        self
    }

    /// Chooses a workbook's sheet by its name, or else by its number from 1. That is needed only
    /// where several hold a table.
    pub fn sheet(mut self, sheet: &str) -> Self {
        self.sheet = Some(sheet.to_owned());
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.header == Place::Line(0) {
            return Err(setting_error("header", "lines are counted from 1"));
        }
        let refuse = |setting, c: char, problem: &str| {
            Err(setting_error(setting, format!("{} {problem}", quoted(&c.to_string()))))
        };
        if let Some(c) = self.delimiter.filter(|&c| as_delimiter(c).is_none()) {
            let problem = "cannot separate cells; use a tab, a space or punctuation such as , ; |";
            return refuse("delimiter", c, problem);
        }
        let unknown = self.decimal.filter(|&c| Decimal::of_mark(c).is_none());
        unknown.map_or(Ok(()), |c| refuse("decimal", c, "is neither \".\" nor \",\""))
    }
}
