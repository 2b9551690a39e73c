//! Known answers for every kernel. WGSL promises little about rounding, and a compiler can turn
//! double-float into f32 without a word, so each compiled kernel must show that it is accurate.

use sr_core::internal::{
    Accuracy, Batch, Cut, FactoredLibrary, Gram, Matrix, Monitor, Node, Panel, Pass, Power, Side,
    Tap, Tiles, binomial, product_error, rounding_shift, score_batch,
};
use sr_model::Result;
use sr_shaders::Kernel;

use crate::context::Pipeline;
use crate::correlate::Uploaded;
use crate::gram::Resident;
use crate::numbers::Arithmetic;
use crate::tiles::DeviceTiles;
use crate::{evaluate, forms, gram, relax, search};

/// More than a tile, and no multiple of anything.
const CANDIDATES: usize = 37;
const ROWS: usize = 203;
/// A bound may lie this many shifts below the truth. The test's columns are far from dependent.
const LOOSENESS: f64 = 16.0;

pub(crate) fn passes(kernel: Kernel, pipeline: &Pipeline) -> Result<bool> {
    match kernel {
        Kernel::Gram => gram_passes(pipeline),
        Kernel::Correlate => correlate_passes(pipeline),
        Kernel::Evaluate => evaluate::passes(pipeline),
        Kernel::Forms => forms::passes(pipeline),
        Kernel::Relax => relax::passes(pipeline),
        Kernel::Forward => forward_passes(pipeline),
        Kernel::Batch(size) => batch_passes(pipeline, size),
        Kernel::Search(size) => search_passes(pipeline, size),
    }
}

/// Correlated unit columns, and their exact products to within a few roundoffs of f64.
fn sample(candidates: usize) -> (Matrix, Gram) {
    let mut random = fastrand::Rng::with_seed(1);
    let common: Vec<f64> = (0..ROWS).map(|_| random.f64() - 0.5).collect();
    let mut columns = Matrix::zeros(ROWS, candidates + 1);
    for column in 0..=candidates {
        let values: Vec<f64> =
            common.iter().map(|common| random.f64() - 0.5 + 0.5 * common).collect();
        let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
        values.iter().enumerate().for_each(|(row, value)| columns[(row, column)] = value / norm);
    }
    let product = |i, j| columns.column(i).iter().zip(columns.column(j)).map(|(a, b)| a * b).sum();
    let products = Matrix::from_fn(candidates + 1, candidates + 1, product);
    (columns, Gram::exact(products))
}

/// Upper bounds from the host's f64, in the order of the batch.
fn truths(gram: &Gram, batch: Batch<'_>) -> Vec<f64> {
    let survivors = score_batch(gram, batch, Side::Upper, f64::INFINITY);
    survivors.iter().map(|survivor| survivor.bound).collect()
}

fn tolerance(pipeline: &Pipeline, size: usize) -> f64 {
    LOOSENESS * rounding_shift(size, size, pipeline.real.roundoff())
}

fn is_tight_bound(bound: f64, truth: f64, tolerance: f64) -> bool {
    (truth - tolerance..=truth).contains(&bound)
}

/// Tiles of several parts, on and off the diagonal, gain the products twice and lose them once.
fn gram_passes(pipeline: &Pipeline) -> Result<bool> {
    let ((values, exact), cut) =
        (sample(2 * CANDIDATES), Cut { size: 2 * CANDIDATES + 1, side: 40 });
    let mut tiles = DeviceTiles::new(pipeline.clone(), cut)?;
    for subtracts in [false, false, true] {
        tiles.add_products(Panel { values: &values, first_column: 0, subtracts }, &cut.tiles(0))?;
    }
    let (products, error) =
        (cut.assemble(|tile| tiles.take(tile))?, product_error(ROWS, tiles.roundoff()));
    let mut pairs = products.values().iter().zip(exact.products.values());
    Ok(pairs.all(|(product, exact)| (product - exact).abs() <= error))
}

