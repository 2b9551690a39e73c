//! The fit of difference equations.

use sr_core::internal::NARX_MAX_TERMS;
use sr_dynamics::internal::{LagList, Lags, NarxSettings, fit_narx};
use sr_dynamics::{NoiseModel, SystemReport};
use sr_model::{Result, Table};

use crate::options::{Options, fit_setters, names, setters};

/// Finds difference equations: each output from its own past, the other outputs' and the inputs'.
///
/// Rows are samples at equal steps of time. No lag reaches across a missing value, a blank row of
/// a file or the start of a recording. Settings are checked when it is used.
#[derive(Clone, Debug)]
pub struct Narx {
    options: Options,
    narx: NarxSettings,
}

impl Narx {
    /// Explains the columns `outputs` by monomials up to degree 2 of every column's lags 1 and 2.
    pub fn new(outputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut options = Options::new("");
        options.settings.max_terms = NARX_MAX_TERMS;
        Self { options, narx: NarxSettings { lags: Lags::new(names(outputs)), noise: None } }
    }

    setters! {
        /// The columns that drive the system. By default, all that have no other role and do not
        /// look like a time. A categorical input has no lags: its indicators are read at the row itself.
        fn inputs(columns: impl IntoIterator<Item = impl Into<String>>)
            => options.recipe.roles.features = Some(names(columns));
        /// The lags of each output, such as `1..=3` or `[1, 2, 24]`; none for a model of inputs only.
        fn ylag(lags: impl IntoIterator<Item = usize>) => narx.lags.of_outputs = LagList::new(lags);
        /// The lags of each input, which may include 0; none for a model of outputs only.
        fn xlag(lags: impl IntoIterator<Item = usize>) => narx.lags.of_inputs = LagList::new(lags);
        /// The column that separates recordings: a new one begins wherever its value changes.
        fn run(column: impl Into<String>) => options.recipe.roles.run = Some(column.into());
        /// After the search, estimates each model's coefficients again beside those of `noise`, which
        /// removes the bias that coloured noise gives to least squares.
        ///
        /// The standard errors, RSS and R² are then those of the new coefficients, without the noise
        /// terms in the residual. The scores and error reduction ratios remain those of the search.
        fn els(noise: NoiseModel) => narx.noise = Some(noise);
    }

    /// Gives one input or output lags of its own.
    #[must_use]
    pub fn lag(mut self, column: impl Into<String>, lags: impl IntoIterator<Item = usize>) -> Self {
        self.narx.lags.of_columns.push((column.into(), LagList::new(lags)));
        self
    }

    fit_setters!();

    /// Finds the best models of each output of `table`.
    pub fn fit(&self, table: &Table<'_>) -> Result<SystemReport> {
        self.identify(table, None)
    }

    /// As [`fit`](Self::fit), but the best size is the one whose free run on `validation` has the
    /// least error, whatever the criterion says.
    pub fn fit_validated(&self, table: &Table<'_>, validation: &Table<'_>) -> Result<SystemReport> {
        self.identify(table, Some(validation))
    }

    fn identify(&self, table: &Table<'_>, validation: Option<&Table<'_>>) -> Result<SystemReport> {
        self.options.run_other("a difference equation", Some(table), |recipe, settings, devices| {
            fit_narx(table, validation, &self.narx, recipe, settings, devices)
        })
    }
}
