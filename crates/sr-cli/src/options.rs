//! The options that every command that fits shares, and how they reach a builder.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args};
use sr_engine::internal::ParameterBounds;
use sr_engine::{
    Criterion, Device, Engine, Errors, Intercept, Library, Loss, Missing, Precision, Prove,
    Screening, Split, Strategy,
};

use crate::arguments::Data;
use crate::rules::RuleOptions;
use crate::values::{UnitSource, column_unit, level, one_of, parameter, seconds};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct FitOptions {
    #[command(flatten)]
    pub data: Data,
    /// Save the best model
    #[arg(long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// Write one self-contained page with the equation, its rivals and plots
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// The columns to build terms from [default: all that have no other role]
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub ignore: Vec<String>,
    /// Columns whose numbers stand for categories
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub categorical: Vec<String>,
    /// Fit only the rows that keep this, such as state=treated or "Re>4000"; repeatable
    #[arg(
        long = "where",
        value_name = "CONDITION",
        allow_hyphen_values = true,
        help_heading = "Table"
    )]
    pub conditions: Vec<String>,
    /// The row weights: a column, or an expression such as "1/x^2"
    #[arg(long, value_name = "EXPR", help_heading = "Table")]
    pub weights: Option<String>,
    /// Known standard deviations: a column, an expression or a number
    #[arg(long, value_name = "EXPR", help_heading = "Table")]
    pub sigma: Option<String>,
    /// What is minimised: huber resists outliers, logistic fits two levels, and poisson counts
    #[arg(long, default_value = "squared", value_parser = one_of(Loss::ALL), help_heading = "Table")]
    pub loss: Loss,
    /// Errors of one size, or in proportion to the value [default: absolute, with --discover auto]
    #[arg(long, value_parser = one_of(Errors::ALL), help_heading = "Table")]
    pub errors: Option<Errors>,
    /// What to do with incomplete rows
    #[arg(long, default_value = "drop", value_parser = one_of(Missing::ALL), help_heading = "Table")]
    pub missing: Missing,

    /// Fit just this, such as "Vm*conc/(K+conc)"; a name that is no column is a constant
    #[arg(
        long,
        value_name = "EXPR",
        allow_hyphen_values = true,
        help_heading = "Formulas and groups"
    )]
    pub formula: Option<String>,
    /// Give each level of this column constants of its own
    #[arg(long, value_name = "COL", help_heading = "Formulas and groups")]
    pub per: Option<String>,
    /// The constants, or the terms of the coefficients, that all groups share
    #[arg(
        long,
        value_name = "A,B",
        allow_hyphen_values = true,
        help_heading = "Formulas and groups"
    )]
    pub shared: Vec<String>,

    /// A column's unit, such as p=kPa or "g=m/s^2", or "file" for the file's row of units; repeatable
    #[arg(long, value_name = "COL=UNIT", value_parser = column_unit, help_heading = "Units")]
    pub unit: Vec<UnitSource>,
    /// No constant may have a dimension
    #[arg(long, requires = "unit", help_heading = "Units")]
    pub dimensionless: bool,

    /// Search forms with constants inside them, such as a*x/(b+x)
    #[arg(long, help_heading = "Discovery")]
    pub discover: bool,
    /// Multiplies the counted work of --discover or --formula
    #[arg(long, value_name = "X", default_value_t = 1.0, help_heading = "Discovery")]
    pub effort: f64,

    /// All monomials up to this total degree; 0 for none
    #[arg(long, value_name = "D", default_value_t = 2, help_heading = "Library")]
    pub degree: usize,
    /// The most variables in one monomial
    #[arg(long, value_name = "N", help_heading = "Library")]
    pub interactions: Option<usize>,
    /// Add f(x) of each feature; with --discover, the functions that a form may have
    #[arg(long, value_name = "log,exp", value_delimiter = ',', help_heading = "Library")]
    pub functions: Vec<String>,
    /// Add x/y of each pair of features
    #[arg(long, help_heading = "Library")]
    pub ratios: bool,
    /// Add one candidate, such as "x/(1+x)"; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Library")]
    pub term: Vec<String>,
    /// A nonlinear parameter of the terms, such as E=1000..20000 or k=1e-6..1:log; repeatable
    #[arg(long, value_name = "NAME=LO..HI[:log]", value_parser = parameter, help_heading = "Library")]
    pub param: Vec<ParameterBounds>,
    /// Add products of powers, and combinations of features by operators up to this depth (at most 3)
    #[arg(long, value_name = "DEPTH", default_value_t = 0, help_heading = "Library")]
    pub expand: usize,
    /// How the library is thinned before the search [default with --expand: sis]
    #[arg(long, value_parser = one_of(Screening::ALL), help_heading = "Library")]
    pub screen: Option<Screening>,
    /// Whether the constant is a candidate, forced or absent
    #[arg(long, default_value = "auto", value_parser = one_of(Intercept::ALL), help_heading = "Library")]
    pub intercept: Intercept,

    /// How subsets are searched
    #[arg(long, default_value = "auto", value_parser = one_of(Strategy::ALL), help_heading = "Search")]
    pub strategy: Strategy,
    /// Prove the best model of each size, or only the chosen one, however long it takes
    #[arg(long, default_value = "auto", value_parser = one_of(Prove::ALL), help_heading = "Search")]
    pub prove: Prove,
    /// The smallest size, the constant included
    #[arg(long, value_name = "K", default_value_t = 1, help_heading = "Search")]
    pub min_terms: usize,
    /// The largest size, the constant included [default: 8, for narx 15, or --min-terms if that is more]
    #[arg(long, value_name = "K", help_heading = "Search")]
    pub max_terms: Option<usize>,
    /// Models kept of each size
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Search")]
    pub top: usize,
    /// Report and save this row of the table of models, counted from 1, in place of the chosen one
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub pick: Option<usize>,
    /// How sizes are compared
    #[arg(long, default_value = "ebic", value_parser = one_of(Criterion::ALL), help_heading = "Search")]
    pub criterion: Criterion,
    /// The penalty on squared coefficients
    #[arg(long, value_name = "A", default_value_t = 0.0, help_heading = "Search")]
    pub ridge: f64,
    /// The terms that aols adds in a round
    #[arg(long, value_name = "L", default_value_t = 1, help_heading = "Search")]
    pub aols_picks: usize,
    /// The norm of the residual at which aols stops
    #[arg(long, value_name = "NORM", default_value = "1e-9", help_heading = "Search")]
    pub aols_threshold: f64,
    /// The seed of all that is drawn at random: starts of parameters, screened rows, folds and samples
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub seed: u64,
    /// Stop searching after this long, and print the best models so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Search")]
    pub time_limit: Option<Duration>,

    /// The folds of --criterion cv [default: 10]
    #[arg(long, value_name = "K", help_heading = "Validation")]
    pub folds: Option<usize>,
    /// How rows are dealt to folds and samples; auto is random for fit, and contiguous for narx and ode
    #[arg(long, default_value = "auto", value_parser = one_of(Split::ALL), help_heading = "Validation")]
    pub split: Split,
    /// Deal whole groups instead: the rows with one value in this column
    #[arg(long, value_name = "COL", help_heading = "Validation")]
    pub split_by: Option<String>,
    /// Repeat the search on so many bootstrap samples, and say how often each term is chosen
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Validation")]
    pub bootstrap: usize,
    /// Keep this share of the rows from the fit, and calibrate conformal bands on them
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, help_heading = "Validation")]
    pub calibration: f64,
    /// Score the models on this table, which has no say in their choice
    #[arg(long, value_name = "DATA", help_heading = "Validation")]
    pub test: Option<PathBuf>,
    /// Show the coefficients' t intervals at this level [in JSON by default: 0.95]
    #[arg(long, value_name = "LEVEL", value_parser = level, help_heading = "Validation")]
    pub interval: Option<f64>,

    /// auto, cpu, gpu, gpu:N as `sr devices` lists them, or several, as in cpu,gpu:0,1
    #[arg(long, default_value = "auto", help_heading = "Devices")]
    pub device: Device,
    /// The arithmetic of a GPU's screen; it never changes the model
    #[arg(long, default_value = "auto", value_parser = one_of(Precision::ALL), help_heading = "Devices")]
    pub precision: Precision,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", help_heading = "Devices")]
    pub threads: Option<usize>,
    /// Show each choice of device, with its predicted and measured time
    #[arg(long, help_heading = "Devices")]
    pub explain: bool,
    /// Let this run correct the rates that `sr tune` keeps
    #[arg(long, help_heading = "Devices")]
    pub learn: bool,

    #[command(flatten)]
    pub rules: RuleOptions,
}

