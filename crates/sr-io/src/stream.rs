//! Cutting a file into parts of whole rows.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memmem};
use sr_model::internal::{Part, Parts, printable, setting_error, stream_of_parts};
use sr_model::{Result, RowStream, Table};

use crate::archive::is_zip;
use crate::form::{Form, Piece};
use crate::gzip::Unpacked;
use crate::header::Place;
use crate::log::io_error;
use crate::npy::is_npy;
use crate::parquet::{self, is_parquet};
use crate::reader::TableReader;
use crate::reread::Reread;

/// A part and its table then stay near the second-level cache.
pub const PART_BYTES: usize = 1 << 20;
/// The first part also holds enough rows to show what the columns are.
const FIRST_PART_LINES: u64 = 1000;
/// A part grows until it holds whole lines, but no further than this.
const LARGEST_PART_MIB: usize = 128;
/// Deflate can pack no better.
const BEST_PACKING: u64 = 1032;

/// Whole lines of a file.
struct Pieces {
    text: Box<dyn Read + Send>,
    /// It shares its position with the file behind `text`.
    file: File,
    size: usize,
    /// What was read beyond the last cut.
    rest: Vec<u8>,
    lines: u64,
}

/// The place after the last line end. One outside quotes is preferred, so that a cell stays whole.
fn last_cut(bytes: &[u8]) -> Option<usize> {
    let end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    // A CR near the end may be the start of a longer line end.
    let bytes = if end == b'\r' { &bytes[..bytes.len().saturating_sub(2)] } else { bytes };
    let last = bytes.iter().rposition(|&byte| byte == end)?;
    if memchr(b'"', bytes).is_none() {
        return Some(last + 1);
    }
    let (mut cut, mut is_quoted, mut before) = (None, false, end);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            // After a digit or a letter, a quote is a mark of inches.
            b'"' => is_quoted = !is_quoted && before.is_ascii() && !before.is_ascii_alphanumeric(),
            _ if byte == end && !is_quoted => cut = Some(at),
            _ => {}
        }
        before = byte;
    }
    Some(cut.unwrap_or(last) + 1)
}

/// LF, CR, CR LF and CR CR LF each end one line.
fn count_lines(bytes: &[u8]) -> u64 {
    let count = |ending: &[u8]| memmem::find_iter(bytes, ending).count();
    let (feeds, returns) = (memchr_iter(b'\n', bytes).count(), memchr_iter(b'\r', bytes).count());
    let joined = if returns > 0 { count(b"\r\n") + count(b"\r\r\n") } else { 0 };
    (feeds + returns - joined) as u64
}

impl Pieces {
    fn new(file: File, size: usize) -> io::Result<Self> {
        let text = Box::new(Unpacked::new(file.try_clone()?)?);
        Ok(Self { text, file, size, rest: Vec::new(), lines: 0 })
    }

    /// At least so many lines. There are none at the end.
    fn next(&mut self, fewest_lines: u64) -> io::Result<Piece> {
        let mut bytes = std::mem::take(&mut self.rest);
        let (cut, lines, is_last) = loop {
            if bytes.len() >= LARGEST_PART_MIB << 20 {
                let line = self.lines + 1;
                return Err(io::Error::other(format!(
                    "line {line} and the next are longer than the limit of {LARGEST_PART_MIB} MiB"
                )));
            }
            let wanted = self.size.max(bytes.len());
            bytes.reserve_exact(wanted);
            if (&mut self.text).take(wanted as u64).read_to_end(&mut bytes)? < wanted {
                break (bytes.len(), 0, true);
            }
            let cut = last_cut(&bytes).map(|cut| (cut, count_lines(&bytes[..cut])));
            if let Some((cut, lines)) = cut.filter(|&(_, lines)| lines >= fewest_lines) {
                break (cut, lines, false);
            }
        };
        self.rest = bytes.split_off(cut);
        self.lines += lines;
        Ok(Piece { bytes, earlier_lines: self.lines - lines, is_last })
    }
}

