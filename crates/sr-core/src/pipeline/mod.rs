//! The planner, the pipeline that follows it, and its reports.

mod batch;
mod fit;
mod grouped;
mod lack_of_fit;
mod no_signal;
mod outliers;
mod pattern;
mod plan;
mod prepared;
mod report;
mod report_file;
mod resample;
mod reweighting;
mod search;
mod serve;
mod shape_rules;
mod similarity;
mod size_choice;
mod streams;
mod unused_options;

pub use self::batch::{BatchFit, fit_batch};
pub use self::fit::{SharedFactor, fit_equation, fit_table};
pub use self::plan::{MAX_STORED, check_plain, check_settings, most_unknowns};
pub use self::prepared::{Prepared, SubsetScore, fit_prepared, prepare, stored_problem};
pub use self::report::Report;
pub use self::report_file::SavedReport;
pub use self::resample::{Part, fit_parts};
pub use self::resample::{Stability, held_out};
pub use self::serve::serve;
pub use self::size_choice::{PendingReport, SizeChoice};
pub use self::streams::{
    fit_moments, fit_remote_rows, fit_stream, prefers_streaming, table_moments,
};
