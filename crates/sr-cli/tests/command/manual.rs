//! The commands in the README and the manual run, and print what is shown.

use std::fs;

use super::{command, root, sr};

/// Each `sr` command of a page with what it should print, in which `…` stands for any lines.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(session) = block.strip_prefix("console\n$ sr ") {
            found.extend(session.split_once('\n'));
        } else if let Some(script) = block.strip_prefix("sh\n") {
            found.extend(script.lines().filter_map(|line| Some((line.strip_prefix("sr ")?, ""))));
        } else {
            assert!(!block.starts_with("console"), "this block would not be run: {block}");
        }
    }
    found
}

#[test]
fn every_example_prints_what_is_shown() {
    let files =
        |folder| fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let folder = tempfile::tempdir().unwrap();
    let samples = folder.path().join("docs/data");
    fs::create_dir_all(&samples).unwrap();
    for sample in files("docs/data") {
        fs::copy(&sample, samples.join(sample.file_name().unwrap())).unwrap();
    }
    let pages =
        files("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut commands = 0;
    for page in pages.chain([root().join("README.md")]) {
        let text = fs::read_to_string(page).unwrap().replace('\r', "");
        for (call, shown) in examples(&text) {
            let words: Vec<_> = call.split(' ').map(|word| word.trim_matches('\'')).collect();
            let mut command = command(&words);
            // What `sr tune` measures must not reach other runs.
            let cache = tempfile::tempdir().unwrap();
            command.current_dir(&folder).env("SR_CACHE_DIR", cache.path());
            let output = command.output().unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            let is_as_shown = shown.split("…\n").all(|part| printed.contains(part));
            assert!(output.status.success() && is_as_shown, "sr {call} printed\n{printed}");
            commands += 1;
        }
    }
    assert!(commands >= 20, "{commands}");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap().replace('\r', "");
    let between = |start, end| readme.split_once(start).unwrap().1.split_once(end).unwrap().0;
    let words: Vec<_> = between("cargo run --release -- ", "\n").split(' ').collect();
    let run = sr(&words, "");
    assert_eq!((run.status, run.err.as_str()), (0, ""));
    assert!(run.out.starts_with(between("```text\n", "```")), "{}", run.out);
    let (_, work) = run.out.split_once("\n\n200 rows").unwrap();
    assert!(work.contains("forms fitted") && work.ends_with(" on cpu\n"), "{work}");
}
