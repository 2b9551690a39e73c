//! Recognising rows of units and of statistics.

use crate::number::{is_gap, resembles_number};

const SYMBOLS: &str =
    "% - A C F g h Hz J K l L m min mol N Pa rad s sec t V W Ω °C °F bar deg Deg degC eV rpm";
const PREFIXES: &str = "GMkcmµμun";

/// Whether cells where numbers belong, below a header, are to be skipped. One word among
/// numbers is not enough, unless it is a unit: it is more likely a slip in the first row of data.
pub(crate) fn could_be_units<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let is_word = |cell: &str| {
        let starts_as_value = cell.starts_with(|c: char| c.is_numeric() || c == '#');
        (!starts_as_value || cell.starts_with("1/")) && !resembles_number(cell) && !is_gap(cell)
    };
    let stands_for_a_unit = |cell: &&str| {
        cell.trim_matches(['(', ')', '[', ']']) == "1" || cell.starts_with("10^") || is_gap(cell)
    };
    let (words, others): (Vec<_>, Vec<_>) = cells.partition(|cell| is_word(cell));
    others.iter().all(stands_for_a_unit)
        && (words.len() > 1
            || words.iter().any(|word| is_unit(word) || others.iter().any(|other| is_gap(other))))
}

fn is_unit(cell: &str) -> bool {
    let is_symbol = |part: &str| {
        let is_known = |text: &str| SYMBOLS.split(' ').any(|symbol| symbol == text);
        is_known(part) || part.strip_prefix(|c| PREFIXES.contains(c)).is_some_and(is_known)
    };
    let parts = cell.split(|c: char| c.is_numeric() || "/*·^ ".contains(c));
    is_bracketed(cell) || parts.filter(|part| !part.is_empty()).all(is_symbol)
}

/// Whether cells are units even with no header in sight. Single letters may well be names.
pub(crate) fn are_surely_units(cells: &[String]) -> bool {
    let is_clear = |cell: &String| cell.chars().filter(|c| !c.is_numeric()).count() > 1;
    cells.iter().all(|cell| is_unit(cell)) && cells.iter().any(is_clear)
}

fn is_bracketed(cell: &str) -> bool {
    cell.starts_with(['(', '['])
}

/// Whether a label such as `Grand total` or `Max:` has one of the words for a summary.
pub(crate) fn names_a_statistic(label: &str) -> bool {
    const WORDS: &str =
        "average avg max maximum mean median min minimum overall sd std stdev sum total totals";
    let mut words = label.split(|c: char| !c.is_alphanumeric());
    words.any(|word| WORDS.split(' ').any(|known| word.eq_ignore_ascii_case(known)))
}
