//! Opens an Excel workbook, and chooses its sheet.

use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use sr_model::Result;
use sr_model::internal::{listed, quoted, setting_error};

use crate::log::ReadLog;
use crate::number::Decimal;
use crate::sheet::Sheet;

pub(crate) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// The `wanted` sheet, or else the only visible one with a table, as text with a line for each row.
pub(crate) fn read(
    bytes: &[u8],
    wanted: Option<&str>,
    decimal: Decimal,
    log: &mut ReadLog,
) -> Result<String> {
    let mut workbook = parsed(log, || Xlsx::new(Cursor::new(bytes)))?;
    let mut all = workbook.sheets_metadata().to_vec();
    all.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<&str> = all.iter().map(|sheet| sheet.name.as_str()).collect();
    let considered = match wanted {
        Some(wanted) => vec![find(wanted, &names)?],
        None => {
            let visible = all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
            visible.map(|sheet| sheet.name.as_str()).collect()
        }
    };
    let mut sheets = Vec::new();
    for name in considered {
        sheets.push((name, parsed(log, || Sheet::read(&mut workbook, name, decimal))?));
    }
    sheets.retain(|(_, sheet)| !sheet.is_empty());
    let filled = sheets.len();
    if sheets.iter().any(|(_, sheet)| sheet.has_table()) {
        sheets.retain(|(_, sheet)| sheet.has_table());
    }
    let [(name, sheet)] = &sheets[..] else {
        return Err(log.error(match wanted {
            Some(name) => format!("sheet {} is empty", quoted(name)),
            None if sheets.is_empty() => "no visible sheet holds any cells".to_owned(),
            None => {
                let names = listed(sheets.iter().map(|(name, _)| quoted(name)));
                format!("the sheets {names} may each be the table; choose one with --sheet")
            }
        }));
    };
    if filled > 1 {
        log.warn(format!("read sheet {}, the only one with rows of numbers", quoted(name)));
    }
    if names.len() > 1 {
        log.file += &format!(", sheet {}", quoted(name));
    }
    sheet.text(log)
}

/// calamine's arithmetic can overflow on a damaged file, which panics in a debug build.
fn parsed<T>(log: &ReadLog, parse: impl FnOnce() -> Result<T, XlsxError>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(parse));
    outcome.unwrap_or(Err(XlsxError::Unexpected("it is damaged"))).map_err(|cause| {
        let problem = "the file is a zip archive, but no readable xlsx workbook";
        log.error(format!("{problem} ({}); save it as xlsx or CSV", quoted(&cause.to_string())))
    })
}

/// By its name in any letter case, as Excel has it, or else by its number from 1.
fn find<'a>(wanted: &str, names: &[&'a str]) -> Result<&'a str> {
    let named = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
    let numbered = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    named.or_else(numbered).copied().ok_or_else(|| {
        let known = listed(names.iter().map(|name| quoted(name)));
        setting_error("sheet", format!("there is no sheet {}; there is {known}", quoted(wanted)))
    })
}
