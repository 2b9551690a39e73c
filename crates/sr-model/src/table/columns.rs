//! Named columns of numbers or text.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::spellings::Spellings;
use crate::diagnostic::{Diagnostic, Warnings};
use crate::error::{Result, data_error, setting_error};
use crate::text::{counted, listed, printable, quoted, suggestion};

/// The problem of a cell that is text under any reading.
pub const NO_NUMBER: &str = "is not a number";

/// Named columns of equal length. Numbers are borrowed or owned, and NaN marks a missing one.
#[derive(Clone, Debug, Default)]
pub struct Table<'a> {
    pub(super) columns: Vec<(String, Column<'a>)>,
    pub(super) positions: HashMap<String, usize>,
    pub(super) rows: usize,
    /// Of a part of another table, the place there of each row.
    pub(super) source_rows: Option<Vec<usize>>,
    /// What a file's row of units says of each column.
    #[doc(hidden)]
    pub units: Vec<(String, String)>,
    /// The rows of the stream that came before it.
    pub(crate) earlier_rows: usize,
    /// Its place among the partitions of a larger table.
    pub(super) partition: Option<usize>,
    pub(super) origin: Option<Origin>,
    pub(super) warnings: Warnings,
}

/// The file that a table was read from, for messages.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The file's name.
    pub file: String,
    /// The line on which each row begins, counted from 1.
    pub lines: Vec<u64>,
    /// The rows that follow a skipped blank row, in rising order.
    pub after_blanks: Vec<usize>,
    /// For each column, how its numbers were spelled.
    pub spellings: Vec<Spellings>,
}

/// The cells of one column.
#[derive(Clone, Debug)]
pub enum Column<'a> {
    /// Numbers, with NaN where one is missing.
    Numbers(Cow<'a, [f64]>),
    /// Categories.
    Text(Categories),
    /// Mostly numbers, but not all. Using it is an error unless it is declared categorical.
    Mistyped {
        /// Every cell as text.
        cells: Categories,
        /// The first row that holds no number.
        row: usize,
        /// What is wrong with that cell, as a phrase that follows the cell's text.
        problem: String,
    },
}

/// Cells as indices into their sorted distinct values.
#[derive(Clone, Debug)]
pub struct Categories {
    /// The distinct values.
    pub levels: Vec<String>,
    /// Each row's place among them, unless it is missing.
    pub codes: Vec<Option<u32>>,
}

impl Categories {
    /// Sorts the levels by value if all are numbers, and as text otherwise.
    pub fn new<S: AsRef<str>>(cells: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut seen: HashMap<String, u32> = HashMap::new();
        let mut code_of = |cell: &str| {
            seen.get(cell).copied().unwrap_or_else(|| {
                let code = seen.len() as u32;
                seen.insert(cell.to_owned(), code);
                code
            })
        };
        let codes: Vec<_> = cells.into_iter().map(|c| c.map(|c| code_of(c.as_ref()))).collect();
        let mut levels: Vec<(String, u32)> = seen.into_iter().collect();
        levels.sort();
        if levels.iter().all(|(level, _)| level.parse::<f64>().is_ok()) {
            let value = |level: &str| level.parse().unwrap_or(f64::NAN);
            levels.sort_by(|(a, _), (b, _)| value(a).total_cmp(&value(b)));
        }
        let mut rank = vec![0; levels.len()];
        for (position, (_, code)) in levels.iter().enumerate() {
            rank[*code as usize] = position as u32;
        }
        Self {
            levels: levels.into_iter().map(|(level, _)| level).collect(),
            codes: codes.into_iter().map(|code| code.map(|code| rank[code as usize])).collect(),
        }
    }

    /// The text of a row, unless it is missing.
    pub fn cell(&self, row: usize) -> Option<&str> {
        self.codes[row].map(|code| self.levels[code as usize].as_str())
    }
}

impl Column<'_> {
    /// The number of cells.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text(cells) | Self::Mistyped { cells, .. } => cells.codes.len(),
        }
    }
}

impl<'a> Table<'a> {
    /// A table with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers. A slice is borrowed, not copied.
    pub fn with_numbers(self, name: &str, values: impl Into<Cow<'a, [f64]>>) -> Result<Self> {
        with_column(self, name, Column::Numbers(values.into()))
    }

    /// Adds a categorical column. An empty string marks a missing cell.
    pub fn with_categories<S: AsRef<str>>(self, name: &str, cells: &[S]) -> Result<Self> {
        let cells = cells.iter().map(AsRef::as_ref).map(|cell| (!cell.is_empty()).then_some(cell));
        with_column(self, name, Column::Text(Categories::new(cells)))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// What the reader skipped or assumed, if the table came from a file.
    pub fn warnings(&self) -> &[String] {
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }

    /// The values of a numeric column. The error names the first cell that is no number.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let complain = |cells: &Categories, row: usize, problem: &str| {
            let cell = quoted(cells.cell(row).unwrap_or_default());
            data_error(format!("{}: {cell} {problem}", self.place(row, name)))
        };
        match self.column(name)? {
            Column::Numbers(values) => Ok(values),
            Column::Mistyped { cells, row, problem } => Err(complain(cells, *row, problem)),
            Column::Text(cells) => {
                let is_text = |row| cells.cell(row).is_some_and(|c| c.parse::<f64>().is_err());
                Err(match (0..self.rows).find(|&row| is_text(row)) {
                    Some(row) => complain(cells, row, NO_NUMBER),
                    None => data_error(format!("column {} is categorical", quoted(name))),
                })
            }
        }
    }
}

