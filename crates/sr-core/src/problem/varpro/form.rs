//! The parametric terms of a library, their parameters and their derivatives.

use std::ops::Range;

use sr_model::internal::{ParameterBounds, Term};

use crate::rows::{Block, Evaluator, RawColumns, blocks};

/// The derivative of one term by one of its parameters.
pub struct Slope {
    /// The term's place in its form.
    pub term: usize,
    /// The parameter's place in its form.
    pub parameter: usize,
    /// With open parameters.
    pub derivative: Term,
}

/// Terms and the parameters that they share.
pub struct Form {
    /// One for each parameter.
    pub bounds: Vec<ParameterBounds>,
    /// Their [`ParameterBounds::ends`].
    pub ends: Vec<[f64; 2]>,
    /// With open parameters.
    pub terms: Vec<Term>,
    /// The derivatives that are not zero, by term.
    pub slopes: Vec<Slope>,
    /// The parameters of each term.
    uses: Vec<Vec<usize>>,
    fingerprint: usize,
}

/// Some of a form's terms, ready to evaluate.
pub(crate) struct Shape {
    pub(crate) terms: Vec<usize>,
    /// Those that the terms have.
    pub(crate) parameters: Vec<usize>,
    /// For each derivative, the places here of its term and its parameter.
    pub(crate) slopes: Vec<(usize, usize)>,
    pub(crate) values: Evaluator,
    /// The values, and then the derivatives.
    pub(crate) with_slopes: Evaluator,
}

/// Whether a column with this sum of squares can be multiplied by others as it is.
pub(crate) fn is_moderate(square: f64) -> bool {
    (1e-160..=1e160).contains(&square)
}

/// The power of two that brings the finite ones of `values` to at most 1.
pub(crate) fn unit_scale(values: &[f64]) -> f64 {
    // Magnitudes are ordered as their bits are, and whole numbers compare without a branch.
    let bits = |value: &f64| if value.is_finite() { value.abs().to_bits() } else { 0 };
    let largest = f64::from_bits(values.iter().map(bits).fold(0, u64::max));
    2f64.powi(-(largest.log2().ceil().clamp(-1000.0, 1000.0) as i32))
}

impl Shape {
    /// For terms that are not [moderate](is_moderate): what brings each to at most 1 on `rows`.
    pub(crate) fn scales(&self, raw: &RawColumns, values: &[f64], rows: Range<usize>) -> Vec<f64> {
        let (mut scales, mut block) = (vec![f64::INFINITY; self.terms.len()], Block::default());
        for rows in blocks(rows) {
            self.values.fill(raw, values, rows, &mut block);
            for (term, scale) in scales.iter_mut().enumerate() {
                *scale = scale.min(unit_scale(block.column(term)));
            }
        }
        scales
    }

    /// Multiplies the first `width` of the terms and derivatives by their terms' `scales`, if any.
    pub(crate) fn apply(&self, scales: &[f64], width: usize, block: &mut Block) {
        if !scales.is_empty() {
            let terms = (0..scales.len()).chain(self.slopes.iter().map(|&(term, _)| term));
            terms.take(width).enumerate().for_each(|(at, term)| block.scale(at, scales[term]));
        }
    }
}

impl Form {
    /// The parameters of `terms` are all among `bounds`.
    pub fn new(bounds: &[ParameterBounds], terms: &[Term]) -> Self {
        let (mut slopes, mut uses) = (Vec::new(), Vec::new());
        for (place, term) in terms.iter().enumerate() {
            let names = term.parameters();
            let used: Vec<usize> =
                (0..bounds.len()).filter(|&at| names.contains(&&*bounds[at].name)).collect();
            slopes.extend(used.iter().filter_map(|&parameter| {
                let derivative = term.derivative(&bounds[parameter].name)?.with_open_parameters();
                Some(Slope { term: place, parameter, derivative })
            }));
            uses.push(used);
        }
        let text: String = terms.iter().map(Term::to_string).collect();
        Self {
            bounds: bounds.to_vec(),
            ends: bounds.iter().map(ParameterBounds::ends).collect(),
            terms: terms.iter().map(Term::with_open_parameters).collect(),
            slopes,
            uses,
            fingerprint: crc32fast::hash(text.as_bytes()) as usize,
        }
    }

    /// Forms with the same terms share it.
    pub fn fingerprint(&self) -> usize {
        self.fingerprint
    }

    /// A parameter's value at `position`. At an end it is exactly the bound.
    pub(crate) fn value(&self, parameter: usize, position: f64) -> f64 {
        let ParameterBounds { low, high, logarithmic, .. } = &self.bounds[parameter];
        let [least, greatest] = self.ends[parameter];
        match position {
            _ if position <= least => *low,
            _ if position >= greatest => *high,
            _ if *logarithmic => position.exp(),
            _ => position,
        }
    }

    /// The unit of a parameter's steps at `position`: the width of its range, or its own size if it has none.
    pub(crate) fn width(&self, parameter: usize, position: f64) -> f64 {
        match self.ends[parameter] {
            [least, greatest] if least.is_finite() => greatest - least,
            _ if position == 0.0 => 1.0,
            _ => position.abs(),
        }
    }

    /// How fast the parameter's `value` changes, for each such unit.
    pub(crate) fn pace(&self, parameter: usize, value: f64) -> f64 {
        self.width(parameter, value) * if self.bounds[parameter].logarithmic { value } else { 1.0 }
    }

    /// The term at `place`, with the parameters at `values`.
    pub(crate) fn bound_term(&self, place: usize, values: &[f64]) -> Term {
        let value =
            |name: &str| Some(values[self.bounds.iter().position(|known| *known.name == *name)?]);
        self.terms[place].with_parameters(&value)
    }

    /// The rising `terms` of this form.
    pub(crate) fn shape(&self, raw: &RawColumns, terms: Vec<usize>) -> Shape {
        let is_used = |parameter: &usize| terms.iter().any(|&at| self.uses[at].contains(parameter));
        let parameters: Vec<usize> = (0..self.bounds.len()).filter(is_used).collect();
        let used = || self.slopes.iter().filter(|slope| terms.contains(&slope.term));
        let place = |list: &[usize], item: usize| list.partition_point(|&other| other < item);
        let slopes = used().map(|at| (place(&terms, at.term), place(&parameters, at.parameter)));

        let names: Vec<&str> = self.bounds.iter().map(|bounds| &*bounds.name).collect();
        let mut outputs: Vec<&Term> = terms.iter().map(|&at| &self.terms[at]).collect();
        let values = Evaluator::new(raw, &outputs, &names);
        outputs.extend(used().map(|slope| &slope.derivative));
        let with_slopes = Evaluator::new(raw, &outputs, &names).with_derivatives_from(terms.len());
        Shape { slopes: slopes.collect(), parameters, values, with_slopes, terms }
    }
}
