//! Files that may be compressed with gzip.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::MultiGzDecoder;

const SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// The contents of `source`, unpacked if they are compressed.
pub(crate) fn unpacked<'a>(mut source: impl Read + 'a) -> io::Result<Unpacked<impl Read + 'a>> {
    let mut start = Vec::new();
    source.by_ref().take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    let is_packed = start == SIGNATURE;
    let whole = io::Cursor::new(start).chain(source);
    Ok(match is_packed {
        true => Unpacked::Gzip(Box::new(MultiGzDecoder::new(whole))),
        false => Unpacked::Plain(whole),
    })
}

pub(crate) enum Unpacked<R> {
    Plain(R),
    Gzip(Box<MultiGzDecoder<R>>),
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        match self {
            Self::Plain(source) => source.read(buffer),
            Self::Gzip(source) => source.read(buffer).map_err(|cause| match cause.kind() {
                InvalidData | InvalidInput | UnexpectedEof => {
                    io::Error::other(format!("the gzip data is damaged or cut short ({cause})"))
                }
                _ => cause,
            }),
        }
    }
}

/// About how many bytes an ordinary file holds once it is unpacked.
pub fn unpacked_size(path: &Path) -> Option<u64> {
    let size = path.metadata().ok().filter(Metadata::is_file)?.len();
    let stated = || {
        let (mut file, mut start, mut end) = (File::open(path).ok()?, [0; 2], [0; 4]);
        file.read_exact(&mut start).ok().filter(|()| start == SIGNATURE)?;
        file.seek(SeekFrom::End(-4)).and_then(|_| file.read_exact(&mut end)).ok()?;
        Some(u64::from(u32::from_le_bytes(end)))
    };
    // The stated size is that of the last member, and wraps at 4 GiB.
    Some(stated().unwrap_or(0).max(size))
}
