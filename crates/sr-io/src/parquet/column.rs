//! One column of a Parquet file, as numbers or text.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use crate::sheet::spell_days_since_1970;
use crate::typed::Values;

const SECONDS_A_DAY: f64 = 86_400.0;

/// What the stored values of a column mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// They count in units of 10 to the minus this.
    Number(i32),
    Unsigned,
    /// They count from 1970, so many a day. Dates are text, as in every other table.
    Moment(f64),
    Text,
}

impl Kind {
    /// `None` for lists, and for bytes that are no text.
    pub(super) fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType::*;
        let moment = |a_second: f64| Self::Moment(a_second * SECONDS_A_DAY);
        Some(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if column.max_rep_level() > 0 => return None,
            (Some(LogicalType::Timestamp(time)), ..) => moment(match time.unit {
                TimeUnit::MILLIS => 1e3,
                TimeUnit::MICROS => 1e6,
                TimeUnit::NANOS => 1e9,
            }),
            (Some(LogicalType::Time(_)), ..) => return None,
            (_, TIMESTAMP_MILLIS, _) | (.., Type::INT96) => moment(1e3),
            (_, TIMESTAMP_MICROS, _) => moment(1e6),
            (_, DATE, _) => Self::Moment(1.0),
            (_, DECIMAL, _) => Self::Number(column.type_scale()),
            (_, UINT_32 | UINT_64, _) => Self::Unsigned,
            (_, UTF8 | ENUM, _) => Self::Text,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => return None,
            _ => Self::Number(0),
        })
    }

    pub(super) fn empty(self) -> Values {
        match self {
            Self::Number(_) | Self::Unsigned => Values::Numbers(Vec::new()),
            Self::Moment(_) | Self::Text => Values::Text(Vec::new()),
        }
    }
}

/// A column within one row group.
pub(super) struct Source {
    reader: ColumnReader,
    /// The definition level of a cell that is not null.
    present: i16,
    kind: Kind,
}

/// The next `count` cells.
fn cells<T: DataType, V>(
    reader: &mut ColumnReaderImpl<T>,
    count: usize,
    present: i16,
    mut convert: impl FnMut(&T::T) -> V,
) -> Result<Vec<Option<V>>> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (read, ..) = reader.read_records(count, Some(&mut levels), None, &mut values)?;
    if read < count {
        return Err(ParquetError::EOF("a column has fewer rows than the others".to_owned()));
    }
    levels.resize(count, present);
    let mut values = values.iter();
    Ok(levels
        .iter()
        .map(|&level| (level == present).then(|| values.next().map(&mut convert))?)
        .collect())
}

/// A decimal's digits are a big-endian number in two's complement.
fn unscaled(bytes: &[u8]) -> f64 {
    let is_negative = bytes.first().is_some_and(|&byte| byte >= 0x80);
    bytes.iter().fold(-f64::from(is_negative), |sum, &byte| 256.0 * sum + f64::from(byte))
}

impl Source {
    pub(super) fn new(reader: ColumnReader, chunk: &ColumnChunkMetaData, kind: Kind) -> Self {
        Self { reader, present: chunk.column_descr().max_def_level(), kind }
    }

    fn numbers(&mut self, count: usize) -> Result<Vec<Option<f64>>> {
        use ColumnReader::*;
        let (present, is_unsigned) = (self.present, self.kind == Kind::Unsigned);
        match &mut self.reader {
            BoolColumnReader(from) => cells(from, count, present, |&x| f64::from(x)),
            Int32ColumnReader(from) if is_unsigned => {
                cells(from, count, present, |&x| f64::from(x as u32))
            }
            Int32ColumnReader(from) => cells(from, count, present, |&x| f64::from(x)),
            Int64ColumnReader(from) if is_unsigned => {
                cells(from, count, present, |&x| x as u64 as f64)
            }
            Int64ColumnReader(from) => cells(from, count, present, |&x| x as f64),
            Int96ColumnReader(from) => cells(from, count, present, |x| x.to_millis() as f64),
            FloatColumnReader(from) => cells(from, count, present, |&x| f64::from(x)),
            DoubleColumnReader(from) => cells(from, count, present, |&x| x),
            ByteArrayColumnReader(from) => cells(from, count, present, |x| unscaled(x.data())),
            FixedLenByteArrayColumnReader(from) => {
                cells(from, count, present, |x| unscaled(x.data()))
            }
        }
    }

    /// A dictionary can repeat one long text in every row, so all text must fit in what is left of a `room`.
    fn text(&mut self, count: usize, room: &mut u64) -> Result<Vec<Option<String>>> {
        let ColumnReader::ByteArrayColumnReader(from) = &mut self.reader else {
            return Err(ParquetError::General("a column of text holds numbers".to_owned()));
        };
        let text = cells(from, count, self.present, |cell| {
            *room = room.saturating_sub(cell.len() as u64);
            String::from_utf8_lossy(if *room > 0 { cell.data() } else { &[] }).into_owned()
        });
        if *room == 0 {
            Err(ParquetError::General("its text unpacks beyond the limit".to_owned()))
        } else {
            text
        }
    }

    /// Adds the next `count` cells to the `values` of its kind.
    pub(super) fn append(
        &mut self,
        count: usize,
        values: &mut Values,
        room: &mut u64,
    ) -> Result<()> {
        match (values, self.kind) {
            (Values::Numbers(values), kind) => {
                let unit = if let Kind::Number(scale) = kind { 10f64.powi(scale) } else { 1.0 };
                values
                    .extend(self.numbers(count)?.into_iter().map(|x| x.unwrap_or(f64::NAN) / unit));
            }
            (Values::Text(cells), Kind::Moment(a_day)) => {
                let spelled = |ticks: Option<f64>| Some(spell_days_since_1970(ticks? / a_day));
                cells.extend(self.numbers(count)?.into_iter().map(spelled));
            }
            (Values::Text(cells), _) => cells.extend(self.text(count, room)?),
        }
        Ok(())
    }
}
