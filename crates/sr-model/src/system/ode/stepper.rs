//! The right sides of a system, compiled to move its states from one row to the next.

use std::ops::Range;

use super::drive::Drive;
use super::integrator::{Breakdown, Integrator};
use super::stiff::softened;
use crate::model::Model;
use crate::term::{Program, Term, Variable};
use crate::vector::dot;

/// The terms of all equations.
struct Compiled {
    program: Program,
    /// The place in a point of each variable of the program.
    places: Vec<usize>,
    slots: Vec<f64>,
}

/// A *point* holds the states, then the inputs, then the time.
pub(super) struct Stepper<'a> {
    equations: &'a [Model],
    /// As they are, and with their switches softened.
    terms: [Compiled; 2],
    point: Vec<f64>,
    times: &'a [f64],
    pub(super) integrator: Integrator,
    /// The columns that the terms read, other than states and the time.
    pub(super) inputs: Vec<String>,
    /// One for each of the inputs.
    pub(super) drives: Vec<Drive<'a>>,
}

impl<'a> Stepper<'a> {
    /// `magnitudes` are those of the states.
    pub(super) fn new(
        equations: &'a [Model],
        magnitudes: &[f64],
        time: &str,
        times: &'a [f64],
    ) -> Self {
        let terms = || equations.iter().flat_map(|equation| &equation.terms);
        let mut names: Vec<&str> = equations.iter().map(Model::target).collect();
        for name in equations.iter().flat_map(Model::columns) {
            names.extend(Some(name).filter(|name| *name != time && !names.contains(name)));
        }
        let place = |variable: &Variable| {
            names.iter().take_while(|name| **name != variable.column()).count()
        };
        let soft = Vec::from_iter(
            terms()
                .map(|term| softened(term, &|variable| magnitudes.get(place(variable)).copied())),
        );
        let compiled = |terms: Vec<&Term>| {
            let program = Program::new(&terms);
            Compiled {
                places: program.variables().iter().map(place).collect(),
                slots: vec![0.0; program.slots()],
                program,
            }
        };
        Self {
            equations,
            terms: [terms().collect(), soft.iter().collect()].map(compiled),
            inputs: names[equations.len()..].iter().map(|&name| name.to_owned()).collect(),
            point: Vec::new(),
            times,
            integrator: Integrator::new(equations.len()),
            drives: Vec::new(),
        }
    }

    /// Moves `state` to the last of `rows`, which are those of its stretch so far, from the row before.
    pub(super) fn advance(
        &mut self,
        state: &mut [f64],
        rows: Range<usize>,
    ) -> Result<(), Breakdown> {
        let Self { equations, terms, point, times, integrator, drives, .. } = self;
        let (mut start, last) = (times[rows.end - 2], times[rows.end - 1]);
        let delayed = drives.iter().filter(|drive| drive.delay > 0.0);
        let mut turns: Vec<f64> =
            delayed.flat_map(|drive| drive.turns(rows.clone(), [start, last])).collect();
        turns.sort_by(f64::total_cmp);
        turns.dedup();
        for end in turns.into_iter().chain([last]) {
            drives.iter_mut().for_each(|drive| drive.turn_to(rows.clone(), start.midpoint(end)));
            integrator.advance(state, end - start, |is_softened, elapsed, state, slopes| {
                let Compiled { program, places, slots } = &mut terms[usize::from(is_softened)];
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
            })?;
            start = end;
        }
        Ok(())
    }
}
