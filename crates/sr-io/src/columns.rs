//! Decides what each column holds, and which decimal mark its numbers use.

use sr_model::diagnostic;
use sr_model::internal::{Categories, Column, NO_NUMBER, quoted};

use crate::cells::{Cells, RawColumn};
use crate::log::ReadLog;
use crate::names::Named;
use crate::number::{Decimal, Number, is_dashes, is_number, parse, resembles_number};
use crate::plain::Cell;
use crate::units::names_a_statistic;

/// What a column's cells show about one decimal mark.
#[derive(Clone, Copy, Default)]
struct Support {
    /// The cells that are numbers with this mark only.
    cells: usize,
    /// Whether one of them has the other mark between its thousands.
    groups: bool,
}

/// What the cells of one column show about its decimal mark.
#[derive(Clone, Copy, Default)]
struct MarkCounts {
    point: Support,
    comma: Support,
    /// Whether a cell such as `1.234` has two readings.
    has_ambiguous: bool,
    /// Whether a cell has no mark. Beside `987`, `1.234` is likely to be a whole number too.
    has_whole: bool,
    is_text: bool,
}

impl MarkCounts {
    fn of(column: &RawColumn) -> Self {
        let mut counts = Self::default();
        let cells = match column {
            RawColumn::Plain { proves_point, .. } => {
                counts.point.cells = usize::from(*proves_point);
                return counts;
            }
            RawColumn::Spelled(cells) => cells,
        };
        let (mut present, mut words) = (0, 0);
        for cell in cells.iter().flatten().filter(|cell| !is_dashes(cell)) {
            present += 1;
            match (parse(cell, Decimal::Point), parse(cell, Decimal::Comma)) {
                (Some(number), None) => counts.point.add(number),
                (None, Some(number)) => counts.comma.add(number),
                (None, None) => words += usize::from(!resembles_number(cell)),
                (Some(a), Some(b)) if a.value == b.value => counts.has_whole = true,
                (Some(_), Some(_)) => counts.has_ambiguous = true,
            }
        }
        if 2 * words > present { Self { is_text: true, ..Self::default() } } else { counts }
    }

    /// That of a later part of the file, whose `first` part has settled the `decimal` mark. A cell
    /// that needs the other is then no number.
    fn after(self, first: &Self, decimal: Decimal) -> Self {
        let mut both = Self {
            has_ambiguous: self.has_ambiguous || first.has_ambiguous,
            has_whole: self.has_whole || first.has_whole,
            ..*first
        };
        let support = if decimal == Decimal::Point { &mut both.point } else { &mut both.comma };
        support.cells += self.support(decimal).cells;
        support.groups |= self.support(decimal).groups;
        both
    }

    fn support(&self, decimal: Decimal) -> Support {
        if decimal == Decimal::Point { self.point } else { self.comma }
    }
}

impl Support {
    fn add(&mut self, number: Number) {
        self.cells += 1;
        self.groups |= matches!(number.separator, Some('.' | ','));
    }
}

/// How to read the numbers of one column.
struct Convention {
    decimal: Decimal,
    /// Whether `1.234` may be read with its mark as the decimal mark.
    trusts_decimals: bool,
    /// Whether `1,234` may be read with its mark between thousands.
    trusts_groups: bool,
}

impl Convention {
    fn read(&self, cell: &str) -> Result<Number, String> {
        let other_reading = || parse(cell, self.decimal.other());
        let Some(number) = parse(cell, self.decimal) else {
            return Err(match other_reading() {
                Some(_) => format!("is not a number with --decimal {}", self.decimal.mark()),
                None => NO_NUMBER.to_owned(),
            });
        };
        if number.value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) {
            return Err("is too large a number".to_owned());
        }
        let trusted =
            if number.separator.is_some() { self.trusts_groups } else { self.trusts_decimals };
        match (!trusted).then(other_reading).flatten() {
            Some(other) if other.value != number.value => Err(format!(
                "is ambiguous: pass --decimal {} if it means {}, or --decimal {} if it means {}",
                self.decimal.mark(),
                number.value,
                self.decimal.other().mark(),
                other.value
            )),
            _ => Ok(number),
        }
    }
}

