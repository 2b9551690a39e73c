//! The fit of differential equations.

use sr_dynamics::SystemReport;
use sr_dynamics::internal::{OdeSettings, fit_ode};
use sr_model::{Differentiation, Result, Table};

use crate::options::{Options, fit_setters, names, setters};

/// Finds one differential equation for each state, from samples that may be noisy and uneven.
///
/// Terms are added for as long as they explain more than the derivative's own error could.
/// Weights and categorical columns do not apply. Settings are checked when it is used.
///
/// ```
/// use sr_engine::{Ode, Table};
///
/// let t: Vec<f64> = (0..100).map(|row| 0.05 * f64::from(row)).collect();
/// let x: Vec<f64> = t.iter().map(|t| 3.0 * (-0.5 * t).exp()).collect();
///
/// let table = Table::new().with_numbers("t", &t)?.with_numbers("x", &x)?;
/// let system = Ode::new("t").fit(&table)?.best();
/// assert_eq!(system.to_string(), "dx/dt = -0.5*x");
/// # Ok::<(), sr_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ode {
    options: Options,
    ode: OdeSettings,
}

impl Ode {
    /// Explains the derivative of every column but `time` by their monomials up to degree 2.
    pub fn new(time: impl Into<String>) -> Self {
        Self {
            options: Options::new(""),
            ode: OdeSettings { time: time.into(), ..OdeSettings::default() },
        }
    }

    setters! {
        /// The columns to build candidates from. Each is a state, unless it is an input or the time.
        /// By default, all that have no other role.
        fn features(columns: impl IntoIterator<Item = impl Into<String>>)
            => options.recipe.roles.features = Some(names(columns));
        /// Columns that drive the system, and get no equation. They are smooth between rows, unless
        /// they are seen to step. One that rests between its steps is held in a run.
        fn inputs(columns: impl IntoIterator<Item = impl Into<String>>)
            => ode.inputs = names(columns);
        /// Inputs that keep each row's value until the next row, as a digital controller's do.
        fn hold(columns: impl IntoIterator<Item = impl Into<String>>) => ode.held = names(columns);
        /// How the left side is taken from the samples.
        fn derivative(method: Differentiation) => ode.derivative = method;
        /// With 2, each state x is a position, and gets a velocity `x_dot`, whose equation is searched. By default 1.
        fn order(order: usize) => ode.order = Some(order);
        /// The column that separates recordings. Times must rise within each.
        fn run(column: impl Into<String>) => options.recipe.roles.run = Some(column.into());
    }

    /// Makes `column` an input that acts after a dead time, which is fitted within `bounds` unless they are equal.
    #[must_use]
    pub fn delay(
        mut self,
        column: impl Into<String>,
        bounds: std::ops::RangeInclusive<f64>,
    ) -> Self {
        self.ode.delays.push((column.into(), bounds.into_inner().into()));
        self
    }

    fit_setters!();

    /// Finds the best models of each state of `table`.
    pub fn fit(&self, table: &Table<'_>) -> Result<SystemReport> {
        self.options.run_other(
            "a differential equation",
            Some(table),
            |recipe, settings, devices| fit_ode(table, &self.ode, recipe, settings, devices),
        )
    }
}
