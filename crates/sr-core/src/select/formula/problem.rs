//! A formula on some data sets, as a problem of variable projection.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use sr_model::internal::{ParameterBounds, Term, Unary, range_of};

use super::draw::{Draw, Node};
use super::faults::Faults;
use crate::library::Separated;
use crate::linalg::Matrix;
use crate::problem::{Form, Subset, VarProProblem, VarProSolution};
use crate::rows::{Block, Observations};
use crate::settings::Limits;

/// A larger data set is searched on about so many of its rows.
pub(super) const MOST_ROWS: usize = 1024;

/// The derivative in the constant `name` of the first angle that it shifts, by the same on every row.
fn shift_of_angle(term: &Term, name: &str) -> Option<Term> {
    match term {
        Term::Unary(Unary::Sin | Unary::Cos | Unary::Tan, angle) => angle
            .derivative(name)
            .filter(|slope| slope.variables().is_empty() && !slope.parameters().contains(&name)),
        Term::Unary(_, x) => shift_of_angle(x, name),
        Term::Binary(_, a, b) => shift_of_angle(a, name).or_else(|| shift_of_angle(b, name)),
        _ => None,
    }
}

pub(super) struct FormulaProblem {
    pub(super) varpro: VarProProblem,
    /// One for each data set, unless its plain terms are dependent.
    pub(super) subsets: Vec<Option<Subset>>,
    /// Whether a term has the coefficient 1, which only the host's optimiser knows of.
    pub(super) has_offset: bool,
    /// The place among the constants of each nonlinear one, and of each coefficient that is one.
    pub(super) nonlinear: Vec<usize>,
    linear: Vec<Option<usize>>,
    nodes: Vec<Node>,
    faults: Faults,
    /// For each nonlinear constant that shifts an angle by the same on every row, the angle's derivative.
    phases: Vec<Option<Node>>,
    /// Without its weights.
    target: Vec<f64>,
}

