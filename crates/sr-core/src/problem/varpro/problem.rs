//! What a backend is given to optimise: the rows, subsets of terms, and starts.

use std::ops::Range;
use std::sync::Arc;

use sr_model::internal::{Term, add_scaled, dot, norm};

use super::form::{Form, Shape, unit_scale};
use crate::library::{Candidates, Probes};
use crate::linalg::{Matrix, absorb, invert_upper};
use crate::problem::{DEPENDENT, regress};
use crate::rows::{HeldRows, RawColumns, blocks, variables_of};
use crate::settings::Limits;

/// A form on the rows of one or many data sets.
pub struct VarProProblem {
    /// The parametric terms.
    pub form: Form,
    /// What they read.
    pub raw: RawColumns,
    /// The plain terms, each scaled to at most 1, and then the target, of unit norm in each set.
    pub plain: Matrix,
    /// The penalty on the squared raw coefficients.
    pub ridge: f64,
    /// The constant is the first, whether or not it is a candidate.
    pub(crate) plain_terms: Vec<Term>,
    /// The power of two by which each plain term was multiplied.
    pub(crate) scales: Vec<f64>,
    pub(crate) sets: Vec<DataSet>,
    /// Of the plain terms and then the parametric ones, if any has some.
    pub(crate) limits: Option<Vec<Limits>>,
    /// Where the shape of a fit is checked, if a rule asks for one.
    pub(crate) probes: Option<Arc<Probes>>,
}

/// Rows that are fitted together.
pub(crate) struct DataSet {
    pub(crate) rows: Range<usize>,
    /// The norm of the raw target.
    pub(crate) norm: f64,
    /// Its norm about its mean, as a share of that.
    pub(crate) spread: f64,
}

/// Some parametric and some plain terms on one data set, with the plain ones factorised.
#[derive(Clone)]
pub struct Subset {
    pub(crate) shape: Arc<Shape>,
    pub(crate) set: usize,
    /// The rows of its data set.
    pub rows: Range<usize>,
    /// Its columns of [`VarProProblem::plain`].
    pub plain: Vec<usize>,
    /// The inverse of their triangular factor, column after column down to the diagonal.
    pub inverse: Vec<f64>,
    /// The target in their orthonormal basis.
    pub coordinates: Vec<f64>,
    /// The objective with them alone.
    pub remainder: f64,
    /// The share of a column's square that rounding may misplace, in roundoffs.
    pub doubt: f64,
}

/// Points from which to descend.
#[derive(Default)]
pub struct Starts {
    /// The subset of each.
    pub subsets: Vec<u32>,
    /// For each, one position for every parameter of the form.
    pub positions: Vec<f64>,
    /// The objective there, once a backend has been. It is infinite where a term is not finite,
    /// and `None` where the backend leaves the start to the host.
    pub objectives: Vec<Option<f64>>,
}

impl Starts {
    pub(crate) fn with_capacity(count: usize, parameters: usize) -> Self {
        Self {
            subsets: Vec::with_capacity(count),
            positions: Vec::with_capacity(count * parameters),
            objectives: Vec::with_capacity(count),
        }
    }

    pub(crate) fn push(&mut self, subset: u32, position: &[f64]) {
        self.subsets.push(subset);
        self.positions.extend_from_slice(position);
        self.objectives.push(None);
    }
}

/// Scales `values` by a power of two to at most 1, and returns that.
fn scale_down(values: &mut [f64]) -> f64 {
    let scale = unit_scale(values);
    values.iter_mut().for_each(|value| *value *= scale);
    scale
}

impl VarProProblem {
    /// `plain` holds `plain_terms` and then the target, as they were read.
    pub fn new(
        form: Form,
        raw: RawColumns,
        plain_terms: Vec<Term>,
        mut plain: Matrix,
        sets: impl IntoIterator<Item = Range<usize>>,
        ridge: f64,
    ) -> Self {
        let target = plain_terms.len();
        let scales = (0..target).map(|column| scale_down(plain.column_mut(column))).collect();
        let mut centred: Vec<f64> = Vec::new();
        let normalise = |rows: Range<usize>| {
            let values = &mut plain.column_mut(target)[rows.clone()];
            let (scale, length) = (scale_down(values), norm(values));
            values.iter_mut().for_each(|value| *value /= length.max(f64::MIN_POSITIVE));
            values.clone_into(&mut centred);
            let constant = &plain.column(0)[rows.clone()];
            let mean = dot(constant, &centred) / dot(constant, constant);
            add_scaled(&mut centred, -mean, constant);
            DataSet { rows, norm: length / scale, spread: norm(&centred) }
        };
        let sets = sets.into_iter().map(normalise).collect();
        Self { form, raw, plain, ridge, plain_terms, scales, sets, limits: None, probes: None }
    }

