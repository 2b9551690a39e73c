//! A form's values and Jacobian on some rows.

use std::ops::Range;

use sr_model::Model;
use sr_model::internal::{ParameterBounds, add_scaled};

use crate::linalg::Matrix;
use crate::problem::{Form, Shape};
use crate::rows::{Block, Observations, blocks};

pub(crate) struct Curve<'a> {
    pub(crate) data: &'a Observations,
    shape: Shape,
    size: usize,
}

/// Scratch memory, and what the last block of rows gave.
#[derive(Default)]
pub(super) struct Linearised {
    block: Block,
    pub(super) sums: Vec<f64>,
    /// A column for each place.
    pub(super) jacobian: Matrix,
}

impl<'a> Curve<'a> {
    pub(crate) fn new(model: &Model, data: &'a Observations) -> Self {
        let bounds: Vec<ParameterBounds> =
            model.parameters.iter().map(|parameter| parameter.bounds.clone()).collect();
        Self {
            data,
            shape: Form::new(&bounds, &model.terms).shape(&data.raw, (0..model.size()).collect()),
            size: model.size(),
        }
    }

    fn add_up(&self, values: &[f64], out: &mut Linearised, rows: usize) {
        out.sums.clear();
        out.sums.resize(rows, 0.0);
        (0..self.size)
            .for_each(|term| add_scaled(&mut out.sums, values[term], out.block.column(term)));
    }

    /// At these `values` of all places, on one block of `rows`.
    pub(super) fn linearise(&self, values: &[f64], rows: Range<usize>, out: &mut Linearised) {
        let count = rows.len();
        self.shape.with_slopes.fill(&self.data.raw, &values[self.size..], rows, &mut out.block);
        self.add_up(values, out, count);
        let Linearised { block, jacobian, .. } = out;
        jacobian.reset(count, values.len());
        (0..self.size).for_each(|term| {
            jacobian.column_mut(term)[..count].copy_from_slice(block.column(term))
        });
        for (slope, &(term, parameter)) in self.shape.slopes.iter().enumerate() {
            add_scaled(
                jacobian.column_mut(self.size + self.shape.parameters[parameter]),
                values[term],
                block.column(self.size + slope),
            );
        }
    }

    /// Its sum on each row, with these `values` for each group.
    pub(super) fn sums_at(&self, values: &[Vec<f64>]) -> Vec<f64> {
        let (mut all, mut out) = (Vec::with_capacity(self.data.raw.rows), Linearised::default());
        for (set, values) in self.data.sets.iter().zip(values) {
            for rows in blocks(set.clone()) {
                self.shape.values.fill(
                    &self.data.raw,
                    &values[self.size..],
                    rows.clone(),
                    &mut out.block,
                );
                self.add_up(values, &mut out, rows.len());
                all.extend_from_slice(&out.sums);
            }
        }
        all
    }

    /// The same with the constants of `model`.
    pub(crate) fn sums(&self, model: &Model) -> Vec<f64> {
        self.sums_at(&Self::values_of(model))
    }

    /// The value of each place of `model`, for each of its groups.
    pub(crate) fn values_of(model: &Model) -> Vec<Vec<f64>> {
        match &model.groups {
            Some(groups) => groups.members.iter().map(|member| member.values.clone()).collect(),
            None => vec![
                model
                    .coefficients
                    .iter()
                    .copied()
                    .chain(model.parameters.iter().map(|parameter| parameter.value))
                    .collect(),
            ],
        }
    }
}