/// Keeps from the help of a dynamic fit the options that it can only refuse.
pub fn hide_plain_options(option: Arg) -> Arg {
    const PLAIN: &str =
        "conditions sigma loss errors per shared unit dimensionless increasing decreasing response";
    let is_plain = PLAIN.split(' ').any(|id| option.get_id() == id);
    if is_plain { option.hide(true) } else { option }
}

impl FitOptions {
    /// Whether its rows must be in memory.
    pub fn needs_rows(&self) -> bool {
        self.criterion == Criterion::Cv
            || self.bootstrap > 0
            || self.calibration > 0.0
            || self.sigma.is_some()
            || self.per.is_some()
            || !self.conditions.is_empty()
            || self.loss != Loss::Squared
            || self.errors.is_some_and(|errors| errors != Errors::Absolute)
    }

    pub fn library(&self) -> Library {
        let mut library = Library::new()
            .degree(self.degree)
            .ratios(self.ratios)
            .expand(self.expand)
            .discover(self.discover)
            .dimensionless(self.dimensionless)
            .functions(self.functions.iter().map(|name| name.trim()));
        if let Some(variables) = self.interactions {
            library = library.interactions(variables);
        }
        if let Some(formula) = &self.formula {
            library = library.formula(formula);
        }
        for source in &self.unit {
            library = match source {
                UnitSource::File => library.file_units(true),
                UnitSource::Given(column, unit) => library.unit(column, unit),
            };
        }
        if let Some(screening) = self.screen {
            library = library.screen(screening);
        }
        for &ParameterBounds { ref name, low, high, logarithmic } in &self.param {
            let add = if logarithmic { Library::log_param } else { Library::param };
            library = add(library, name, low..=high);
        }
        self.term.iter().fold(library, Library::term)
    }

