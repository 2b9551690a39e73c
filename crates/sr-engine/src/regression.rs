//! The fit of one column to the others.

use std::time::Instant;

use sr_core::internal::{Dataset, Partitions, Recipe, calibrate, fit_batch, fit_prepared, prepare};
use sr_core::{BatchFit, Library, Prepared, Report, RowMoments};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result, RowStream, Table};

use crate::options::{Options, fit_setters, names};

/// Finds an equation for one column of a table. Settings are checked when it is used.
#[derive(Clone, Debug)]
pub struct Regression {
    options: Options,
}

impl Regression {
    /// Explains the column `target` by monomials of the others, up to degree 2.
    pub fn new(target: impl Into<String>) -> Self {
        let mut options = Options::default();
        options.roles.target = target.into();
        Self { options }
    }

    fit_setters!();

    /// The columns to build candidates from. By default, all that have no other role.
    #[must_use]
    pub fn features(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.roles.features = Some(names(columns));
        self
    }

    /// Finds the best models of `table`.
    pub fn fit(&self, table: &Table<'_>) -> Result<Report> {
        let (started, monitor) = (Instant::now(), self.options.monitor());
        let roles = self.options.roles_for(table, false)?;
        let mut data = Dataset::new(table, &roles, &self.options.library)?;
        let settings = data.learn_alone(&self.options.settings)?;
        calibrate(self.options.fit((&data, &settings), &monitor, started)?, table, &roles.held_out)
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
        let mut table = Table::new().with_numbers(&self.options.roles.target, target)?;
        for (column, name) in names.iter().enumerate() {
            table = table.with_numbers(name.as_ref(), &design[column * rows..][..rows])?;
        }
        self.clone().library(Library::new().degree(1)).fit(&table)
    }

    /// Finds the best models of rows that need not fit in memory. They are those of [`fit`](Self::fit)
    /// but for rounding. The library may have no parameters, generated terms or screen, and no rows
    /// can be resampled.
    pub fn fit_stream(&self, rows: &RowStream<'_>) -> Result<Report> {
        let (Options { settings, engine, .. }, started) = (&self.options, Instant::now());
        let recipe = self.recipe()?;
        engine.run(&self.options.monitor(), |devices| recipe.fit(rows, settings, devices, started))
    }

    /// Reduces `table` to what a search needs. The moments of several tables can then be merged.
    pub fn moments(&self, table: &Table<'_>) -> Result<RowMoments> {
        let recipe = self.recipe()?;
        self.options.engine.run(&self.options.monitor(), |devices| recipe.moments(table, devices))
    }

    /// Finds the best models from `moments` alone, with their library. A warning says if the rows
    /// would have made the coefficients more precise.
    pub fn fit_moments(&self, moments: &RowMoments) -> Result<Report> {
        let (Options { settings, engine, .. }, started) = (&self.options, Instant::now());
        let recipe = self.recipe()?;
        engine.run(&self.options.monitor(), |devices| {
            recipe.fit_moments(moments, settings, devices, started)
        })
    }

    /// Reduces `table` to a Gram matrix that stays on the engine's devices, for
    /// [`fit_prepared`](Self::fit_prepared) and for scoring subsets of your own choosing.
    pub fn prepare<'a>(&self, table: &'a Table<'a>) -> Result<Prepared<'a>> {
        let Options { settings, engine, .. } = &self.options;
        let (data, recipe) = (self.dataset(table)?, self.recipe()?);
        engine.run(&self.options.monitor(), |devices| prepare(data, recipe, settings, devices))
    }

    /// Searches what is `prepared`, on the devices that hold it, and forms nothing again. Strategy,
    /// criterion and sizes may differ from those that prepared it, but not columns, library,
    /// intercept, ridge or rules.
    pub fn fit_prepared(&self, prepared: &Prepared<'_>) -> Result<Report> {
        let (Options { settings, engine, .. }, recipe) = (&self.options, self.recipe()?);
        engine.run(&self.options.monitor(), |devices| {
            fit_prepared(prepared, recipe, settings, devices)
        })
    }

    /// Fits every candidate, as [`Strategy::Full`](crate::Strategy::Full) does, to each of many data
    /// sets at once. The sets follow one another in `table`, and `lengths` holds the rows of each.
    /// The library needs a nonlinear parameter. A set that cannot be fitted does not fail the rest.
    pub fn fit_batch(&self, table: &Table<'_>, lengths: &[usize]) -> Result<BatchFit> {
        let Options { settings, engine, .. } = &self.options;
        let mut data = self.dataset(table)?;
        let settings = &data.learn_alone(settings)?;
        engine.run(&self.options.monitor(), |devices| fit_batch(&data, lengths, settings, devices))
    }

    fn recipe(&self) -> Result<Recipe<'_>> {
        self.options.settings.check()?;
        Ok(Recipe { roles: &self.options.roles, library: &self.options.library })
    }

    fn dataset<'a>(&self, table: &'a Table<'a>) -> Result<Dataset<'a>> {
        self.options.settings.check()?;
        Dataset::new(table, &self.options.roles, &self.options.library)
    }
}

/// A file of more bytes is streamed unasked, if it [suits](suits_stream) that.
pub const LARGEST_HELD: u64 = 64 << 20;
/// More candidates may be quicker as a wide library.
const MOST_STREAMED: usize = 256;

/// Whether a large file that begins with `first` is best streamed.
pub fn suits_stream(regression: &Regression, first: &Table<'_>) -> bool {
    let settings = &regression.options.settings;
    match regression.recipe().and_then(|recipe| recipe.candidates(first, settings)) {
        Ok(candidates) => candidates <= MOST_STREAMED,
        // Any other mistake is then reported without reading the whole file.
        Err(error) => error.setting() != Some("stream"),
    }
}

/// As [`Regression::fit_stream`], for rows in other processes.
pub fn fit_partitions(regression: &Regression, partitions: Partitions<'_>) -> Result<Report> {
    let (options, recipe) = (&regression.options, regression.recipe()?);
    options.engine.run(&options.monitor(), |devices| {
        recipe.fit_partitions(partitions, &options.settings, devices)
    })
}

/// What one `partition` answers to a `question` of [`fit_partitions`].
pub fn answer(regression: &Regression, question: &[u8], partition: &Table<'_>) -> Result<Vec<u8>> {
    let (options, recipe) = (&regression.options, regression.recipe()?);
    options.engine.run(&options.monitor(), |devices| recipe.answer(question, partition, devices))
}
