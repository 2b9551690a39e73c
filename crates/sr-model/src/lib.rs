//! Tables, terms, models and dynamic systems for `sr`: all that it takes to apply an equation.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

#[macro_use]
mod named_enum;
#[macro_use]
mod diagnostic;
mod error;
mod lu;
mod model;
mod system;
mod table;
mod term;
mod text;
mod vector;

pub use diagnostic::{Diagnostic, DiagnosticCode};
pub use error::{Error, ErrorKind, Result};
pub use model::{
    Band, Criterion, Errors, Export, Exported, Format, Loss, Model, Parameter, Prediction,
};
pub use system::ode::{Derivative, Differentiation};
pub use system::{FreeRun, ResidualTest, Simulation, System};
pub use table::{RowStream, Table};

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::diagnostic::Warnings;
    pub use crate::error::{data_error, error, setting_error};
    pub use crate::lu::Lu;
    pub use crate::model::{
        CURVE_LEVEL, Curve, CurvePlotter, Curves, Discovered, Fault, Fitted, Groups, LeftSide,
        MOST_COVARYING, Member, ModelFile, ParameterBounds, Response, Uncertainty, bind_levels,
        chance_of_chi_square, chance_of_r2, check_format, format_for, malformed, normal_tail,
        relative_floor, size_penalty, written_summands,
    };
    pub use crate::system::ode::{
        Differential, Polynomials, Steps, check_times, cut, finite_numbers, later_rows, pauses,
        velocities,
    };
    pub use crate::system::{Difference, Recurrence, Sampling, Saved, Sensitivities, SystemKind};
    pub use crate::table::{
        Categories, Column, ColumnProfile, Counter, Input, LabelGuesses, NO_NUMBER, Origin,
        PROFILED_LEVELS, Part, Parts, Selection, Span, Spellings, as_partition, find_clocks,
        find_level, recordings, similar_levels, stream_of_parts, table_from_file,
        unbroken_stretches, with_column,
    };
    pub use crate::term::{
        Binary, Fraction, MAX_DEGREE, MAX_LAG, Operation, PortableTerms, Program, Relation, Term,
        Unary, Variable, apply_binary, apply_unary, fast_power, fast_unary, is_identifier, parse,
        shortest,
    };
    pub use crate::text::{
        count, counted, duration, listed, nearest, printable, quoted, significant, suggestion,
    };
    pub use crate::vector::{
        add_scaled, dot, dot_with, dots_with, largest_magnitude, medians, norm, range_of,
        vectorized, widened,
    };
}
