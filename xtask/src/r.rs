//! R with the package leaps.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{self, Environment};
use crate::{conda, install};

const LOAD_LEAPS: [&str; 2] = ["-e", "library(leaps)"];

/// An `Rscript`, and the environment in which it finds leaps. Installs go into `folder`.
pub fn with_leaps(folder: &Path) -> Result<(PathBuf, Environment)> {
    match from_conda_forge(&folder.join("r")) {
        Ok(rscript) => return Ok((rscript, Environment::new())),
        Err(error) => {
            eprintln!("warning: no R from conda-forge: {error:#}; trying the one on PATH")
        }
    }
    from_path(&folder.join("r-library")).context(
        "cannot provide R with leaps. Install both (Debian and Ubuntu: r-cran-leaps), or put \
         micromamba on PATH",
    )
}

fn from_conda_forge(prefix: &Path) -> Result<PathBuf> {
    let packages = ["r-base", "r-leaps"];
    let rscript = prefix.join("bin/Rscript");
    install::once(prefix, &packages, || {
        conda::create(prefix, &packages)?;
        process::run(Command::new(&rscript).args(LOAD_LEAPS))
    })?;
    Ok(rscript)
}

fn from_path(library: &Path) -> Result<(PathBuf, Environment)> {
    let name = format!("Rscript{}", env::consts::EXE_SUFFIX);
    let rscript = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(&name))
        .find(|path| path.is_file())
        .context("there is no Rscript on PATH")?;
    if process::succeeds(Command::new(&rscript).args(LOAD_LEAPS)) {
        return Ok((rscript, Environment::new()));
    }
    install::once(library, &["leaps"], || {
        install::create_folder(library)?;
        let run = |arguments: [&str; 2]| {
            process::run(Command::new(&rscript).env("R_LIBS", library).args(arguments))
        };
        run(["-e", "install.packages('leaps', lib = Sys.getenv('R_LIBS'))"])?;
        // A failed install is only a warning to R.
        run(LOAD_LEAPS)
    })?;
    Ok((rscript, vec![("R_LIBS", library.into())]))
}
