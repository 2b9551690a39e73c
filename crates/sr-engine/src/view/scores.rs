//! Scores on a test table.

use super::json::add_warnings;
use serde_json::{Value, json};
use sr_core::Report;
use sr_model::diagnostic;
use sr_model::internal::{Warnings, printable, setting_error, significant};
use sr_model::{Diagnostic, Error, Model, Prediction, Result, Simulation, System, Table};

use super::text::table;

/// RMSE and RRSE. There are none where a model cannot be applied, or a run diverges.
type Score = Option<(f64, f64)>;

/// Those of each model of a fit, or of each output of a system.
pub struct Scores {
    kind: Kind,
    /// Those of the best model.
    pub warnings: Warnings,
}

enum Kind {
    /// For each model, after its size, whether it is the best, and the rows that it is scored on.
    Fit(Vec<(usize, bool, usize, Score)>),
    /// For each output: one step ahead, and in a free run.
    System(Vec<(String, Score, Score)>),
}

fn score(prediction: &Prediction) -> Score {
    prediction.rmse().zip(prediction.rrse())
}

fn unscored(target: &str) -> Error {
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
    fn new<'a>(kind: Kind, all: impl Iterator<Item = &'a Diagnostic>) -> Self {
        let warnings = all.map(|warning| warning.reworded(format!("in the test: {warning}")));
        Self { kind, warnings: warnings.collect() }
    }

    /// It is an error if the best model has no score.
    pub fn of_fit(report: &Report, table: &Table<'_>) -> Result<Self> {
        let (best, target) = (report.best().predict(table)?, report.best().target());
        let measured = table.numbers(target)?;
        score(&best).ok_or_else(|| unscored(target))?;
        let row = |model: &Model| {
            let own = model.predict(table).ok();
            let pairs = own.iter().flat_map(Prediction::values).zip(measured);
            let rows = pairs.filter(|(value, own)| value.is_finite() && own.is_finite()).count();
            (model.size(), std::ptr::eq(model, report.best()), rows, own.as_ref().and_then(score))
        };
        let models: Vec<_> = report.models().iter().map(row).collect();
        let is_uneven = models.iter().any(|own| own.3.is_some() && own.2 != models[0].2);
        let uneven = is_uneven.then(|| {
            diagnostic!(
                NotScored,
                "the models predict different rows, so only scores of as many rows compare"
            )
        });
        Ok(Self::new(Kind::Fit(models), best.diagnostics().iter().chain(&uneven)))
    }

    /// One step ahead, and in a free run.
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
        Ok(Self::new(kind, one_step.diagnostics().iter().chain(free.diagnostics())))
    }

    /// Adds them to the report of a fit, or to that of each equation.
    pub fn add_to(&self, object: &mut Value) {
        let warn = |report: &mut Value| add_warnings(report, self.warnings.diagnostics());
        match &self.kind {
            Kind::Fit(models) => {
                for (place, &(_, is_best, rows, score)) in models.iter().enumerate() {
                    let mut test = as_object(score);
                    test["rows"] = rows.into();
                    if is_best {
                        object["best"]["test"] = test.clone();
                    }
                    object["models"][place]["test"] = test;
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

    /// Appends them as a table.
    pub fn print(&self, out: &mut String) {
        let heading = |names: &[&str]| vec![names.iter().copied().map(str::to_owned).collect()];
        out.push('\n');
        match &self.kind {
            Kind::Fit(models) => {
                let mut rows = heading(&["", "size", "test RMSE", "test RRSE", "rows"]);
                rows.extend(models.iter().map(|&(size, is_best, rows, score)| {
                    let model = [if is_best { ">" } else { " " }.to_owned(), size.to_string()];
                    [&model[..], &cells(score), &[rows.to_string()]].concat()
                }));
                table(&rows, "<>>>>", out)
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
