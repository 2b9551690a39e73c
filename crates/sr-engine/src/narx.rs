//! The fit of difference equations.

use std::ops::RangeInclusive;

use sr_core::internal::NARX_MAX_TERMS;
use sr_dynamics::internal::{AUTO_MAX_TERMS, LagList, NarxSettings, fit_narx};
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
        Self { options, narx: NarxSettings::new(names(outputs)) }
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
        /// The column of times, as numbers or timestamps. The system keeps their [step](crate::System::step), and
        /// no lag crosses an uneven one.
        fn time(column: impl Into<String>) => narx.time = Some(column.into());
        /// Whether the chosen constants are to minimise the error of a free run, which noise on the measured
        /// outputs does not bias.
        fn refine(refine: bool) => narx.refines = refine;
        /// Keeps this last share of the rows from the fit, and chooses the size by a free run on them.
        fn validate(share: f64) => narx.validation_share = Some(share);
    }

    /// Whether free runs of the record choose the lags, the dead time, the kinds of terms and the size.
    #[must_use]
    pub fn auto(mut self, auto: bool) -> Self {
        self.narx.is_auto = auto;
        self.options.settings.max_terms = if auto { AUTO_MAX_TERMS } else { NARX_MAX_TERMS };
        self
    }

    /// Holds every output within `bounds` in a run, as a stop or an overflow does. Either may be infinite.
    #[must_use]
    pub fn limits(mut self, bounds: RangeInclusive<f64>) -> Self {
        self.narx.limits.push((None, bounds.into_inner().into()));
        self
    }

    /// The same for one `output`.
    #[must_use]
    pub fn limits_of(mut self, output: impl Into<String>, bounds: RangeInclusive<f64>) -> Self {
        self.narx.limits.push((Some(output.into()), bounds.into_inner().into()));
        self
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
