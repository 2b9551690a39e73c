//! Storage that SIMD loops can read in whole vectors.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A cache line, and the widest vector.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u64; 8]);

/// `len` rounded up to whole vectors of f64 on every instruction set.
#[inline(always)]
pub const fn padded(len: usize) -> usize {
    len.next_multiple_of(8)
}

/// Numbers that start on a cache line and fill whole lines.
#[derive(Clone, Debug, Default)]
pub struct Aligned<T> {
    lines: Vec<Line>,
    used: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    /// At least `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let used = (len * size_of::<T>()).div_ceil(size_of::<Line>());
        Self { lines: vec![Line::zeroed(); used], used, element: PhantomData }
    }

    /// `values`, padded with zeros.
    pub(crate) fn from_slice(values: &[T]) -> Self {
        let mut aligned = Self::zeros(values.len());
        aligned[..values.len()].copy_from_slice(values);
        aligned
    }

    /// Makes room for `len` numbers, whose values are left over from earlier use.
    #[inline]
    pub fn reuse(&mut self, len: usize) {
        self.used = (len * size_of::<T>()).div_ceil(size_of::<Line>());
        if self.used > self.lines.len() {
            self.lines.resize(self.used, Line::zeroed());
        }
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.lines[..self.used])
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.lines[..self.used])
    }
}

/// A column-major matrix whose columns are padded to whole vectors. It indexes as `(row, column)`.
#[derive(Clone, Debug, Default)]
pub struct Matrix {
    values: Aligned<f64>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    /// A matrix of zeros, padding included.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: Aligned::zeros(padded(rows) * columns), rows, columns }
    }

    /// A matrix of each `entry(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for column in 0..columns {
            let values = matrix.column_mut(column)[..rows].iter_mut().enumerate();
            values.for_each(|(row, value)| *value = entry(row, column));
        }
        matrix
    }

    /// A copy of `columns`, which have so many `rows` and may come with their padding.
    pub fn from_columns<'a>(rows: usize, columns: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        let mut matrix = Self::zeros(rows, columns.clone().count());
        for (column, values) in columns.enumerate() {
            matrix.column_mut(column)[..values.len()].copy_from_slice(values);
        }
        matrix
    }

    /// The rows and columns at `places` of a square matrix.
    pub(crate) fn principal(&self, places: &[usize]) -> Self {
        Self::from_fn(places.len(), places.len(), |row, column| self[(places[row], places[column])])
    }

    /// Takes a new shape, with values left over from earlier use.
    #[inline]
    pub fn reuse(&mut self, rows: usize, columns: usize) {
        self.values.reuse(padded(rows) * columns);
        (self.rows, self.columns) = (rows, columns);
    }

    /// Takes a new shape, filled with zeros.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        self.reuse(rows, columns);
        self.values.fill(0.0);
    }

    /// Drops the columns from `columns` on.
    pub fn truncate(&mut self, columns: usize) {
        self.reuse(self.rows, columns.min(self.columns));
    }

    /// The number of rows, without padding.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The distance between columns.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        padded(self.rows)
    }

    /// A column with its padding.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.stride()..][..self.stride()]
    }

    /// A column with its padding.
    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        let stride = self.stride();
        &mut self.values[column * stride..][..stride]
    }

    /// All columns, with their padding.
    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// All columns, with their padding.
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.values[column * self.stride() + row]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        let stride = self.stride();
        &mut self.values[column * stride + row]
    }
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.rows, self.columns, self.values()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (rows, columns, values): (usize, usize, Vec<f64>) =
            Deserialize::deserialize(deserializer)?;
        let stride = rows.checked_next_multiple_of(padded(1));
        if stride.and_then(|stride| stride.checked_mul(columns)) != Some(values.len()) {
            return Err(de::Error::custom("a matrix has the wrong number of values"));
        }
        let mut matrix = Self::zeros(rows, columns);
        matrix.values_mut().copy_from_slice(&values);
        Ok(matrix)
    }
}
