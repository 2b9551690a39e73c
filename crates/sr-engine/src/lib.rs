//! Sparse symbolic regression: finds the few terms of a library that explain a table, and proves
//! that no other set of that size fits better.
//!
//! ```
//! use sr_engine::{Library, Regression, Table};
//!
//! let x: Vec<f64> = (1..=20).map(f64::from).collect();
//! let y: Vec<f64> = x.iter().map(|x| 2.0 + 0.5 * x * x * x).collect();
//!
//! let table = Table::new().with_numbers("x", &x)?.with_numbers("y", &y)?;
//! let report = Regression::new("y").library(Library::new().degree(4)).fit(&table)?;
//! assert_eq!(report.best().to_string(), "y = 2 + 0.5*x^3");
//! assert!(report.best().is_optimal());
//! # Ok::<(), sr_engine::Error>(())
//! ```
//!
//! A [`Regression`] holds the settings of a fit, and an [`Engine`] the devices that run it.
//! Every device and precision returns the same [`Model`].

mod device;
mod engine;
mod narx;
mod ode;
mod options;
mod regression;
#[cfg_attr(not(feature = "rehearsal"), path = "rehearsal/off.rs")]
mod rehearsal;
mod routing;
mod tune;
mod view;

pub use device::{Adapter, Device, adapters};
pub use engine::Engine;
pub use narx::Narx;
pub use ode::Ode;
pub use regression::Regression;
pub use sr_core::{
    BatchFit, CancelHandle, Choice, Intercept, Library, Missing, Precision, Prepared, Progress,
    Prove, Report, RowMoments, Rules, Screening, Split, Stability, Stage, Strategy, SubsetScore,
};
pub use sr_dynamics::{Analysis, NoiseModel, OperatingPoint, StateSpace, SystemReport};
pub use sr_io::{TableReader, load_model, load_system, read_table, save_model, save_system};
pub use sr_model::{
    Band, Criterion, Derivative, Diagnostic, DiagnosticCode, Differentiation, Error, ErrorKind,
    Errors, Export, Exported, Format, FreeRun, Loss, Model, Parameter, Prediction, ResidualTest,
    Result, RowStream, Simulation, System, Table,
};
pub use sr_page::Page;
pub use tune::Tuning;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use sr_core::internal::{NARX_MAX_TERMS, Partitions, USUAL_MAX_TERMS, combine_answers};
    pub use sr_dynamics::internal::{AUTO_MAX_TERMS, AnyReport};
    #[cfg(feature = "gpu")]
    pub use sr_gpu::internal::abandon_compilers;
    pub use sr_io::internal::{PART_BYTES, load_saved, open_stream, read_saved, unpacks_beyond};
    pub use sr_model::internal::{
        Categories, Column, CurvePlotter, NO_NUMBER, ParameterBounds, Saved, as_partition,
        bind_levels, count, counted, data_error, duration, error, printable, quoted, setting_error,
        significant, with_column,
    };

    pub use crate::engine::{run_system, with_devices};
    pub use crate::regression::{LARGEST_HELD, answer, fit_partitions, suits_stream};
    #[cfg(feature = "rehearsal")]
    pub use crate::rehearsal::{Rehearsal, StandIn, rehearsed};
    pub use crate::routing::costs::{Costs, Demand, Estimate, Operation, State};
    pub use crate::view::{analysis, devices, json, residuals, scores, text};
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
#[doc = include_str!("../../../docs/discovery.md")]
#[doc = include_str!("../../../docs/formulas.md")]
#[doc = include_str!("../../../docs/rules.md")]
#[doc = include_str!("../../../docs/validation.md")]
#[doc = include_str!("../../../docs/diagnostics.md")]
#[doc = include_str!("../../../docs/routing.md")]
#[doc = include_str!("../../../docs/large.md")]
#[doc = include_str!("../../../docs/report.md")]
struct ManualExamples;
