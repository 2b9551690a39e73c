//! Terms, least squares, subset selection and models for `sr`.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

mod backend;
mod candidates;
mod choice;
mod combinations;
mod data;
mod error;
mod estimate;
mod found;
mod generate;
mod gram;
mod inputs;
mod job;
mod judge;
mod large;
mod linalg;
mod model;
mod moments;
mod monitor;
mod narx;
mod nonlinear;
mod ode;
mod prepared;
mod problem;
mod products;
mod raw;
mod report;
mod resample;
mod rules;
mod scorer;
mod search;
mod settings;
mod shortlist;
mod strategy;
mod stream;
mod system;
mod table;
mod term;
mod text;
mod tiles;
mod wide;
mod wire;
mod workers;

/// With the standard hash, look-ups would take a tenth of a wide fit.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

pub use choice::Choice;
pub use data::Library;
pub use error::{Error, ErrorKind, Result};
pub use model::{Band, Format, Model, Parameter, Prediction};
pub use monitor::{CancelHandle, Progress, Stage};
pub use narx::NoiseModel;
pub use nonlinear::BatchFit;
pub use ode::{Derivative, Differentiation};
pub use prepared::{Prepared, SubsetScore};
pub use report::Report;
pub use resample::Stability;
pub use rules::Rules;
pub use settings::{Criterion, Intercept, Missing, Precision, Screening, Split, Strategy};
pub use stream::{RowMoments, RowStream};
pub use system::{ResidualTest, Simulation, System, SystemReport};
pub use table::Table;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::{
        Backend, Batch, Correlator, Devices, ForwardStep, Host, Member, Optimiser, PART_WORK,
        Scanned, Scanner, Screen, Survivor,
    };
    pub use crate::choice::choice;
    pub use crate::combinations::{binomial, unrank};
    pub use crate::data::{Dataset, Factor, LagList, Lags, Roles, RowBlocks, Survey};
    pub use crate::error::{cancelled_reading, data_error, error, setting_error};
    pub use crate::gram::{Gram, Projection, Shift, Side, rounding_shift};
    pub use crate::job::fit;
    pub use crate::linalg::{Aligned, Matrix, ROUNDOFF, absorb, padded, vectorized};
    pub use crate::model::predict_on;
    pub use crate::monitor::{Monitor, ProgressCallback, Tally, lock};
    pub use crate::narx::Identification;
    pub use crate::nonlinear::{
        Bounds, Descender, FIRST_DAMPING, Form, LONGEST_STEP, Landscape, SEARCH_TOLERANCE, Slope,
        Starts, Subset, fit_batch,
    };
    pub use crate::ode::{OdeSettings, fit_ode};
    pub use crate::prepared::{fit_prepared, prepare};
    pub use crate::problem::{MAX_STORED, Problem};
    pub use crate::products::{Accuracy, Correlations, Pass, Power, Products, Series, Tap, Tiling};
    pub use crate::raw::{Mixing, RawColumns};
    pub use crate::report::AnyReport;
    pub use crate::resample::{calibrate, calibrate_system, held_out};
    pub use crate::scorer::score_batch;
    pub use crate::search::{LEAF_SIZE, Leaves, Node, Outlook, Search, Worker};
    pub use crate::settings::{MAX_TERMS, Settings};
    pub use crate::stream::{Part, Partitions, Parts, Recipe, combine_answers, stream_of_parts};
    pub use crate::system::{Saved, predict_one_step_on};
    pub use crate::table::{
        Categories, Column, NO_NUMBER, Origin, as_partition, table_from_file, with_column,
    };
    pub use crate::term::{Binary, Operation, Program, Term, Unary, Variable, parse};
    pub use crate::text::{count, counted, duration, listed, printable, quoted, significant};
    pub use crate::tiles::{
        Cut, Normal, PANEL_ROWS, Panel, Tile, Tiles, Triangle, add_rows, product_error,
    };
    pub use crate::wire::{seal, unseal};
    pub use crate::workers::{Workers, serve, warn_of_worker};
}
