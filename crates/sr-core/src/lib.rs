//! Libraries of terms, least squares and subset selection for `sr`.
//!
//! Each module imports only those before it in this order: `linalg`, `run`, `settings`, `library`,
//! `rows`, `problem`, `search`, `backend`, `select`, `estimate`, `reduce`, `pipeline`.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

mod backend;
mod estimate;
mod library;
mod linalg;
mod pipeline;
mod problem;
mod reduce;
mod rows;
mod run;
mod search;
mod select;
mod settings;

/// With the standard hash, look-ups would take a tenth of a wide fit.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

pub use library::Library;
pub use pipeline::{BatchFit, Prepared, Report, Stability, SubsetScore};
pub use rows::RowMoments;
pub use run::{CancelHandle, Choice, Precision, Progress, Stage};
pub use settings::{Intercept, Missing, Prove, Rules, Screening, Split, Strategy};

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::{
        Accuracy, Backend, Batch, Correlations, Correlator, Cut, Devices, FactoredLibrary,
        FormFitter, ForwardStep, Host, Member, Normal, Optimiser, PANEL_ROWS, PART_WORK, Panel,
        Pass, Power, Scanned, Scanner, Screen, Series, Survivor, Tap, Tile, Tiles, Tiling,
        Triangle, add_rows, predict_on, predict_one_step_on, product_error, score_batch,
    };
    pub use crate::estimate::{SearchResult, leaders};
    pub use crate::library::Candidates;
    pub use crate::linalg::{
        Aligned, Matrix, ROUNDOFF, absorb, absorb_paired, binomial, directions, invert_upper,
        on_bounds, padded, solve_upper, solve_within, unrank,
    };
    pub use crate::pipeline::{
        MAX_STORED, Part, PendingReport, SavedReport, SharedFactor, SizeChoice, check_plain,
        check_settings, fit_batch, fit_equation, fit_moments, fit_parts, fit_prepared,
        fit_remote_rows, fit_stream, fit_table, held_out, most_unknowns, prefers_streaming,
        prepare, serve, stored_problem, table_moments,
    };
    pub use crate::problem::{
        DEPENDENT, Descender, FIRST_DAMPING, Form, Gram, LONGEST_STEP, Projection,
        SEARCH_TOLERANCE, Side, Starts, Subset, VarProProblem, rounding_shift,
    };
    pub use crate::rows::{
        BLOCK_ROWS, Blocks, Factor, HeldRows, Mixing, Partitions, Processor, RawColumns, Recipe,
        Roles, RowBlocks, RowInfo, RowMask, RowSource, Survey, TableRows, TermRows, UsedColumns,
        answer_partition, blocks, combine_answers, find_columns, unit_scale, unused_warning,
    };
    pub use crate::run::{
        Monitor, Patience, ProgressCallback, Tally, Workers, choice, get_or_make, lock, seal,
        unseal, warn_of_worker,
    };
    pub use crate::search::{
        LEAF_SIZE, Leaves, Node, Outlook, Relaxation, Search, Share, Split as GramSplit, Walker,
        Worker,
    };

    pub use crate::settings::{Limits, MAX_TERMS, NARX_MAX_TERMS, Settings, USUAL_MAX_TERMS};
}
