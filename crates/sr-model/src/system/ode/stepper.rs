//! The right sides of a system, compiled to move its states from one row to the next.

use super::drive::Drive;
use super::integrator::{Breakdown, Integrator};
use crate::model::Model;
use crate::term::{Program, Term};
use crate::vector::dot;

/// A *point* holds the states, then the inputs, then the time.
pub(super) struct Stepper<'a> {
    equations: &'a [Model],
    program: Program,
    /// The place in a point of each variable of the program.
    places: Vec<usize>,
    slots: Vec<f64>,
    point: Vec<f64>,
    times: &'a [f64],
    pub(super) integrator: Integrator,
    /// The columns that the terms read, other than states and the time.
    pub(super) inputs: Vec<String>,
    /// One for each of the inputs.
    pub(super) drives: Vec<Drive<'a>>,
}

impl<'a> Stepper<'a> {
    pub(super) fn new(equations: &'a [Model], time: &str, times: &'a [f64]) -> Self {
        let terms: Vec<&Term> = equations.iter().flat_map(|equation| &equation.terms).collect();
        let program = Program::new(&terms);
        let mut names: Vec<&str> = equations.iter().map(Model::target).collect();
        let columns = || program.variables().iter().map(|variable| variable.column());
        let inputs: Vec<&str> =
            columns().filter(|name| *name != time && !names.contains(name)).collect();
        names.extend(&inputs);
        Self {
            equations,
            places: columns()
                .map(|name| names.iter().take_while(|other| **other != name).count())
                .collect(),
            slots: vec![0.0; program.slots()],
            inputs: inputs.into_iter().map(str::to_owned).collect(),
            program,
            point: Vec::new(),
            times,
            integrator: Integrator::new(equations.len()),
            drives: Vec::new(),
        }
    }

    /// Moves `state` from the row before `row` to `row`.
    pub(super) fn advance(&mut self, state: &mut [f64], row: usize) -> Result<(), Breakdown> {
        let Self { equations, program, places, slots, point, times, integrator, drives, .. } = self;
        drives.iter_mut().for_each(|drive| drive.approach(row));
        let start = times[row - 1];
        integrator.advance(state, times[row] - start, |elapsed, state, slopes| {
            point.clear();
            point.extend(state);
            point.extend(drives.iter().map(|drive| drive.at(start, elapsed)));
            point.push(start + elapsed);
            program.run(slots, 1, 1, |variable, out| out[0] = point[places[variable]]);
            let mut terms = &slots[..];
            for (slope, equation) in slopes.iter_mut().zip(*equations) {
                *slope = dot(&equation.coefficients, terms);
                terms = &terms[equation.size()..];
            }
        })
    }
}
