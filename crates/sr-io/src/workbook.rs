//! Opens an Excel workbook, and chooses its sheet.

use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};
use sr_model::Result;
use sr_model::internal::{listed, quoted, setting_error};

use crate::archive::repacked;
use crate::limits::{room, too_large};
use crate::log::ReadLog;
use crate::number::Decimal;
use crate::sheet::Sheet;
use crate::typed::parsed;

const FORMAT: &str = "xlsx workbook, though it is a zip archive";

/// The `wanted` sheet, or else the only visible one with a table, as text with a line for each row.
pub(crate) fn read(
    bytes: &[u8],
    wanted: Option<&str>,
    decimal: Decimal,
    log: &mut ReadLog,
) -> Result<String> {
    let archive = parsed(FORMAT, log, || repacked(bytes))?.ok_or_else(|| log.error(too_large()))?;
    let mut workbook = parsed(FORMAT, log, || Xlsx::new(Cursor::new(archive)))?;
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
    let (mut sheets, mut left) = (Vec::new(), room(bytes.len() as u64));
    for name in considered {
        let sheet = parsed(FORMAT, log, || Sheet::read(&mut workbook, name, decimal, &mut left))?;
        sheets.push((name, sheet.ok_or_else(|| log.error(too_large()))?));
    }
    drop(workbook);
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
    sheet.text(bytes.len() as u64, log)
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
