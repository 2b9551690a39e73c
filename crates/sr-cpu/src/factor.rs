//! The pass over the rows: a QR factor for each run of blocks, merged up a fixed tree.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use sr_core::internal::{Factor, Matrix, Monitor, RowBlocks, Survey, Tally, absorb, absorb_paired};
use sr_model::Result;

use crate::backend::Cpu;

/// Up to this many columns a block stays in cache, and two reflections at a time are fastest.
const NARROW: usize = 128;
const NARROW_ROWS: usize = 256;
const WIDE_ROWS: usize = 512;
/// Columns that a wide block eliminates together.
const PANEL: usize = 32;

/// The rows of one block and of one leaf of the tree. They depend on the shape alone, so that
/// threads cannot change the rounding.
fn block_and_leaf_rows(columns: usize) -> (usize, usize) {
    if columns <= NARROW { (NARROW_ROWS, 16 * NARROW_ROWS) } else { (WIDE_ROWS, 8 * columns) }
}

fn is_parallel(rows: &dyn RowBlocks) -> bool {
    rows.rows() > block_and_leaf_rows(rows.columns()).1
}

/// With or without the threads of a `cpu`, the result is the same.
pub(crate) fn factor(rows: &dyn RowBlocks, cpu: Option<&Cpu>, monitor: &Monitor) -> Result<Factor> {
    let columns = rows.columns();
    if columns > NARROW && rows.rows() <= 2 * columns {
        let (mut matrix, mut survey) = (Matrix::default(), Survey::new(columns));
        rows.load(0, rows.rows(), &mut matrix);
        survey.clean(0, &mut matrix);
        return Ok(Factor { matrix, survey });
    }
    monitor.expect("moments", None, rows.rows() as f64, 0.0);
    match cpu.filter(|_| is_parallel(rows)) {
        Some(cpu) if columns <= NARROW => factor_in_parts(rows, cpu, monitor),
        Some(cpu) => cpu.run(true, || factor_on_threads(rows, 0..rows.rows(), monitor))?,
        None => factor_range(rows, 0..rows.rows(), &mut Matrix::default(), monitor),
    }
}

/// The two branches of the tree below `range`, if that is longer than `longest`.
fn halves(range: &Range<usize>, longest: usize, block_rows: usize) -> Option<[Range<usize>; 2]> {
    let middle = range.start + (range.len() / 2).next_multiple_of(block_rows);
    (range.len() > longest).then_some([range.start..middle, middle..range.end])
}

fn merged(mut first: Factor, mut second: Factor, monitor: &Monitor) -> Result<Factor> {
    absorb_any(&mut first.matrix, &mut second.matrix, monitor)?;
    first.survey.merge(&second.survey);
    Ok(first)
}

/// Folds the top of the tree from its ends, which are no longer than `longest`.
fn fold_tree<T>(
    range: Range<usize>,
    longest: usize,
    end: &mut impl FnMut(Range<usize>) -> T,
    join: &impl Fn(T, T) -> T,
) -> T {
    match halves(&range, longest, NARROW_ROWS) {
        Some([first, second]) => {
            join(fold_tree(first, longest, end, join), fold_tree(second, longest, end, join))
        }
        None => end(range),
    }
}

/// A narrow pass takes milliseconds, so the calling thread begins it while the others start or wake.
fn factor_in_parts(rows: &dyn RowBlocks, cpu: &Cpu, monitor: &Monitor) -> Result<Factor> {
    let longest = block_and_leaf_rows(rows.columns()).1.max(rows.rows() / (16 * cpu.threads()));
    let mut parts = Vec::new();
    fold_tree(0..rows.rows(), longest, &mut |range| parts.push((range, None)), &|(), ()| ());
    cpu.for_each_part(parts.iter_mut(), |block: &mut Matrix, (range, factor)| {
        *factor = Some(factor_range(rows, range.clone(), block, monitor));
    })?;
    let mut factors = parts.into_iter().filter_map(|(_, factor)| factor);
    let mut next = |range| {
        factors.next().unwrap_or_else(|| factor_range(rows, range, &mut Matrix::default(), monitor))
    };
    fold_tree(0..rows.rows(), longest, &mut next, &|first, second| merged(first?, second?, monitor))
}

fn factor_on_threads(
    rows: &dyn RowBlocks,
    range: Range<usize>,
    monitor: &Monitor,
) -> Result<Factor> {
    let (block_rows, leaf_rows) = block_and_leaf_rows(rows.columns());
    let Some([early, late]) = halves(&range, leaf_rows, block_rows) else {
        return factor_range(rows, range, &mut Matrix::default(), monitor);
    };
    let (first, second) = rayon::join(
        || factor_on_threads(rows, early, monitor),
        || factor_on_threads(rows, late, monitor),
    );
    merged(first?, second?, monitor)
}

