//! The command line.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use sr_engine::internal::{
    PART_BYTES, Saved, load_saved, open_stream, read_saved, setting_error, unpacks_beyond,
};
use sr_engine::{Band, Device, Precision, RowStream, Table, TableReader};

use crate::export::Exporting;
use crate::values::{level, one_of};

/// Finds the equation behind a table: it discovers a form, or proves a set of terms the best of its size.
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
    Fit(Box<crate::fit::Arguments>),
    /// Find a difference equation for each output of a dynamic system
    Narx(Box<crate::narx::Arguments>),
    /// Find a differential equation for each state of a dynamic system
    Ode(Box<crate::ode::Arguments>),
    /// Apply a saved model to a table, and print the predictions as CSV
    Predict(Predict),
    /// Run a saved dynamic system freely from a table's first rows, and print the outputs as CSV
    Simulate(Simulate),
    /// Find the steady states of a saved dynamic system, and its gain, poles and frequency response there
    #[command(alias = "analyze")]
    Analyse(crate::analyse::Arguments),
    /// Print a saved model as an equation or as code
    Export(Exporting),
    /// List the GPU adapters
    Devices {
        /// Run every kernel in every precision against known answers
        #[arg(long)]
        test: bool,
    },
    /// Measure this machine's devices, so that later fits choose among them better
    Tune {
        /// The GPUs to measure beside the CPU: auto for all hardware ones, cpu for none, or gpu:N
        #[arg(long, default_value = "auto")]
        device: Device,
    },
}

#[derive(Args)]
pub struct Data {
    /// A table as delimited text, xlsx, Parquet or npy, each also in gzip, or - for standard input
    #[arg(id = "data", value_name = "DATA")]
    pub path: PathBuf,
    /// The character between cells, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Table")]
    delimiter: Option<char>,
    /// The decimal mark, "." or "," [default: detected]
    #[arg(long, value_name = "CHAR", help_heading = "Table")]
    decimal: Option<char>,
    /// The line that holds the names, or "none" [default: detected]
    #[arg(long, value_name = "LINE", value_parser = header, help_heading = "Table")]
    header: Option<Header>,
    /// A workbook's sheet, by name or number [default: the only one with a table]
    #[arg(long, value_name = "SHEET", help_heading = "Table")]
    sheet: Option<String>,
    /// The encoding of text, such as utf-8, windows-1251 or shift_jis [default: detected]
    #[arg(long, value_name = "LABEL", help_heading = "Table")]
    encoding: Option<String>,
    /// A further spelling of a missing value, such as -999; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Table")]
    na: Vec<String>,
    /// Take a row with too few cells to lack the last ones
    #[arg(long, help_heading = "Table")]
    pad_rows: bool,
}

#[derive(Clone, Copy)]
enum Header {
    Line(u64),
    None,
}

#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    pub applied: Applied,
    /// For a dynamic system, the rows that it predicts before it sees measurements again [default: 1]
    #[arg(long, value_name = "N")]
    pub steps_ahead: Option<usize>,
    /// For a NARX model, test the correlations of its one-step residuals up to this lag
    #[arg(long, value_name = "K")]
    pub residual_lags: Option<usize>,
    /// Make a conformal interval from the model's errors on this table, which its fit must not have seen
    #[arg(long, value_name = "DATA", requires = "interval")]
    pub calibrate: Option<PathBuf>,
    /// cpu, or gpu or gpu:N to evaluate the terms there, for a plain model or one step ahead
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// The arithmetic of a GPU: df64 or, by default, its widest
    #[arg(long, default_value = "auto", value_parser = one_of(Precision::ALL))]
    pub precision: Precision,
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    pub applied: Applied,
    /// Estimate the first state from the record, in place of its noisy first rows
    #[arg(long)]
    pub fit_initial: bool,
}

#[derive(Args)]
pub struct Applied {
    /// A file from `--output`, or - for standard input
    pub model: PathBuf,
    #[command(flatten)]
    pub data: Data,
    /// Add the ends of an interval that holds with this probability, such as 0.95
    #[arg(long, value_name = "LEVEL", value_parser = level)]
    pub interval: Option<f64>,
    /// What the interval is for [default: prediction; for simulate, confidence]
    #[arg(long, value_parser = one_of(Band::ALL), requires = "interval")]
    pub band: Option<Band>,
}

fn delimiter(text: &str) -> Result<char, String> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "expected one character, or \"tab\"".to_owned()),
    }
}

fn header(text: &str) -> Result<Header, &'static str> {
    match text {
        "none" => Ok(Header::None),
        _ => text.parse().map(Header::Line).map_err(|_| "expected a line's number, or \"none\""),
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether both are one ordinary file, or would be once it is written.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    // Some drives, such as RAM disks on Windows, cannot resolve a path.
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let place = |path: &Path| match path.exists() {
        true => resolved(path).filter(|_| path.is_file()),
        false => Some(resolved(std::path::absolute(path).ok()?.parent()?)?.join(path.file_name()?)),
    };
    place(a).is_some_and(|a| Some(a) == place(b))
}

impl Data {
    pub fn read(&self) -> sr_engine::Result<Table<'static>> {
        self.read_alike(&self.path)
    }

    /// Whether it is an ordinary file that holds over so many `bytes` once it is unpacked.
    pub fn is_larger_than(&self, bytes: u64) -> bool {
        !is_standard_input(&self.path) && unpacks_beyond(&self.path, bytes)
    }

    /// The file as a stream, and its first rows.
    pub fn stream(&self) -> sr_engine::Result<(RowStream<'static>, Table<'static>)> {
        if is_standard_input(&self.path) {
            return Err(setting_error("stream", "standard input cannot be read twice"));
        }
        open_stream(&self.reader(), &self.path, PART_BYTES)
    }

    fn reader(&self) -> TableReader {
        let mut reader = TableReader::new().pad_rows(self.pad_rows);
        reader = self.na.iter().fold(reader, |reader, spelling| reader.na(spelling));
        if let Some(label) = &self.encoding {
            reader = reader.encoding(label);
        }
        if let Some(delimiter) = self.delimiter {
            reader = reader.delimiter(delimiter);
        }
        if let Some(decimal) = self.decimal {
            reader = reader.decimal(decimal);
        }
        if let Some(sheet) = &self.sheet {
            reader = reader.sheet(sheet);
        }
        match self.header {
            Some(Header::Line(line)) => reader.header(line),
            Some(Header::None) => reader.no_header(),
            None => reader,
        }
    }

    /// Reads another table with the same options.
    pub fn read_alike(&self, path: &Path) -> sr_engine::Result<Table<'static>> {
        let reader = self.reader();
        if is_standard_input(path) {
            reader.read("standard input", io::stdin().lock())
        } else {
            reader.open(path)
        }
    }
}

pub fn read_model(path: &Path) -> sr_engine::Result<Saved> {
    match is_standard_input(path) {
        true => read_saved("standard input", io::stdin().lock()),
        false => load_saved(path),
    }
}

/// The names in lists such as `A,B`. A list that is itself a column's name stays whole.
pub fn column_names<'a>(lists: &'a [String], table: &Table<'_>) -> Vec<&'a str> {
    let split = |list: &'a String| match table.names().any(|name| name == list) {
        true => vec![list.as_str()],
        false => list.split(',').map(str::trim).collect(),
    };
    lists.iter().flat_map(split).collect()
}
