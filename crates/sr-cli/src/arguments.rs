//! The command line.

use std::io;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use sr_engine::{
    Criterion, Device, Format, Intercept, Missing, Model, Precision, Strategy, Table, TableReader,
};

use crate::failure::Failure;

/// Finds the few terms that explain a table, and proves that no other set of that size fits better.
#[derive(Parser)]
#[command(name = "sr", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find an equation for one column
    Fit(Box<Fit>),
    /// Apply a saved model to a table, and print the predictions as CSV
    Predict(Predict),
    /// Print a saved model as an equation or as code
    Export {
        /// A file from `sr fit --output`, or - for standard input
        model: PathBuf,
        /// The language to print
        #[arg(long, default_value = "text", value_parser = one_of(Format::ALL))]
        format: Format,
    },
    /// List the GPU adapters
    Devices {
        /// Run every kernel in every precision against known answers
        #[arg(long)]
        test: bool,
    },
}

#[derive(Args)]
pub struct Data {
    /// A table of delimited text, or - for standard input
    data: PathBuf,
    /// The character between cells, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Table")]
    delimiter: Option<char>,
    /// The decimal mark, "." or "," [default: detected]
    #[arg(long, value_name = "CHAR", help_heading = "Table")]
    decimal: Option<char>,
}

#[derive(Args)]
pub struct Predict {
    /// A file from `sr fit --output`, or - for standard input
    pub model: PathBuf,
    #[command(flatten)]
    pub data: Data,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    #[command(flatten)]
    pub data: Data,
    /// The column to explain
    #[arg(long, value_name = "COL")]
    pub target: String,
    /// Save the best model
    #[arg(long, value_name = "MODEL")]
    pub output: Option<PathBuf>,

    /// The columns to build terms from [default: all that have no other role]
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub ignore: Vec<String>,
    /// Columns whose numbers stand for categories
    #[arg(long, value_name = "A,B", help_heading = "Table")]
    pub categorical: Vec<String>,
    /// The column of row weights
    #[arg(long, value_name = "COL", help_heading = "Table")]
    pub weights: Option<String>,
    /// What to do with incomplete rows
    #[arg(long, default_value = "drop", value_parser = one_of(Missing::ALL), help_heading = "Table")]
    pub missing: Missing,

    /// All monomials up to this total degree; 0 for none
    #[arg(long, value_name = "D", default_value_t = 2, help_heading = "Library")]
    pub degree: usize,
    /// The most variables in one monomial
    #[arg(long, value_name = "N", help_heading = "Library")]
    pub interactions: Option<usize>,
    /// Add f(x) of each feature
    #[arg(long, value_name = "log,exp", value_delimiter = ',', help_heading = "Library")]
    pub functions: Vec<String>,
    /// Add x/y of each pair of features
    #[arg(long, help_heading = "Library")]
    pub ratios: bool,
    /// Add one candidate, such as "x/(1+x)"; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, help_heading = "Library")]
    pub term: Vec<String>,
    /// Whether the constant is a candidate, forced or absent
    #[arg(long, default_value = "auto", value_parser = one_of(Intercept::ALL), help_heading = "Library")]
    pub intercept: Intercept,

    /// How subsets are searched
    #[arg(long, default_value = "auto", value_parser = one_of(Strategy::ALL), help_heading = "Search")]
    pub strategy: Strategy,
    /// The smallest size, the constant included
    #[arg(long, value_name = "K", default_value_t = 1, help_heading = "Search")]
    pub min_terms: usize,
    /// The largest size, the constant included [default: 8, or --min-terms if that is more]
    #[arg(long, value_name = "K", help_heading = "Search")]
    pub max_terms: Option<usize>,
    /// Models kept of each size
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Search")]
    pub top: usize,
    /// How sizes are compared
    #[arg(long, default_value = "ebic", value_parser = one_of(Criterion::ALL), help_heading = "Search")]
    pub criterion: Criterion,
    /// The penalty on squared coefficients
    #[arg(long, value_name = "A", default_value_t = 0.0, help_heading = "Search")]
    pub ridge: f64,
    /// Stop searching after this long, and print the best models so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Search")]
    pub time_limit: Option<Duration>,

    /// auto, cpu, gpu, or gpu:N as `sr devices` lists them
    #[arg(long, default_value = "auto", help_heading = "Devices")]
    pub device: Device,
    /// The arithmetic of a GPU's screen; it never changes the model
    #[arg(long, default_value = "auto", value_parser = one_of(Precision::ALL), help_heading = "Devices")]
    pub precision: Precision,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", help_heading = "Devices")]
    pub threads: Option<usize>,
    /// The seed of random choices; no strategy of a linear fit makes any
    #[arg(long, value_name = "N", hide = true)]
    seed: Option<u64>,
}

fn one_of<T>(values: &[T]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Copy + Into<&'static str> + FromStr<Err = sr_engine::Error> + Send + Sync + 'static,
{
    PossibleValuesParser::new(values.iter().map(|&value| value.into())).try_map(|name| name.parse())
}

fn delimiter(text: &str) -> Result<char, String> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "expected one character, or \"tab\"".to_owned()),
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err("expected a number of seconds, 0 or more".to_owned()),
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

impl Data {
    /// Whether writing to `path` would replace the table.
    pub fn is_at(&self, path: &Path) -> bool {
        let resolved = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
        resolved(&self.data).is_some_and(|data| Some(data) == resolved(path))
    }

    pub fn read(&self) -> sr_engine::Result<Table<'static>> {
        let mut reader = TableReader::new();
        if let Some(delimiter) = self.delimiter {
            reader = reader.delimiter(delimiter);
        }
        if let Some(decimal) = self.decimal {
            reader = reader.decimal(decimal);
        }
        if is_standard_input(&self.data) {
            reader.read("standard input", io::stdin().lock())
        } else {
            reader.open(&self.data)
        }
    }
}

pub fn read_model(path: &Path) -> Result<Model, Failure> {
    if !is_standard_input(path) {
        return Ok(sr_engine::load_model(path)?);
    }
    let complain = |error: &dyn std::fmt::Display| Failure::Run(format!("standard input: {error}"));
    let text = io::read_to_string(io::stdin()).map_err(|error| complain(&error))?;
    Model::from_json(&text).map_err(|error| complain(&error))
}

/// The names in lists such as `A,B`. A list that is itself a column's name stays whole.
pub fn column_names<'a>(lists: &'a [String], table: &Table<'_>) -> Vec<&'a str> {
    let split = |list: &'a String| match table.names().any(|name| name == list) {
        true => vec![list.as_str()],
        false => list.split(',').map(str::trim).collect(),
    };
    lists.iter().flat_map(split).collect()
}
