//! Libraries of terms, least squares and subset selection for `sr`.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

mod backend;
mod candidates;
mod choice;
mod combinations;
mod data;
mod estimate;
mod found;
mod generate;
mod gram;
mod job;
mod judge;
mod large;
mod linalg;
mod moments;
mod monitor;
mod narx;
mod nonlinear;
mod ode;
mod predict;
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
mod tiles;
mod wide;
mod wire;
mod workers;

/// With the standard hash, look-ups would take a tenth of a wide fit.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

pub use choice::Choice;
pub use data::Library;
pub use monitor::{CancelHandle, Progress, Stage};
pub use narx::NoiseModel;
pub use nonlinear::BatchFit;
pub use prepared::{Prepared, SubsetScore};
pub use report::{Report, SystemReport};
pub use resample::Stability;
pub use rules::Rules;
pub use settings::{Intercept, Missing, Precision, Screening, Split, Strategy};
pub use stream::RowMoments;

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
    pub use crate::gram::{Gram, Projection, Side, rounding_shift};
    pub use crate::job::fit;
    pub use crate::linalg::{Aligned, Matrix, ROUNDOFF, absorb, padded};
    pub use crate::monitor::{Monitor, ProgressCallback, Tally, lock};
    pub use crate::narx::Identification;
    pub use crate::nonlinear::{
        Descender, FIRST_DAMPING, Form, LONGEST_STEP, Landscape, SEARCH_TOLERANCE, Starts, Subset,
        fit_batch,
    };
    pub use crate::ode::{OdeSettings, fit_ode};
    pub use crate::predict::{predict_on, predict_one_step_on};
    pub use crate::prepared::{fit_prepared, prepare};
    pub use crate::problem::{MAX_STORED, Problem};
    pub use crate::products::{Accuracy, Correlations, Pass, Power, Products, Series, Tap, Tiling};
    pub use crate::raw::{Mixing, RawColumns};
    pub use crate::report::AnyReport;
    pub use crate::resample::{calibrate, calibrate_system, held_out};
    pub use crate::scorer::score_batch;
    pub use crate::search::{LEAF_SIZE, Leaves, Node, Outlook, Search, Worker};
    pub use crate::settings::{MAX_TERMS, Settings};
    pub use crate::stream::{Partitions, Recipe, combine_answers};
    pub use crate::tiles::{
        Cut, Normal, PANEL_ROWS, Panel, Tile, Tiles, Triangle, add_rows, product_error,
    };
    pub use crate::wire::{seal, unseal};
    pub use crate::workers::{Workers, serve, warn_of_worker};
}
