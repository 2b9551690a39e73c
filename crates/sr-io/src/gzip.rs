//! Files that may be compressed with gzip.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read, Take};

use flate2::bufread::GzDecoder;

use crate::limits::{room, too_large};

const SIGNATURE: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

/// The first bytes of a source, and then the rest. `Take` counts them.
type Whole<R> = Take<Chain<Cursor<Vec<u8>>, R>>;

/// The contents of a source, unpacked if they are compressed.
pub(crate) enum Unpacked<R> {
    Plain(Whole<R>),
    /// One member of the file, or `None` after the last.
    Gzip(Option<Box<GzDecoder<BufReader<Whole<R>>>>>),
}

impl<R: Read> Unpacked<R> {
    pub(crate) fn new(mut source: R) -> io::Result<Self> {
        let mut start = Vec::new();
        source.by_ref().take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
        let is_packed = start == SIGNATURE;
        let whole = Cursor::new(start).chain(source).take(u64::MAX);
        if !is_packed {
            return Ok(Self::Plain(whole));
        }
        let buffered = BufReader::with_capacity(BUFFER_BYTES, whole);
        Ok(Self::Gzip(Some(Box::new(GzDecoder::new(buffered)))))
    }

    /// All of them, unless they outgrow their [`room`].
    pub(crate) fn read_whole(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Self::Gzip(Some(member)) = &self {
            let packed = u64::MAX - member.get_ref().get_ref().limit();
            if bytes.len() as u64 > room(packed) {
                return Err(io::Error::other(too_large()));
            }
            self.by_ref().take(1 << 20).read_to_end(&mut bytes)?;
        }
        self.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Passes the zeros with which tapes and block devices pad a file. Returns whether anything follows.
fn skip_padding(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = source.fill_buf()?;
        match buffer.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!buffer.is_empty()),
            zeros => source.consume(zeros),
        }
    }
}

fn as_damage(cause: io::Error) -> io::Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        InvalidData | InvalidInput | UnexpectedEof => {
            io::Error::other(format!("the gzip data is damaged or cut short ({cause})"))
        }
        _ => cause,
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let slot = match self {
            Self::Plain(source) => return source.read(buffer),
            Self::Gzip(slot) => slot,
        };
        while let Some(member) = slot {
            let count = member.read(buffer).map_err(as_damage)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = skip_padding(member.get_mut())?;
            let rest = slot.take().filter(|_| has_more).map(|member| member.into_inner());
            *slot = rest.map(|rest| Box::new(GzDecoder::new(rest)));
        }
        Ok(0)
    }
}
