//! A fit of `sr` as one self-contained HTML page.
//!
//! Programs should depend on `sr-engine`, which re-exports [`Page`].

mod analysis;
mod document;
mod fit;
mod formula;
mod plot;
mod runs;
mod section;
mod system;
mod text;

use std::path::Path;
use std::sync::LazyLock;

use sr_core::Report;
use sr_dynamics::{Analysis, SystemReport};
use sr_model::{Result, Table};

/// A fit as one HTML page, with its equation, its rivals and plots of its errors.
///
/// The page has no script and loads nothing. The same fit always gives the same bytes, and their
/// number does not grow with the rows.
#[derive(Clone, Debug)]
#[must_use]
pub struct Page<'a> {
    subject: Subject<'a>,
    table: &'a Table<'a>,
    test: Option<&'a Table<'a>>,
    notes: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Subject<'a> {
    Fit(&'a Report),
    System(&'a SystemReport),
    Analysis(&'a Analysis),
}

impl<'a> Page<'a> {
    /// The page of a regression, with plots of the `table` that was fitted.
    pub fn of_fit(report: &'a Report, table: &'a Table<'a>) -> Self {
        Self { subject: Subject::Fit(report), table, test: None, notes: Vec::new() }
    }

    /// The page of difference or differential equations, with runs on the `table` that was fitted.
    pub fn of_system(report: &'a SystemReport, table: &'a Table<'a>) -> Self {
        Self { subject: Subject::System(report), table, test: None, notes: Vec::new() }
    }

    /// The page of an analysis, with its poles and Bode plots. It reads no table.
    pub fn of_analysis(analysis: &'a Analysis) -> Self {
        static NO_TABLE: LazyLock<Table<'static>> = LazyLock::new(Table::new);
        Self {
            subject: Subject::Analysis(analysis),
            table: &NO_TABLE,
            test: None,
            notes: Vec::new(),
        }
    }

    /// Adds the scores and plots of a table that the fit never saw.
    pub fn test(mut self, table: &'a Table<'a>) -> Self {
        self.test = Some(table);
        self
    }

    /// Adds a line of plain text under the heading.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    /// The page's text.
    ///
    /// A test table on which the chosen model cannot be scored is an error. Any other plot that
    /// cannot be drawn, such as that of a run that diverges, gives way to a sentence.
    pub fn to_html(&self) -> Result<String> {
        match self.subject {
            Subject::Fit(report) => fit::render(report, self),
            Subject::System(report) => system::render(report, self),
            Subject::Analysis(analysis) => Ok(analysis::render(analysis, &self.notes)),
        }
    }

    /// Writes the page. If that fails, an existing file stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        sr_io::internal::save_text(&self.to_html()?, path.as_ref())
    }
}
