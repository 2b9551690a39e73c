//! The table reader: its options, and its sources.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sr_model::internal::{quoted, setting_error};
use sr_model::{Result, RowStream, Table};

use crate::form::Form;
use crate::header::Place;
use crate::log::io_error;
use crate::number::Decimal;
use crate::stream::{PART_BYTES, open_stream};
use crate::{delimiter, gzip};

/// Reads a table, finding its form from its contents. See [`TableReader`].
pub fn read_table(path: impl AsRef<Path>) -> Result<Table<'static>> {
    TableReader::new().open(path)
}

/// Reads tables as people and programs save them: text, text in gzip, or xlsx.
///
/// The encoding, delimiter, header and decimal mark are found from the contents. What is skipped
/// or assumed appears in [`Table::warnings`]. A broken layout is an error at once; a cell that is
/// no number, or an ambiguous one, is an error when its column is used.
#[derive(Clone, Debug, Default)]
pub struct TableReader {
    delimiter: Option<char>,
    decimal: Option<char>,
    header: Place,
    sheet: Option<String>,
}

/// Those of a reader, once they are checked.
pub(crate) struct Options {
    pub delimiter: Option<u8>,
    pub decimal: Option<Decimal>,
    pub header: Place,
    pub sheet: Option<String>,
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

    /// Sets the line, counted from 1, that holds the columns' names. All above it is skipped.
    #[must_use]
    pub fn header(mut self, line: u64) -> Self {
        self.header = Place::Line(line);
        self
    }

    /// Says that the first row is data. The columns are named `column1`, `column2` and so on.
    #[must_use]
    pub fn no_header(mut self) -> Self {
        self.header = Place::Absent;
        self
    }

    /// Chooses a workbook's sheet by its name, or else by its number from 1. That is needed only
    /// where several hold a table.
    #[must_use]
    pub fn sheet(mut self, sheet: &str) -> Self {
        self.sheet = Some(sheet.to_owned());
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
    pub fn read(&self, name: &str, source: impl Read) -> Result<Table<'static>> {
        let (options, mut bytes) = (self.checked_options()?, Vec::new());
        gzip::unpacked(source)
            .and_then(|mut source| source.read_to_end(&mut bytes))
            .map_err(|cause| io_error("read", name, &cause))?;
        Ok(Form::read_first(name, bytes, &options)?.1)
    }

    /// Prepares to read the file at `path` in parts of a few megabytes, as often as a fit needs.
    /// The first part settles the header, the delimiter, and which columns hold text.
    pub fn stream(&self, path: impl AsRef<Path>) -> Result<RowStream<'static>> {
        Ok(open_stream(self, path.as_ref(), PART_BYTES)?.0)
    }

    pub(crate) fn checked_options(&self) -> Result<Options> {
        if self.header == Place::Line(0) {
            return Err(setting_error("header", "lines are counted from 1"));
        }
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
        Ok(Options {
            delimiter: delimiter.transpose()?,
            decimal: decimal.transpose()?,
            header: self.header,
            sheet: self.sheet.clone(),
        })
    }
}
