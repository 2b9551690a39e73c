//! The settings that every kind of fit has, and their setters.

use std::fmt;
use std::time::Duration;

use sr_core::internal::{
    Devices, Monitor, ProgressCallback, Recipe, Settings, check_plain, check_settings,
};
use sr_core::{CancelHandle, Library};
use sr_io::internal::LABEL_GUESSES;
use sr_model::{Errors, Result, Table};

use crate::Engine;

/// A builder holds these in a field `options`, and gets their setters from [`fit_setters`].
#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) recipe: Recipe,
    pub(crate) settings: Settings,
    /// Unless they are given, they depend on the library.
    pub(crate) errors: Option<Errors>,
    /// Unless it is given, it is that of the settings, which depends on the kind of fit.
    pub(crate) max_terms: Option<usize>,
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
            errors: None,
            max_terms: None,
            engine: Engine::new(),
            time_limit: None,
            cancel: CancelHandle::new(),
            progress: None,
        }
    }

    /// The settings, with the defaults that depend on the library and the kind of fit.
    pub(crate) fn settled(&self) -> Settings {
        let usual = if self.recipe.library.discovers() { Errors::Auto } else { Errors::Absolute };
        let max_terms = self.max_terms.unwrap_or(self.settings.max_terms);
        let must_prove = self.settings.prove != sr_core::Prove::Auto
            && self.recipe.library.is_fixed_and_linear();
        let strategy = match self.settings.strategy {
            sr_core::Strategy::Auto if must_prove => sr_core::Strategy::Exhaustive,
            given => given,
        };
        Settings {
            errors: self.errors.unwrap_or(usual),
            max_terms,
            strategy,
            ..self.settings.clone()
        }
    }

    /// Checks the settings, starts the clock of the time limit, and does `work` on the engine's devices.
    pub(crate) fn run<T>(
        &self,
        work: impl FnOnce(&Recipe, &Settings, Devices<'_>) -> Result<T>,
    ) -> Result<T> {
        let settings = self.settled();
        check_settings(&settings)?;
        let monitor = Monitor::new(self.cancel.clone(), self.time_limit, self.progress.clone());
        let outcome = self.engine.run(&monitor, |devices| work(&self.recipe, &settings, devices));
        // A formula is read as the library's one term.
        outcome.map_err(|error| {
            if error.setting() == Some("term") && self.recipe.library.is_just_formula() {
                error.blaming("formula")
            } else {
                error
            }
        })
    }

    /// The same for a `fit` of another kind than a plain one of a `table` in memory.
    pub(crate) fn run_other<T>(
        &self,
        fit: &str,
        table: Option<&Table<'_>>,
        work: impl FnOnce(&Recipe, &Settings, Devices<'_>) -> Result<T>,
    ) -> Result<T> {
        check_plain(table, &self.recipe, &self.settings, fit)?;
        self.run(work)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("roles", &self.recipe.roles)
            .field("library", &self.recipe.library)
            .field("settings", &self.settled())
            .field("engine", &self.engine)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}

pub(crate) fn names(columns: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    columns.into_iter().map(Into::into).collect()
}

/// Declares the public setters of a builder, each as `fn name(argument: Type) => field = value;`.
macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident($argument:ident: $type:ty)
        => $($field:ident).+ = $value:expr;)+) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(mut self, $argument: $type) -> Self {
            self.$($field).+ = $value;
            self
        }
    )+};
}

