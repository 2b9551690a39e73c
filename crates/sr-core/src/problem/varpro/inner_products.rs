//! The host's optimiser: each look at a subset is one pass of inner products.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use sr_model::internal::{add_scaled, dot_with, dots_with};

use super::descent::{Descent, FIRST_DAMPING, Local, SEARCH_TOLERANCE};
use super::form::is_moderate;
use super::problem::{Subset, VarProProblem};
use crate::rows::{Block, blocks};

/// Scratch memory with which one thread optimises one start after another.
#[derive(Default)]
pub struct Descender {
    descent: Descent,
    sums: Sums,
}

impl Descender {
    /// Moves `position` downhill by up to `steps` steps, and returns the objective there.
    /// It makes the allowance that a device with this `roundoff` needs.
    pub fn descend(
        &mut self,
        roundoff: f64,
        varpro: &VarProProblem,
        subset: &Subset,
        position: &mut [f64],
        steps: usize,
    ) -> f64 {
        let (Self { descent, sums }, shape) = (self, &subset.shape);
        let look = |position: &[f64], local: &mut Local| {
            sums.scales.clear();
            sums.add_up(varpro, subset, position, steps > 0);
            if sums.needs_scales(shape.terms.len()) {
                sums.scales = shape.scales(&varpro.raw, &sums.values, subset.rows.clone());
                sums.add_up(varpro, subset, position, steps > 0);
            }
            sums.solve(varpro, subset, roundoff * subset.doubt, local)
        };
        descent.run(&varpro.form, shape, position, steps, FIRST_DAMPING, look)
    }
}

/// The *moving* columns are the parametric terms and then their derivatives.
#[derive(Default)]
struct Sums {
    block: Block,
    values: Vec<f64>,
    /// For each term, or for none.
    scales: Vec<f64>,
    /// The number of moving columns.
    width: usize,
    /// Each one's products with those up to it; then the target's with all, as a last row.
    products: Vec<f64>,
    /// Each one's products with the plain columns; then the target's coordinates.
    crossed: Vec<f64>,
    coefficients: Vec<f64>,
}

/// Adds the products of one block to the sums.
struct BlockProducts<'a> {
    sums: &'a mut Sums,
    varpro: &'a VarProProblem,
    subset: &'a Subset,
    rows: Range<usize>,
}

impl WithSimd for BlockProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { sums: Sums { block, width, products, crossed, .. }, varpro, subset, rows } =
            self;
        let (width, side, target) = (*width, *width + 1, varpro.target(rows.clone()));
        for i in 0..width {
            let column = block.column(i);
            for other in 0..i {
                products[i * side + other] += dot_with(simd, column, block.column(other));
            }
            let [square, with_target] = dots_with(simd, column, [column, target]);
            products[i * side + i] += square;
            products[width * side + i] += with_target;
            let plain = |other: usize| &varpro.plain.column(other)[rows.clone()];
            let sums = crossed[i * subset.plain.len()..].chunks_mut(2);
            for (sums, others) in sums.zip(subset.plain.chunks(2)) {
                if let [a, b] = *others {
                    let [a, b] = dots_with(simd, column, [plain(a), plain(b)]);
                    (sums[0], sums[1]) = (sums[0] + a, sums[1] + b);
                } else {
                    sums[0] += dot_with(simd, column, plain(others[0]));
                }
            }
        }
    }
}

impl Sums {
    fn add_up(&mut self, varpro: &VarProProblem, subset: &Subset, position: &[f64], slopes: bool) {
        let (shape, plain) = (&subset.shape, subset.plain.len());
        self.values.resize(position.len(), 0.0);
        for &parameter in &shape.parameters {
            self.values[parameter] = varpro.form.value(parameter, position[parameter]);
        }
        let evaluator = if slopes { &shape.with_slopes } else { &shape.values };
        self.width = shape.terms.len() + if slopes { shape.slopes.len() } else { 0 };
        let side = self.width + 1;
        self.products.clear();
        self.products.resize(side * side, 0.0);
        self.crossed.clear();
        self.crossed.resize(side * plain, 0.0);
        for rows in blocks(subset.rows.clone()) {
            evaluator.fill(&varpro.raw, &self.values, rows.clone(), &mut self.block);
            shape.apply(&self.scales, self.width, &mut self.block);
            Arch::new().dispatch(BlockProducts { sums: self, varpro, subset, rows });
        }
    }

    fn needs_scales(&self, terms: usize) -> bool {
        let squares = || (0..terms).map(|term| self.products[term * (self.width + 2)]);
        !squares().any(f64::is_nan) && !squares().all(is_moderate)
    }

    /// The diagonal gains the share `shift`, so that terms that nearly cancel cannot win by rounding.
    fn solve(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        shift: f64,
        out: &mut Local,
    ) -> bool {
        let Self { products, crossed, coefficients, values, scales, .. } = self;
        let (width, side) = (self.width, self.width + 1);
        let (terms, plain) = (subset.shape.terms.len(), subset.plain.len());
        for term in 0..terms {
            let square = &mut products[term * (side + 1)];
            if !square.is_normal() {
                return false;
            }
            let penalty = varpro.ridge.sqrt() * scales.get(term).unwrap_or(&1.0);
            *square = (*square + penalty * penalty) * (1.0 + shift);
        }
        if plain > 0 {
            for row in crossed.chunks_exact_mut(plain).take(width) {
                for column in (0..plain).rev() {
                    let inverse = &subset.inverse[column * (column + 1) / 2..][..=column];
                    row[column] = inverse.iter().zip(&*row).map(|(a, b)| a * b).sum();
                }
            }
            crossed[width * plain..].copy_from_slice(&subset.coordinates);
            for (row, first) in crossed.chunks_exact(plain).enumerate() {
                for (column, second) in crossed.chunks_exact(plain).take(row + 1).enumerate() {
                    products[row * side + column] -=
                        first.iter().zip(second).map(|(a, b)| a * b).sum::<f64>();
                }
            }
        }
        products[width * (side + 1)] = subset.remainder;

        for pivot in 0..terms {
            if products[pivot * (side + 1)] <= 0.0 {
                return false;
            }
            for row in pivot + 1..side {
                let multiple = products[row * side + pivot] / products[pivot * (side + 1)];
                for column in pivot + 1..=row {
                    products[row * side + column] -= multiple * products[column * side + pivot];
                }
            }
        }
        out.objective = products[width * (side + 1)].abs() + shift;
        out.floor = SEARCH_TOLERANCE * out.objective + shift / 16.0;
        if width > terms || subset.shape.slopes.is_empty() {
            coefficients.clear();
            coefficients.extend_from_slice(&products[width * side..][..terms]);
            for pivot in (0..terms).rev() {
                let coefficient = coefficients[pivot] / products[pivot * (side + 1)];
                add_scaled(&mut coefficients[..pivot], -coefficient, &products[pivot * side..]);
                coefficients[pivot] = coefficient;
            }
            let product =
                |row: usize, column: usize| products[(terms + row) * side + terms + column];
            out.set_slopes(&varpro.form, &subset.shape, values, coefficients, product);
        }
        out.objective.is_finite()
    }
}
