//! The steps of reading, and what the first part of a file settles for the rest.

use std::sync::OnceLock;

use sr_model::internal::{Column, NO_NUMBER, Origin, Spellings, table_from_file};
use sr_model::{Result, Table};

use crate::body::Body;
use crate::columns::{Evidence, FileMarks};
use crate::header::Header;
use crate::log::ReadLog;
use crate::names::Named;
use crate::number::Decimal;
use crate::plain::Cell;
use crate::quoting::StrictText;
use crate::reader::Options;
use crate::{body, columns, decode, delimiter, header, names, plain, sheet, workbook};

pub(crate) struct Form {
    file: String,
    delimiter: u8,
    decimal: Option<Decimal>,
    header: Header,
    /// For each column that is kept: its name, its position in the file, and what its cells showed.
    names: Vec<String>,
    positions: Vec<usize>,
    evidence: Vec<Evidence>,
    /// The positions of the columns with no name and no values.
    vacant: Vec<usize>,
    /// Whether the text is in Windows-1252, once any part has shown that.
    is_legacy: OnceLock<bool>,
}

fn delimited_text(bytes: Vec<u8>, options: &Options, log: &mut ReadLog) -> Result<(String, u8)> {
    if workbook::is_zip(&bytes) {
        let (wanted, decimal) = (options.sheet.as_deref(), options.decimal);
        let text = workbook::read(&bytes, wanted, decimal.unwrap_or(Decimal::Point), log)?;
        return Ok((text, sheet::DELIMITER));
    }
    if options.sheet.is_some() {
        log.warn("the file is no workbook, so --sheet does not apply to it");
    }
    let mut text = decode::decode(bytes, log)?;
    let declared = delimiter::take_declared(&mut text, log);
    let delimiter = match options.delimiter.or(declared) {
        Some(delimiter) => delimiter,
        None => delimiter::detect(&text, options.decimal, log)?,
    };
    Ok((text, delimiter))
}

impl Form {
    /// Reads a whole file, or its first part.
    pub(crate) fn read_first(
        file: &str,
        bytes: Vec<u8>,
        options: &Options,
    ) -> Result<(Self, Table<'static>)> {
        let (mut log, decimal) = (ReadLog::new(file), options.decimal);
        let is_legacy = decode::is_legacy(&bytes).map_or_else(OnceLock::new, OnceLock::from);
        let (text, delimiter) = delimited_text(bytes, options, &mut log)?;
        let strict = StrictText::new(&text, delimiter);
        let header = header::find(&text, &strict, options.header, &mut log)?;
        let Body { lines, after_blanks, columns, spellings } =
            body::read(&strict, &header, decimal, &[], &mut log)?;
        if lines.is_empty() {
            let line = header.line.unwrap_or(header.data_line);
            return Err(log.error(format!("no rows of data follow the header on line {line}")));
        }
        let mut vacant: Vec<usize> =
            (0..columns.len()).filter(|&at| names::is_empty(&columns[at])).collect();
        let (named, positions) = names::name_columns(&header, columns, &lines, &mut log)?;
        vacant.retain(|at| !positions.contains(at));
        let names = named.iter().map(|(name, _)| name.clone()).collect();
        let evidence = columns::evidence(&named);
        let marks = FileMarks::new(&evidence, delimiter, decimal);
        let columns = columns::interpret(named, &evidence, &lines, &marks, &mut log);
        let form = Self {
            file: log.file().to_owned(),
            delimiter,
            decimal,
            header,
            names,
            positions,
            evidence,
            vacant,
            is_legacy,
        };
        let table =
            table_from_file(columns, form.origin(lines, after_blanks, spellings), log.warnings)?;
        Ok((form, table))
    }

    /// Reads whole lines that follow so many `earlier_lines`.
    pub(crate) fn read_later(&self, bytes: Vec<u8>, earlier_lines: u64) -> Result<Table<'static>> {
        if let Some((columns, spellings)) =
            self.cells().and_then(|cells| plain::read(&bytes, self.delimiter, &cells))
        {
            let lines = (earlier_lines + 1..).take(columns[0].len()).collect();
            let columns = columns.into_iter().map(|values| Column::Numbers(values.into()));
            let named = self.names.iter().cloned().zip(columns).collect();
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
        let header = Header {
            names: self.header.names.clone(),
            line: self.header.line,
            data_line: earlier_lines + 1,
        };
        let marks = FileMarks::new(&self.evidence, self.delimiter, self.decimal);
        let decimals: Vec<_> = self.evidence.iter().map(|column| marks.decimal(column)).collect();
        let is_spelled =
            |&kept: &usize| self.evidence[kept].is_text || decimals[kept] == Decimal::Comma;
        let texts: Vec<usize> =
            (0..decimals.len()).filter(is_spelled).map(|kept| self.positions[kept]).collect();
        let Body { lines, after_blanks, columns, spellings } =
            body::read(&strict, &header, self.decimal, &texts, &mut log)?;
        let later = |problem: String| log.error(format!("after line {earlier_lines}, {problem}"));
        if let Some(at) = self.vacant.iter().find(|&&at| !names::is_empty(&columns[at])) {
            return Err(later(format!("column {} has values, but it has no name", at + 1)));
        }
        let kept = columns.into_iter().enumerate().filter(|(at, _)| self.positions.contains(at));
        let named: Vec<Named> =
            self.names.iter().cloned().zip(kept.map(|(_, cells)| cells)).collect();
        let evidence = match columns::later_evidence(&named, &self.evidence, &decimals) {
            Some(evidence) => evidence,
            None if self.decimal.is_some() => self.evidence.clone(),
            None => {
                return Err(later(
                    "the numbers show another decimal mark than before; pass --decimal".into(),
                ));
            }
        };
        let marks = FileMarks::new(&evidence, self.delimiter, self.decimal);
        let mut columns = columns::interpret(named, &evidence, &lines, &marks, &mut log);
        for (_, column) in &mut columns {
            if let Column::Mistyped { problem, .. } = column
                && problem != NO_NUMBER
            {
                *problem += "; the first rows of a stream settle that, unless --decimal or --categorical does";
            }
        }
        table_from_file(columns, self.origin(lines, after_blanks, spellings), log.warnings)
    }

    /// What each cell of a line may be, if all are numbers that can be read in only one way.
    fn cells(&self) -> Option<Vec<Cell>> {
        let cell = |position: usize| match self.positions.iter().position(|&at| at == position) {
            None if self.vacant.contains(&position) => Some(Cell::Vacant),
            None => Some(Cell::Index),
            Some(kept) => match (&self.evidence[kept], self.decimal) {
                (evidence, _) if evidence.is_text => None,
                (_, Some(Decimal::Point)) => Some(Cell::Number),
                (evidence, None) if columns::trusts_points(evidence) => Some(Cell::Number),
                _ => Some(Cell::Whole),
            },
        };
        (0..self.header.names.len()).map(cell).collect()
    }

    /// `spellings` are by position in the file, or empty if no spellings were compared.
    fn origin(
        &self,
        lines: Vec<u64>,
        after_blanks: Vec<usize>,
        mut spellings: Vec<Spellings>,
    ) -> Origin {
        let spellings =
            self.positions.iter().map(|&at| std::mem::take(&mut spellings[at])).collect();
        Origin { file: self.file.clone(), lines, after_blanks, spellings }
    }
}
