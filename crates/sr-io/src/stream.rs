//! Cutting a file into parts of whole rows.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memmem};
use sr_model::internal::{Part, Parts, data_error, printable, setting_error, stream_of_parts};
use sr_model::{Result, RowStream, Table};

use crate::decode::is_utf16;
use crate::form::Form;
use crate::gzip::unpacked;
use crate::log::io_error;
use crate::reader::TableReader;
use crate::workbook::is_zip;

/// A part and its table then stay near the second-level cache.
pub const PART_BYTES: usize = 1 << 20;
/// The first part also holds enough rows to show what the columns are.
const FIRST_PART_LINES: u64 = 1000;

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
        let text = Box::new(unpacked(file.try_clone()?)?);
        Ok(Self { text, file, size, rest: Vec::new(), lines: 0 })
    }

    /// At least so many lines, and the number of lines before them. There are none at the end.
    fn next(&mut self, fewest_lines: u64) -> io::Result<(Vec<u8>, u64)> {
        let mut bytes = std::mem::take(&mut self.rest);
        let (cut, lines) = loop {
            let wanted = self.size.max(bytes.len());
            bytes.reserve_exact(wanted);
            if (&mut self.text).take(wanted as u64).read_to_end(&mut bytes)? < wanted {
                break (bytes.len(), 0);
            }
            let cut = last_cut(&bytes).map(|cut| (cut, count_lines(&bytes[..cut])));
            if let Some(cut) = cut.filter(|&(_, lines)| lines >= fewest_lines) {
                break cut;
            }
        };
        self.rest = bytes.split_off(cut);
        self.lines += lines;
        Ok((bytes, self.lines - lines))
    }
}

impl TableReader {
    /// Prepares to read the file at `path` in parts of a few megabytes, as often as a fit needs.
    /// The first part settles the header, the delimiter, and which columns hold text.
    pub fn stream(&self, path: impl AsRef<Path>) -> Result<RowStream<'static>> {
        Ok(open_stream(self, path.as_ref(), PART_BYTES)?.0)
    }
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
    let mut pieces = Pieces::new(file, size).map_err(failed)?;
    let (bytes, _) = pieces.next(FIRST_PART_LINES).map_err(failed)?;
    if is_zip(&bytes) {
        return refuse("is a workbook or an archive, which is read whole");
    }
    if is_utf16(&bytes) {
        return refuse("is in UTF-16; save it as UTF-8");
    }
    let (offset, lines) = (bytes.len() as u64, pieces.lines);
    let (form, first) = Form::read_first(&name, bytes, reader)?;
    let (form, path, head) = (Arc::new(form), path.to_owned(), first.clone());
    let stamp_of = |metadata: Metadata| (metadata.len(), metadata.modified().ok());
    let (length, stamp) = (metadata.len(), stamp_of(metadata));
    let share = move |bytes: u64| bytes as f64 / length as f64;

    let open = move || -> Result<Parts<'static>> {
        let (name, form, head) = (name.clone(), form.clone(), head.clone());
        let failed = |cause: io::Error| io_error("read", &name, &cause);
        let file = File::open(&path).map_err(failed)?;
        if file.metadata().map(stamp_of).map_err(failed)? != stamp {
            let name = printable(&name);
            return Err(data_error(format!("{name} changed while it was being fitted")));
        }
        let mut pieces = Pieces { lines, ..Pieces::new(file, size).map_err(failed)? };
        io::copy(&mut (&mut pieces.text).take(offset), &mut io::sink()).map_err(failed)?;
        let mut position = pieces.file.stream_position().map_err(failed)?;
        let head = Part { read: Box::new(|| Ok(head)), share: share(position) };
        let later = std::iter::from_fn(move || match pieces.next(1) {
            Ok((bytes, _)) if bytes.is_empty() => None,
            Ok((bytes, earlier_lines)) => {
                let reached = pieces.file.stream_position().unwrap_or(position);
                let (form, share) = (form.clone(), share(reached - position));
                position = reached;
                let read = Box::new(move || form.read_later(bytes, earlier_lines));
                Some(Ok(Part { read, share }))
            }
            Err(cause) => Some(Err(io_error("read", &name, &cause))),
        });
        Ok(Box::new(std::iter::once(Ok(head)).chain(later)))
    };
    let open = move || Some(open().unwrap_or_else(|fault| Box::new(std::iter::once(Err(fault)))));
    Ok((stream_of_parts(open), first))
}
