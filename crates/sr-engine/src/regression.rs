//! The fit of one column to the others.

use sr_core::internal::{
    Partitions, answer_partition, fit_batch, fit_moments, fit_prepared, fit_remote_rows,
    fit_stream, fit_table, prefers_streaming, prepare, table_moments,
};
use sr_core::{BatchFit, Library, Prepared, Report, RowMoments};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result, RowStream, Table};

use crate::options::{Options, fit_setters, names, setters};

/// Finds an equation for one column of a table. Settings are checked when it is used.
#[derive(Clone, Debug)]
pub struct Regression {
    options: Options,
}

impl Regression {
    /// Explains the column `target` by monomials of the others, up to degree 2. It may be an
    /// expression of columns, such as `log(p)`. Where that can be solved for a column, models predict the column.
    pub fn new(target: impl Into<String>) -> Self {
        Self { options: Options::new(&target.into()) }
    }

    fit_setters!();

    setters! {
        /// The columns to build candidates from. By default, all that have no other role.
        fn features(columns: impl IntoIterator<Item = impl Into<String>>)
            => options.recipe.roles.features = Some(names(columns));
    }

    /// Finds the best models of `table`.
    pub fn fit(&self, table: &Table<'_>) -> Result<Report> {
        self.options.run(|recipe, settings, devices| fit_table(table, recipe, settings, devices))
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
            let (values, columns) = (design.len(), names.len());
            let message =
                format!("the design has {values} values, not {columns} columns of {rows}");
            return Err(error(ErrorKind::Usage, message));
        }
        let mut table = Table::new().with_numbers(&self.options.recipe.roles.target, target)?;
        for (column, name) in names.iter().enumerate() {
            table = table.with_numbers(name.as_ref(), &design[column * rows..][..rows])?;
        }
        self.clone().library(Library::new().degree(1)).fit(&table)
    }

    /// Finds the best models of rows that need not fit in memory. They are those of [`fit`](Self::fit)
    /// but for rounding. The library may have no parameters, generated terms or screen, and no rows
    /// can be resampled.
    pub fn fit_stream(&self, rows: &RowStream<'_>) -> Result<Report> {
        self.options.run(|recipe, settings, devices| fit_stream(rows, recipe, settings, devices))
    }

    /// Reduces `table` to what a search needs. The moments of several tables can then be merged.
    pub fn moments(&self, table: &Table<'_>) -> Result<RowMoments> {
        self.options.run_other("moments", Some(table), |recipe, _, devices| {
            table_moments(table, recipe, devices)
        })
    }

    /// Finds the best models from `moments` alone, with their library. A warning says if the rows
    /// would have made the coefficients more precise.
    pub fn fit_moments(&self, moments: &RowMoments) -> Result<Report> {
        self.options.run_other("moments", None, |recipe, settings, devices| {
            fit_moments(moments, recipe, settings, devices)
        })
    }

    /// Reduces `table` to a Gram matrix that stays on the engine's devices, for
    /// [`fit_prepared`](Self::fit_prepared) and for scoring subsets of your own choosing.
    pub fn prepare<'a>(&self, table: &'a Table<'a>) -> Result<Prepared<'a>> {
        self.options.run_other("a prepared library", Some(table), |recipe, settings, devices| {
            prepare(table, recipe, settings, devices)
        })
    }

    /// Searches what is `prepared`, on the devices that hold it, and forms nothing again. Strategy,
    /// criterion and sizes may differ from those that prepared it, but not columns, library,
    /// intercept, ridge or rules.
    pub fn fit_prepared(&self, prepared: &Prepared<'_>) -> Result<Report> {
        self.options.run_other("a prepared library", None, |recipe, settings, devices| {
            fit_prepared(prepared, recipe, settings, devices)
        })
    }

    /// Fits every candidate, as [`Strategy::Full`](crate::Strategy::Full) does, to each of many data
    /// sets at once. The sets follow one another in `table`, and `lengths` holds the rows of each.
    /// The library needs a nonlinear parameter. A set that cannot be fitted does not fail the rest.
    pub fn fit_batch(&self, table: &Table<'_>, lengths: &[usize]) -> Result<BatchFit> {
        self.options.run_other("a batch", Some(table), |recipe, settings, devices| {
            fit_batch(table, recipe, lengths, settings, devices)
        })
    }
}

/// A file of more bytes is streamed unasked, if it [suits](suits_stream) that.
pub const LARGEST_HELD: u64 = 64 << 20;

/// Whether a large file that begins with `first` is best streamed.
pub fn suits_stream(regression: &Regression, first: &Table<'_>) -> bool {
    prefers_streaming(first, &regression.options.recipe, &regression.options.settled())
}

/// As [`Regression::fit_stream`], for rows in other processes.
pub fn fit_partitions(regression: &Regression, partitions: Partitions<'_>) -> Result<Report> {
    regression
        .options
        .run(|recipe, settings, devices| fit_remote_rows(partitions, recipe, settings, devices))
}

/// What one `partition` answers to a `question` of [`fit_partitions`].
pub fn answer(regression: &Regression, question: &[u8], partition: &Table<'_>) -> Result<Vec<u8>> {
    regression.options.run(|recipe, _, devices| {
        answer_partition(recipe, question, partition, devices.host, devices.monitor)
    })
}
