//! The settings of a fit.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sr_core::internal::{Dataset, Monitor, ProgressCallback, Roles, Settings, error, fit, prepare};
use sr_core::{
    CancelHandle, Criterion, ErrorKind, Intercept, Library, Missing, Prepared, Progress, Report,
    Result, Strategy, Table,
};

use crate::Engine;

/// Finds an equation for one column of a table. Settings are checked when it is used.
#[derive(Clone)]
pub struct Regression {
    roles: Roles,
    library: Library,
    settings: Settings,
    engine: Engine,
    time_limit: Option<Duration>,
    cancel: CancelHandle,
    progress: Option<ProgressCallback>,
}

fn names(columns: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    columns.into_iter().map(Into::into).collect()
}

impl Regression {
    /// Explains the column `target` by monomials of the others, up to degree 2.
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            roles: Roles { target: target.into(), ..Roles::default() },
            library: Library::default(),
            settings: Settings::default(),
            engine: Engine::default(),
            time_limit: None,
            cancel: CancelHandle::default(),
            progress: None,
        }
    }

    /// The candidate terms.
    #[must_use]
    pub fn library(mut self, library: Library) -> Self {
        self.library = library;
        self
    }

    /// The columns to build candidates from. By default, all that have no other role.
    #[must_use]
    pub fn features(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.features = Some(names(columns));
        self
    }

    /// Columns that are no features.
    #[must_use]
    pub fn ignore(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.ignore = names(columns);
        self
    }

    /// Columns to treat as categories although they hold numbers.
    #[must_use]
    pub fn categorical(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.categorical = names(columns);
        self
    }

    /// The column of weights w in Σw·e². Rows of weight 0 are dropped.
    #[must_use]
    pub fn weights(mut self, column: impl Into<String>) -> Self {
        self.roles.weights = Some(column.into());
        self
    }

    /// What happens to incomplete rows.
    #[must_use]
    pub fn missing(mut self, missing: Missing) -> Self {
        self.roles.missing = missing;
        self
    }

    /// The role of the constant term.
    #[must_use]
    pub fn intercept(mut self, intercept: Intercept) -> Self {
        self.settings.intercept = intercept;
        self
    }

    /// How subsets are searched.
    #[must_use]
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.settings.strategy = strategy;
        self
    }

    /// How sizes are compared.
    #[must_use]
    pub fn criterion(mut self, criterion: Criterion) -> Self {
        self.settings.criterion = criterion;
        self
    }

    /// The smallest size, the constant included. By default 1.
    #[must_use]
    pub fn min_terms(mut self, terms: usize) -> Self {
        self.settings.min_terms = terms;
        self
    }

    /// The largest size, the constant included. By default 8.
    #[must_use]
    pub fn max_terms(mut self, terms: usize) -> Self {
        self.settings.max_terms = terms;
        self
    }

    /// How many models of each size to keep. By default 1.
    #[must_use]
    pub fn top(mut self, models: usize) -> Self {
        self.settings.top = models;
        self
    }

    /// Adds `penalty`·‖β‖² to what search and fit minimise. The constant is not penalised.
    #[must_use]
    pub fn ridge(mut self, penalty: f64) -> Self {
        self.settings.ridge = penalty;
        self
    }

    /// The devices to run on.
    #[must_use]
    pub fn engine(mut self, engine: &Engine) -> Self {
        self.engine = engine.clone();
        self
    }

    /// Ends the search after this long, with the best models so far. Reading the rows always
    /// finishes, and so does the first greedy pass unless it is slow.
    #[must_use]
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Lets another thread end the search.
    #[must_use]
    pub fn cancel_handle(mut self, handle: &CancelHandle) -> Self {
        self.cancel = handle.clone();
        self
    }

    /// Calls `callback` about ten times a second during long stages, from any thread.
    #[must_use]
    pub fn on_progress(mut self, callback: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Finds the best models of `table`.
    pub fn fit(&self, table: &Table<'_>) -> Result<Report> {
        let (started, monitor) = (Instant::now(), self.monitor());
        self.settings.check()?;
        let data = Dataset::new(table, &self.roles, &self.library)?;
        fit(&data, &self.settings, self.engine.host()?, &*self.engine.backend()?, &monitor, started)
    }

    /// Finds the best columns of a ready design matrix, which stands in for the library.
    /// `design` holds one column after another, one for each of `names`.
    pub fn fit_design(
        &self,
        names: &[impl AsRef<str>],
        design: &[f64],
        target: &[f64],
    ) -> Result<Report> {
        let rows = target.len();
        if Some(design.len()) != names.len().checked_mul(rows) {
            let message = format!(
                "the design has {} values, not {} columns of {rows}",
                design.len(),
                names.len()
            );
            return Err(error(ErrorKind::Usage, message));
        }
        let mut table = Table::new().with_numbers(&self.roles.target, target)?;
        for (column, name) in names.iter().enumerate() {
            table = table.with_numbers(name.as_ref(), &design[column * rows..][..rows])?;
        }
        self.clone().library(Library::new().degree(1)).fit(&table)
    }

    /// Reduces `table` to a Gram matrix on the device, for scoring subsets of your own choosing.
    pub fn prepare(&self, table: &Table<'_>) -> Result<Prepared> {
        self.settings.check()?;
        let data = Dataset::new(table, &self.roles, &self.library)?;
        prepare(
            &data,
            &self.settings,
            self.engine.host()?,
            &*self.engine.backend()?,
            &self.monitor(),
        )
    }

    fn monitor(&self) -> Monitor {
        Monitor::new(self.cancel.clone(), self.time_limit, self.progress.clone())
    }
}

impl fmt::Debug for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Regression")
            .field("roles", &self.roles)
            .field("library", &self.library)
            .field("settings", &self.settings)
            .field("engine", &self.engine)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}
