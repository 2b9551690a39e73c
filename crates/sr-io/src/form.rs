//! The steps of reading, and what the first part of a file settles for the rest.

use std::sync::OnceLock;

use sr_model::internal::{Column, NO_NUMBER, Origin, Spellings, table_from_file};
use sr_model::{Result, Table};

use crate::body::Body;
use crate::columns::Evidence;
use crate::header::Header;
use crate::names::Named;
use crate::number::Decimal;
use crate::plain::Cell;
use crate::quoting::StrictText;
use crate::reader::Options;
use crate::report::Report;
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

fn delimited_text(bytes: Vec<u8>, options: &Options, report: &mut Report) -> Result<(String, u8)> {
    if workbook::is_zip(&bytes) {
        let (wanted, decimal) = (options.sheet.as_deref(), options.decimal);
        let text = workbook::read(&bytes, wanted, decimal.unwrap_or(Decimal::Point), report)?;
        return Ok((text, sheet::DELIMITER));
    }
    if options.sheet.is_some() {
        report.warn("the file is no workbook, so --sheet does not apply to it");
    }
    let mut text = decode::decode(bytes, report)?;
    let declared = delimiter::take_declared(&mut text, report);
    let delimiter = match options.delimiter.or(declared) {
        Some(delimiter) => delimiter,
        None => delimiter::detect(&text, options.decimal, report)?,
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
        let (mut report, decimal) = (Report::new(file), options.decimal);
        let is_legacy = decode::is_legacy(&bytes).map_or_else(OnceLock::new, OnceLock::from);
        let (text, delimiter) = delimited_text(bytes, options, &mut report)?;
        let strict = StrictText::new(&text, delimiter);
        let header = header::find(&text, &strict, options.header, &mut report)?;
        let Body { lines, after_blanks, columns, spellings } =
            body::read(&strict, &header, (decimal, &[]), &mut report)?;
        if lines.is_empty() {
            let line = header.line.unwrap_or(header.data_line);
            return Err(report.error(format!("no rows of data follow the header on line {line}")));
        }
        let mut vacant: Vec<usize> =
            (0..columns.len()).filter(|&own| names::is_empty(&columns[own])).collect();
        let (named, positions) = names::name_columns(&header, (columns, &lines), &mut report)?;
        vacant.retain(|own| !positions.contains(own));
        let (names, evidence) =
            (named.iter().map(|own| own.0.clone()).collect(), columns::evidence(&named));
        let form = Self {
            file: report.file().to_owned(),
            delimiter,
            decimal,
            header,
            names,
            positions,
            evidence,
            vacant,
            is_legacy,
        };
        let table = form.table(
            (named, form.evidence.clone()),
            (lines, after_blanks, spellings),
            false,
            report,
        )?;
        Ok((form, table))
    }

    /// Reads whole lines that follow so many `earlier_lines`.
    pub(crate) fn read_later(&self, bytes: Vec<u8>, earlier_lines: u64) -> Result<Table<'static>> {
        if let Some((columns, spellings)) =
            self.cells().and_then(|cells| plain::read(&bytes, self.delimiter, &cells))
        {
            let lines = (earlier_lines + 1..).take(columns[0].len()).collect();
            let columns = columns.into_iter().map(|values| Column::Numbers(values.into()));
            let origin =
                Origin { file: self.file.clone(), lines, after_blanks: Vec::new(), spellings };
            return table_from_file(
                self.names.iter().cloned().zip(columns).collect(),
                origin,
                Vec::new(),
            );
        }
        let mut report = Report::new(&self.file);
        let text = decode::decode_later(bytes, earlier_lines, &self.is_legacy, &mut report)?;
        let strict = StrictText { earlier_lines, ..StrictText::new(&text, self.delimiter) };
        if let Some(fault) = strict.faults.first() {
            return Err(report.error_at(earlier_lines + fault.line, fault.column, fault.problem));
        }
        let header = Header {
            names: self.header.names.clone(),
            line: self.header.line,
            data_line: earlier_lines + 1,
        };
        let decimals = columns::decimals(&self.evidence, (self.delimiter, self.decimal));
        let is_spelled =
            |&own: &usize| self.evidence[own].is_text || decimals[own] == Decimal::Comma;
        let texts: Vec<usize> =
            (0..decimals.len()).filter(is_spelled).map(|own| self.positions[own]).collect();
        let Body { lines, after_blanks, columns, spellings } =
            body::read(&strict, &header, (self.decimal, &texts), &mut report)?;
        let later =
            |problem: String| report.error(format!("after line {earlier_lines}, {problem}"));
        if let Some(own) = self.vacant.iter().find(|&&own| !names::is_empty(&columns[own])) {
            return Err(later(format!("column {} has values, but it has no name", own + 1)));
        }
        let kept = columns.into_iter().enumerate().filter(|(own, _)| self.positions.contains(own));
        let named: Vec<Named> = self.names.iter().cloned().zip(kept.map(|own| own.1)).collect();
        let evidence = match columns::later_evidence(&named, &self.evidence, &decimals) {
            Some(evidence) => evidence,
            None if self.decimal.is_some() => self.evidence.clone(),
            None => {
                return Err(later(
                    "the numbers show another decimal mark than before; pass --decimal".into(),
                ));
            }
        };
        self.table((named, evidence), (lines, after_blanks, spellings), true, report)
    }

    /// What each cell of a line may be, if all are numbers that can be read in only one way.
    fn cells(&self) -> Option<Vec<Cell>> {
        let cell = |position: usize| match self.positions.iter().position(|&own| own == position) {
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

    fn table(
        &self,
        (named, evidence): (Vec<Named>, Vec<Evidence>),
        (lines, after_blanks, mut spellings): (Vec<u64>, Vec<usize>, Vec<Spellings>),
        is_later: bool,
        mut report: Report,
    ) -> Result<Table<'static>> {
        let mut columns = columns::interpret(
            named,
            evidence,
            &lines,
            (self.delimiter, self.decimal),
            &mut report,
        );
        for (_, column) in columns.iter_mut().filter(|_| is_later) {
            if let Column::Mistyped { problem, .. } = column
                && problem != NO_NUMBER
            {
                *problem += "; the first rows of a stream settle that, unless --decimal or --categorical does";
            }
        }
        let spellings =
            self.positions.iter().map(|&own| std::mem::take(&mut spellings[own])).collect();
        let origin = Origin { file: self.file.clone(), lines, after_blanks, spellings };
        table_from_file(columns, origin, report.warnings)
    }
}