    pub fn engine(&self) -> Engine {
        let engine = Engine::new()
            .device(self.device.clone())
            .precision(self.precision)
            .explain(self.explain)
            .learn(self.learn);
        match self.threads {
            Some(threads) => engine.threads(threads),
            None => engine,
        }
    }
}

/// `builder` with every option of a [`Session`](crate::session::Session) but the features.
/// It is a macro because the builders share their setters' names, and no trait.
macro_rules! configured {
    ($builder:expr, $session:expr, $default_max_terms:expr) => {{
        let (options, table) = ($session.options, &$session.table);
        let display = $session.display.clone();
        let mut builder = $builder
            .library(options.library())
            .ignore($crate::arguments::column_names(&options.ignore, table))
            .categorical($crate::arguments::column_names(&options.categorical, table))
            .missing(options.missing)
            .r#where(&options.conditions)
            .shared(options.shared.iter().flat_map(|list| $crate::rules::terms(list)))
            .loss(options.loss)
            .intercept(options.intercept)
            .strategy(options.strategy)
            .prove(options.prove)
            .criterion(options.criterion)
            .min_terms(options.min_terms)
            .max_terms(options.max_terms.unwrap_or(options.min_terms.max($default_max_terms)))
            .top(options.top)
            .rules(options.rules.rules())
            .split(options.split)
            .bootstrap(options.bootstrap)
            .calibration(options.calibration)
            .seed(options.seed)
            .effort(options.effort)
            .ridge(options.ridge)
            .aols_picks(options.aols_picks)
            .aols_threshold(options.aols_threshold)
            .engine(&options.engine())
            .cancel_handle(&$session.cancel)
            .on_progress(move |progress| display.show(progress));
        if let Some(column) = &options.weights {
            builder = builder.weights(column);
        }
        if let Some(expression) = &options.sigma {
            builder = builder.sigma(expression);
        }
        if let Some(column) = &options.per {
            builder = builder.per(column);
        }
        if let Some(errors) = options.errors {
            builder = builder.errors(errors);
        }
        if let Some(row) = options.pick {
            builder = builder.pick(row);
        }
        if let Some(folds) = options.folds {
            builder = builder.folds(folds);
        }
        if let Some(column) = &options.split_by {
            builder = builder.split_by(column);
        }
        if let Some(limit) = options.time_limit {
            builder = builder.time_limit(limit);
        }
        builder
    }};
}
pub(crate) use configured;
