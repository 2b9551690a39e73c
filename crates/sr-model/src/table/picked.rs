//! Tables that are made of another: a view of it, or some of its rows.

use std::borrow::Cow;

use super::columns::{Categories, Column, NO_NUMBER, Table, with_column};
use crate::Result;

impl Column<'_> {
    fn picked(&self, rows: &[usize]) -> Column<'static> {
        let of_rows = |cells: &Categories| Categories::new(rows.iter().map(|&row| cells.cell(row)));
        match self {
            Self::Numbers(values) => Column::Numbers(rows.iter().map(|&row| values[row]).collect()),
            Self::Text(cells) => Column::Text(of_rows(cells)),
            // The cell at fault may be among the rows that are left out.
            Self::Mistyped { cells, row, problem } => {
                let cells = of_rows(cells);
                let number = |at: usize| {
                    cells.cell(at).map_or(Ok(f64::NAN), |cell| cell.parse().map_err(|_| at))
                };
                match (
                    rows.iter().position(|kept| kept == row),
                    (0..rows.len()).map(number).collect(),
                ) {
                    (Some(row), _) => Column::Mistyped { cells, row, problem: problem.clone() },
                    (None, Err(row)) => {
                        Column::Mistyped { cells, row, problem: NO_NUMBER.to_owned() }
                    }
                    (None, Ok(_)) if problem != NO_NUMBER => {
                        Column::Mistyped { cells, row: 0, problem: problem.clone() }
                    }
                    (None, Ok(numbers)) => Column::Numbers(Cow::Owned(numbers)),
                }
            }
        }
    }
}

#[doc(hidden)]
impl Table<'_> {
    fn with_columns<'t, 'c>(&'t self, column: impl Fn(&'t Column<'_>) -> Column<'c>) -> Table<'c> {
        Table {
            columns: self
                .columns
                .iter()
                .map(|(name, cells)| (name.clone(), column(cells)))
                .collect(),
            positions: self.positions.clone(),
            rows: self.rows,
            source_rows: self.source_rows.clone(),
            units: self.units.clone(),
            earlier_rows: self.earlier_rows,
            partition: self.partition,
            origin: self.origin.clone(),
            warnings: self.warnings.clone(),
        }
    }

    /// The same table, with its numbers borrowed.
    pub fn view(&self) -> Table<'_> {
        self.with_columns(|column| match column {
            Column::Numbers(values) => Column::Numbers(Cow::Borrowed(values)),
            text => text.clone(),
        })
    }

    /// A view in which the column `name` has these `values`. It is added if there is none.
    pub fn replacing(&self, name: &str, values: Vec<f64>) -> Result<Table<'_>> {
        self.view().replaced(name, values)
    }

    /// The same of the table itself.
    pub fn replaced(mut self, name: &str, values: Vec<f64>) -> Result<Self> {
        let Some(place) = self.position(name) else {
            return with_column(self, name, Column::Numbers(values.into()));
        };
        self.columns[place].1 = Column::Numbers(values.into());
        Ok(self)
    }

    /// Adds to what its reader has said.
    pub(crate) fn warn(&mut self, warning: crate::Diagnostic) {
        self.warnings = self.diagnostics().iter().cloned().chain([warning]).collect();
    }

    /// Just these `rows`, which messages name as before.
    pub fn picked(&self, rows: &[usize]) -> Table<'static> {
        let source = |&row: &usize| self.source_rows.as_ref().map_or(row, |earlier| earlier[row]);
        let source_rows = Some(rows.iter().map(source).collect());
        let mut table = Table {
            rows: rows.len(),
            source_rows,
            ..self.with_columns(|column| column.picked(rows))
        };
        if let Some(origin) = &mut table.origin {
            let follows_blank =
                |&at: &usize| self.rows_after_blanks().binary_search(&rows[at]).is_ok();
            origin.after_blanks = (1..rows.len()).filter(follows_blank).collect();
        }
        table
    }
}
