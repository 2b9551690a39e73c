//! Differential equations: finding them in samples, and integrating them.

mod columns;
mod derivative;
mod fit;
mod integral;
mod local;
mod noise;
mod residual;
mod rows;
mod samples;
mod scheme;
mod slopes;
mod stop;

use sr_model::Differentiation;

pub use self::fit::fit_ode;

/// What a fit of differential equations needs beyond the settings of any fit.
#[derive(Clone, Debug, Default)]
pub struct OdeSettings {
    /// The column of times.
    pub time: String,
    /// Columns that get no equation.
    pub inputs: Vec<String>,
    /// Inputs that keep each row's value until the next row.
    pub held: Vec<String>,
    /// How the left side is taken.
    pub derivative: Differentiation,
}