/// What is known about the decimal mark of a whole file.
#[derive(Clone)]
pub(crate) struct FileMarks {
    columns: Vec<MarkCounts>,
    pub chosen: Option<Decimal>,
    has_points: bool,
    has_commas: bool,
    /// Semicolons are what spreadsheets write where the comma is the decimal mark.
    has_semicolons: bool,
}

impl FileMarks {
    pub fn new(columns: &[Named], delimiter: u8, chosen: Option<Decimal>) -> Self {
        let columns = columns.iter().map(|(_, column)| MarkCounts::of(column)).collect();
        Self::of_columns(columns, delimiter == b';', chosen)
    }

    fn of_columns(columns: Vec<MarkCounts>, has_semicolons: bool, chosen: Option<Decimal>) -> Self {
        let has_points = columns.iter().any(|column| column.point.cells > 0);
        let has_commas = columns.iter().any(|column| column.comma.cells > 0);
        Self { columns, chosen, has_points, has_commas, has_semicolons }
    }

    /// Those of a later part of the file. `None` if it shows the first decimal comma of a file whose
    /// points were in doubt, and no mark was chosen.
    pub fn later(&self, columns: &[Named]) -> Option<Self> {
        let first = &self.columns;
        let later: Vec<_> = columns.iter().map(|(_, column)| MarkCounts::of(column)).collect();
        let has_commas = |all: &[MarkCounts]| {
            all.iter().zip(first).any(|(column, first)| column.comma.cells > 0 && !first.is_text)
        };
        let was_in_doubt =
            first.iter().any(|column| column.has_ambiguous && column.point.cells == 0);
        if was_in_doubt && has_commas(&later) && !has_commas(first) {
            return self.chosen.map(|_| self.clone());
        }
        let pairs = later.into_iter().zip(first);
        let both = pairs.map(|(later, first)| later.after(first, self.convention(first).decimal));
        Some(Self::of_columns(both.collect(), self.has_semicolons, self.chosen))
    }

    /// Whether a later part must read a column as text before it looks for numbers.
    pub fn is_spelled(&self, column: usize) -> bool {
        let column = &self.columns[column];
        column.is_text || self.convention(column).decimal == Decimal::Comma
    }

    /// What a cell of a column may hold and still be read as Rust reads numbers. `None` for text.
    pub fn plain_cell(&self, column: usize) -> Option<Cell> {
        let MarkCounts { point, comma, is_text, .. } = self.columns[column];
        let shows_points = comma.cells == 0 && point.cells > 0;
        let trusts_points = self.chosen.map_or(shows_points, |mark| mark == Decimal::Point);
        (!is_text).then_some(if trusts_points { Cell::Number } else { Cell::Whole })
    }

    /// Whether only custom says that the points of a column are decimal marks.
    fn may_hide_thousands(&self, column: &MarkCounts) -> bool {
        let is_known = self.chosen.is_some() || self.has_points || self.has_commas;
        !is_known && column.has_ambiguous && column.has_whole
    }

    fn convention(&self, column: &MarkCounts) -> Convention {
        if let Some(decimal) = self.chosen {
            return Convention { decimal, trusts_decimals: true, trusts_groups: true };
        }
        let (decimal, trusts_decimals) = match (column.point.cells, column.comma.cells) {
            (0, 0) => match (self.has_points, self.has_commas) {
                (true, false) => (Decimal::Point, !(self.has_semicolons && column.has_whole)),
                (false, true) => (Decimal::Comma, !column.has_whole),
                (true, true) => (Decimal::Point, false),
                (false, false) => (Decimal::Point, !self.has_semicolons),
            },
            (points, commas) if points >= commas => (Decimal::Point, true),
            _ => (Decimal::Comma, true),
        };
        Convention { decimal, trusts_decimals, trusts_groups: column.support(decimal).groups }
    }
}

