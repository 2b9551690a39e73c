//! The right sides of a system, compiled for one point at a time.

use crate::model::Model;
use crate::term::{Program, Term};
use crate::vector::dot;

/// A *point* holds the states, then the inputs, then the time.
pub(super) struct Field<'a> {
    equations: &'a [Model],
    program: Program,
    /// The place in a point of each variable of the program.
    places: Vec<usize>,
    slots: Vec<f64>,
    /// The columns that the terms read, other than states and the time.
    pub(super) inputs: Vec<String>,
}

impl<'a> Field<'a> {
    pub(super) fn new(equations: &'a [Model], time: &str) -> Self {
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
        }
    }

    pub(super) fn evaluate(&mut self, point: &[f64], slopes: &mut [f64]) {
        self.program
            .run(&mut self.slots, 1, 1, |variable, out| out[0] = point[self.places[variable]]);
        let mut terms = &self.slots[..];
        for (slope, equation) in slopes.iter_mut().zip(self.equations) {
            *slope = dot(&equation.coefficients, terms);
            terms = &terms[equation.size()..];
        }
    }
}
