//! The steps of reading, and what the first part of a file settles for the rest.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sr_model::internal::{Column, NO_NUMBER, Origin, table_from_file};
use sr_model::{Result, Table};

use crate::columns::FileMarks;
use crate::decode::Decoder;
use crate::gzip::Unpacked;
use crate::header::Header;
use crate::log::{ReadLog, io_error};
use crate::names::Naming;
use crate::number::{Decimal, Placeholders};
use crate::plain::Cell;
use crate::quoting::StrictText;
use crate::reader::TableReader;
use crate::{
    archive, body, columns, delimiter, header, names, npy, parquet, plain, preamble, sheet,
    workbook,
};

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
        let bytes = Unpacked::new(source)
            .and_then(Unpacked::read_whole)
            .map_err(|cause| io_error("read", name, &cause))?;
        if parquet::is_parquet(&bytes) {
            parquet::read(name, bytes, self)
        } else if npy::is_npy(&bytes) {
            npy::read(name, &bytes, self)
        } else {
            Ok(Form::read_first(name, Piece { bytes, earlier_lines: 0, is_last: true }, self)?.1)
        }
    }
}

/// Whole lines of a file.
pub(crate) struct Piece {
    pub(crate) bytes: Vec<u8>,
    pub(crate) earlier_lines: u64,
    pub(crate) is_last: bool,
}

pub(crate) struct Form {
    file: String,
    delimiter: u8,
    header: Header,
    naming: Naming,
    marks: FileMarks,
    decoder: Decoder,
    na: Placeholders,
    /// Whether the first part left a column whose spellings could still tell levels apart.
    may_hold_codes: bool,
}

fn delimited_text(
    bytes: Vec<u8>,
    reader: &TableReader,
    decoder: &Decoder,
    log: &mut ReadLog,
) -> Result<(String, u8)> {
    let (wanted, decimal) = (reader.sheet.as_deref(), reader.decimal.and_then(Decimal::of_mark));
    if archive::is_zip(&bytes) {
        let mut text = workbook::read(&bytes, wanted, decimal.unwrap_or(Decimal::Point), log)?;
        preamble::remove(&mut text, reader.header, log);
        return Ok((text, sheet::DELIMITER));
    }
    if wanted.is_some() {
        log.warn("the file is no workbook, so --sheet does not apply to it");
    }
    let mut text = decoder.first_part(bytes, log)?;
    let declared = delimiter::take_declared(&mut text, log);
    preamble::remove(&mut text, reader.header, log);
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
        Piece { bytes, is_last, .. }: Piece,
        reader: &TableReader,
    ) -> Result<(Self, Table<'static>)> {
        let (mut log, decimal) = (ReadLog::new(file), reader.decimal.and_then(Decimal::of_mark));
        let (decoder, na) = (reader.decoder(), reader.na.clone());
        let (text, delimiter) = delimited_text(bytes, reader, &decoder, &mut log)?;
        let strict = StrictText { na: na.clone(), ..StrictText::new(&text, delimiter) };
        let mut header = header::find(&text, &strict, reader.header, &mut log)?;
        if reader.pads_rows {
            header.least_width = 1;
        }
        let (columns, origin) = body::read(&strict, &header, decimal, &[], is_last, &mut log)?;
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
        let form = Self { file, delimiter, header, naming, marks, decoder, na, may_hold_codes };
        let mut table = form.table(columns, origin, log)?;
        let Naming { names, positions, .. } = &form.naming;
        let unit = |(name, &at): (&String, &usize)| {
            Some((name.clone(), form.header.units.get(at)?.clone()))
        };
        table.units = names.iter().zip(positions).filter_map(unit).collect();
        Ok((form, table))
    }

    /// Reads any part but the first.
    pub(crate) fn read_later(&self, piece: Piece) -> Result<Table<'static>> {
        let Piece { bytes, earlier_lines, is_last } = piece;
        let Naming { names, positions, vacant } = &self.naming;
        if let Some((columns, spellings)) = self
            .cells()
            .filter(|_| self.na.is_empty())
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
        let text = self.decoder.later_part(bytes, earlier_lines, &mut log)?;
        let na = self.na.clone();
        let strict = StrictText { earlier_lines, na, ..StrictText::new(&text, self.delimiter) };
        if let Some(fault) = strict.faults.first() {
            return Err(log.error_at(earlier_lines + fault.line, fault.column, fault.problem));
        }
        let header = Header { data_line: earlier_lines + 1, ..self.header.clone() };
        let spelled = (0..names.len()).filter(|&kept| self.marks.is_spelled(kept));
        let texts: Vec<usize> = spelled.map(|kept| positions[kept]).collect();
        let (columns, origin) =
            body::read(&strict, &header, self.marks.chosen, &texts, is_last, &mut log)?;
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
