//! Steady states of a dynamic system, and its gain, poles and frequency response at each.

mod point;
mod steady;

use std::f64::consts::PI;

use sr_model::internal::{
    SystemKind, Term, Unary, Variable, data_error, listed, quoted, setting_error, significant,
};
use sr_model::{Diagnostic, Result, System, diagnostic};

pub use self::point::{OperatingPoint, StateSpace};
use self::steady::Rest;

const MOST_STATES: usize = 512;
/// More steady states than this are a continuum.
const MOST_POINTS: usize = 12;
/// Those beyond so many widths from the middle of the fitted ranges are shown only if there is no other.
const REMOTE: f64 = 1.0;
const FREQUENCIES: usize = 200;

/// The steady states of a system under constant inputs, each with its linear behaviour.
#[derive(Clone, Debug)]
pub struct Analysis {
    outputs: Vec<String>,
    inputs: Vec<String>,
    values: Vec<f64>,
    step: Option<f64>,
    has_time: bool,
    points: Vec<OperatingPoint>,
    diagnostics: Vec<Diagnostic>,
}

fn fitted_range(system: &System, column: &str) -> Option<[f64; 2]> {
    system.equations.iter().find_map(|model| {
        *model.ranges.get(model.columns().iter().position(|name| *name == column)?)?
    })
}

fn check_size(system: &System) -> Result<()> {
    if let Some(column) = system.equations.iter().find_map(|model| model.levels.keys().next()) {
        return Err(data_error(format!(
            "the inputs of an analysis must be numbers, and {} is categorical",
            quoted(column)
        )));
    }
    let lags = system
        .equations
        .iter()
        .flat_map(|model| &model.terms)
        .flat_map(Term::variables)
        .map(Variable::lag);
    match system.equations.len() * lags.fold(1, usize::max) {
        ..=MOST_STATES => Ok(()),
        states => Err(data_error(format!(
            "the system has {states} states, and an analysis takes at most {MOST_STATES}"
        ))),
    }
}

impl Analysis {
    /// Of `system` with its inputs `at` these values. One that is not named stands in the middle of its fitted range.
    /// An output that is named is held at its value, as an integrator must be.
    pub fn new(
        system: &System,
        at: impl IntoIterator<Item = (impl Into<String>, f64)>,
    ) -> Result<Self> {
        check_size(system)?;
        let at: Vec<(String, f64)> =
            at.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let outputs = Vec::from_iter(system.equations.iter().map(|model| model.target.clone()));
        let inputs =
            Vec::from_iter(system.kind.inputs(&system.equations).into_iter().map(str::to_owned));
        let (time, step) = match &system.kind {
            SystemKind::Differential(ode) => (
                Some(&ode.time).filter(|time| {
                    system.equations.iter().any(|model| model.columns().contains(&time.as_str()))
                }),
                None,
            ),
            SystemKind::Difference(_) => (None, Some(system.step().unwrap_or(1.0))),
        };
        let known = || inputs.iter().chain(&outputs).chain(time);
        for (place, (name, value)) in at.iter().enumerate() {
            let fault = if known().all(|known| known != name) {
                let names = listed(Vec::from_iter(known()).into_iter().map(|name| quoted(name)));
                format!("the model has no input or output {}; it has {names}", quoted(name))
            } else if !value.is_finite() {
                format!("{} = {value} is not finite", quoted(name))
            } else if at[..place].iter().any(|(earlier, _)| earlier == name) {
                format!("{} has two values; analyse one point at a time", quoted(name))
            } else {
                continue;
            };
            return Err(setting_error("at", fault));
        }
        let given =
            |name: &String| at.iter().find(|(other, _)| other == name).map(|(_, value)| *value);
        let value = |name: &String| {
            (
                name.clone(),
                given(name)
                    .or_else(|| fitted_range(system, name).map(|[low, high]| low.midpoint(high)))
                    .unwrap_or(0.0),
            )
        };
        let constants = Vec::from_iter(inputs.iter().chain(time).map(value));
        let (rest, held, mut diagnostics) =
            (Rest::new(system, &constants), Vec::from_iter(outputs.iter().map(given)), Vec::new());
        diagnostics.extend(time.map(|time| {
            diagnostic!(
                NoSteadyState,
                "the equations read the time {}, which is held still",
                quoted(time)
            )
        }));
        let mut states = rest.steady_states(&held);
        let near = states.iter().take_while(|state| rest.remoteness(state) <= REMOTE).count();
        if near > MOST_POINTS {
            diagnostics.push(diagnostic!(NoSteadyState, "the steady states form a continuum, as those of an integrator do; this is one, and --at OUTPUT=VALUE names another"));
        }
        states.truncate(if near > MOST_POINTS { 1 } else { near.max(1) });
        states.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        if states.is_empty() {
            let start = held
                .iter()
                .zip(&rest.ranges)
                .map(|(held, [low, high])| held.unwrap_or(low.midpoint(*high)))
                .collect();
            states.push(start);
            let unnamed = Vec::from_iter(
                inputs.iter().filter(|name| given(name).is_none()).map(|name| quoted(name)),
            );
            let advice = match unnamed.is_empty() {
                true => String::new(),
                false => format!(
                    "; an input without --at stays in the middle of its range, so give a value to {}",
                    listed(unnamed.into_iter())
                ),
            };
            diagnostics.push(diagnostic!(NoSteadyState, "no steady state was found there, so the system is linearised where it still moves{advice}"));
        }
        let named = states
            .iter()
            .flat_map(|state| outputs.iter().zip(state))
            .chain(constants.iter().map(|(name, value)| (name, value)));
        for (name, &value) in named {
            if let Some([low, high]) = fitted_range(system, name).filter(|[low, high]| {
                !(low - 0.1 * (high - low)..=high + 0.1 * (high - low)).contains(&value)
            }) {
                let [value, low, high] = [value, low, high].map(|value| significant(value, 4));
                diagnostics.push(diagnostic!(
                    Extrapolation,
                    "extrapolating: {} = {value} is outside the fitted range, {low} to {high}",
                    quoted(name)
                ));
            }
        }
        let points = states
            .into_iter()
            .map(|state| OperatingPoint::new(&rest, state, &inputs, step))
            .collect::<Result<Vec<_>>>()?;
        if points.iter().all(|point| !point.is_stable()) {
            diagnostics.push(diagnostic!(Unstable, "the system settles at none of these points, so a gain or a response there is not what a test would show"));
        }
        let is_switch = |term: &Term| matches!(term, Term::Unary(Unary::Sign | Unary::Rint, _));
        if system
            .equations
            .iter()
            .flat_map(|model| &model.terms)
            .any(|term| term.has_part(&is_switch))
        {
            diagnostics.push(diagnostic!(
                LackOfFit,
                "the equations have a switch, such as dry friction, which no linear system shows"
            ));
        }
        let values = constants[..inputs.len()].iter().map(|(_, value)| *value).collect();
        Ok(Self {
            outputs,
            inputs,
            values,
            step,
            has_time: step.is_none() || system.step().is_some(),
            points,
            diagnostics,
        })
    }

