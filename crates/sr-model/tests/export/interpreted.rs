//! The MATLAB, R and Julia exports, run by Octave, R and Julia.

use std::fs;
use std::path::Path;
use std::process::Command;

use sr_model::{Export, Format};

use crate::cases::{self, Case, Cell};
use crate::tools::{program, run_cleanly};

/// How a test talks to a language. Levels go as numbers, so that it shares no escaping with the exporter.
pub struct Interpreter {
    pub format: Format,
    program: &'static str,
    flags: &'static [&'static str],
    extension: &'static str,
    /// The statement that defines the functions of the file `$`.
    load: &'static str,
    /// The statement that prints the numbers `$`, one a line.
    pub show: &'static str,
    /// What follows a function's name in a call with vectors.
    broadcast: &'static str,
    numbers: &'static str,
    levels: &'static str,
    level: fn(&str) -> String,
}

fn joined(items: impl Iterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.map(|item| item.to_string())).join(", ")
}

pub const OCTAVE: Interpreter = Interpreter {
    format: Format::Matlab,
    program: "octave-cli",
    flags: &["--norc", "--no-history", "--quiet"],
    extension: "m",
    // From here on, syntax that MATLAB lacks draws a warning.
    load: "warning('on', 'Octave:language-extension'); nargin('$'); warning('off', 'Octave:language-extension');",
    show: r"fprintf('%.17g\n', $);",
    broadcast: "",
    numbers: "[$]",
    levels: "{$}",
    level: |text| format!("char([{}])", joined(text.bytes())),
};

pub const R: Interpreter = Interpreter {
    format: Format::R,
    program: "Rscript",
    flags: &["--vanilla"],
    extension: "R",
    load: "source('$.R')",
    show: "writeLines(sprintf('%.17g', $))",
    broadcast: "",
    numbers: "c($)",
    levels: "factor(c($))",
    level: |text| format!("intToUtf8(c({}))", joined(text.chars().map(u32::from))),
};

pub const JULIA: Interpreter = Interpreter {
    format: Format::Julia,
    program: "julia",
    flags: &["--startup-file=no", "--compile=min", "-O0"],
    extension: "jl",
    load: "include(\"$.jl\")",
    show: "foreach(println, $)",
    broadcast: ".",
    numbers: "[$]",
    levels: "[$]",
    level: |text| format!("String(UInt8[{}])", joined(text.bytes())),
};

impl Interpreter {
    /// The command that loads the named `sources` and runs the `statements`, in `folder`.
    pub fn command(
        &self,
        folder: &Path,
        sources: &[(String, String)],
        statements: &str,
    ) -> Option<Command> {
        let mut script = String::new();
        for (name, source) in sources {
            fs::write(folder.join(name).with_extension(self.extension), source).unwrap();
            script += &(self.load.replace('$', name) + "\n");
        }
        let main = format!("main.{}", self.extension);
        fs::write(folder.join(&main), script + statements + "\n").unwrap();
        let mut command = program(self.program)?;
        command.current_dir(folder).args(self.flags).arg(main);
        Some(command)
    }

    /// The command that prints the results of all `cases`, with one call each.
    fn of_cases(&self, folder: &Path, cases: &[Case]) -> Option<Command> {
        let (mut sources, mut calls) = (Vec::new(), Vec::new());
        for (number, case) in cases.iter().enumerate() {
            let name = format!("case{number}");
            let vector = |column: usize| {
                let cells = case.rows.iter().map(|row| match row[column] {
                    Cell::Number(value) => format!("{value:?}"),
                    Cell::Level(text) => (self.level)(text),
                });
                let is_numeric = matches!(case.rows[0][column], Cell::Number(_));
                if is_numeric { self.numbers } else { self.levels }.replace('$', &joined(cells))
            };
            let call = format!(
                "{name}{}({})",
                self.broadcast,
                joined((0..case.rows[0].len()).map(vector))
            );
            let repeats = if case.rows[0].is_empty() { case.rows.len() } else { 1 };
            calls.extend(vec![self.show.replace('$', &call); repeats]);
            let exported = case.model.export_with(&Export::new(self.format).name(&name)).unwrap();
            sources.push((name, exported.text().to_owned()));
        }
        self.command(folder, &sources, &calls.join("\n"))
    }

    fn check(&self) {
        let mut cases = cases::mathematical();
        cases.extend([cases::nested(), cases::long()].into_iter().chain(cases::exact()));
        let folder = tempfile::tempdir().unwrap();
        let Some(mut command) = self.of_cases(folder.path(), &cases) else { return };
        let printed = run_cleanly(&mut command);
        let mut results = printed.lines().map(|line| line.parse().unwrap());
        for case in &cases {
            let results: Vec<f64> = results.by_ref().take(case.rows.len()).collect();
            case.check(&results, 1e-14, &case.model.export(self.format));
        }

        for unseen in cases::unseen_levels().rows {
            let case = Case { rows: vec![unseen], ..cases::unseen_levels() };
            let folder = tempfile::tempdir().unwrap();
            let output = self.of_cases(folder.path(), &[case]).unwrap().output().unwrap();
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert!(
                !output.status.success() && complaint.contains("never saw the level"),
                "{complaint}"
            );
        }
    }
}

#[test]
fn matlab_agrees_with_predict() {
    OCTAVE.check();
}

#[test]
fn r_agrees_with_predict() {
    R.check();
}

#[test]
fn julia_agrees_with_predict() {
    JULIA.check();
}
