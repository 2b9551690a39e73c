//! Folders under `target/` that are filled once.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// Cargo's target folder, wherever it is configured to be: this program runs from a profile in it.
pub fn target_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).context("xtask must be run through cargo")?.to_owned())
}

/// Has `fill` create `folder` afresh, unless it already holds `packages`.
pub fn once(folder: &Path, packages: &[&str], fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let packages = packages.join(" ");
    // Written last, so that an interrupted install is redone. It holds the path because
    // installed files do too, and so cannot be moved.
    let receipt = folder.join("installed.txt");
    let contents = format!("{}\n{packages}\n", folder.display());
    if fs::read_to_string(&receipt).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    eprintln!("xtask: installing {packages} in {}", folder.display());
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot clear {}", folder.display()))?;
    }
    fill()?;
    write(&receipt, &contents)
}

/// Creates a folder and its parents.
pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Writes a file.
pub fn write(path: &Path, contents: &str) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn only_a_finished_install_of_the_same_packages_is_reused() {
        let folder = env::temp_dir().join(format!("sr-xtask-{}", std::process::id()));
        let leftover = folder.join("leftover");
        let interrupted = || {
            create_folder(&leftover)?;
            bail!("interrupted")
        };
        assert!(once(&folder, &["a"], interrupted).is_err());
        once(&folder, &["a"], || create_folder(&folder)).unwrap();
        assert!(!leftover.exists());
        assert!(once(&folder, &["a"], interrupted).is_ok());
        assert!(once(&folder, &["a", "b"], interrupted).is_err());
        fs::remove_dir_all(&folder).unwrap();
    }
}
