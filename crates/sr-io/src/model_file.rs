//! Saves and loads models.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sr_model::internal::Saved;
use sr_model::{Model, Result, System};

use crate::decode::model_text;
use crate::log::{ReadLog, io_error};

const LARGEST_MODEL_MIB: u64 = 64;
/// Linux gives up at the same depth.
const MOST_LINKS: usize = 40;
/// They wait 2.5 s in all.
const MOST_RETRIES: u32 = 8;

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
    let mut log = ReadLog::new(name);
    if bytes.len() as u64 > limit {
        return Err(log.error(format!("a model file may hold at most {LARGEST_MODEL_MIB} MiB")));
    }
    parse(&model_text(bytes, &mut log)?).map_err(|error| log.error(error))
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
        let folder = folder_of(&path);
        if cfg!(unix) && holds_descriptors(&fs::canonicalize(folder)?) {
            return Ok(None);
        }
        if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn holds_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

/// Calls `rename` again while another program holds the file, as a virus scanner on Windows does for a moment.
fn patiently(pause: Duration, mut rename: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |cause: &io::Error| {
        cause.kind() == ErrorKind::PermissionDenied
            || cause.raw_os_error() == Some(SHARING_VIOLATION)
    };
    for doublings in 0..MOST_RETRIES {
        match rename() {
            Err(cause) if is_held(&cause) => std::thread::sleep(pause * (1 << doublings)),
            outcome => return outcome,
        }
    }
    rename()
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
    let mut temporary = temporary.into_temp_path();
    let pause = Duration::from_millis(if cfg!(windows) { 10 } else { 0 });
    patiently(pause, || fs::rename(&temporary, path))?;
    temporary.disable_cleanup(true);
    // The model is in place by now, and not every system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_is_tried_again_only_while_the_file_is_held() {
        let attempts = |kind: ErrorKind, failures: u32| {
            let mut count = 0;
            let outcome = patiently(Duration::ZERO, || {
                count += 1;
                if count > failures { Ok(()) } else { Err(kind.into()) }
            });
            (count, outcome.is_ok())
        };
        assert_eq!(attempts(ErrorKind::PermissionDenied, 3), (4, true));
        assert_eq!(attempts(ErrorKind::PermissionDenied, 99), (MOST_RETRIES + 1, false));
        assert_eq!(attempts(ErrorKind::NotFound, 3), (1, false));
    }
}
