//! Parquet files, whole or in parts.

mod column;

use std::fs::File;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use sr_model::{Result, RowStream, Table};

use self::column::{Kind, Source};
use crate::limits::{has_room_for_cells, room, too_large};
use crate::log::ReadLog;
use crate::reader::TableReader;
use crate::reread::Reread;
use crate::typed::{self, Values, parsed};

const FORMAT: &str = "Parquet file";
/// As the first part of a text file has.
const FEWEST_PART_ROWS: usize = 1000;

pub(crate) fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1")
        && bytes.get(4).is_some_and(u8::is_ascii_control)
        && !bytes[4].is_ascii_whitespace()
}

/// An open file, and how far it has been read.
struct Rows {
    file: Box<dyn FileReader>,
    size: u64,
    /// The name, the place and the kind of each column that is read.
    columns: Vec<(String, usize, Kind)>,
    next_group: usize,
    /// Those of the present row group, and the rows that it has left.
    sources: Vec<Source>,
    left: usize,
}

impl Rows {
    fn open(source: impl ChunkReader + 'static, log: &mut ReadLog) -> Result<Self> {
        let size = source.len();
        let file = parsed(FORMAT, log, || SerializedFileReader::new(source))?;
        let (mut columns, mut skipped) = (Vec::new(), Vec::new());
        let schema = file.metadata().file_metadata().schema_descr();
        for (place, column) in schema.columns().iter().enumerate() {
            let name = column.path().parts().join(".");
            // pandas saves an index that has no name so.
            match Kind::of(column).filter(|_| !name.starts_with("__index_level_")) {
                Some(kind) => columns.push((name, place, kind)),
                None => skipped.push(name),
            }
        }
        typed::warn_of_skipped(&skipped, log);
        Ok(Self {
            file: Box::new(file),
            size,
            columns,
            next_group: 0,
            sources: Vec::new(),
            left: 0,
        })
    }

    fn count(&self) -> u64 {
        let groups = self.file.metadata().row_groups().iter();
        groups.fold(0, |sum: u64, group| sum.saturating_add(group.num_rows() as u64))
    }

    fn is_at_end(&self) -> bool {
        self.left == 0 && self.next_group == self.file.num_row_groups()
    }

    fn start_group(&mut self) -> Result<(), ParquetError> {
        let group = self.file.get_row_group(self.next_group)?;
        if group.metadata().total_byte_size() as u64 > room(self.size) {
            return Err(ParquetError::General("a row group unpacks beyond the limit".to_owned()));
        }
        let source = |&(_, place, kind): &(String, usize, Kind)| {
            Ok(Source::new(group.get_column_reader(place)?, group.metadata().column(place), kind))
        };
        self.sources = self.columns.iter().map(source).collect::<Result<_, ParquetError>>()?;
        self.left = group.metadata().num_rows() as usize;
        self.next_group += 1;
        Ok(())
    }

    /// The next rows, at most so many.
    fn next(&mut self, mut wanted: usize) -> Result<Vec<Values>, ParquetError> {
        let mut columns: Vec<Values> = self.columns.iter().map(|(.., kind)| kind.empty()).collect();
        let mut room_for_text = room(self.size);
        while wanted > 0 && !self.is_at_end() {
            if self.left == 0 {
                self.start_group()?;
            }
            let count = wanted.min(self.left);
            for (source, values) in self.sources.iter_mut().zip(&mut columns) {
                source.append(count, values, &mut room_for_text)?;
            }
            (wanted, self.left) = (wanted - count, self.left - count);
        }
        Ok(columns)
    }

    fn table(&mut self, rows: usize, reader: &TableReader, log: ReadLog) -> Result<Table<'static>> {
        let columns = parsed(FORMAT, &log, || self.next(rows))?;
        let names = self.columns.iter().map(|(name, ..)| name.clone());
        typed::table(names.zip(columns), &reader.na, log)
    }
}

pub(crate) fn read(file: &str, bytes: Vec<u8>, reader: &TableReader) -> Result<Table<'static>> {
    let mut log = typed::start_log(file, reader);
    let mut rows = Rows::open(Bytes::from(bytes), &mut log)?;
    if !has_room_for_cells(rows.size, rows.count(), rows.columns.len()) {
        return Err(log.error(too_large()));
    }
    rows.table(usize::MAX, reader, log)
}

/// The bytes that the cells of `file` take as numbers.
pub(crate) fn unpacked_size(file: File) -> Option<u64> {
    let rows = Rows::open(file, &mut ReadLog::new("")).ok()?;
    Some(rows.count().saturating_mul(8 * rows.columns.len() as u64))
}

/// One pass over the file, in tables of about `size` bytes.
fn parts(
    source: &Reread,
    size: usize,
    reader: TableReader,
) -> Result<impl Iterator<Item = Result<Table<'static>>> + Send + use<>> {
    let name = source.name();
    let mut log = typed::start_log(&name, &reader);
    let mut rows = Rows::open(source.open()?, &mut log)?;
    let count = (size / 8 / rows.columns.len().max(1)).max(FEWEST_PART_ROWS);
    let total = rows.count();
    let part =
        move |_| rows.table(count, &reader, std::mem::replace(&mut log, ReadLog::new(&name)));
    Ok((0..total.div_ceil(count as u64).max(1)).map(part))
}

/// A stream of the file in parts of about `size` bytes, and the first of those.
pub(crate) fn open_stream(
    reader: &TableReader,
    source: Reread,
    size: usize,
) -> Result<(RowStream<'static>, Table<'static>)> {
    let first = parts(&source, size, reader.clone())?.next().expect("there is always a part")?;
    let reader = reader.clone();
    let open = move || -> Box<dyn Iterator<Item = _> + Send> {
        match parts(&source, size, reader.clone()) {
            Ok(parts) => Box::new(parts),
            Err(fault) => Box::new(std::iter::once(Err(fault))),
        }
    };
    Ok((RowStream::new(open), first))
}
