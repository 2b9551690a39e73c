//! The table reader's options.

use encoding_rs::Encoding;
use sr_model::Result;
use sr_model::internal::{quoted, setting_error};

use crate::decode::Decoder;
use crate::delimiter::as_delimiter;
use crate::header::Place;
use crate::number::{Decimal, Placeholders};

/// Reads tables as people and programs save them: text, xlsx, Parquet or `.npy`, each also in gzip.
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
    encoding: Option<String>,
    pub(crate) na: Placeholders,
    pub(crate) pads_rows: bool,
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

    /// Sets the encoding of text by one of the web's labels, such as `windows-1251` or `shift_jis`.
    /// A byte-order mark overrules it.
    pub fn encoding(mut self, label: &str) -> Self {
        self.encoding = Some(label.to_owned());
        self
    }

    /// Adds a spelling of a missing value. A number, such as `-999`, stands for all its spellings.
    pub fn na(mut self, spelling: &str) -> Self {
        self.na.add(spelling);
        self
    }

    /// Says that a row with too few cells lacks the last ones, which are then missing.
    pub fn pad_rows(mut self, pads: bool) -> Self {
        self.pads_rows = pads;
        self
    }

    fn chosen_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_label_no_replacement(self.encoding.as_ref()?.as_bytes())
    }

    pub(crate) fn decoder(&self) -> Decoder {
        Decoder::new(self.chosen_encoding())
    }

    /// Those that were set, of the options that mean nothing to a file of typed columns.
    pub(crate) fn text_options(&self) -> impl Iterator<Item = &'static str> {
        let options = [
            ("delimiter", self.delimiter.is_some()),
            ("decimal", self.decimal.is_some()),
            ("header", self.header != Place::Unknown),
            ("sheet", self.sheet.is_some()),
            ("encoding", self.encoding.is_some()),
        ];
        options.into_iter().filter_map(|(name, is_set)| is_set.then_some(name))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let (Some(label), None) = (&self.encoding, self.chosen_encoding()) {
            let problem = "is no label of an encoding, as utf-8, windows-1251 and shift_jis are";
            return Err(setting_error("encoding", format!("{} {problem}", quoted(label))));
        }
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
