//! Saves and loads models.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use sr_model::internal::Saved;
use sr_model::{Model, Result, System};

use crate::log::{ReadLog, io_error};

const LARGEST_MODEL_MIB: u64 = 64;
/// Linux gives up at the same depth.
const MOST_LINKS: usize = 40;

/// Writes a model file. If that fails, an existing file stays whole.
///
/// A replaced file keeps its permissions, and a read-only one is refused. A symbolic link is
/// followed. A device or pipe, such as `/dev/stdout`, is written to and not replaced.
pub fn save_model(model: &Model, path: impl AsRef<Path>) -> Result<()> {
    save_text(&model.to_json(), path.as_ref())
}

/// Writes the model file of a dynamic system, as [`save_model`] does.
pub fn save_system(system: &System, path: impl AsRef<Path>) -> Result<()> {
    save_text(&system.to_json(), path.as_ref())
}

/// Reads a model file of at most 64 MiB.
pub fn load_model(path: impl AsRef<Path>) -> Result<Model> {
    load(path.as_ref(), Model::from_json)
}

/// Reads the model file of a dynamic system, of at most 64 MiB.
pub fn load_system(path: impl AsRef<Path>) -> Result<System> {
    load(path.as_ref(), System::from_json)
}

/// Reads a model file of any kind.
pub fn load_saved(path: &Path) -> Result<Saved> {
    load(path, Saved::from_json)
}

/// The same from any `source`, which messages call `name`.
pub fn read_saved(name: &str, source: impl Read) -> Result<Saved> {
    read(name, source, Saved::from_json)
}

/// Writes any text as [`save_model`] writes a model.
pub fn save_text(text: &str, path: &Path) -> Result<()> {
    save(text.as_bytes(), path).map_err(|cause| io_error("write", &path.to_string_lossy(), &cause))
}

fn load<T>(path: &Path, parse: fn(&str) -> Result<T>) -> Result<T> {
    let name = path.to_string_lossy();
    read(&name, File::open(path).map_err(|cause| io_error("read", &name, &cause))?, parse)
}

fn read<T>(name: &str, source: impl Read, parse: fn(&str) -> Result<T>) -> Result<T> {
    let limit = LARGEST_MODEL_MIB << 20;
    let mut bytes = Vec::new();
    source
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| io_error("read", name, &cause))?;
    let log = ReadLog::new(name);
    if bytes.len() as u64 > limit {
        return Err(log.error(format!("a model file may hold at most {LARGEST_MODEL_MIB} MiB")));
    }
    // PowerShell's `>` writes UTF-16, which `decode` knows by its byte-order mark.
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    if damaged {
        return Err(log.error("not a valid model file: it is not UTF-8 text"));
    }
    parse(&text).map_err(|error| log.error(error))
}

fn save(contents: &[u8], path: &Path) -> io::Result<()> {
    let permissions = match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => return append(contents, path),
        Ok(existing) if existing.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Ok(existing) => Some(existing.permissions()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    match follow_links(path)? {
        Some(target) => replace(contents, &target, permissions),
        None => append(contents, path),
    }
}

/// Readers see the old file or the new one, however many processes write at once.
pub fn replace_in_cache(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    replace(contents, path, None)
}

fn append(contents: &[u8], path: &Path) -> io::Result<()> {
    OpenOptions::new().append(true).open(path)?.write_all(contents)
}

/// Where a chain of links ends, even if no file is there yet. `None` if it passes through an open
/// descriptor, as `/dev/stdout` does when the shell has redirected it to a file.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let folder = fs::canonicalize(folder_of(&path))?;
        if folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
        {
            return Ok(None);
        }
        if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replace(contents: &[u8], path: &Path, permissions: Option<Permissions>) -> io::Result<()> {
    let folder = folder_of(path);
    // Made by hand because `tempfile` would leave the file readable by its owner only.
    let mut temporary =
        tempfile::Builder::new().prefix(".sr-").make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        temporary.as_file().set_permissions(permissions)?;
    }
    temporary.as_file_mut().write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    // The model is in place by now, and not every system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
