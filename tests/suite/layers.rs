//! What may import what.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules of `sr-core`. Each may import only those before it, so none lies on a cycle.
const LAYERS: &str =
    "linalg run settings library rows problem search backend select estimate reduce pipeline";

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")
}

/// Every file at or under `path`, with the number of folders between them.
fn files(path: &Path, depth: usize) -> Vec<(PathBuf, usize)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path(), depth + 1)).collect(),
        Err(_) => vec![(path.to_owned(), depth)],
    }
}

#[test]
fn a_module_of_the_core_imports_only_those_before_it() {
    let (root, layers) = (crates().join("sr-core/src"), LAYERS.split(' ').collect::<Vec<_>>());
    for (file, depth) in files(&root, 0).into_iter().filter(|(file, _)| !file.ends_with("lib.rs")) {
        let module = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let level = layers.iter().position(|layer| module == *layer).expect("a listed module");
        // So many steps lead from the file to the crate's root, past this test.
        let way_out = "super::".repeat(depth - usize::from(file.ends_with("mod.rs")));
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]").next().unwrap();
        for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let names = line.split("crate::").skip(1);
            let mut names =
                names.filter_map(|path| path.split(|c: char| !c.is_alphabetic()).next());
            let is_allowed = |name| name == "HashMap" || layers[..=level].contains(&name);
            assert!(names.all(is_allowed) && !line.contains(&way_out), "{file:?}: {line}");
        }
    }
}

#[test]
fn a_crate_knows_only_the_crates_below_it() {
    let allowed: [(&str, &[&str]); 7] = [
        ("sr-model", &[]),
        ("sr-io", &["sr-model"]),
        ("sr-forms", &["sr-model"]),
        ("sr-core", &["sr-forms", "sr-model"]),
        ("sr-dynamics", &["sr-core", "sr-model"]),
        ("sr-cpu", &["sr-core", "sr-forms", "sr-model"]),
        ("sr-gpu", &["sr-core", "sr-forms", "sr-model", "sr-shaders"]),
    ];
    for (name, expected) in allowed {
        let manifest = fs::read_to_string(crates().join(name).join("Cargo.toml")).unwrap();
        let lines = manifest.split("[dev-dependencies]").next().unwrap().lines();
        let names = lines.filter_map(|line| line.split(['.', ' ']).next());
        let mut used: Vec<&str> = names.filter(|name| name.starts_with("sr-")).collect();
        used.sort_unstable();
        assert_eq!(used, expected, "{name}");
    }
}
