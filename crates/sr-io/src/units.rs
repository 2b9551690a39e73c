//! Recognising a row of units.

use crate::number::{is_missing, resembles_number};

const SYMBOLS: &str =
    "% - A C F g h Hz J K l L m min mol N Pa rad s sec t V W Ω °C °F bar deg eV rpm";
const PREFIXES: &str = "GMkcmµμun";

/// Whether cells where numbers belong, below a header, are to be skipped. One bare word is not
/// enough: that is more likely a slip in the first row of data.
pub(crate) fn could_be_units<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let is_word = |cell: &str| {
        let starts_as_value = cell.starts_with(|c: char| c.is_numeric() || c == '#');
        (!starts_as_value || cell.starts_with("1/")) && !resembles_number(cell) && !is_missing(cell)
    };
    let stands_for_a_unit = |cell: &&str| {
        cell.trim_matches(['(', ')', '[', ']']) == "1"
            || cell.starts_with("10^")
            || is_missing(cell)
    };
    let (words, others): (Vec<_>, Vec<_>) = cells.partition(|cell| is_word(cell));
    others.iter().all(stands_for_a_unit)
        && (words.len() > 1 || words.iter().any(|word| is_bracketed(word)))
}

/// Whether cells are units even with no header in sight. Single letters may well be names.
pub(crate) fn are_surely_units(cells: &[String]) -> bool {
    let is_symbol = |part: &str| {
        let is_known = |text: &str| SYMBOLS.split(' ').any(|symbol| symbol == text);
        is_known(part) || part.strip_prefix(|c| PREFIXES.contains(c)).is_some_and(is_known)
    };
    let is_unit = |cell: &String| {
        let parts = cell.split(|c: char| c.is_numeric() || "/*·^ ".contains(c));
        is_bracketed(cell) || parts.filter(|part| !part.is_empty()).all(is_symbol)
    };
    let is_clear = |cell: &String| cell.chars().filter(|c| !c.is_numeric()).count() > 1;
    cells.iter().all(is_unit) && cells.iter().any(is_clear)
}

fn is_bracketed(cell: &str) -> bool {
    cell.starts_with(['(', '['])
}