/// Several tiles, in two chunks of which the first has two stripes. The atoms are two series at
/// each of 18 lags, on rows with a gap in their times.
fn correlate_passes(pipeline: &Pipeline) -> Result<bool> {
    let mut random = fastrand::Rng::with_seed(3);
    let [first, second, vector] =
        [(); 3].map(|()| (0..400).map(|_| 2.0 * random.f64() - 1.0).collect::<Vec<f64>>());
    let (series, times) = ([first, second], Vec::from_iter((20..90).chain(117..400)));
    let (atoms, vector) = (2 * 18, &vector[..times.len()]);
    let lagged = |row: usize, atom: usize| series[atom % 2][times[row] - atom / 2];
    let pairs = |right| (0..=right).step_by(5).map(move |left| [left, right]);
    let library = FactoredLibrary {
        atoms: Box::new(Matrix::from_fn(times.len(), atoms as usize, lagged)),
        taps: (0..atoms as usize).map(|atom| Tap { series: atom % 2, lag: atom / 2 }).collect(),
        times: times.clone(),
        lefts: (0..atoms).map(|atom| (atom - atom % 3..atom).collect()).collect(),
        rights: (0..atoms).map(|atom| vec![atom]).collect(),
        terms: (0..atoms).flat_map(pairs).collect(),
    };
    let uploaded = Uploaded::new(pipeline, &library, 2 * 340 * pipeline.real.bytes())?;
    for (power, exponent, first_row) in [(Power::First, 1, 13), (Power::Second, 2, 0)] {
        let pass =
            Pass { first_row, vector: &vector[first_row..], power, accuracy: Accuracy::Full };
        let correlations = uploaded.correlate(pass, &Monitor::default())?;
        for (position, value) in correlations.values.into_iter().enumerate() {
            let term =
                |row| library.atoms_of(position).map(|atom| lagged(row, atom)).product::<f64>();
            let summands = || pass.rows().map(|row| vector[row] * term(row).powi(exponent));
            let tolerance = correlations.error * summands().map(f64::abs).sum::<f64>();
            if (value - summands().sum::<f64>()).abs() > tolerance || value.is_nan() {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn batch_passes(pipeline: &Pipeline, size: usize) -> Result<bool> {
    let gram = sample(CANDIDATES).1;
    let resident = Resident { pipeline, gram: &gram, buffer: &gram::upload(pipeline, &gram)? };
    let mut random = fastrand::Rng::with_seed(2);
    let subsets: Vec<u32> =
        (0..200).flat_map(|_| random.choose_multiple(0..CANDIDATES as u32, size)).collect();
    let all = binomial(CANDIDATES, size) as usize;
    let ranked = Batch::Ranked { size, first: all.saturating_sub(200) as u64, count: all.min(200) };
    for batch in [Batch::Listed { size, subsets: &subsets }, ranked] {
        let (truths, tolerance) = (truths(&gram, batch), tolerance(pipeline, size));
        let threshold = truths[0];
        let survivors = resident.score(batch, Side::Lower, threshold)?;
        let is_kept = |index: usize| survivors.iter().any(|survivor| survivor.index == index);
        let is_right = |index: usize, bound: f64| {
            truths.get(index).is_some_and(|&truth| {
                is_tight_bound(bound, truth, tolerance) && truth <= threshold + 2.0 * tolerance
            })
        };
        if (0..truths.len()).any(|index| truths[index] <= threshold && !is_kept(index))
            || !survivors.iter().all(|survivor| is_right(survivor.index, survivor.bound))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn forward_passes(pipeline: &Pipeline) -> Result<bool> {
    const STEPS: usize = 4;
    // More than the kernel has threads.
    const CANDIDATES: usize = 140;
    let gram = sample(CANDIDATES).1;
    let resident = Resident { pipeline, gram: &gram, buffer: &gram::upload(pipeline, &gram)? };
    let (mut chosen, tolerance) = (vec![5], tolerance(pipeline, STEPS + 1));
    for step in resident.forward(&[5], STEPS)? {
        let open: Vec<u32> =
            (0..CANDIDATES as u32).filter(|candidate| !chosen.contains(candidate)).collect();
        let subsets: Vec<u32> =
            open.iter().flat_map(|candidate| chosen.iter().chain([candidate])).copied().collect();
        let truths = truths(&gram, Batch::Listed { size: chosen.len() + 1, subsets: &subsets });
        let mut scored = open.iter().copied().zip(truths);
        let best = scored.clone().min_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(best, _)| best);
        let is_tight = |(at, truth)| is_tight_bound(step.bounds[at as usize], truth, tolerance);
        if step.pick != best || !scored.all(is_tight) {
            return Ok(false);
        }
        chosen.extend(best);
    }
    Ok(chosen.len() == STEPS + 1)
}

/// With the threshold just above and just below each of the best few subsets, the kernel must
/// flag exactly the squares that hold a subset under it.
fn search_passes(pipeline: &Pipeline, size: usize) -> Result<bool> {
    let is_small = |&candidates: &usize| binomial(candidates, size) < 8000.0;
    let candidates = (size..=CANDIDATES).rfind(is_small).unwrap_or(size);
    let gram = sample(candidates).1;
    let all = Batch::Ranked { size, first: 0, count: binomial(candidates, size) as usize };
    let mut ranked: Vec<(usize, f64)> = truths(&gram, all).into_iter().enumerate().collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    let places = |rank: usize| {
        let mut subset = vec![0; size];
        all.subset(rank, candidates, &mut subset);
        subset.into_iter().map(|place| place as usize).collect::<Vec<_>>()
    };
    // The node's own shift, for its f64 steps, comes on top of the kernel's.
    let tolerance = 4.0 * tolerance(pipeline, size);
    for threshold in [ranked[0].1 - tolerance, ranked[0].1, ranked[9].1 - tolerance, ranked[9].1] {
        let up_to = |limit: f64| {
            let under = ranked.iter().take_while(|(_, truth)| *truth <= limit);
            under.map(|&(rank, _)| places(rank)).collect::<Vec<_>>()
        };
        let (needed, allowed) = (up_to(threshold), up_to(threshold + tolerance * 0.9));
        let squares = search::flagged(pipeline, Node::root(&gram, size), threshold)?;
        if !needed.iter().all(|subset| squares.iter().any(|square| square.contains(subset)))
            || !squares.iter().all(|square| allowed.iter().any(|subset| square.contains(subset)))
        {
            return Ok(false);
        }
    }
    Ok(true)
}
