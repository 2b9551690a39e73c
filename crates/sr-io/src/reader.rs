//! The table reader: its options, and its sources.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sr_core::internal::{quoted, setting_error};
use sr_core::{Result, RowStream, Table};

use crate::delimiter;
use crate::form::Form;
use crate::number::Decimal;
use crate::report::io_error;
use crate::stream::{PART_BYTES, open_stream};

/// Reads a text table, finding its delimiter and decimal mark. See [`TableReader`].
pub fn read_table(path: impl AsRef<Path>) -> Result<Table<'static>> {
    TableReader::new().open(path)
}

/// Reads text tables as people and programs save them.
///
/// The encoding, delimiter, header and decimal mark are found from the contents. What is skipped
/// or assumed appears in [`Table::warnings`]. A broken layout is an error at once; a cell that is
/// no number, or an ambiguous one, is an error when its column is used.
#[derive(Clone, Debug, Default)]
pub struct TableReader {
    delimiter: Option<char>,
    decimal: Option<char>,
}

impl TableReader {
    /// A reader that finds the delimiter and the decimal mark by itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the character between cells: a tab, a space (for any run of spaces and tabs), or
    /// ASCII punctuation other than `"`, `.`, `+` and `-`. Any other is an error on reading.
    #[must_use]
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Sets the decimal mark, `.` or `,`; the other may then separate thousands.
    /// Any other character is an error on reading.
    #[must_use]
    pub fn decimal(mut self, decimal: char) -> Self {
        self.decimal = Some(decimal);
        self
    }

    /// Reads the file at `path`.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table<'static>> {
        // A wrong option is reported ahead of a missing file.
        self.checked_options()?;
        let name = path.as_ref().to_string_lossy();
        let file = File::open(&path).map_err(|cause| io_error("read", &name, &cause))?;
        self.read(&name, file)
    }

    /// Reads `source` to its end. Messages call it `name`.
    pub fn read(&self, name: &str, mut source: impl Read) -> Result<Table<'static>> {
        let (delimiter, decimal) = self.checked_options()?;
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes).map_err(|cause| io_error("read", name, &cause))?;
        Ok(Form::read_first(name, bytes, delimiter, decimal)?.1)
    }

    /// Prepares to read the file at `path` in parts of a few megabytes, as often as a fit needs.
    /// The first part settles the header, the delimiter, and which columns hold text.
    pub fn stream(&self, path: impl AsRef<Path>) -> Result<RowStream<'static>> {
        Ok(open_stream(self, path.as_ref(), PART_BYTES)?.0)
    }

    pub(crate) fn checked_options(&self) -> Result<(Option<u8>, Option<Decimal>)> {
        let refuse = |setting, c: char, problem: &str| {
            setting_error(setting, format!("{} {problem}", quoted(&c.to_string())))
        };
        let delimiter = self.delimiter.map(|c| {
            let problem = "cannot separate cells; use a tab, a space or punctuation such as , ; |";
            delimiter::as_delimiter(c).ok_or_else(|| refuse("delimiter", c, problem))
        });
        let decimal = self.decimal.map(|c| match c {
            '.' => Ok(Decimal::Point),
            ',' => Ok(Decimal::Comma),
            _ => Err(refuse("decimal", c, "is neither \".\" nor \",\"")),
        });
        Ok((delimiter.transpose()?, decimal.transpose()?))
    }
}
