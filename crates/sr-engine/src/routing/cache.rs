//! Measured costs in the user's cache folder. A file that cannot be used is ignored.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use serde::{Deserialize, Serialize};
use sr_core::internal::lock;
use sr_io::internal::replace_in_cache;

use super::costs::Costs;
use crate::Engine;

/// What this process has read or written.
static KNOWN: Mutex<BTreeMap<PathBuf, Option<Costs>>> = Mutex::new(BTreeMap::new());

#[derive(Serialize, Deserialize)]
struct Contents {
    fingerprint: String,
    costs: Costs,
}

/// `SR_CACHE_DIR`, or else `sr` in the system's place for caches.
pub(crate) fn default_folder() -> Option<PathBuf> {
    let named = std::env::var_os("SR_CACHE_DIR").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("sr")))
}

fn processor() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let described = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let is_naming = |line: &&str| ["model", "CPU part"].iter().any(|key| line.starts_with(key));
        let lines = described.lines().filter(is_naming).take(2);
        let model: String = lines.flat_map(|line| line.split(':').nth(1)).collect();
        let on_windows = std::env::var("PROCESSOR_IDENTIFIER").unwrap_or_default();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        format!("{cores} cores of {}{model}{on_windows}", std::env::consts::ARCH)
    });
    &NAME
}

/// The file of one device's costs.
#[derive(Clone)]
pub(crate) struct CostFile {
    path: Option<PathBuf>,
    fingerprint: String,
}

impl CostFile {
    /// `gpu` is the fingerprint of an adapter, its driver and the kernels, or `None` for the CPU.
    pub(crate) fn new(engine: &Engine, gpu: Option<u32>) -> Self {
        let device = gpu.map_or("cpu".to_owned(), |hash| format!("gpu {hash:08x}"));
        let fingerprint = format!("sr {}, {}, {device}", env!("CARGO_PKG_VERSION"), processor());
        let name = format!("costs-{:08x}.json", crc32fast::hash(fingerprint.as_bytes()));
        Self { path: engine.cache().map(|folder| folder.join(name)), fingerprint }
    }

    pub(crate) fn load(&self) -> Option<Costs> {
        let path = self.path.as_ref()?;
        let read = || {
            let Contents { fingerprint, costs } =
                serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
            (fingerprint == self.fingerprint && costs.is_sound()).then_some(costs)
        };
        *lock(&KNOWN).entry(path.clone()).or_insert_with(read)
    }

    /// This process uses `costs` even if they cannot be written.
    pub(crate) fn store(&self, costs: Costs) -> io::Result<()> {
        let no_folder = || io::Error::other("there is no cache folder; set SR_CACHE_DIR");
        let path = self.path.as_ref().ok_or_else(no_folder)?;
        lock(&KNOWN).insert(path.clone(), Some(costs));
        let contents = Contents { fingerprint: self.fingerprint.clone(), costs };
        replace_in_cache(path, &serde_json::to_vec_pretty(&contents)?)
    }
}
