//! Gives each column its name, and drops the unnamed ones that hold no data.

use std::collections::{HashMap, HashSet};

use sr_model::Result;
use sr_model::internal::{listed, quoted};

use crate::cells::RawColumn;
use crate::header::Header;
use crate::log::ReadLog;
use crate::number::resembles_number;

pub(crate) type Named = (String, RawColumn);

/// What becomes of the columns of a file.
#[derive(Default)]
pub(crate) struct Naming {
    /// For each column that is kept, its name and its position in the file.
    pub names: Vec<String>,
    pub positions: Vec<usize>,
    /// The positions of the columns with no name and no values.
    pub vacant: Vec<usize>,
}

impl Naming {
    /// Those of all `columns` that are kept.
    pub fn apply(&self, columns: Vec<RawColumn>) -> Vec<Named> {
        let kept = (0..).zip(columns).filter(|(at, _)| self.positions.binary_search(at).is_ok());
        self.names.iter().cloned().zip(kept.map(|(_, column)| column)).collect()
    }
}

pub(crate) fn name_columns(
    header: &Header,
    columns: &[RawColumn],
    lines: &[u64],
    log: &mut ReadLog,
) -> Result<Naming> {
    let (mut naming, mut numbers, width) = (Naming::default(), HashMap::new(), columns.len());
    for ((name, column), number) in header.names.iter().zip(columns).zip(1..) {
        // Spreadsheets wrap long names.
        let mut name = name.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        // pandas gives the second spelling to an index that it reads back.
        if name.is_empty() || name == "Unnamed: 0" {
            if width > 1 && is_empty(column) {
                naming.vacant.push(number - 1);
                continue;
            }
            if header.line.is_some() && number == 1 && width > 1 && is_index(column) {
                log.warn("skipped column 1 as an unnamed row index; give it a name to use it");
                let message = "if rows were removed, lags cross the gaps: that index skips";
                log.warn_of_lines(message, skips(column, lines).into_iter().collect());
                continue;
            }
            if header.line.is_some() && width > 2 && is_mostly_empty(column) {
                log.warn(format!(
                    "skipped column {number} as notes: it has no name and is mostly empty"
                ));
                continue;
            }
            name = format!("column{number}");
            if header.line.is_some() {
                log.warn(format!("column {number} has no name, so it is named {name}"));
            }
        }
        if let Some(earlier) = numbers.insert(name.clone(), number) {
            let problem = format!("column {earlier} is also named {}", quoted(&name));
            return Err(log.error_at(header.line.unwrap_or(header.data_line), number, problem));
        }
        naming.names.push(name);
        naming.positions.push(number - 1);
    }
    if naming.names.is_empty() {
        return Err(log.error("the file holds no values"));
    }
    if !naming.vacant.is_empty() {
        let numbers = listed(naming.vacant.iter().map(|at| (at + 1).to_string()));
        log.warn(format!("skipped columns with no name and no values: {numbers}"));
    }
    Ok(naming)
}

pub(crate) fn is_empty(column: &RawColumn) -> bool {
    matches!(column, RawColumn::Plain { values, .. } if values.iter().all(|value| value.is_nan()))
}

fn is_mostly_empty(column: &RawColumn) -> bool {
    let (filled, rows) = match column {
        RawColumn::Plain { values, .. } => {
            (values.iter().filter(|value| !value.is_nan()).count(), values.len())
        }
        RawColumn::Spelled(cells) => (cells.iter().flatten().count(), cells.iter().count()),
    };
    2 * filled < rows
}

/// The lines at which an index that mostly counts does not.
fn skips(column: &RawColumn, lines: &[u64]) -> Vec<u64> {
    let RawColumn::Plain { values, .. } = column else { return Vec::new() };
    let steps = values.windows(2).zip(&lines[1..]);
    let skips: Vec<u64> =
        steps.filter(|(pair, _)| pair[1] - pair[0] != 1.0).map(|(_, &line)| line).collect();
    if 2 * skips.len() < values.len() { skips } else { Vec::new() }
}

/// Whether the cells are distinct words, or whole numbers that are distinct or count in runs.
fn is_index(column: &RawColumn) -> bool {
    match column {
        RawColumn::Plain { values, proves_point } => {
            let mut seen = HashSet::new();
            let counted = values.windows(2).filter(|pair| pair[1] - pair[0] == 1.0).count();
            !proves_point
                && values.iter().all(|value| value.fract() == 0.0)
                && (2 * counted > values.len()
                    || values.iter().all(|value| seen.insert(value.to_bits())))
        }
        RawColumn::Spelled(cells) => {
            let mut seen = HashSet::new();
            cells.iter().all(|cell| cell.is_some_and(|c| !resembles_number(c) && seen.insert(c)))
        }
    }
}
