//! The QR of [`absorb`](super::absorb) for the pass over the rows, two columns at a time.
//!
//! One visit to a later column applies the last two reflections, and takes its products with the next two. That halves
//! the loads and stores, which are what limits a long block.

use pulp::{Arch, Simd, WithSimd};
use sr_model::internal::{add_scaled, dots_with};

use super::householder::Reflection;
use super::matrix::Matrix;

/// The columns of one visit. Three are no quicker.
const GROUP: usize = 2;

/// Updates the square triangle `r` so that RᵀR gains BᵀB. The block is overwritten, and its padding must be zero.
pub fn absorb_paired(r: &mut Matrix, block: &mut Matrix) {
    if block.rows() > 0 {
        Arch::new().dispatch(Paired { r, block });
    }
}

struct Paired<'a> {
    r: &'a mut Matrix,
    block: &'a mut Matrix,
}

impl WithSimd for Paired<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { r, block } = self;
        let (width, stride) = (r.columns(), block.stride());
        // For each column, the multiples of the last two pivot columns that it has yet to lose.
        let mut pending = vec![[0.0; 2]; width];
        let zeros = vec![0.0; stride];
        for step in (0..width).step_by(2) {
            let (done, rest) = block.values_mut()[..width * stride].split_at_mut(step * stride);
            let last: [&[f64]; 2] = match step {
                0 => [&zeros; 2],
                _ => done[(step - 2) * stride..].split_at(stride).into(),
            };
            if step + 1 == width {
                let [[below, _]] = visit(simd, last, None, rest, [pending[step]]);
                Reflection::onto(&mut r[(step, step)], below);
                break;
            }

            let (pair, later) = rest.split_at_mut(2 * stride);
            let [[below, _], [product, _]] =
                visit(simd, last, None, pair, [pending[step], pending[step + 1]]);
            let first = Reflection::onto(&mut r[(step, step)], below).unwrap_or_default();
            let (left, right) = pair.split_at_mut(stride);
            add_scaled(right, -first.apply(&mut r[(step, step + 1)], product), left);
            let [below, overlap] = dots_with(simd, right, [right, left]);
            let second = Reflection::onto(&mut r[(step + 1, step + 1)], below).unwrap_or_default();

            let (next, mut columns) = (Some([&*left, &*right]), later.chunks_mut(GROUP * stride));
            let (groups, odd) = pending[step + 2..].as_chunks_mut::<GROUP>();
            for (group, columns) in groups.iter_mut().zip(&mut columns) {
                *group = visit(simd, last, next, columns, *group);
            }
            for (one, column) in odd.iter_mut().zip(columns) {
                [*one] = visit(simd, last, next, column, [*one]);
            }
            for (column, [early, late]) in pending.iter_mut().enumerate().skip(step + 2) {
                let entries = &mut r.column_mut(column)[step..step + 2];
                *early = first.apply(&mut entries[0], *early);
                // The second product was taken before the first reflection.
                *late = second.apply(&mut entries[1], *late - *early * overlap);
            }
        }
    }
}

/// Subtracts its `multiples` of the `last` pivot columns from each of `N` columns, and returns its products with the
/// `next`. Without those, it returns only the product with the first of the `columns`.
#[inline(always)]
fn visit<S: Simd, const N: usize>(
    simd: S,
    last: [&[f64]; 2],
    next: Option<[&[f64]; 2]>,
    columns: &mut [f64],
    multiples: [[f64; 2]; N],
) -> [[f64; 2]; N] {
    let len = S::as_simd_f64s(last[0]).0.len();
    let vectors = |column| &S::as_simd_f64s(column).0[..len];
    let (last, next) =
        ([vectors(last[0]), vectors(last[1])], next.map(|[a, b]| [vectors(a), vectors(b)]));
    let mut chunks = S::as_mut_simd_f64s(columns).0.chunks_exact_mut(len);
    let group: [&mut [S::f64s]; N] =
        std::array::from_fn(|_| &mut chunks.next().unwrap_or_default()[..len]);
    let mut sums = [[simd.splat_f64s(0.0); 2]; N];
    let mut factors = sums;
    for column in 0..N {
        let [early, late] = multiples[column];
        factors[column] = [simd.splat_f64s(-early), simd.splat_f64s(-late)];
    }
    for row in 0..len {
        let mut values = [last[0][row]; N];
        for column in 0..N {
            let half = simd.mul_add_e_f64s(factors[column][0], last[0][row], group[column][row]);
            values[column] = simd.mul_add_e_f64s(factors[column][1], last[1][row], half);
        }
        let partners = next.map_or([values[0]; 2], |[a, b]| [a[row], b[row]]);
        for column in 0..N {
            group[column][row] = values[column];
            for side in 0..1 + usize::from(next.is_some()) {
                sums[column][side] =
                    simd.mul_add_e_f64s(values[column], partners[side], sums[column][side]);
            }
        }
    }
    let mut products = multiples;
    for column in 0..N {
        products[column] =
            [simd.reduce_sum_f64s(sums[column][0]), simd.reduce_sum_f64s(sums[column][1])];
    }
    products
}

#[cfg(test)]
mod tests {
    use sr_model::internal::{dot, norm};

    use super::*;

    /// Every third column is zero, a copy of the one before, or that but for nine digits.
    fn block(rows: usize, width: usize, seed: u64) -> Matrix {
        let random = |row: usize, column: usize| {
            fastrand::Rng::with_seed(seed << 32 | (row * 100 + column) as u64).f64() - 0.5
        };
        Matrix::from_fn(rows, width, |row, column| match column % 9 {
            1 => random(row, column - 1) + 1e-9 * random(row, column),
            4 => 0.0,
            7 => random(row, column - 1),
            _ => random(row, column),
        })
    }

    #[test]
    fn the_triangle_has_the_products_and_the_small_pivots_of_the_rows() {
        for (width, rows) in
            (1..=12).chain([21]).flat_map(|width| [0, 1, 9, 24, 130].map(|rows| (width, rows)))
        {
            let blocks = [block(rows, width, 1), block(40, width, 2)];
            let [mut paired, mut plain] = [(); 2].map(|()| Matrix::zeros(width, width));
            for block in &blocks {
                absorb_paired(&mut paired, &mut block.clone());
                if block.rows() > 0 {
                    crate::linalg::absorb(&mut plain, &mut block.clone());
                }
            }
            for (a, b) in (0..width).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                let expected: f64 =
                    blocks.iter().map(|block| dot(block.column(a), block.column(b))).sum();
                let error = dot(paired.column(a), paired.column(b)) - expected;
                let size = norm(plain.column(a)) * norm(plain.column(b));
                assert!(
                    error.abs() <= 1e-14 * size,
                    "{rows} rows of {width}: {error:e} at {a}, {b}"
                );
            }
            if width > 1 {
                assert!(
                    (paired[(1, 1)] / plain[(1, 1)] - 1.0).abs() < 1e-5,
                    "{rows} rows of {width}"
                );
            }
        }
    }
}