    /// The outputs, in the order of the equations.
    pub fn outputs(&self) -> &[String] {
        &self.outputs
    }

    /// The inputs.
    pub fn inputs(&self) -> &[String] {
        &self.inputs
    }

    /// The value at which each of those is held.
    pub fn input_values(&self) -> &[f64] {
        &self.values
    }

    /// The time of a step of difference equations, which is 1 if their fit knew no times.
    pub fn step(&self) -> Option<f64> {
        self.step
    }

    /// What its times count.
    #[doc(hidden)]
    pub fn time_unit(&self) -> &'static str {
        if self.has_time { "unit of time" } else { "sample" }
    }

    /// Says where a `point` is, and of what kind.
    #[doc(hidden)]
    pub fn title(&self, point: &OperatingPoint) -> String {
        let values = |names: &[String], values: &[f64]| {
            Vec::from_iter(
                names
                    .iter()
                    .zip(values)
                    .map(|(name, &value)| format!("{name} = {}", significant(value, 6))),
            )
            .join(", ")
        };
        let (stability, kind) = (
            if point.is_stable() { "stable" } else { "unstable" },
            if point.is_steady() { "steady state" } else { "point that is not steady" },
        );
        let inputs = if self.inputs.is_empty() {
            String::new()
        } else {
            format!(", at {}", values(&self.inputs, &self.values))
        };
        format!("{stability} {kind}: {}{inputs}", values(&self.outputs, point.outputs()))
    }

    /// The steady states, in rising order. There is at least one point.
    pub fn points(&self) -> &[OperatingPoint] {
        &self.points
    }

    /// Frequencies that span the poles of all points, evenly on a logarithmic scale, in radians per unit of time.
    pub fn frequencies(&self) -> Vec<f64> {
        let rates = self
            .points
            .iter()
            .flat_map(OperatingPoint::rates)
            .map(|(real, imaginary)| real.hypot(imaginary));
        let rates = Vec::from_iter(rates.filter(|rate| rate.is_normal()));
        let high = self.step.map_or_else(
            || 30.0 * rates.iter().copied().reduce(f64::max).unwrap_or(1.0),
            |step| PI / step,
        );
        let low = (rates.iter().copied().fold(high / 10.0, f64::min) / 30.0).max(1e-9 * high);
        (0..FREQUENCIES)
            .map(|at| low * (high / low).powf(at as f64 / (FREQUENCIES - 1) as f64))
            .collect()
    }

    /// The magnitude of a transfer function at each of those, and its unwrapped phase in degrees.
    #[doc(hidden)]
    pub fn bode(&self, point: &OperatingPoint, output: usize, input: usize) -> [Vec<f64>; 2] {
        let (mut magnitudes, mut phases, mut last) = (Vec::new(), Vec::new(), -1.0);
        for frequency in self.frequencies() {
            let (real, imaginary) = point.response(output, input, frequency);
            // A dead time turns too fast to unwrap, but is known.
            let late = (frequency * point.dead_time(input)).to_degrees();
            let angle = imaginary.atan2(real).to_degrees() + late;
            last = angle + 360.0 * ((last - angle) / 360.0).round();
            phases.push(last - late);
            magnitudes.push(real.hypot(imaginary));
        }
        [magnitudes, phases]
    }

    /// What is doubtful about it.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}
