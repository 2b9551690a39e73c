//! The steps of reading, and what the first part of a file settles for the rest.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use sr_model::internal::{Column, NO_NUMBER, Origin, table_from_file};
use sr_model::{Result, Table};

use crate::columns::FileMarks;
use crate::header::Header;
use crate::log::{ReadLog, io_error};
use crate::names::Naming;
use crate::number::Decimal;
use crate::plain::Cell;
use crate::quoting::StrictText;
use crate::reader::TableReader;
use crate::{body, columns, decode, delimiter, gzip, header, names, plain, sheet, workbook};

/// Reads a table, finding its form from its contents. See [`TableReader`].
pub fn read_table(path: impl AsRef<Path>) -> Result<Table<'static>> {
    TableReader::new().open(path)
}

impl TableReader {
    /// Reads the file at `path`.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table<'static>> {
        // A wrong option is reported ahead of a missing file.
        self.check()?;
        let name = path.as_ref().to_string_lossy();
        let file = File::open(&path).map_err(|cause| io_error("read", &name, &cause))?;
        self.read(&name, file)
    }

    /// Reads `source` to its end. Messages call it `name`.
    pub fn read(&self, name: &str, source: impl Read) -> Result<Table<'static>> {
        self.check()?;
        let mut bytes = Vec::new();
        gzip::unpacked(source)
            .and_then(|mut source| source.read_to_end(&mut bytes))
            .map_err(|cause| io_error("read", name, &cause))?;
        Ok(Form::read_first(name, bytes, self)?.1)
    }
}

pub(crate) struct Form {
    file: String,
    delimiter: u8,
    header: Header,
    naming: Naming,
    marks: FileMarks,
    /// Whether the text is in Windows-1252, once any part has shown that.
    is_legacy: OnceLock<bool>,
    /// Whether the first part left a column whose spellings could still tell levels apart.
    may_hold_codes: bool,
}

fn delimited_text(bytes: Vec<u8>, reader: &TableReader, log: &mut ReadLog) -> Result<(String, u8)> {
    let (wanted, decimal) = (reader.sheet.as_deref(), reader.decimal.and_then(Decimal::of_mark));
    if workbook::is_zip(&bytes) {
        let text = workbook::read(&bytes, wanted, decimal.unwrap_or(Decimal::Point), log)?;
        return Ok((text, sheet::DELIMITER));
    }
    if wanted.is_some() {
        log.warn("the file is no workbook, so --sheet does not apply to it");
    }
    let mut text = decode::decode(bytes, log)?;
    let declared = delimiter::take_declared(&mut text, log);
    let delimiter = match reader.delimiter.and_then(delimiter::as_delimiter).or(declared) {
        Some(delimiter) => delimiter,
        None => delimiter::detect(&text, decimal, log)?,
    };
    Ok((text, delimiter))
}

impl Form {
    /// Reads a whole file, or its first part. The options of `reader` are checked already.
    pub(crate) fn read_first(
        file: &str,
        bytes: Vec<u8>,
        reader: &TableReader,
    ) -> Result<(Self, Table<'static>)> {
        let (mut log, decimal) = (ReadLog::new(file), reader.decimal.and_then(Decimal::of_mark));
        let is_legacy = decode::is_legacy(&bytes).map_or_else(OnceLock::new, OnceLock::from);
        let (text, delimiter) = delimited_text(bytes, reader, &mut log)?;
        let strict = StrictText::new(&text, delimiter);
        let header = header::find(&text, &strict, reader.header, &mut log)?;
        let (columns, origin) = body::read(&strict, &header, decimal, &[], &mut log)?;
        if origin.lines.is_empty() {
            let line = header.line.unwrap_or(header.data_line);
            return Err(log.error(format!("no rows of data follow the header on line {line}")));
        }
        let naming = names::name_columns(&header, &columns, &origin.lines, &mut log)?;
        let named = naming.apply(columns);
        let marks = FileMarks::new(&named, delimiter, decimal);
        let columns = columns::interpret(named, &origin.lines, &marks, &mut log);
        let may_hold_codes = naming.positions.iter().any(|&at| origin.spellings[at].is_open());
        let file = log.file.clone();
        let form = Self { file, delimiter, header, naming, marks, is_legacy, may_hold_codes };
        let table = form.table(columns, origin, log)?;
        Ok((form, table))
    }

    /// Reads whole lines that follow so many `earlier_lines`.
    pub(crate) fn read_later(&self, bytes: Vec<u8>, earlier_lines: u64) -> Result<Table<'static>> {
        let Naming { names, positions, vacant } = &self.naming;
        if let Some((columns, spellings)) = self
            .cells()
            .and_then(|cells| plain::read(&bytes, self.delimiter, &cells, self.may_hold_codes))
        {
            let lines = (earlier_lines + 1..).take(columns[0].len()).collect();
            let columns = columns.into_iter().map(|values| Column::Numbers(values.into()));
            let named = names.iter().cloned().zip(columns).collect();
            let origin =
                Origin { file: self.file.clone(), lines, after_blanks: Vec::new(), spellings };
            return table_from_file(named, origin, Vec::new());
        }
        let mut log = ReadLog::new(&self.file);
        let text = decode::decode_later(bytes, earlier_lines, &self.is_legacy, &mut log)?;
        let strict = StrictText { earlier_lines, ..StrictText::new(&text, self.delimiter) };
        if let Some(fault) = strict.faults.first() {
            return Err(log.error_at(earlier_lines + fault.line, fault.column, fault.problem));
        }
        let header = Header { data_line: earlier_lines + 1, ..self.header.clone() };
        let spelled = (0..names.len()).filter(|&kept| self.marks.is_spelled(kept));
        let texts: Vec<usize> = spelled.map(|kept| positions[kept]).collect();
        let (columns, origin) = body::read(&strict, &header, self.marks.chosen, &texts, &mut log)?;
        let later = |problem: String| log.error(format!("after line {earlier_lines}, {problem}"));
        if let Some(at) = vacant.iter().find(|&&at| !names::is_empty(&columns[at])) {
            return Err(later(format!("column {} has values, but it has no name", at + 1)));
        }
        let named = self.naming.apply(columns);
        let problem = "the numbers show another decimal mark than before; pass --decimal";
        let marks = self.marks.later(&named).ok_or_else(|| later(problem.into()))?;
        let mut columns = columns::interpret(named, &origin.lines, &marks, &mut log);
        for (_, column) in &mut columns {
            if let Column::Mistyped { problem, .. } = column
                && problem != NO_NUMBER
            {
                *problem += "; the first rows of a stream settle that, unless --decimal or --categorical does";
            }
        }
        self.table(columns, origin, log)
    }

    /// What each cell of a line may be, if all are numbers that can be read in only one way.
    fn cells(&self) -> Option<Vec<Cell>> {
        let cell = |position: usize| match self.naming.positions.binary_search(&position) {
            Ok(kept) => self.marks.plain_cell(kept),
            Err(_) if self.naming.vacant.contains(&position) => Some(Cell::Vacant),
            Err(_) => Some(Cell::Index),
        };
        (0..self.header.names.len()).map(cell).collect()
    }

    /// The table of the `columns` that are kept. `origin` is that of all in the file.
    fn table(
        &self,
        columns: Vec<(String, Column<'static>)>,
        mut origin: Origin,
        log: ReadLog,
    ) -> Result<Table<'static>> {
        let kept =
            self.naming.positions.iter().map(|&at| std::mem::take(&mut origin.spellings[at]));
        origin.spellings = kept.collect();
        table_from_file(columns, origin, log.warnings)
    }
}
