//! The report of one equation as it is stored.

use serde::{Deserialize, Serialize};
use sr_model::internal::{ModelFile, malformed};
use sr_model::{Derivative, Diagnostic, DiagnosticCode, FreeRun, Result};

use super::report::Report;
use super::resample::Stability;
use crate::estimate::Gap;
use crate::run::{Choice, Stage, Tally};

type Frequencies = Vec<(String, f64)>;

/// A figure that may not be finite is stored as text.
#[derive(Serialize, Deserialize)]
pub struct SavedReport {
    models: Vec<ModelFile>,
    best: usize,
    /// Size, RSS and share.
    #[serde(default)]
    gaps: Vec<(usize, [String; 2])>,
    candidates: usize,
    strategy: String,
    warnings: Vec<String>,
    /// The code of each warning. The first release stored none.
    #[serde(default)]
    codes: Vec<String>,
    rules: Vec<String>,
    /// Method and window, and then noise, error and residual.
    derivative: Option<(String, usize, [String; 3])>,
    /// RMSE and RRSE, and the steps ahead.
    #[serde(default)]
    free_run: Option<([String; 2], Option<usize>)>,
    /// Samples, terms and agreement.
    stability: Option<(usize, Frequencies, f64)>,
    /// Name, devices, precision and seconds.
    stages: Vec<(String, Vec<String>, String, f64)>,
    choices: Vec<SavedChoice>,
    /// Scored and pruned.
    subsets: [String; 2],
    interrupted: bool,
    conclusive: bool,
    #[serde(default)]
    is_picked: bool,
    seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct SavedChoice {
    stage: String,
    size: Option<usize>,
    devices: Vec<String>,
    calls: usize,
    predicted: String,
    measured: f64,
    alternative: Option<(String, String)>,
}

fn number(text: &str) -> Result<f64> {
    text.parse().map_err(malformed)
}

impl SavedChoice {
    fn new(choice: &Choice) -> Self {
        let alternative = choice.alternative().zip(choice.alternative_seconds());
        Self {
            stage: choice.stage().to_owned(),
            size: choice.size(),
            devices: choice.devices().to_vec(),
            calls: choice.calls(),
            predicted: choice.predicted_seconds().to_string(),
            measured: choice.measured_seconds(),
            alternative: alternative.map(|(name, time)| (name.to_owned(), time.to_string())),
        }
    }

    fn restored(self) -> Result<Choice> {
        let Self { stage, size, devices, calls, predicted, measured, alternative } = self;
        let predicted = number(&predicted)?;
        let alternative = alternative.map(|(name, time)| Ok((name, number(&time)?))).transpose()?;
        Ok(Choice { stage: stage.into(), size, devices, calls, predicted, measured, alternative })
    }
}

impl SavedReport {
    /// Keeps all that `report` shows.
    pub fn new(report: &Report) -> Self {
        let derivative = |Derivative { method, window, noise, error, residual }| {
            (method.to_string(), window, [noise, error, residual].map(|figure| figure.to_string()))
        };
        let stage = |Stage { name, devices, precision, seconds }: &Stage| {
            (name.to_string(), devices.clone(), precision.to_string(), *seconds)
        };
        let stability = |Stability { samples, terms, agreement }| (samples, terms, agreement);
        Self {
            models: report.models.iter().map(ModelFile::new).collect(),
            best: report.best,
            gaps: report
                .gaps
                .iter()
                .map(|gap| (gap.size, [gap.rss, gap.share].map(|figure| figure.to_string())))
                .collect(),
            candidates: report.candidates,
            strategy: report.strategy.to_string(),
            warnings: report.warnings().to_vec(),
            codes: report.diagnostics().iter().map(|warning| warning.code().to_string()).collect(),
            rules: report.rules.clone(),
            derivative: report.derivative.map(derivative),
            free_run: report.free_run.map(|run| {
                ([run.rmse(), run.rrse()].map(|figure| figure.to_string()), run.steps_ahead)
            }),
            stability: report.stability.clone().map(stability),
            stages: report.stages.iter().map(stage).collect(),
            choices: report.choices.iter().map(SavedChoice::new).collect(),
            subsets: [report.tally.scored, report.tally.pruned].map(|figure| figure.to_string()),
            interrupted: report.interrupted,
            conclusive: report.conclusive,
            is_picked: report.is_picked,
            seconds: report.seconds,
        }
    }

    /// The report again.
    pub fn restored(self) -> Result<Report> {
        if self.best >= self.models.len() {
            return Err(malformed("the best model is not among the models"));
        }
        let derivative = |(method, window, figures): (String, _, [String; 3])| {
            let [noise, error, residual] = figures.map(|text| number(&text));
            let (noise, error, residual) = (noise?, error?, residual?);
            Ok(Derivative { method: method.parse()?, window, noise, error, residual })
        };
        let stage = |(name, devices, precision, seconds): (String, _, String, _)| {
            Ok(Stage { name: name.into(), devices, precision: precision.parse()?, seconds })
        };
        let stability = |(samples, terms, agreement)| Stability { samples, terms, agreement };
        let free_run = |([rmse, rrse], steps_ahead): ([String; 2], _)| {
            Ok(FreeRun { errors: (number(&rmse)?, number(&rrse)?), steps_ahead })
        };
        let gap = |(size, [rss, share]): &(usize, [String; 2])| {
            Ok(Gap { size: *size, rss: number(rss)?, share: number(share)? })
        };
        // A later release may know more codes.
        let diagnostic = |(place, message): (usize, String)| {
            let code = self.codes.get(place).and_then(|code| code.parse().ok());
            Diagnostic::new(code.unwrap_or(DiagnosticCode::Unclassified), message)
        };
        let models = self.models.into_iter().map(|file| file.into_model().map_err(malformed));
        let [scored, pruned] = self.subsets.map(|text| number(&text));
        Ok(Report {
            models: models.collect::<Result<_>>()?,
            best: self.best,
            gaps: self.gaps.iter().map(gap).collect::<Result<_>>()?,
            candidates: self.candidates,
            strategy: self.strategy.parse()?,
            warnings: self.warnings.into_iter().enumerate().map(diagnostic).collect(),
            derivative: self.derivative.map(derivative).transpose()?,
            free_run: self.free_run.map(free_run).transpose()?,
            stages: self.stages.into_iter().map(stage).collect::<Result<_>>()?,
            choices: self.choices.into_iter().map(SavedChoice::restored).collect::<Result<_>>()?,
            rules: self.rules,
            stability: self.stability.map(stability),
            tally: Tally { scored: scored?, pruned: pruned?, work: 0.0 },
            interrupted: self.interrupted,
            conclusive: self.conclusive,
            is_picked: self.is_picked,
            seconds: self.seconds,
        })
    }
}