pub(crate) fn interpret(
    columns: Vec<Named>,
    lines: &[u64],
    marks: &FileMarks,
    log: &mut ReadLog,
) -> Vec<(String, Column<'static>)> {
    if marks.has_commas && marks.chosen.is_none() {
        log.add(diagnostic!(NumberFormat, "read the comma as a decimal mark"));
    }
    let interpret_one = |((name, raw), counts): (Named, &MarkCounts)| {
        if let RawColumn::Spelled(cells) = &raw {
            warn_of_summary(cells, lines, log);
        }
        let column = match raw {
            RawColumn::Plain { values, .. } => Column::Numbers(values.into()),
            RawColumn::Spelled(cells) if counts.is_text => text(&name, &cells, lines, log),
            RawColumn::Spelled(cells) => {
                let column = numbers(&name, &cells, &marks.convention(counts), log);
                if matches!(column, Column::Numbers(_)) && marks.may_hide_thousands(counts) {
                    log.add(diagnostic!(
                        NumberFormat,
                        "read the points in column {} as decimal marks; pass --decimal , if they \
                         separate thousands",
                        quoted(&name)
                    ));
                }
                column
            }
        };
        (name, column)
    };
    columns.into_iter().zip(&marks.columns).map(interpret_one).collect()
}

fn numbers(
    name: &str,
    cells: &Cells,
    convention: &Convention,
    log: &mut ReadLog,
) -> Column<'static> {
    let mut values = Vec::new();
    let mut grouped = None;
    for (row, cell) in cells.iter().enumerate() {
        match cell.filter(|cell| !is_dashes(cell)).map(|cell| convention.read(cell)) {
            None => values.push(f64::NAN),
            Some(Ok(number)) => {
                values.push(number.value);
                if grouped.is_none() && number.separator.is_some() {
                    grouped = cell.map(|cell| (quoted(cell), number.value));
                }
            }
            Some(Err(problem)) => {
                return Column::Mistyped { cells: Categories::new(cells.iter()), row, problem };
            }
        }
    }
    if let Some((cell, value)) = grouped {
        let name = quoted(name);
        let finding = format!("column {name} has thousands separators");
        log.add(diagnostic!(NumberFormat, "{finding}: read {cell} as {value}").about(finding));
    }
    Column::Numbers(values.into())
}

fn text(name: &str, cells: &Cells, lines: &[u64], log: &mut ReadLog) -> Column<'static> {
    // Measurements with units, or with many placeholders, must not become categories unnoticed.
    let begins_with_number = |cell: &str| cell.split_whitespace().next().is_some_and(is_number);
    let mut present = cells.iter().zip(lines).filter_map(|(cell, line)| Some((cell?, line)));
    if let Some((cell, line)) = present.find(|(cell, _)| begins_with_number(cell)) {
        let (name, cell) = (quoted(name), quoted(cell));
        let finding = format!("read column {name} as text");
        let warning = diagnostic!(NumberFormat, "{finding}, though line {line} holds {cell}");
        log.add(warning.about(finding));
    }
    Column::Text(Categories::new(cells.iter()))
}

/// Warns if one of the last rows is the only one with a label such as `Total`.
fn warn_of_summary(cells: &Cells, lines: &[u64], log: &mut ReadLog) {
    const LAST_ROWS: usize = 5;
    let is_summary = |cell: &str| {
        names_a_statistic(cell) && cells.iter().filter(|&other| other == Some(cell)).count() == 1
    };
    let last = cells.iter().zip(lines).skip(lines.len().saturating_sub(LAST_ROWS));
    let mut present = last.filter_map(|(cell, line)| Some((cell?, line)));
    if let Some((cell, line)) = present.find(|(cell, _)| is_summary(cell)) {
        let cell = quoted(cell);
        log.warn(format!("read line {line}, {cell}, as data, though it may be a summary"));
    }
}