#[doc(hidden)]
impl<'a> Table<'a> {
    /// The same table with `amount` added to each number of one column.
    pub(crate) fn shifted(&self, name: &str, amount: f64) -> Self {
        let mut table = self.clone();
        if let Some((_, Column::Numbers(values))) =
            self.position(name).map(|at| &mut table.columns[at])
        {
            values.to_mut().iter_mut().for_each(|value| *value += amount);
        }
        table
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn column(&self, name: &str) -> Result<&Column<'a>> {
        match self.position(name) {
            Some(position) => Ok(&self.columns[position].1),
            None => Err(data_error(self.no_such_column(name))),
        }
    }

    /// The column called `name`, or else the only one that differs from it just in letter case,
    /// in padding, or in how its accents are encoded.
    pub fn resolve(&self, name: &str) -> Option<String> {
        if self.position(name).is_some() {
            return Some(name.to_owned());
        }
        let folded = |text: &str| text.trim().nfkc().collect::<String>().to_lowercase();
        let wanted = folded(name);
        let mut alike = self.names().filter(|column| folded(column) == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(str::to_owned)
    }

    /// As [`resolve`](Self::resolve), with an error that blames `setting`.
    pub fn find(&self, setting: &'static str, name: &str) -> Result<String> {
        self.resolve(name).ok_or_else(|| setting_error(setting, self.no_such_column(name)))
    }

    pub fn no_such_column(&self, name: &str) -> String {
        let hint = suggestion(name, self.names())
            .unwrap_or_else(|| format!("; it has {}", listed(self.names().map(quoted))));
        let has_preamble = self.origin.as_ref().is_some_and(|file| file.lines.first() > Some(&2));
        let header = if has_preamble { " (--header says which line holds the names)" } else { "" };
        format!("{} has no column {}{hint}{header}", self.title(), quoted(name))
    }

    /// Any column as categories; numbers become their shortest spelling.
    pub fn categories(&self, name: &str) -> Result<Cow<'_, Categories>> {
        Ok(match self.column(name)? {
            Column::Text(cells) | Column::Mistyped { cells, .. } => Cow::Borrowed(cells),
            // Adding zero turns -0 into 0.
            Column::Numbers(values) => Cow::Owned(Categories::new(
                values.iter().map(|value| (!value.is_nan()).then(|| (value + 0.0).to_string())),
            )),
        })
    }

    /// How the file spelled the numbers of a column.
    pub fn spellings(&self, name: &str) -> Option<&Spellings> {
        self.numbers(name).ok()?;
        self.origin.as_ref()?.spellings.get(self.position(name)?)
    }

    /// The rows that follow a blank row of the file, which may stand for a missing sample.
    pub(crate) fn rows_after_blanks(&self) -> &[usize] {
        self.origin.as_ref().map_or(&[], |origin| &origin.after_blanks)
    }

    pub fn title(&self) -> String {
        self.origin.as_ref().map_or("the table".to_owned(), |origin| printable(&origin.file))
    }

    /// A row as a person would look it up: by its line in the file, or its number from 1.
    pub fn row_name(&self, row: usize) -> String {
        let row = self.source_rows.as_ref().and_then(|rows| rows.get(row).copied()).unwrap_or(row);
        match (self.origin.as_ref().and_then(|origin| origin.lines.get(row)), self.partition) {
            (Some(line), _) => format!("line {line}"),
            (None, Some(partition)) => format!("row {} of partition {partition}", row + 1),
            (None, None) => format!("row {}", self.earlier_rows + row + 1),
        }
    }

    pub fn place(&self, row: usize, column: &str) -> String {
        format!("{}, {}, column {}", self.title(), self.row_name(row), quoted(column))
    }
}

/// A table that a reader made from a file, with `warnings` of what it skipped or assumed.
pub fn table_from_file(
    columns: Vec<(String, Column<'static>)>,
    origin: Origin,
    warnings: Vec<Diagnostic>,
) -> Result<Table<'static>> {
    let file = printable(&origin.file);
    let warnings = warnings.into_iter().collect();
    let empty = Table { origin: Some(origin), warnings, ..Table::default() };
    columns
        .into_iter()
        .try_fold(empty, |table, (name, column)| with_column(table, &name, column))
        .map_err(|error| data_error(format!("{file}: {error}")))
}

/// `table` with one more column, of any kind.
pub fn with_column<'a>(mut table: Table<'a>, name: &str, column: Column<'a>) -> Result<Table<'a>> {
    if name.is_empty() {
        return Err(data_error(format!("column {} has no name", table.columns.len() + 1)));
    }
    if table.positions.insert(name.to_owned(), table.columns.len()).is_some() {
        return Err(data_error(format!("two columns are named {}", quoted(name))));
    }
    if !table.columns.is_empty() && column.rows() != table.rows {
        let (name, rows) = (quoted(name), counted(column.rows(), "row"));
        return Err(data_error(format!("column {name} has {rows}, the others {}", table.rows)));
    }
    table.rows = column.rows();
    table.columns.push((name.to_owned(), column));
    Ok(table)
}

/// `table`, whose rows messages are to name as those of a `partition`.
pub fn as_partition(table: Table<'_>, partition: Option<usize>) -> Table<'_> {
    Table { partition, ..table }
}

/// Two levels that differ only in case, accents, width or a final full stop.
pub fn similar_levels(levels: &[String]) -> Option<(&str, &str)> {
    let mut seen = HashMap::new();
    levels.iter().find_map(|level| {
        let plain: String = level.nfkd().filter(|&c| !is_combining_mark(c)).collect();
        let earlier = seen.insert(plain.trim_end_matches('.').to_lowercase(), level)?;
        Some((earlier.as_str(), level.as_str()))
    })
}