/// On this thread. The leaves share one `block`, since fresh memory costs a new process a tenth of the pass.
fn factor_range(
    rows: &dyn RowBlocks,
    range: Range<usize>,
    block: &mut Matrix,
    monitor: &Monitor,
) -> Result<Factor> {
    let columns = rows.columns();
    let (block_rows, leaf_rows) = block_and_leaf_rows(columns);
    if let Some([early, late]) = halves(&range, leaf_rows, block_rows) {
        let first = factor_range(rows, early, block, monitor)?;
        return merged(first, factor_range(rows, late, block, monitor)?, monitor);
    }
    let mut factor =
        Factor { matrix: Matrix::zeros(columns, columns), survey: Survey::new(columns) };

    for start in range.clone().step_by(block_rows) {
        monitor.check()?;
        rows.load(start, block_rows.min(range.end - start), block);
        factor.survey.clean(start, block);
        absorb_any(&mut factor.matrix, block, monitor)?;
    }
    monitor.advance(Tally { scored: range.len() as f64, pruned: 0.0, work: range.len() as f64 });
    Ok(factor)
}

fn absorb_any(r: &mut Matrix, block: &mut Matrix, monitor: &Monitor) -> Result<()> {
    if r.columns() > NARROW {
        return absorb_blocked(r, block, monitor);
    }
    absorb_paired(r, block);
    Ok(())
}

/// As [`absorb`], a panel of columns at a time, so that most of the work is matrix products.
/// faer's own QR would not do: it drops nearly dependent columns by a rule that is not the judge's.
fn absorb_blocked(r: &mut Matrix, block: &mut Matrix, monitor: &Monitor) -> Result<()> {
    let (columns, stride) = (r.columns(), block.stride());
    let (mut corner, mut panel, mut multiples) =
        (Matrix::default(), Matrix::default(), Mat::zeros(PANEL, columns));
    for first in (0..columns).step_by(PANEL) {
        monitor.check()?;
        let (width, rest) = (PANEL.min(columns - first), columns.saturating_sub(first + PANEL));
        corner.reset(width, width);
        panel.reuse(block.rows(), width);
        panel.values_mut().copy_from_slice(&block.values()[first * stride..][..width * stride]);
        for j in 0..width {
            corner.column_mut(j)[..=j].copy_from_slice(&r.column(first + j)[first..=first + j]);
        }
        absorb(&mut corner, &mut panel);

        // Reflection j is along (heads[j], column j of the panel). The head of a skipped one is 0.
        let heads: Vec<f64> =
            (0..width).map(|j| r[(first + j, first + j)] - corner[(j, j)]).collect();
        let scale =
            |j: usize| if heads[j] == 0.0 { 0.0 } else { 1.0 / (heads[j] * corner[(j, j)]).abs() };
        let scales: Vec<f64> = (0..width).map(scale).collect();
        for j in 0..width {
            r.column_mut(first + j)[first..=first + j].copy_from_slice(&corner.column(j)[..=j]);
        }
        let vectors = MatRef::from_column_major_slice(panel.values(), stride, width);
        let mut overlaps = Mat::zeros(width, width);
        matmul(overlaps.as_mut(), Accum::Replace, vectors.transpose(), vectors, 1.0, Par::Seq);
        let later = &mut block.values_mut()[(first + width) * stride..];
        let later = MatMut::from_column_major_slice_mut(later, stride, rest);
        let products = multiples.submatrix_mut(0, 0, width, rest);
        matmul(products, Accum::Replace, vectors.transpose(), later.as_ref(), 1.0, Par::Seq);
        for column in 0..rest {
            let multiples = multiples.col_as_slice_mut(column);
            let entries = &mut r.column_mut(first + width + column)[first..];
            for j in 0..width {
                let multiple = (heads[j] * entries[j] + multiples[j]) * scales[j];
                entries[j] -= multiple * heads[j];
                multiples[j] = multiple;
                let pairs = multiples.iter_mut().zip(overlaps.col_as_slice(j)).skip(j + 1);
                pairs.for_each(|(later, overlap)| *later -= overlap * multiple);
            }
        }
        matmul(later, Accum::Add, vectors, multiples.submatrix(0, 0, width, rest), -1.0, Par::Seq);
    }
    Ok(())
}
