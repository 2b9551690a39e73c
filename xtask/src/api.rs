//! `cargo xtask api`: the library's public items, as rustdoc shows them, against their listing.

use std::collections::BTreeSet;
use std::fs;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::{install, process};

const LISTING: &str = "tests/api/rust.txt";
/// The other automatic traits come and go with the compiler.
const PROMISED_AUTOMATIC: [&str; 2] = ["impl Send ", "impl Sync "];

pub fn run() -> Result<ExitCode> {
    let mut document = process::cargo();
    document.args(["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings");
    process::run(&mut document)?;
    let mut found = BTreeSet::new();
    for file in fs::read_dir(install::target_folder()?.join("doc/sr_engine"))? {
        let path = file?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let [_kind, item, "html"] = name.split('.').collect::<Vec<_>>()[..] {
            found.extend(declarations(item, &fs::read_to_string(&path)?));
        }
    }
    let text = fs::read_to_string(process::workspace().join(LISTING)).context(LISTING)?;
    let listed: BTreeSet<String> = text.lines().map(str::to_owned).collect();
    let only_in = |a: &BTreeSet<String>, b| a.difference(b).cloned().collect::<Vec<_>>().join("\n");
    let (gone, new) = (only_in(&listed, &found), only_in(&found, &listed));
    ensure!(gone.is_empty(), "these were released, and must keep working:\n{gone}");
    ensure!(new.is_empty(), "hide these, or add them to {LISTING}:\n{new}");
    Ok(ExitCode::SUCCESS)
}

/// A line for the item, and one for each of its variants, methods and traits.
fn declarations(item: &str, page: &str) -> Vec<String> {
    let between = |text: &str, start: &str, end: &str| -> Vec<String> {
        let parts = text.split(start).skip(1);
        parts.filter_map(|part| Some(plain(part.split_once(end)?.0))).collect()
    };
    let section = |name: &str| {
        let rest = page.split_once(&format!("<h2 id=\"{name}\"")).map_or("", |(_, rest)| rest);
        rest.split("<h2 id=\"").next().unwrap_or_default()
    };
    let headers = |name, level: u8| {
        let start = format!("<h{level} class=\"code-header\">");
        between(section(name), &start, &format!("</h{level}>"))
    };
    let mut lines = between(page, "<pre class=\"rust item-decl\">", "</pre>");
    // Variants have lines of their own.
    lines.iter_mut().for_each(|line| line.truncate(line.find(" {").unwrap_or(line.len())));
    lines.extend(headers("variants", 3));
    lines.extend(headers("implementations", 4));
    let traits = headers("trait-implementations", 3).into_iter();
    lines.extend(traits.filter(|header| !header.contains("Structural")));
    let is_promised = |header: &String| {
        let header = header.replace("impl<'a> ", "impl ");
        PROMISED_AUTOMATIC.iter().any(|start| header.starts_with(start))
    };
    lines.extend(headers("synthetic-implementations", 3).into_iter().filter(is_promised));
    lines.into_iter().map(|line| format!("{item}: {line}")).collect()
}

/// The text of some HTML, however rustdoc broke its lines.
fn plain(html: &str) -> String {
    let html = html.replace("<div", " <div").replace("</div>", " ");
    let text: String =
        html.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
    let mut text = text.replace('ⓘ', "").split_whitespace().collect::<Vec<_>>().join(" ");
    for (from, to) in
        [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&amp;", "&"), ("( ", "("), (", )", ")")]
    {
        text = text.replace(from, to);
    }
    text.trim_end_matches(',').to_owned()
}
