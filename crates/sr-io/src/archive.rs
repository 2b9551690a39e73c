//! The zip archive of a workbook, made safe for calamine.

use std::io::{self, Cursor, Read, Write};

use memchr::memmem;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::limits::room;

/// calamine reserves memory for whatever number of strings a workbook claims.
const CLAIMED_COUNT: [&str; 2] = ["uniqueCount", "unusedCount"];
/// It refuses a sheet with a newer error value, such as `#SPILL!`. As text they all read.
const ERROR_TYPE: [&str; 2] = [" t=\"e\"", " t=\"str\""];

pub(crate) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

fn write_replacing(contents: &[u8], [old, new]: [&str; 2], out: &mut impl Write) -> io::Result<()> {
    let mut start = 0;
    for at in memmem::find_iter(contents, old) {
        out.write_all(&contents[start..at])?;
        out.write_all(new.as_bytes())?;
        start = at + old.len();
    }
    out.write_all(&contents[start..])
}

/// The XML parts of the archive in `bytes`, unpacked and mended. `None` if they outgrow their [`room`].
pub(crate) fn repacked(bytes: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let (mut archive, mut left) = (ZipArchive::new(Cursor::new(bytes))?, room(bytes.len() as u64));
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        let name = String::from_utf8_lossy(part.name_raw()).into_owned();
        let folded = name.to_lowercase();
        if !(folded.ends_with(".xml") || folded.ends_with(".rels")) {
            continue;
        }
        // The size that the archive states may be false.
        let mut contents = Vec::new();
        let size = part.take(left + 1).read_to_end(&mut contents)? as u64;
        let Some(rest) = left.checked_sub(size) else { return Ok(None) };
        left = rest;
        copy.start_file(name, options.large_file(size > 1 << 31))?;
        let is_strings = folded.ends_with("sharedstrings.xml");
        write_replacing(&contents, if is_strings { CLAIMED_COUNT } else { ERROR_TYPE }, &mut copy)?;
    }
    Ok(Some(copy.finish()?.into_inner()))
}
