//! Scores on the table of `--test`.

use std::io::{self, Write};

use serde_json::{Value, json};
use sr_engine::internal::{printable, setting_error, significant};
use sr_engine::{Model, Prediction, Report, Result, Simulation, System, Table};

use crate::text::table;

/// RMSE and RRSE. There are none where a model cannot be applied, or a run diverges.
type Score = Option<(f64, f64)>;

pub struct Scores {
    kind: Kind,
    /// Those of the best model.
    pub warnings: Vec<String>,
}

enum Kind {
    /// For each model, after its size and whether it is the best.
    Fit(Vec<(usize, bool, Score)>),
    /// For each output: one step ahead, and in a free run.
    System(Vec<(String, Score, Score)>),
}

fn score(prediction: &Prediction) -> Score {
    prediction.rmse().zip(prediction.rrse())
}

fn unscored(target: &str) -> sr_engine::Error {
    let target = printable(target);
    setting_error(
        "test",
        format!("no row of the table has both a prediction and a value of \"{target}\""),
    )
}

fn as_object(score: Score) -> Value {
    json!({ "rmse": score.map(|own| own.0), "rrse": score.map(|own| own.1) })
}

fn cells(score: Score) -> [String; 2] {
    score.map_or(["-", "-"].map(str::to_owned), |own| [own.0, own.1].map(|own| significant(own, 6)))
}

impl Scores {
    fn new<'a>(kind: Kind, all: impl Iterator<Item = &'a String>) -> Self {
        let mut warnings = Vec::new();
        for warning in all.map(|warning| format!("in the test: {warning}")) {
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }
        Self { kind, warnings }
    }

    pub fn of_fit(report: &Report, table: &Table<'_>) -> Result<Self> {
        let (best, target) = (report.best().predict(table)?, report.best().target());
        table.numbers(target)?;
        score(&best).ok_or_else(|| unscored(target))?;
        let row = |model: &Model| {
            let own = model.predict(table).ok().as_ref().and_then(score);
            (model.size(), std::ptr::eq(model, report.best()), own)
        };
        Ok(Self::new(Kind::Fit(report.models().iter().map(row).collect()), best.warnings().iter()))
    }

    pub fn of_system(system: &System, table: &Table<'_>) -> Result<Self> {
        let (one_step, free) = (system.predict(table, 1)?, system.simulate(table)?);
        let row = |equation: &Model| {
            let name = equation.target();
            let of = |run: &Simulation| run.output(name).and_then(score);
            let is_explained = of(&one_step).is_some() || one_step.diverged_at().is_some();
            is_explained
                .then(|| (name.to_owned(), of(&one_step), of(&free)))
                .ok_or_else(|| unscored(name))
        };
        let kind = Kind::System(system.equations().iter().map(row).collect::<Result<_>>()?);
        Ok(Self::new(kind, one_step.warnings().iter().chain(free.warnings())))
    }

    /// Adds them to the report of a fit, or to that of each equation.
    pub fn add_to(&self, object: &mut Value) {
        let warn = |report: &mut Value| {
            let warnings = report["warnings"].as_array_mut().into_iter();
            warnings
                .for_each(|all| all.extend(self.warnings.iter().map(|own| own.as_str().into())));
        };
        match &self.kind {
            Kind::Fit(models) => {
                for (place, &(_, is_best, score)) in models.iter().enumerate() {
                    object["models"][place]["test"] = as_object(score);
                    if is_best {
                        object["best"]["test"] = as_object(score);
                    }
                }
                warn(object);
            }
            Kind::System(outputs) => {
                for (name, one_step, free) in outputs {
                    let report = &mut object["equations"][name];
                    report["test"] =
                        json!({ "one_step": as_object(*one_step), "free_run": as_object(*free) });
                    warn(report);
                }
            }
        }
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let heading = |names: &[&str]| vec![names.iter().copied().map(str::to_owned).collect()];
        writeln!(out)?;
        match &self.kind {
            Kind::Fit(models) => {
                let mut rows = heading(&["", "size", "test RMSE", "test RRSE"]);
                rows.extend(models.iter().map(|&(size, is_best, score)| {
                    [[if is_best { ">" } else { " " }.to_owned(), size.to_string()], cells(score)]
                        .concat()
                }));
                table(&rows, "<>>>", out)
            }
            Kind::System(outputs) => {
                let mut rows =
                    heading(&["test of", "one-step RMSE", "RRSE", "free-run RMSE", "RRSE"]);
                rows.extend(outputs.iter().map(|(name, one_step, free)| {
                    [&[printable(name)][..], &cells(*one_step), &cells(*free)].concat()
                }));
                table(&rows, "<>>>>", out)
            }
        }
    }
}
