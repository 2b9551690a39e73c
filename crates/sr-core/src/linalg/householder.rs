//! Householder QR of a triangle stacked on a block of rows.
//!
//! One routine serves the merging of row blocks, the refit of a subset and the projection of
//! forced terms. A ridge is a triangle that starts as a diagonal.

use pulp::{Arch, Simd, WithSimd};
use sr_model::internal::{add_scaled, dot_with};

use super::matrix::Matrix;

/// A squared norm below this has lost digits to underflow, and is nothing beside a column's.
const NEGLIGIBLE: f64 = 1e-280;

/// The reflection along (`head`, a column of the block). The default changes nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Reflection {
    head: f64,
    scale: f64,
}

impl Reflection {
    /// The one that moves a column, whose squared norm is `below`, into the diagonal entry `top`.
    #[inline(always)]
    pub(super) fn onto(top: &mut f64, below: f64) -> Option<Self> {
        let pivot = (*top * *top + below).sqrt().copysign(*top);
        (below > NEGLIGIBLE).then(|| {
            let head = std::mem::replace(top, -pivot) + pivot;
            Self { head, scale: 1.0 / (pivot * head) }
        })
    }

    /// Reflects a later column's `entry` in the triangle, given the `product` of the two columns in the block.
    /// Returns the multiple of the pivot column that it must lose there.
    #[inline(always)]
    pub(super) fn apply(self, entry: &mut f64, product: f64) -> f64 {
        let multiple = (self.head * *entry + product) * self.scale;
        *entry -= multiple * self.head;
        multiple
    }
}

/// Updates the upper-triangular `r` so that RᵀR gains BᵀB. The block is overwritten, and its
/// padding must be zero. If `r` has fewer rows than columns, only that many columns are
/// eliminated, and the block keeps what is left of the others.
pub fn absorb(r: &mut Matrix, block: &mut Matrix) {
    absorb_with(r, block, |_, _, _| true);
}

/// As [`absorb`], but asks `keep(r, column, pivot)` before each step, when `r` is final above
/// the pivot. A column that is not kept leaves its row of `r` as it was.
pub fn absorb_with(
    r: &mut Matrix,
    block: &mut Matrix,
    keep: impl FnMut(&Matrix, usize, f64) -> bool,
) {
    Arch::new().dispatch(Absorb { r, block, keep });
}

struct Absorb<'a, F> {
    r: &'a mut Matrix,
    block: &'a mut Matrix,
    keep: F,
}

impl<F: FnMut(&Matrix, usize, f64) -> bool> WithSimd for Absorb<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (width, stride) = (self.r.columns(), self.block.stride());
        // Before a step: each column's product with the pivot column. During it: the multiple of
        // the pivot column that it loses.
        let mut dots = vec![0.0; width];
        for (column, dot) in dots.iter_mut().enumerate() {
            *dot = dot_with(simd, self.block.column(0), self.block.column(column));
        }
        for step in 0..self.r.rows() {
            let (top, below) = (self.r[(step, step)], dots[step]);
            let pivot = (top * top + below).sqrt();
            let later = &mut dots[step + 1..];
            if (self.keep)(self.r, step, pivot)
                && let Some(reflection) = Reflection::onto(&mut self.r[(step, step)], below)
            {
                let r_stride = self.r.stride();
                let row =
                    self.r.values_mut()[step * r_stride + step..].iter_mut().step_by(r_stride);
                for (entry, dot) in row.skip(1).zip(later.iter_mut()) {
                    *dot = reflection.apply(entry, *dot);
                }
            } else {
                later.fill(0.0);
            }
            let columns = &mut self.block.values_mut()[step * stride..width * stride];
            reflect(simd, columns, stride, later);
        }
    }
}

/// Subtracts multiples of the first column from the others, and in the same pass over memory
/// replaces each multiple by that column's product with the second column, the next pivot.
#[inline(always)]
fn reflect<S: Simd>(simd: S, columns: &mut [f64], stride: usize, dots: &mut [f64]) {
    let Some((next_dot, dots)) = dots.split_first_mut() else { return };
    let (pivot, columns) = columns.split_at_mut(stride);
    let (next, mut columns) = columns.split_at_mut(stride);
    add_scaled(next, -*next_dot, pivot);
    *next_dot = dot_with(simd, next, next);

    let (pivot, next) = (S::as_simd_f64s(pivot).0, S::as_simd_f64s(next).0);
    let (fours, rest) = dots.as_chunks_mut::<4>();
    for dots in fours {
        columns = reflect_group(simd, pivot, next, columns, dots);
    }
    let (twos, rest) = rest.as_chunks_mut::<2>();
    for dots in twos {
        columns = reflect_group(simd, pivot, next, columns, dots);
    }
    for dot in rest {
        columns = reflect_group(simd, pivot, next, columns, std::array::from_mut(dot));
    }
}

/// Does [`reflect`] for the first `N` columns, and returns the rest.
#[inline(always)]
fn reflect_group<'a, S: Simd, const N: usize>(
    simd: S,
    pivot: &[S::f64s],
    next: &[S::f64s],
    columns: &'a mut [f64],
    dots: &mut [f64; N],
) -> &'a mut [f64] {
    let len = pivot.len();
    let (group, rest) = columns.split_at_mut(N * len * S::F64_LANES);
    let mut chunks = S::as_mut_simd_f64s(group).0.chunks_exact_mut(len);
    let group: [&mut [S::f64s]; N] =
        std::array::from_fn(|_| &mut chunks.next().unwrap_or_default()[..len]);
    let next = &next[..len];
    let mut multiples = [simd.splat_f64s(0.0); N];
    let mut sums = multiples;
    for column in 0..N {
        multiples[column] = simd.splat_f64s(-dots[column]);
    }
    for row in 0..len {
        let (pivot, next) = (pivot[row], next[row]);
        for column in 0..N {
            let value = simd.mul_add_e_f64s(multiples[column], pivot, group[column][row]);
            group[column][row] = value;
            sums[column] = simd.mul_add_e_f64s(value, next, sums[column]);
        }
    }
    for column in 0..N {
        dots[column] = simd.reduce_sum_f64s(sums[column]);
    }
    rest
}

/// Solves Rx = b in place with the leading triangle of `r`. A zero pivot gives a zero.
pub fn solve_upper(r: &Matrix, x: &mut [f64]) {
    for row in (0..x.len()).rev() {
        let column = r.column(row);
        let value = if column[row] == 0.0 { 0.0 } else { x[row] / column[row] };
        x[row] = value;
        add_scaled(&mut x[..row], -value, column);
    }
}

/// The inverse of the leading `size` × `size` triangle of `r`.
pub fn invert_upper(r: &Matrix, size: usize) -> Matrix {
    let mut inverse = Matrix::zeros(size, size);
    for column in 0..size {
        inverse[(column, column)] = 1.0;
        solve_upper(r, &mut inverse.column_mut(column)[..=column]);
    }
    inverse
}
