//! The table reader: its options, and the order of its steps.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sr_core::internal::{Origin, quoted, setting_error, table_from_file};
use sr_core::{Result, Table};

use crate::number::Decimal;
use crate::quoting::StrictText;
use crate::report::{Report, io_error};
use crate::{body, columns, decode, delimiter, header, names};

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
        parse_table(name, bytes, delimiter, decimal)
    }

    fn checked_options(&self) -> Result<(Option<u8>, Option<Decimal>)> {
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

fn parse_table(
    name: &str,
    bytes: Vec<u8>,
    delimiter: Option<u8>,
    decimal: Option<Decimal>,
) -> Result<Table<'static>> {
    let mut report = Report::new(name);
    let mut text = decode::decode(bytes, &mut report)?;
    let declared = delimiter::take_declared(&mut text, &mut report);
    let delimiter = match delimiter.or(declared) {
        Some(delimiter) => delimiter,
        None => delimiter::detect(&text, decimal, &report)?,
    };
    let strict = StrictText::new(&text, delimiter);
    let header = header::find(&text, &strict, &mut report)?;
    let body = body::read(&strict, &header, decimal, &mut report)?;
    let named = names::name_columns(&header, body.columns, &mut report)?;
    let columns = columns::interpret(named, &body.lines, delimiter, decimal, &mut report);
    let origin = Origin {
        file: name.to_owned(),
        lines: body.lines,
        after_blanks: body.after_blanks,
        warnings: report.warnings,
    };
    table_from_file(columns, origin)
}