impl TableReader {
    /// Prepares to read the file at `path` in parts of a few megabytes, as often as a fit needs.
    /// The first part settles the header, the delimiter, and which columns hold text.
    pub fn stream(&self, path: impl AsRef<Path>) -> Result<RowStream<'static>> {
        Ok(open_stream(self, path.as_ref(), PART_BYTES)?.0)
    }
}

fn begins_as_parquet(mut file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(is_parquet(&start))
}

/// Whether `path` is an ordinary file that holds over `limit` bytes once it is unpacked.
pub fn unpacks_beyond(path: &Path, limit: u64) -> bool {
    let is_large = || {
        let size = path.metadata().ok().filter(Metadata::is_file)?.len();
        let file = File::open(path).ok()?;
        if begins_as_parquet(&file).ok()? {
            return Some(parquet::unpacked_size(file)? > limit);
        }
        // A gzip states only the size of its last member, and that wraps at 4 GiB.
        Some(match Unpacked::new(file).ok()? {
            contents @ Unpacked::Gzip(_) if (limit / BEST_PACKING..=limit).contains(&size) => {
                io::copy(&mut contents.take(limit + 1), &mut io::sink()).ok()? > limit
            }
            _ => size > limit,
        })
    };
    is_large().unwrap_or(false)
}

/// A stream of the file in parts of about `size` bytes, and the first of those.
pub fn open_stream(
    reader: &TableReader,
    path: &Path,
    size: usize,
) -> Result<(RowStream<'static>, Table<'static>)> {
    reader.check()?;
    let name = path.to_string_lossy().into_owned();
    let failed = |cause: io::Error| io_error("read", &name, &cause);
    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let refuse = |why: &str| Err(setting_error("stream", format!("{} {why}", printable(&name))));
    if !metadata.is_file() {
        return refuse("is no ordinary file, and cannot be read twice");
    }
    let source = Reread::new(path, &metadata);
    if begins_as_parquet(&file).map_err(failed)? {
        return parquet::open_stream(reader, source, size);
    }
    let mut pieces = Pieces::new(file, size).map_err(failed)?;
    let above = if let Place::Line(line) = reader.header { line } else { 0 };
    let piece = pieces.next(FIRST_PART_LINES.saturating_add(above)).map_err(failed)?;
    if is_zip(&piece.bytes) || is_npy(&piece.bytes) || is_parquet(&piece.bytes) {
        return refuse("is a workbook, an array or an archive, which is read whole");
    }
    if reader
        .decoder()
        .declared(&piece.bytes)
        .is_some_and(|declared| !declared.is_ascii_compatible())
    {
        return refuse("is in UTF-16 or the like; save it as UTF-8");
    }
    let (offset, lines) = (piece.bytes.len() as u64, pieces.lines);
    let (form, first) = Form::read_first(&name, piece, reader)?;
    let (form, head, length) = (Arc::new(form), first.clone(), metadata.len());
    let share = move |bytes: u64| bytes as f64 / length as f64;

    let open = move || -> Result<Parts<'static>> {
        let (name, form, head) = (name.clone(), form.clone(), head.clone());
        let failed = |cause: io::Error| io_error("read", &name, &cause);
        let mut pieces = Pieces { lines, ..Pieces::new(source.open()?, size).map_err(failed)? };
        io::copy(&mut (&mut pieces.text).take(offset), &mut io::sink()).map_err(failed)?;
        let mut position = pieces.file.stream_position().map_err(failed)?;
        let head = Part { read: Box::new(|| Ok(head)), share: share(position) };
        let later = std::iter::from_fn(move || match pieces.next(1) {
            Ok(piece) if piece.bytes.is_empty() => None,
            Ok(piece) => {
                let reached = pieces.file.stream_position().unwrap_or(position);
                let (form, share) = (form.clone(), share(reached - position));
                position = reached;
                let read = Box::new(move || form.read_later(piece));
                Some(Ok(Part { read, share }))
            }
            Err(cause) => Some(Err(io_error("read", &name, &cause))),
        });
        Ok(Box::new(std::iter::once(Ok(head)).chain(later)))
    };
    let open = move || Some(open().unwrap_or_else(|fault| Box::new(std::iter::once(Err(fault)))));
    Ok((stream_of_parts(open), first))
}
