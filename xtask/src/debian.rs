//! Debian's or Ubuntu's packages, unpacked into a folder. The system is left as it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{install, process};

/// Unpacks `packages` under `root`, with the libraries they need that the system lacks.
pub fn unpack(root: &Path, packages: &[&str]) -> Result<()> {
    ensure!(
        process::succeeds(Command::new("apt-get").arg("--version")),
        "there is no apt-get, which Debian and Ubuntu have"
    );
    let configuration = configure(&install::target_folder()?.join("drivers/apt"))?;
    let apt_get = || {
        let mut command = Command::new("apt-get");
        command.env("LC_ALL", "C").args(["--quiet", "--config-file"]).arg(&configuration);
        command
    };
    // One unreachable source fails the update, though another may have the packages.
    if let Err(error) = process::run(apt_get().args(["--quiet", "update"])) {
        eprintln!("warning: {error:#}; going on with the package lists that arrived");
    }
    let plan = process::output(
        apt_get().args(["install", "--simulate", "--no-install-recommends"]).args(packages),
    )?;
    let libraries = missing_libraries(&plan).filter(|library| !packages.contains(library));

    let downloads = root.join("downloads");
    install::create_folder(&downloads)?;
    process::run(apt_get().current_dir(&downloads).arg("download").args(packages).args(libraries))?;
    for archive in fs::read_dir(&downloads)? {
        process::run(Command::new("dpkg").arg("-x").arg(archive?.path()).arg(root))?;
    }
    Ok(fs::remove_dir_all(downloads)?)
}

/// Writes settings that keep apt's lists in `folder`, and drop the hooks that would touch the system.
fn configure(folder: &Path) -> Result<PathBuf> {
    install::create_folder(&folder.join("lists/partial"))?;
    install::create_folder(&folder.join("cache/archives/partial"))?;
    let settings = format!(
        r#"Dir::State::Lists "{folder}/lists";
Dir::Cache "{folder}/cache";
Acquire::Languages "none";
#clear Acquire::IndexTargets::deb::DEP-11;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"#,
        folder = folder.display()
    );
    let path = folder.join("apt.conf");
    install::write(&path, &settings).map(|()| path)
}

/// The libraries that a simulated install would add or upgrade.
fn missing_libraries(plan: &str) -> impl Iterator<Item = &str> {
    plan.lines()
        .filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next())
        .filter(|name| name.starts_with("lib") || name.starts_with("zlib"))
        // The C library works only with the system's own dynamic linker.
        .filter(|name| !name.starts_with("libc6") && !name.starts_with("libc-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_yields_libraries_but_never_libc() {
        let plan = "The following NEW packages will be installed:
  libllvm15 python3
Inst libc6 [2.36-9] (2.36-9+deb12u4 Debian:12/stable [amd64])
Inst libllvm15 (1:15.0.6-4+b1 Debian:12/stable [amd64])
Inst python3 (3.11.2-1+b1 Debian:12/stable [amd64])
Inst libcap2 (1:2.66-4 Debian:12/stable [amd64])
Conf libllvm15 (1:15.0.6-4+b1 Debian:12/stable [amd64])";
        assert_eq!(missing_libraries(plan).collect::<Vec<_>>(), ["libllvm15", "libcap2"]);
    }
}
