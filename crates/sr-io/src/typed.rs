//! The table of a file whose columns have types, and so need no guesses.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sr_model::internal::{Categories, Column, Origin, listed, quoted, table_from_file};
use sr_model::{Result, Table};

use crate::log::ReadLog;
use crate::number::Placeholders;
use crate::reader::TableReader;

/// The cells of one column.
pub(crate) enum Values {
    Numbers(Vec<f64>),
    Text(Vec<Option<String>>),
}

impl Values {
    fn into_column(self, na: &Placeholders) -> Column<'static> {
        match self {
            Self::Numbers(mut values) => {
                let gaps = values.iter_mut().filter(|value| na.has_number(**value));
                gaps.for_each(|value| *value = f64::NAN);
                Column::Numbers(values.into())
            }
            Self::Text(cells) => {
                let is_present = |cell: &String| !cell.is_empty() && !na.has(cell);
                Column::Text(Categories::new(cells.into_iter().map(|cell| cell.filter(is_present))))
            }
        }
    }
}

/// The log of such a `file`, with a warning of each option that only text has.
pub(crate) fn start_log(file: &str, reader: &TableReader) -> ReadLog {
    let mut log = ReadLog::new(file);
    for option in reader.text_options() {
        log.warn(format!("the file is no text or workbook, so --{option} does not apply to it"));
    }
    log
}

pub(crate) fn warn_of_skipped(names: &[String], log: &mut ReadLog) {
    if !names.is_empty() {
        let names = listed(names.iter().map(|name| quoted(name)));
        log.warn(format!(
            "skipped columns that are an index, or neither numbers nor text: {names}"
        ));
    }
}

/// What `parse` makes of a file of this `format`. A library's arithmetic may panic on a damaged one.
pub(crate) fn parsed<T, E: ToString>(
    format: &str,
    log: &ReadLog,
    parse: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(|| parse().map_err(|cause| cause.to_string())));
    outcome.unwrap_or(Err("it is damaged".to_owned())).map_err(|cause| {
        log.error(format!("the file is no readable {format} ({})", quoted(&cause)))
    })
}

pub(crate) fn table(
    columns: impl Iterator<Item = (String, Values)>,
    na: &Placeholders,
    log: ReadLog,
) -> Result<Table<'static>> {
    let columns: Vec<_> = columns.map(|(name, values)| (name, values.into_column(na))).collect();
    if columns.first().is_none_or(|(_, column)| column.rows() == 0) {
        return Err(log.error("the file holds no values"));
    }
    let (lines, after_blanks, spellings) = Default::default();
    table_from_file(
        columns,
        Origin { file: log.file, lines, after_blanks, spellings },
        log.warnings,
    )
}