    /// The parametric terms of `candidates`, beside `plain_terms`, of which the constant is the first.
    pub(crate) fn of(
        rows: &dyn HeldRows,
        candidates: &Candidates,
        ridge: f64,
        plain_terms: Vec<Term>,
        sets: impl IntoIterator<Item = Range<usize>>,
    ) -> Self {
        let form = Form::new(&candidates.parameters, &candidates.parametric);
        let raw = rows.raw(variables_of(&candidates.parametric));
        let plain = rows.matrix(&plain_terms);
        let terms = plain_terms.iter().chain(&candidates.parametric);
        let limits: Vec<Limits> = terms.map(|term| candidates.rules.limits(term)).collect();
        let limits = Some(limits).filter(|all| all.iter().any(|one| *one != Limits::NONE));
        Self {
            limits,
            probes: candidates.rules.probes.clone(),
            ..Self::new(form, raw, plain_terms, plain, sets, ridge)
        }
    }

    /// The target on some rows.
    pub(crate) fn target(&self, rows: Range<usize>) -> &[f64] {
        &self.plain.column(self.plain_terms.len())[rows]
    }

    /// Those of the plain and then the parametric terms of `subset`, unless no term has any.
    pub(crate) fn limits_of(&self, subset: &Subset) -> Option<impl Iterator<Item = Limits>> {
        let moving = subset.terms().iter().map(|term| self.plain_terms.len() + term);
        let limits = self.limits.as_ref()?;
        Some(subset.plain.iter().copied().chain(moving).map(|term| limits[term]))
    }

    /// Every parametric term, with the columns `plain`, on the first data set.
    pub fn whole_subset(&self, plain: Vec<usize>) -> Option<Subset> {
        let shape = self.form.shape(&self.raw, (0..self.form.terms.len()).collect());
        self.subset(&Arc::new(shape), 0, plain)
    }

    /// `None` if the plain columns are dependent or not finite.
    pub(crate) fn subset(
        &self,
        shape: &Arc<Shape>,
        set: usize,
        plain: Vec<usize>,
    ) -> Option<Subset> {
        let (rows, size) = (self.sets[set].rows.clone(), plain.len());
        let mut subset = Subset {
            shape: shape.clone(),
            set,
            rows: rows.clone(),
            plain,
            inverse: Vec::new(),
            coordinates: Vec::new(),
            remainder: 1.0,
            doubt: 16.0 + 2.0 * (rows.len() as f64).sqrt(),
        };
        if size == 0 {
            return Some(subset);
        }
        let (mut r, mut block) = (Matrix::zeros(size + 1, size + 1), Matrix::default());
        for (place, &term) in subset.plain.iter().enumerate() {
            // The constant has no penalty.
            r[(place, place)] = if term == 0 { 0.0 } else { self.ridge.sqrt() * self.scales[term] };
        }
        for part in blocks(rows) {
            block.reset(part.len(), size + 1);
            for (place, &at) in subset.plain.iter().chain([&self.plain_terms.len()]).enumerate() {
                block.column_mut(place)[..part.len()]
                    .copy_from_slice(&self.plain.column(at)[part.clone()]);
            }
            absorb(&mut r, &mut block);
        }
        subset.doubt += 4.0 / independence(&r, size)?;
        let inverse = invert_upper(&r, size);
        subset.inverse = (0..size).flat_map(|j| &inverse.column(j)[..=j]).copied().collect();
        subset.coordinates = r.column(size)[..size].to_vec();
        subset.remainder = r[(size, size)].powi(2);
        Some(subset)
    }
}

/// The judge's measure for the least independent of the first `size` columns of the triangle `r`,
/// unless that is dependent or not finite.
pub(crate) fn independence(r: &Matrix, size: usize) -> Option<f64> {
    let (mut least, mut coefficients) = (1.0f64, Vec::new());
    let norms: Vec<f64> = (0..size).map(|column| norm(r.column(column))).collect();
    for column in 0..size {
        regress(r, column, column, &mut coefficients);
        let others: f64 = coefficients.iter().zip(&norms).map(|(a, norm)| a.abs() * norm).sum();
        let measure = r[(column, column)].abs() / (norms[column] + others);
        least = least.min((measure > DEPENDENT).then_some(measure)?);
    }
    Some(least)
}

impl Subset {
    /// Its places among the form's terms.
    pub fn terms(&self) -> &[usize] {
        &self.shape.terms
    }

    /// The number of its terms, plain ones included.
    pub(crate) fn size(&self) -> usize {
        self.plain.len() + self.shape.terms.len()
    }

    /// The counted work of one look at it, in units of about a quarter of a nanosecond.
    pub fn work(&self, raw: &RawColumns) -> f64 {
        let width = self.shape.terms.len() + self.shape.slopes.len();
        let evaluation = raw.samples(self.rows.clone()).len() * self.shape.with_slopes.operations();
        (evaluation + (self.rows.len() + 128) * width * (width + self.plain.len() + 2) / 2) as f64
    }
}
