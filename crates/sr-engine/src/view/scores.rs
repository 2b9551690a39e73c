//! Scores on a test table.

use serde_json::{Value, json};
use sr_core::Report;
use sr_model::internal::{Warnings, printable, setting_error, significant};
use sr_model::{
    Diagnostic, Error, Model, Prediction, Result, Simulation, System, Table, diagnostic,
};

use super::json::add_warnings;
use super::table::{TextTable, pointer};

/// RMSE and RRSE. There are none where a model cannot be applied, or a run diverges.
type Score = Option<(f64, f64)>;

/// Those of each model of a fit, or of each output of a system.
pub struct Scores {
    kind: Kind,
    /// Those of the best model.
    pub warnings: Warnings,
}

enum Kind {
    Fit(Vec<ModelScore>),
    /// For each output: one step ahead, and in a free run.
    System(Vec<(String, Score, Score)>),
}

struct ModelScore {
    /// In the table of the models, from 1.
    row: usize,
    size: usize,
    is_best: bool,
    /// Those that it is scored on.
    rows: usize,
    score: Score,
}

fn unscored(target: &str) -> Error {
    let target = printable(target);
    let message = format!("no row of the table has both a prediction and a value of \"{target}\"");
    setting_error("test", message)
}

fn as_object(score: Score) -> Value {
    let (rmse, rrse) = score.unzip();
    json!({ "rmse": rmse, "rrse": rrse })
}

/// Adds the columns of the RMSE and the RRSE.
fn add_errors<T: Copy>(table: &mut TextTable<T>, [rmse, rrse]: [&str; 2], of: fn(T) -> Score) {
    let cell = |error: Option<f64>| error.map_or("-".to_owned(), |error| significant(error, 6));
    table.right(rmse, |item| cell(of(item).map(|(rmse, _)| rmse)));
    table.right(rrse, |item| cell(of(item).map(|(_, rrse)| rrse)));
}

impl Scores {
    fn new<'a>(kind: Kind, all: impl Iterator<Item = &'a Diagnostic>) -> Self {
        let warnings = all.map(|warning| warning.reworded(format!("in the test: {warning}")));
        Self { kind, warnings: warnings.collect() }
    }

    /// It is an error if the best model has no score.
    pub fn of_fit(report: &Report, table: &Table<'_>) -> Result<Self> {
        let table = &*report.best().rows_in_scope(table);
        let (best, target) = (report.best().predict(table)?, report.best().target());
        let measured = &*report.best().measured(table)?;
        best.errors().ok_or_else(|| unscored(target))?;
        let scored = |(model, row): (&Model, usize)| {
            let prediction = model.predict(table).ok();
            let pairs = prediction.iter().flat_map(Prediction::values).zip(measured);
            let rows = pairs.filter(|(a, b)| a.is_finite() && b.is_finite()).count();
            let is_best = std::ptr::eq(model, report.best());
            let score = prediction.as_ref().and_then(Prediction::errors);
            ModelScore { row, size: model.size(), is_best, rows, score }
        };
        let models: Vec<_> = report.models().iter().zip(1..).map(scored).collect();
        let is_uneven =
            models.iter().any(|model| model.score.is_some() && model.rows != models[0].rows);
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
        let table = &*system.completed(table)?;
        let (one_step, free) = (system.predict(table, 1)?, system.simulate(table)?);
        let row = |equation: &Model| {
            let name = equation.target();
            let of = |run: &Simulation| run.output(name).and_then(Prediction::errors);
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
                for (place, &ModelScore { is_best, rows, score, .. }) in models.iter().enumerate() {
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
                    // The equation of a position is not searched, and has a report only for its score.
                    let report = &mut object["equations"][name];
                    report["test"] =
                        json!({ "one_step": as_object(*one_step), "free_run": as_object(*free) });
                    warn(report);
                }
            }
        }
    }

    /// A table, after an empty line.
    pub fn text(&self) -> String {
        match &self.kind {
            Kind::Fit(models) => {
                let mut table = TextTable::new(models);
                table.left("", |model| pointer(model.is_best));
                if models.iter().any(|model| model.row != model.size) {
                    table.right("row", |model| model.row);
                }
                table.right("size", |model| model.size);
                add_errors(&mut table, ["test RMSE", "test RRSE"], |model| model.score);
                table.right("rows", |model| model.rows);
                format!("\n{}", table.text())
            }
            Kind::System(outputs) => {
                let mut table = TextTable::new(outputs);
                table.left("test of", |(name, ..)| printable(name));
                add_errors(&mut table, ["one-step RMSE", "RRSE"], |&(_, one_step, _)| one_step);
                add_errors(&mut table, ["free-run RMSE", "RRSE"], |&(.., free)| free);
                format!("\n{}", table.text())
            }
        }
    }
}
