//! The settings that every kind of fit has, and their setters.

use std::fmt;
use std::time::Duration;

use sr_io::internal::LABEL_GUESSES;

use sr_core::internal::{Devices, Monitor, ProgressCallback, Recipe, Settings, check_settings};
use sr_core::{CancelHandle, Library};
use sr_model::Result;

use crate::Engine;

/// A builder holds these in a field `options`, and gets their setters from [`fit_setters`].
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) recipe: Recipe,
    pub(crate) settings: Settings,
    pub(crate) engine: Engine,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) cancel: CancelHandle,
    pub(crate) progress: Option<ProgressCallback>,
}

impl Options {
    pub(crate) fn new(target: &str) -> Self {
        Self {
            recipe: Recipe { guesses: Some(LABEL_GUESSES), ..Recipe::new(target, Library::new()) },
            settings: Settings::default(),
            engine: Engine::new(),
            time_limit: None,
            cancel: CancelHandle::new(),
            progress: None,
        }
    }

    /// Checks the settings, starts the clock of the time limit, and does `work` on the engine's devices.
    pub(crate) fn run<T>(
        &self,
        work: impl FnOnce(&Recipe, &Settings, Devices<'_>) -> Result<T>,
    ) -> Result<T> {
        check_settings(&self.settings)?;
        let monitor = Monitor::new(self.cancel.clone(), self.time_limit, self.progress.clone());
        self.engine.run(&monitor, |devices| work(&self.recipe, &self.settings, devices))
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("roles", &self.recipe.roles)
            .field("library", &self.recipe.library)
            .field("settings", &self.settings)
            .field("engine", &self.engine)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}

pub(crate) fn names(columns: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    columns.into_iter().map(Into::into).collect()
}

/// The public setters of [`Options`], for the inside of a builder's `impl`.
macro_rules! fit_setters {
    () => {
        /// The candidate terms.
        #[must_use]
        pub fn library(mut self, library: $crate::Library) -> Self {
            self.options.recipe.library = library;
            self
        }

        /// Columns to build no candidates from.
        #[must_use]
        pub fn ignore(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
            self.options.recipe.roles.ignore = $crate::options::names(columns);
            self
        }

        /// Columns to treat as categories although they hold numbers.
        #[must_use]
        pub fn categorical(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
            self.options.recipe.roles.categorical = $crate::options::names(columns);
            self
        }

        /// The column of weights w in Σw·e². Rows of weight 0 are dropped.
        #[must_use]
        pub fn weights(mut self, column: impl Into<String>) -> Self {
            self.options.recipe.roles.weights = Some(column.into());
            self
        }

        /// What happens to incomplete rows.
        #[must_use]
        pub fn missing(mut self, missing: $crate::Missing) -> Self {
            self.options.recipe.roles.missing = missing;
            self
        }

        /// The role of the constant term.
        #[must_use]
        pub fn intercept(mut self, intercept: $crate::Intercept) -> Self {
            self.options.settings.intercept = intercept;
            self
        }

        /// How subsets are searched.
        #[must_use]
        pub fn strategy(mut self, strategy: $crate::Strategy) -> Self {
            self.options.settings.strategy = strategy;
            self
        }

        /// How sizes are compared.
        #[must_use]
        pub fn criterion(mut self, criterion: $crate::Criterion) -> Self {
            self.options.settings.criterion = criterion;
            self
        }

        /// The smallest size, the constant included. By default 1.
        #[must_use]
        pub fn min_terms(mut self, terms: usize) -> Self {
            self.options.settings.min_terms = terms;
            self
        }

        /// The largest size, the constant included. By default 8, and 15 for [`Narx`](crate::Narx).
        #[must_use]
        pub fn max_terms(mut self, terms: usize) -> Self {
            self.options.settings.max_terms = terms;
            self
        }

        /// How many models of each size to keep. By default 1.
        #[must_use]
        pub fn top(mut self, models: usize) -> Self {
            self.options.settings.top = models;
            self
        }

        /// Adds `penalty`·‖β‖² to what search and fit minimise. The constant is not penalised.
        #[must_use]
        pub fn ridge(mut self, penalty: f64) -> Self {
            self.options.settings.ridge = penalty;
            self
        }

        /// The terms that [`Strategy::Aols`](crate::Strategy::Aols) adds in a round: its L. By default 1.
        #[must_use]
        pub fn aols_picks(mut self, terms: usize) -> Self {
            self.options.settings.aols_picks = terms;
            self
        }

        /// The norm of the residual at which [`Strategy::Aols`](crate::Strategy::Aols) stops. By default 1e-9.
        #[must_use]
        pub fn aols_threshold(mut self, norm: f64) -> Self {
            self.options.settings.aols_threshold = norm;
            self
        }

        /// Prior knowledge, which every model keeps to.
        #[must_use]
        pub fn rules(mut self, rules: $crate::Rules) -> Self {
            self.options.settings.rules = rules;
            self
        }

        /// The folds of [`Criterion::Cv`](crate::Criterion::Cv). By default 10, or one for each row or
        /// group if those are fewer.
        #[must_use]
        pub fn folds(mut self, folds: usize) -> Self {
            self.options.settings.folds = Some(folds);
            self
        }

        /// How rows are dealt to folds, bootstrap samples and calibration.
        #[must_use]
        pub fn split(mut self, split: $crate::Split) -> Self {
            self.options.settings.split = split;
            self
        }

        /// Deals whole groups instead: the rows that have one value in `column`.
        #[must_use]
        pub fn split_by(mut self, column: impl Into<String>) -> Self {
            self.options.recipe.roles.split_by = Some(column.into());
            self
        }

        /// Repeats the search on so many bootstrap samples, for [`Report::stability`](crate::Report::stability).
        #[must_use]
        pub fn bootstrap(mut self, samples: usize) -> Self {
            self.options.settings.bootstrap = samples;
            self
        }

        /// Keeps this share of the rows from the fit, and calibrates
        /// [`Band::Conformal`](crate::Band::Conformal) on them. Of a dynamic system they are the last rows,
        /// and the best system is calibrated one step ahead.
        #[must_use]
        pub fn calibration(mut self, share: f64) -> Self {
            self.options.settings.calibration = share;
            self
        }

        /// The seed of all that is drawn at random: starts of nonlinear parameters, the rows that a
        /// screen reads, folds and samples. By default 0.
        #[must_use]
        pub fn seed(mut self, seed: u64) -> Self {
            self.options.settings.seed = seed;
            self
        }

        /// The devices to run on.
        #[must_use]
        pub fn engine(mut self, engine: &$crate::Engine) -> Self {
            self.options.engine = engine.clone();
            self
        }

        /// Ends the search after this long, with the best models so far. Reading the rows always
        /// finishes, and so does the first greedy pass unless it is slow.
        #[must_use]
        pub fn time_limit(mut self, limit: std::time::Duration) -> Self {
            self.options.time_limit = Some(limit);
            self
        }

        /// Lets another thread end the search.
        #[must_use]
        pub fn cancel_handle(mut self, handle: &$crate::CancelHandle) -> Self {
            self.options.cancel = handle.clone();
            self
        }

        /// Calls `callback` about ten times a second during long stages, from any thread.
        #[must_use]
        pub fn on_progress(
            mut self,
            callback: impl Fn(&$crate::Progress) + Send + Sync + 'static,
        ) -> Self {
            self.options.progress = Some(std::sync::Arc::new(callback));
            self
        }
    };
}
pub(crate) use fit_setters;
