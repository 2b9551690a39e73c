//! A library in factored form, which a backend can multiply by a vector without storing it.
//!
//! Each term is a *left* half times a *right* half, and each half a product of *atoms*. There are
//! about as many halves as the square root of the number of terms, so Φᵀv is a matrix product:
//! (lefts · v)ᵀ rights, of which a staircase is needed.

use std::ops::Range;

use crate::linalg::Matrix;
use crate::rows::{RowBlocks, blocks};

/// Where an atom's values stand, for a device that keeps one copy of a column for all its lags.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    /// Atoms of one series are the same values, shifted.
    pub series: usize,
    /// On a row, the atom is its series' value this long before that row's time.
    pub lag: usize,
}

/// The terms of a library as products of halves.
pub struct FactoredLibrary<'a> {
    /// The atoms' values, of which none is above 1 in magnitude. Later columns are not atoms.
    pub atoms: Box<dyn RowBlocks + 'a>,
    /// One for each atom.
    pub taps: Vec<Tap>,
    /// The time of each row. It rises, and is never less than a lag.
    pub times: Vec<usize>,
    /// The atoms of each left half; none for 1.
    pub lefts: Vec<Vec<u32>>,
    /// The atoms of each right half; none for 1.
    pub rights: Vec<Vec<u32>>,
    /// Each term's left and right half.
    pub terms: Vec<[u32; 2]>,
}

/// As much of each series as some rows read.
pub struct Series<T> {
    /// One series after another. What no row reads is zero.
    pub values: Vec<T>,
    /// The length of each.
    pub extent: usize,
    /// The time of each one's first value.
    pub origin: usize,
}

impl<T> Series<T> {
    /// The place among the values of an atom at a row's `time`.
    #[inline(always)]
    pub fn place(&self, tap: Tap, time: usize) -> usize {
        tap.series * self.extent + time - tap.lag - self.origin
    }
}

/// The tiles of lefts × rights that hold any term.
pub struct Tiling {
    /// The first left and the first right of each.
    pub corners: Vec<[u32; 2]>,
    /// Each term's place among the tiles' entries, which run tile by tile and then left by left.
    pub slots: Vec<u32>,
}

/// Whether a pass multiplies by the terms or by their squares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    /// Φᵀv.
    First,
    /// The same with each entry of Φ squared.
    Second,
}

/// The arithmetic that a pass asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// The fastest that the device is allowed.
    Rough,
    /// The most precise.
    Full,
}

/// Each term's product with one vector.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a> {
    /// The row of the vector's first entry. Rows outside the vector count for nothing.
    pub first_row: usize,
    /// Not empty. Its entries are at most about 1 in magnitude.
    pub vector: &'a [f64],
    /// Of the terms.
    pub power: Power,
    /// Of the arithmetic.
    pub accuracy: Accuracy,
}

impl Pass<'_> {
    /// The rows that count.
    pub fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.vector.len()
    }
}

/// What a pass yields.
pub struct Correlations {
    /// One for each term.
    pub values: Vec<f64>,
    /// A value is off by at most this share of the sum of its summands' magnitudes.
    pub error: f64,
    /// And by this much for each row, through underflow.
    pub underflow: f64,
}

impl FactoredLibrary<'_> {
    /// The number of series, and the longest lag.
    pub fn series_and_history(&self) -> (usize, usize) {
        let widen = |(count, lag), tap: &Tap| (tap.series.max(count - 1) + 1, tap.lag.max(lag));
        self.taps.iter().fold((1, 0), widen)
    }

    /// The series that `rows` read, with each value made by `round`.
    pub fn series<T: Copy>(&self, rows: Range<usize>, round: impl Fn(f64) -> T) -> Series<T> {
        let (count, history) = self.series_and_history();
        let origin = self.times[rows.start] - history;
        let extent = self.times[rows.end - 1] + 1 - origin;
        let mut series = Series { values: vec![round(0.0); count * extent], extent, origin };
        let mut block = Matrix::default();
        for part in blocks(rows) {
            self.atoms.load(part.start, part.len(), &mut block);
            for (time, run) in self.runs(part) {
                for (atom, &tap) in self.taps.iter().enumerate() {
                    let place = series.place(tap, time);
                    let pairs =
                        series.values[place..].iter_mut().zip(&block.column(atom)[run.clone()]);
                    pairs.for_each(|(out, &value)| *out = round(value));
                }
            }
        }
        series
    }

    /// Each run of consecutive times in `rows`: its first time, and its places within `rows`.
    pub fn runs(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (times, mut start) = (&self.times[rows], 0);
        std::iter::from_fn(move || {
            let (&time, rest) = (times.get(start)?, &times[start..]);
            let length = match rest[rest.len() - 1] - time == rest.len() - 1 {
                true => rest.len(),
                false => rest.iter().zip(time..).take_while(|&(&at, next)| at == next).count(),
            };
            start += length;
            Some((time, start - length..start))
        })
    }

    /// The atoms of the term at `position`.
    pub fn atoms_of(&self, position: usize) -> impl Iterator<Item = usize> {
        let [left, right] = self.terms[position].map(|half| half as usize);
        self.lefts[left].iter().chain(&self.rights[right]).map(|&atom| atom as usize)
    }

    /// Tiles of `height` lefts and `width` rights, sorted first by their `band` of rights.
    pub fn tiling(&self, height: usize, width: usize, band: usize) -> Tiling {
        let (height, width) = (height as u32, width as u32);
        let corner = |&[left, right]: &[u32; 2]| [left - left % height, right - right % width];
        let mut corners: Vec<[u32; 2]> = self.terms.iter().map(corner).collect();
        corners.dedup();
        corners.sort_unstable_by_key(|&[left, right]| (right as usize / band, left, right));
        corners.dedup();
        let tiles: crate::HashMap<[u32; 2], u32> = corners.iter().copied().zip(0..).collect();
        let slot = |term: &[u32; 2]| {
            let corner = corner(term);
            (tiles[&corner] * height + term[0] - corner[0]) * width + term[1] - corner[1]
        };
        Tiling { slots: self.terms.iter().map(slot).collect(), corners }
    }

    /// The most roundings in one summand of a pass, those of its inputs included.
    pub fn roundings(&self) -> usize {
        let longest = |halves: &[Vec<u32>]| halves.iter().map(Vec::len).max().unwrap_or(0);
        6 * (longest(&self.lefts) + longest(&self.rights)) + 4
    }
}
