//! NumPy's `.npy`: a vector, a matrix, or a vector of records.

use std::io;

use npyz::{DType, Deserialize, NpyHeader, Order, TypeRead};
use sr_model::{Result, Table};

use crate::reader::TableReader;
use crate::typed::{self, Values, parsed};

const FORMAT: &str = "NumPy array";
/// The header's parser takes time exponential in the depth of its brackets.
const DEEPEST_HEADER: i32 = 5;

pub(crate) fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x93NUMPY")
}

/// The bytes of the header, if the file has as many as it states and they are shallow.
fn header_bytes(bytes: &[u8]) -> Option<&[u8]> {
    let start = if *bytes.get(6)? == 1 { 10 } else { 12 };
    let length = bytes.get(8..start)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let header = bytes.get(..start + length)?;
    let mut depth = 0;
    let is_shallow = header[start..].iter().all(|byte| {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        (0..=DEEPEST_HEADER).contains(&depth)
    });
    is_shallow.then_some(header)
}

/// A column: one cell every `stride` bytes from the start of `bytes`.
struct Strided<'a> {
    dtype: &'a DType,
    bytes: &'a [u8],
    stride: usize,
    rows: usize,
}

impl Strided<'_> {
    /// Its cells, if they are of type `T`.
    fn cells<T: Deserialize, V>(&self, convert: fn(T) -> V) -> Option<io::Result<Vec<V>>> {
        let reader = T::reader(self.dtype).ok()?;
        let cell = |row| reader.read_one(&self.bytes[row * self.stride..]).map(convert);
        Some((0..self.rows).map(cell).collect())
    }

    fn values(&self) -> Option<io::Result<Values>> {
        macro_rules! first_of {
            ($($number:ty)+) => {
                None$(.or_else(|| self.cells(|value: $number| value as f64)))+
            };
        }
        let numbers = first_of!(f32 i64 i32 i16 i8 u64 u32 u16 u8)
            .or_else(|| self.cells(|value: f64| value))
            .or_else(|| self.cells(|value: bool| f64::from(value)));
        let text = || self.cells(Some::<String>).map(|cells| cells.map(Values::Text));
        numbers.map(|values| values.map(Values::Numbers)).or_else(text)
    }
}

/// The name and type of each column, the byte at which it starts, and its stride.
fn layout(header: &NpyHeader, size: usize) -> Option<Vec<(String, DType, usize, usize)>> {
    let (rows, columns) = match (header.dtype(), header.shape()) {
        (DType::Record(fields), [_]) => {
            let mut end = 0;
            let placed = fields.into_iter().map(|field| {
                let start = end;
                end += field.dtype.num_bytes()?;
                Some((field.name, field.dtype, start, size))
            });
            return placed.collect();
        }
        (DType::Plain(_), &[rows]) => (rows as usize, 1),
        (DType::Plain(_), &[rows, columns]) => (rows as usize, columns as usize),
        _ => return None,
    };
    let (step, stride) = match header.order() {
        Order::C => (size, columns * size),
        Order::Fortran => (rows * size, size),
    };
    let column = |at| (format!("column{}", at + 1), header.dtype(), at * step, stride);
    Some((0..columns).map(column).collect())
}

pub(crate) fn read(file: &str, bytes: &[u8], reader: &TableReader) -> Result<Table<'static>> {
    let mut log = typed::start_log(file, reader);
    let head = parsed(FORMAT, &log, || header_bytes(bytes).ok_or("its header is damaged"))?;
    let (header, data) =
        (parsed(FORMAT, &log, || NpyHeader::from_reader(head))?, &bytes[head.len()..]);
    let Some(size) = header.dtype().num_bytes().filter(|_| !header.uses_pickled_array()) else {
        return Err(log.error("the array holds pickled objects; save it with a numeric dtype"));
    };
    match header.shape().iter().try_fold(size as u64, |total, &side| total.checked_mul(side)) {
        Some(0) => return Err(log.error("the file holds no values")),
        Some(total) if total <= data.len() as u64 => {}
        _ => return Err(log.error("the file is cut short: it holds less than its shape needs")),
    }
    let Some(layout) = layout(&header, size) else {
        let shape = header.shape();
        return Err(log.error(format!("the array has the shape {shape:?}, and is no table")));
    };
    let (mut columns, mut skipped, rows) = (Vec::new(), Vec::new(), header.shape()[0] as usize);
    for (name, ref dtype, start, stride) in layout {
        match (Strided { dtype, bytes: &data[start..], stride, rows }).values() {
            Some(values) => columns.push((name, parsed(FORMAT, &log, || values)?)),
            None => skipped.extend((!name.is_empty()).then_some(name)),
        }
    }
    if columns.is_empty() {
        let dtype = header.dtype().descr();
        return Err(log.error(format!("the dtype {dtype} is neither real numbers nor text")));
    }
    typed::warn_of_skipped(&skipped, &mut log);
    typed::table(columns.into_iter(), &reader.na, log)
}
