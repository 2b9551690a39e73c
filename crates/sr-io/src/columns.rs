//! Decides what each column holds, and which decimal mark its numbers use.

use sr_model::diagnostic;
use sr_model::internal::{Categories, Column, NO_NUMBER, quoted};

use crate::body::{Cells, RawColumn};
use crate::log::ReadLog;
use crate::number::{Decimal, Number, is_number, parse, resembles_number};

/// What a column's cells, or a whole file's, show about one decimal mark.
#[derive(Clone, Copy, Default)]
struct Support {
    /// The cells that are numbers with this mark only.
    cells: usize,
    /// Whether one of them has the other mark between its thousands.
    groups: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    point: Support,
    comma: Support,
    /// Whether a cell such as `1.234` has two readings.
    has_ambiguous: bool,
    /// Whether a cell has no mark. Beside `987`, `1.234` is likely to be a whole number too.
    has_whole: bool,
    pub is_text: bool,
}

impl Evidence {
    fn of(column: &RawColumn) -> Self {
        let mut evidence = Self::default();
        let cells = match column {
            RawColumn::Plain { proves_point, .. } => {
                evidence.point.cells = usize::from(*proves_point);
                return evidence;
            }
            RawColumn::Spelled(cells) => cells,
        };
        let (mut present, mut words) = (0, 0);
        for cell in cells.iter().flatten() {
            present += 1;
            match (parse(cell, Decimal::Point), parse(cell, Decimal::Comma)) {
                (Some(number), None) => evidence.point.add(number),
                (None, Some(number)) => evidence.comma.add(number),
                (None, None) => words += usize::from(!resembles_number(cell)),
                (Some(a), Some(b)) if a.value == b.value => evidence.has_whole = true,
                (Some(_), Some(_)) => evidence.has_ambiguous = true,
            }
        }
        if 2 * words > present { Self { is_text: true, ..Self::default() } } else { evidence }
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
pub(crate) struct FileMarks {
    chosen: Option<Decimal>,
    has_points: bool,
    has_commas: bool,
    /// Semicolons are what spreadsheets write where the comma is the decimal mark.
    has_semicolons: bool,
}

impl FileMarks {
    pub fn new(evidence: &[Evidence], delimiter: u8, chosen: Option<Decimal>) -> Self {
        Self {
            chosen,
            has_points: evidence.iter().any(|column| column.point.cells > 0),
            has_commas: evidence.iter().any(|column| column.comma.cells > 0),
            has_semicolons: delimiter == b';',
        }
    }

    /// Whether only custom says that the points of a column are decimal marks.
    fn may_hide_thousands(&self, column: &Evidence) -> bool {
        let is_known = self.chosen.is_some() || self.has_points || self.has_commas;
        !is_known && column.has_ambiguous && column.has_whole
    }

    pub fn decimal(&self, column: &Evidence) -> Decimal {
        self.convention(column).decimal
    }

    fn convention(&self, column: &Evidence) -> Convention {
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

pub(crate) fn evidence(columns: &[(String, RawColumn)]) -> Vec<Evidence> {
    columns.iter().map(|(_, column)| Evidence::of(column)).collect()
}

/// The evidence of a later part of a file, after the `first` with its `decimals`. `None` if it
/// shows the first decimal comma of a file whose points were in doubt.
pub(crate) fn later_evidence(
    columns: &[(String, RawColumn)],
    first: &[Evidence],
    decimals: &[Decimal],
) -> Option<Vec<Evidence>> {
    let later = evidence(columns);
    let has_commas = |all: &[Evidence]| {
        all.iter().zip(first).any(|(column, first)| column.comma.cells > 0 && !first.is_text)
    };
    let was_in_doubt = first.iter().any(|column| column.has_ambiguous && column.point.cells == 0);
    let casts_doubt = was_in_doubt && has_commas(&later) && !has_commas(first);
    let both = later.into_iter().zip(first).zip(decimals);
    (!casts_doubt)
        .then(|| both.map(|((later, first), &decimal)| later.after(first, decimal)).collect())
}

/// Whether a column with this evidence reads every number with a point as Rust does.
pub(crate) fn trusts_points(evidence: &Evidence) -> bool {
    !evidence.is_text && evidence.comma.cells == 0 && evidence.point.cells > 0
}

pub(crate) fn interpret(
    columns: Vec<(String, RawColumn)>,
    evidence: &[Evidence],
    lines: &[u64],
    marks: &FileMarks,
    log: &mut ReadLog,
) -> Vec<(String, Column<'static>)> {
    if marks.has_commas && marks.chosen.is_none() {
        log.add(diagnostic!(NumberFormat, "read the comma as a decimal mark"));
    }
    let interpret_one = |((name, raw), evidence): ((String, RawColumn), &Evidence)| {
        if let RawColumn::Spelled(cells) = &raw {
            warn_of_summary(cells, lines, log);
        }
        let column = match raw {
            RawColumn::Plain { values, .. } => Column::Numbers(values.into()),
            RawColumn::Spelled(cells) if evidence.is_text => text(&name, &cells, lines, log),
            RawColumn::Spelled(cells) => {
                let column = numbers(&name, &cells, &marks.convention(evidence), log);
                if matches!(column, Column::Numbers(_)) && marks.may_hide_thousands(evidence) {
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
    columns.into_iter().zip(evidence).map(interpret_one).collect()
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
        match cell.map(|cell| convention.read(cell)) {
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
        log.add(
            diagnostic!(NumberFormat, "{finding}, though line {line} holds {cell}").about(finding),
        );
    }
    Column::Text(Categories::new(cells.iter()))
}

/// Warns if one of the last rows is the only one with a label such as `Total`.
fn warn_of_summary(cells: &Cells, lines: &[u64], log: &mut ReadLog) {
    const LAST_ROWS: usize = 5;
    const WORDS: [&str; 13] = [
        "average", "avg", "max", "mean", "median", "min", "overall", "sd", "std", "stdev", "sum",
        "total", "totals",
    ];
    let is_summary = |cell: &str| {
        let mut words = cell.split(|c: char| !c.is_alphanumeric());
        words.any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
            && cells.iter().filter(|&other| other == Some(cell)).count() == 1
    };
    let last = cells.iter().zip(lines).skip(lines.len().saturating_sub(LAST_ROWS));
    if let Some((cell, line)) =
        last.filter_map(|(cell, line)| Some((cell?, line))).find(|(cell, _)| is_summary(cell))
    {
        log.warn(format!(
            "read line {line}, {}, as data, though it may be a summary",
            quoted(cell)
        ));
    }
}