/// The public setters of [`Options`], for the inside of a builder's `impl`.
macro_rules! fit_setters {
    () => {
        $crate::options::setters! {
            /// The candidate terms.
            fn library(library: $crate::Library) => options.recipe.library = library;
            /// Columns to build no candidates from.
            fn ignore(columns: impl IntoIterator<Item = impl Into<String>>)
                => options.recipe.roles.ignore = $crate::options::names(columns);
            /// Columns to treat as categories although they hold numbers.
            fn categorical(columns: impl IntoIterator<Item = impl Into<String>>)
                => options.recipe.roles.categorical = $crate::options::names(columns);
            /// The column of weights w in Σw·e², or an expression of columns. Rows of weight 0 are dropped.
            fn weights(column: impl Into<String>)
                => options.recipe.roles.weights = Some(column.into());
            /// Known standard deviations: a column, an expression of columns, or one number. Standard errors then
            /// follow from them and not from the residual, and a model has its [χ²](crate::Model::chi_square).
            /// A dynamic fit refuses it.
            fn sigma(expression: impl Into<String>)
                => options.recipe.roles.sigma = Some(expression.into());
            /// Fits only the rows that keep each of these `conditions`, such as `state=treated` or `Re>4000`.
            /// A dynamic fit refuses it.
            fn r#where(conditions: impl IntoIterator<Item = impl Into<String>>)
                => options.recipe.roles.conditions = $crate::options::names(conditions);
            /// Gives each level of `column` constants of its own, in one form for all. A dynamic fit refuses it.
            fn per(column: impl Into<String>) => options.recipe.roles.per = Some(column.into());
            /// The constants that those groups share: parameters by name, and coefficients by their terms.
            fn shared(names: impl IntoIterator<Item = impl Into<String>>)
                => options.settings.shared = $crate::options::names(names);
            /// What the fit minimises. A dynamic fit has only squared errors.
            fn loss(loss: $crate::Loss) => options.settings.loss = loss;
            /// What happens to incomplete rows.
            fn missing(missing: $crate::Missing) => options.recipe.roles.missing = missing;
            /// The role of the constant term.
            fn intercept(intercept: $crate::Intercept) => options.settings.intercept = intercept;
            /// How subsets are searched.
            fn strategy(strategy: $crate::Strategy) => options.settings.strategy = strategy;
            /// What an exact search must prove. Anything but the default makes the strategy `Auto` exhaustive.
            fn prove(prove: $crate::Prove) => options.settings.prove = prove;
            /// How sizes are compared.
            fn criterion(criterion: $crate::Criterion) => options.settings.criterion = criterion;
            /// The smallest size, the constant included. By default 1.
            fn min_terms(terms: usize) => options.settings.min_terms = terms;
            /// The largest size, the constant included. By default 8, and for [`Narx`](crate::Narx) 15, or 40 under `auto`.
            fn max_terms(terms: usize) => options.max_terms = Some(terms);
            /// How many models of each size to keep. By default 1.
            fn top(models: usize) => options.settings.top = models;
            /// Adds `penalty`·‖β‖² to what search and fit minimise. The constant is not penalised.
            fn ridge(penalty: f64) => options.settings.ridge = penalty;
            /// The terms that [`Strategy::Aols`](crate::Strategy::Aols) adds in a round: its L. By default 1.
            fn aols_picks(terms: usize) => options.settings.aols_picks = terms;
            /// The norm of the residual at which [`Strategy::Aols`](crate::Strategy::Aols) stops. By default 1e-9.
            fn aols_threshold(norm: f64) => options.settings.aols_threshold = norm;
            /// Whether errors have one size, or are in proportion to the value. By default
            /// [`Errors::Auto`](crate::Errors::Auto) in a discovery, and else absolute.
            fn errors(errors: $crate::Errors) => options.errors = Some(errors);
            /// Multiplies the counted work of a [discovery](crate::Library::discover) or a [formula](crate::Library::formula). By default 1.
            fn effort(effort: f64) => options.settings.effort = effort;
            /// Takes this row of [`Report::models`](crate::Report::models), counted from 1, in place of the
            /// chosen model. Of a system, each equation takes it.
            fn pick(row: usize) => options.settings.pick = Some(row);
            /// Prior knowledge, which every model keeps to.
            fn rules(rules: $crate::Rules) => options.settings.rules = rules;
            /// The folds of [`Criterion::Cv`](crate::Criterion::Cv). By default 10, or one for each row or
            /// group if those are fewer.
            fn folds(folds: usize) => options.settings.folds = Some(folds);
            /// How rows are dealt to folds, bootstrap samples and calibration.
            fn split(split: $crate::Split) => options.settings.split = split;
            /// Deals whole groups instead: the rows that have one value in `column`.
            fn split_by(column: impl Into<String>)
                => options.recipe.roles.split_by = Some(column.into());
            /// Repeats the search on so many bootstrap samples, for [`Report::stability`](crate::Report::stability).
            fn bootstrap(samples: usize) => options.settings.bootstrap = samples;
            /// Keeps this share of the rows from the fit, and calibrates
            /// [`Band::Conformal`](crate::Band::Conformal) on them. Of a dynamic system they are the last rows,
            /// and the best system is calibrated one step ahead.
            fn calibration(share: f64) => options.settings.calibration = share;
            /// The seed of all that is drawn at random: starts of nonlinear parameters, the rows that a
            /// screen reads, folds and samples. By default 0.
            fn seed(seed: u64) => options.settings.seed = seed;
            /// The devices to run on.
            fn engine(engine: &$crate::Engine) => options.engine = engine.clone();
            /// Ends the search after this long, with the best models so far. Reading the rows always
            /// finishes, and so does the first greedy pass unless it is slow.
            fn time_limit(limit: std::time::Duration) => options.time_limit = Some(limit);
            /// Lets another thread end the search.
            fn cancel_handle(handle: &$crate::CancelHandle) => options.cancel = handle.clone();
            /// Calls `callback` about ten times a second during long stages, from any thread.
            fn on_progress(callback: impl Fn(&$crate::Progress) + Send + Sync + 'static)
                => options.progress = Some(std::sync::Arc::new(callback));
        }
    };
}
pub(crate) use {fit_setters, setters};
