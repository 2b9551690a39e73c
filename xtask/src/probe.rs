//! Asking `sr` whether it has an adapter, and giving it one if not.

use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::driver::Driver;
use crate::install;
use crate::process::{self, Environment};

/// Whether the `sr` that was built into the folder of this `profile` sees an adapter in `environment`.
fn has_adapter(profile: &str, environment: &Environment) -> Result<bool> {
    let sr = install::target_folder()?.join(profile).join("sr");
    let report = process::output(
        Command::new(sr).args(["devices", "--json"]).envs(environment.iter().cloned()),
    )?;
    lists_an_adapter(&report)
        .with_context(|| format!("`sr devices --json` printed no list of adapters: {report:?}"))
}

/// An environment in which `sr` sees an adapter: empty, or that of the first of `drivers` to work.
pub fn with_adapter(profile: &str, drivers: [Driver; 2]) -> Result<Environment> {
    if has_adapter(profile, &Environment::new())? {
        return Ok(Environment::new());
    }
    for driver in drivers {
        let tried = driver
            .provide()
            .and_then(|environment| Ok(has_adapter(profile, &environment)?.then_some(environment)));
        match tried {
            Ok(Some(environment)) => {
                eprintln!(
                    "xtask: there is no GPU adapter, so the software driver {driver} is used"
                );
                return Ok(environment);
            }
            Ok(None) => eprintln!("warning: {driver} is installed, but sr does not see it"),
            Err(error) => eprintln!("warning: cannot provide {driver}: {error:#}"),
        }
    }
    bail!(
        "there is no GPU adapter, and no software driver could be provided. Install your GPU's \
         driver, or Mesa's lavapipe and the Vulkan loader (Debian and Ubuntu: mesa-vulkan-drivers \
         and libvulkan1; Fedora: mesa-vulkan-drivers and vulkan-loader; Arch: vulkan-swrast and \
         vulkan-icd-loader), or put micromamba on PATH"
    )
}

fn lists_an_adapter(report: &str) -> Option<bool> {
    let compact: String = report.split_whitespace().collect();
    compact.split_once("\"adapters\":[").map(|(_, list)| list.starts_with('{'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_differs_from_a_full_one_and_from_none() {
        assert_eq!(lists_an_adapter(r#"{"format":1,"adapters":[{"name":"a"}]}"#), Some(true));
        assert_eq!(lists_an_adapter("{\"adapters\": [\n  {}\n]}"), Some(true));
        assert_eq!(lists_an_adapter("{\"adapters\": [ ], \"cpu\": {}}"), Some(false));
        assert_eq!(lists_an_adapter(""), None);
    }
}