/// Random rows of a large `set`, and those at the ends of each column, where a formula first fails.
fn thinned(data: &Observations, set: Range<usize>, random: &mut Rng) -> Vec<usize> {
    if set.len() <= MOST_ROWS {
        return set.collect();
    }
    let mut rows = random.choose_multiple(set.clone(), MOST_ROWS);
    for column in &data.raw.values {
        let value = |row: usize| column[data.raw.samples(row..row + 1).start];
        let ends = range_of(&Vec::from_iter(set.clone().map(value)));
        rows.extend(ends.into_iter().filter_map(|end| set.clone().find(|&row| value(row) == end)));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

impl FormulaProblem {
    pub(super) fn new(
        formula: &Term,
        constants: &[ParameterBounds],
        data: &Observations,
        random: &mut Rng,
    ) -> Self {
        let data = data.picked(&Vec::from_iter(
            data.sets.iter().map(|set| thinned(data, set.clone(), random)),
        ));
        let Separated { linear, offset } = Separated::new(formula, constants);
        let nonlinear: Vec<usize> = (0..constants.len())
            .filter(|place| linear.iter().all(|(known, _)| known != place))
            .collect();
        let bounds: Vec<ParameterBounds> =
            nonlinear.iter().map(|&place| constants[place].clone()).collect();
        let has_offset = offset.is_some();
        let parts = linear
            .into_iter()
            .map(|(place, term)| (Some(place), term))
            .chain(offset.map(|term| (None, term)));
        let (plain, moving): (Vec<_>, Vec<_>) =
            parts.partition(|(_, term)| term.parameters().is_empty());
        let ((mut linear, mut plain_terms), (places, moving)): (
            (Vec<_>, Vec<_>),
            (Vec<_>, Vec<_>),
        ) = (plain.into_iter().unzip(), moving.into_iter().unzip());
        linear.extend(places);
        plain_terms.insert(0, Term::ONE);
        let (faults, form) =
            (Faults::new(&moving, &bounds, &data.raw), Form::new(&bounds, &moving));
        let nodes = form.terms.iter().map(|term| Node::new(term, &form, &data.raw)).collect();
        let phase = |bounds: &ParameterBounds| {
            Some(Node::new(
                &shift_of_angle(formula, &bounds.name)?.with_open_parameters(),
                &form,
                &data.raw,
            ))
        };
        let phases = bounds.iter().map(phase).collect();
        let values = data.raw.evaluate(&plain_terms);
        let target = data.target.iter().zip(values.column(0)).map(|(y, one)| y / one).collect();
        let columns =
            (0..plain_terms.len()).map(|term| values.column(term)).chain([&data.target[..]]);
        let (matrix, plain): (_, Vec<usize>) =
            (Matrix::from_columns(data.raw.rows, columns), (1..plain_terms.len()).collect());
        let mut varpro = VarProProblem::new(form, data.raw, plain_terms, matrix, data.sets, 0.0);
        let limits = |place: &Option<usize>| {
            if place.is_some() { Limits::NONE } else { Limits { bounds: [1.0; 2], ..Limits::NONE } }
        };
        varpro.limits = has_offset
            .then(|| [Limits::NONE].into_iter().chain(linear.iter().map(limits)).collect());
        let shape = Arc::new(varpro.form.shape(&varpro.raw, (0..moving.len()).collect()));
        let subsets =
            (0..varpro.sets.len()).map(|set| varpro.subset(&shape, set, plain.clone())).collect();
        Self { varpro, subsets, has_offset, nonlinear, linear, nodes, faults, phases, target }
    }

    /// A bit for each parameter of a random term, or for one or two random parameters.
    pub(super) fn some_parameters(&self, random: &mut Rng) -> u64 {
        let mut any = || 1 << random.usize(..self.nonlinear.len());
        let (one, two) = (any(), any());
        match random.u8(..4) {
            0 => one,
            1 => one | two,
            _ => self.nodes[random.usize(..self.nodes.len())].parameters,
        }
    }

    /// Draws anew those entries of a `position` for `subset` that have a bit in `open`.
    pub(super) fn redraw(
        &self,
        subset: &Subset,
        position: &mut [f64],
        mut open: u64,
        random: &mut Rng,
    ) {
        let VarProProblem { form, raw, .. } = &self.varpro;
        let mut values = position.to_vec();
        for (place, &[least, most]) in
            form.ends.iter().enumerate().filter(|(_, ends)| ends[0].is_finite())
        {
            if open >> place & 1 == 1 {
                position[place] = least + (most - least) * random.f64();
                open &= !(1 << place);
            }
            values[place] = form.value(place, position[place]);
        }
        let mut draw = Draw {
            raw,
            samples: [0; 2],
            count: raw.samples(subset.rows.clone()).len(),
            values: &mut values,
            open,
            random,
        };
        for (node, place) in self.nodes.iter().zip(&self.linear[subset.plain.len()..]) {
            let rows = [(); 2].map(|()| draw.random.usize(subset.rows.clone()));
            draw.samples = rows.map(|row| raw.samples(row..row + 1).start);
            draw.settle(node, place.is_none().then(|| self.target[rows[0]]));
        }
        (0..position.len())
            .filter(|place| open >> place & 1 == 1)
            .for_each(|place| position[place] = values[place]);
    }

    /// As [`Faults::at`], on the rows of `subset`.
    pub(super) fn faults(
        &self,
        subset: &Subset,
        position: &[f64],
        block: &mut Block,
    ) -> (bool, f64) {
        self.faults.at(&self.varpro.raw, &self.values_at(position), subset.rows.clone(), block)
    }

    fn values_at(&self, position: &[f64]) -> Vec<f64> {
        position.iter().enumerate().map(|(place, &at)| self.varpro.form.value(place, at)).collect()
    }

    /// The radians for each unit of the constant at `place`, if that is a phase.
    pub(super) fn phase_slope(&self, place: usize, position: &[f64]) -> Option<f64> {
        let (slope, raw) = (self.phases[place].as_ref()?, &self.varpro.raw);
        let values = &mut self.values_at(position);
        let mut draw = Draw {
            raw,
            samples: [0; 2],
            count: 0,
            values,
            open: 0,
            random: &mut Rng::with_seed(0),
        };
        Some(draw.settle(slope, None)[0]).filter(|slope| slope.is_normal())
    }

    /// All constants of the formula at `solution`.
    pub(super) fn constants(&self, solution: &VarProSolution) -> Vec<f64> {
        let mut values = vec![0.0; self.nonlinear.len() + self.linear.iter().flatten().count()];
        self.nonlinear
            .iter()
            .zip(&solution.values)
            .for_each(|(&place, &value)| values[place] = value);
        for (place, value) in self.linear.iter().zip(solution.raw_coefficients(&self.varpro)) {
            place.iter().for_each(|&place| values[place] = value);
        }
        values
    }

    /// The position at which the formula has these `constants`.
    pub(super) fn position(&self, constants: &[f64]) -> Vec<f64> {
        let position = |(&place, bounds): (&usize, &ParameterBounds)| {
            if bounds.logarithmic { constants[place].ln() } else { constants[place] }
        };
        self.nonlinear.iter().zip(&self.varpro.form.bounds).map(position).collect()
    }
}
