//! Software Vulkan drivers under `target/drivers/`.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};

use crate::process::Environment;
use crate::{conda, debian, install};

const LOADER: &str = "libvulkan.so.1";
const MANIFEST: &str = "icd.json";

/// A driver that runs shaders on the CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// The distribution's Mesa.
    Lavapipe,
    /// conda-forge's Mesa, which is newer and faster.
    LavapipeNew,
    /// Chromium's driver, which has no f64.
    Swiftshader,
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lavapipe => "lavapipe",
            Self::LavapipeNew => "lavapipe-new",
            Self::Swiftshader => "swiftshader",
        })
    }
}

impl Driver {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Lavapipe, Self::LavapipeNew, Self::Swiftshader];
        all.into_iter().find(|driver| driver.to_string() == name)
    }

    /// Installs the driver and a loader, and gives the environment in which only it is visible.
    pub fn provide(self) -> Result<Environment> {
        ensure!(cfg!(target_os = "linux"), "software drivers are provided only on Linux");
        let packages = match self {
            Self::Lavapipe => ["mesa-vulkan-drivers", "libvulkan1"],
            Self::LavapipeNew => ["mesa-lavapipe", "libvulkan-loader"],
            Self::Swiftshader => ["chromium-common", "libvulkan1"],
        };
        let folder = install::target_folder()?.join("drivers").join(self.to_string());
        install::once(&folder, &packages, || self.install(&folder, &packages))?;

        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
        let mut libraries = self.library_folders(&folder);
        libraries.extend(inherited.iter().flat_map(env::split_paths));
        Ok(vec![
            ("LD_LIBRARY_PATH", env::join_paths(libraries)?),
            ("VK_DRIVER_FILES", folder.join(MANIFEST).into()),
            // The name that older loaders read.
            ("VK_ICD_FILENAMES", folder.join(MANIFEST).into()),
            ("WGPU_BACKEND", "vulkan".into()),
            // Keeps out the device-selection layer of the system's Mesa.
            ("NODEVICE_SELECT", "1".into()),
            // Newer Mesa fails if it cannot write there.
            ("XDG_RUNTIME_DIR", folder.join("run").into()),
        ])
    }

    fn install(self, folder: &Path, packages: &[&str]) -> Result<()> {
        let root = folder.join("root");
        install::create_folder(&folder.join("run"))?;
        if self == Self::LavapipeNew {
            conda::create(&root, packages)?;
            install::create_folder(&folder.join("loader"))?;
            fs::copy(root.join("lib").join(LOADER), folder.join("loader").join(LOADER))
                .context("cannot copy the Vulkan loader")?;
        } else {
            debian::unpack(&root, packages)?;
        }
        let (manifest, library) = match self {
            Self::Lavapipe | Self::LavapipeNew => ("lvp_icd.", "libvulkan_lvp.so"),
            Self::Swiftshader => ("vk_swiftshader_icd.", "libvk_swiftshader.so"),
        };
        let files = files_under(&root)?;
        let find = |start: &str| {
            let is_wanted = |path: &&PathBuf| {
                path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
            };
            files.iter().find(is_wanted).with_context(|| format!("{} has no {start}*", packages[0]))
        };
        let manifest = with_library_path(&fs::read_to_string(find(manifest)?)?, find(library)?)
            .context("the driver's manifest has no library_path")?;
        install::write(&folder.join(MANIFEST), &manifest)
    }

    fn library_folders(self, folder: &Path) -> Vec<PathBuf> {
        if self == Self::LavapipeNew {
            // This driver finds its own libraries, and they must not replace those of the
            // compiler or Python.
            return vec![folder.join("loader")];
        }
        let parents = ["root/usr/lib", "root/lib"].map(|parent| fs::read_dir(folder.join(parent)));
        // A package may use either parent, so one can be absent.
        let children = parents.into_iter().flatten().flatten().flatten();
        children
            .filter(|child| child.file_name().to_string_lossy().contains("-linux-"))
            .map(|child| child.path())
            .collect()
    }
}

/// Every file below `folder`. Links to folders are not followed.
fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => files.extend(files_under(&entry.path())?),
            false => files.push(entry.path()),
        }
    }
    Ok(files)
}

/// A driver's manifest, pointed at `library` in place of the system's copy.
fn with_library_path(manifest: &str, library: &Path) -> Option<String> {
    let (before, rest) = manifest.split_once("\"library_path\"")?;
    let after = rest.splitn(3, '"').nth(2)?;
    let path = library.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    Some(format!("{before}\"library_path\": \"{path}\"{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_library_path_is_rewritten() {
        let manifest = r#"{"ICD": {"library_path" : "/usr/lib/lvp.so", "api_version": "1.1"}}"#;
        assert_eq!(
            with_library_path(manifest, Path::new("/my \"é\"/lvp.so")).unwrap(),
            r#"{"ICD": {"library_path": "/my \"é\"/lvp.so", "api_version": "1.1"}}"#
        );
        assert_eq!(with_library_path("{}", Path::new("lvp.so")), None);
    }
}
