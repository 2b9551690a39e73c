//! Spells a worksheet as delimited text, so that one set of rules reads both.

use std::collections::BTreeSet;
use std::io::{Read, Seek};
use std::ops::Range;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType, Xlsx, XlsxError};
use sr_model::Result;

use crate::limits::{has_room_for_cells, too_large};
use crate::log::ReadLog;
use crate::number::{Decimal, is_number, point_may_group};
use crate::quoting::comment_text;

/// It calls for the most caution with text such as `1.234`.
pub(crate) const DELIMITER: u8 = b';';
/// The rows and the columns that Excel has.
const GRID_ROWS: u32 = 1 << 20;
const GRID_COLUMNS: u32 = 1 << 14;
/// The day that is 1970-01-01 to Excel.
const UNIX_EPOCH: f64 = 25_569.0;

/// Only the filled cells, since one stray cell can make the rectangle huge.
#[derive(Default)]
pub(crate) struct Sheet {
    spellings: String,
    /// By row, and then by column.
    cells: Vec<Cell>,
    /// The lines with a formula whose result the file lacks.
    uncalculated: Vec<u64>,
    /// The lines with formulas, if all of those give 0.
    zero_results: Vec<u64>,
}

struct Cell {
    row: u32,
    column: u32,
    /// Its place in the sheet's spellings.
    span: Range<usize>,
}

impl Sheet {
    /// `None` if the text of its cells needs more than is left of a `room`, as one shared string can.
    pub fn read(
        workbook: &mut Xlsx<impl Read + Seek>,
        name: &str,
        decimal: Decimal,
        room: &mut u64,
    ) -> Result<Option<Self>, XlsxError> {
        let (mut sheet, mut has_results) = (Self::default(), false);
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata()? {
            let (row, column) = cell.pos;
            if row >= GRID_ROWS || column >= GRID_COLUMNS {
                return Err(XlsxError::Unexpected("a cell lies outside the sheet"));
            }
            let line = u64::from(row) + 1;
            match cell.value {
                _ if cell.formula.is_none() => {}
                DataRef::Empty => sheet.uncalculated.push(line),
                DataRef::Float(0.0) => sheet.zero_results.push(line),
                _ => has_results = true,
            }
            let stored = if let DataRef::SharedString(text) = cell.value { text.len() } else { 0 };
            let Some(left) = room.checked_sub(stored as u64) else { return Ok(None) };
            *room = left;
            let (spelling, start) = (spell(&cell.value, decimal), sheet.spellings.len());
            if !spelling.trim().is_empty() {
                sheet.spellings.push_str(&spelling);
                sheet.cells.push(Cell { row, column, span: start..sheet.spellings.len() });
            }
        }
        let position = |cell: &Cell| (cell.row, cell.column);
        sheet.cells.sort_by_key(position);
        if sheet.cells.windows(2).any(|pair| position(&pair[0]) == position(&pair[1])) {
            return Err(XlsxError::Unexpected("a cell has two values"));
        }
        sheet.zero_results.retain(|_| !has_results);
        sheet.zero_results.dedup();
        sheet.uncalculated.dedup();
        Ok(Some(sheet))
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.row == b.row)
    }

    /// Whether two rows hold two numbers each. A page of notes or settings seldom does.
    pub fn has_table(&self) -> bool {
        let holds_number = |cell: &&Cell| is_number(&self.spellings[cell.span.clone()]);
        self.rows().filter(|row| row.iter().filter(holds_number).nth(1).is_some()).nth(1).is_some()
    }

    /// Each row stands on the line of its number. Empty columns are left out. The file has so many
    /// `packed` bytes.
    pub fn text(&self, packed: u64, log: &mut ReadLog) -> Result<String> {
        let columns: BTreeSet<u32> = self.cells.iter().map(|cell| cell.column).collect();
        if !has_room_for_cells(packed, self.rows().count() as u64, columns.len()) {
            return Err(log.error(too_large()));
        }
        let advice = "save the file from a spreadsheet program, which calculates";
        let message = format!("{advice} formulas: read one with no result as missing");
        log.warn_of_lines(&message, self.uncalculated.iter().copied().collect());
        let message = format!("every formula gives 0; if that is wrong, {advice} them, as");
        log.warn_of_lines(&message, self.zero_results.iter().copied().collect());
        let (mut text, mut lines) = (String::new(), 0);
        for row in self.rows() {
            text.extend((lines..row[0].row).map(|_| '\n'));
            lines = row[0].row;
            let first = &self.spellings[row[0].span.clone()];
            if row.len() == 1 && comment_text(first).is_some() {
                text.push_str(first);
                continue;
            }
            let mut cells = row.iter().peekable();
            for &column in &columns {
                if let Some(cell) = cells.next_if(|cell| cell.column == column) {
                    push_cell(&self.spellings[cell.span.clone()], &mut text);
                }
                text.push(char::from(DELIMITER));
            }
            text.pop();
        }
        Ok(text)
    }
}

fn push_cell(cell: &str, text: &mut String) {
    if cell.contains(['"', char::from(DELIMITER)]) || comment_text(cell).is_some() {
        text.extend(["\"", &cell.replace('"', "\"\""), "\""]);
    } else {
        text.push_str(cell);
    }
}

fn spell(value: &DataRef<'_>, decimal: Decimal) -> String {
    let on_one_line = |text: &str| {
        let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join(" ")
    };
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => spell_number(*number, decimal),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(moment) => spell_moment(moment),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => on_one_line(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            on_one_line(text)
        }
    }
}

/// Every digit of the stored value, whatever the cell shows, and with only one reading.
fn spell_number(number: f64, decimal: Decimal) -> String {
    let mut digits = number.to_string();
    if point_may_group(&digits) {
        digits.push('0');
    }
    if decimal == Decimal::Comma { digits.replace('.', ",") } else { digits }
}

pub(crate) fn spell_days_since_1970(days: f64) -> String {
    spell_moment(&ExcelDateTime::new(UNIX_EPOCH + days, ExcelDateTimeType::DateTime, false))
}

fn spell_moment(moment: &ExcelDateTime) -> String {
    /// The day after 9999-12-31.
    const LAST_DAY: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if moment.is_duration() || !(1.0..LAST_DAY).contains(&days) {
        let (sign, seconds) =
            (if days < 0.0 { "-" } else { "" }, (days.abs() * 864e5).round() / 1e3);
        let (hours, minutes) = ((seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0);
        return format!("{sign}{hours:02}:{minutes:02}:{:06.3}", seconds % 60.0);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, milli) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
    }
}
