//! A whole report as versioned JSON, which is what a Python pickle holds.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sr_model::internal::{FORMAT, ModelFile, data_error, malformed};
use sr_model::{Derivative, Diagnostic, DiagnosticCode, Result, System};

use super::Report;
use super::system::SystemReport;
use crate::choice::{Choice, choice};
use crate::monitor::{Stage, Tally};
use crate::resample::Stability;

/// What any kind of fit found.
#[derive(Clone, Debug)]
pub enum AnyReport {
    /// One equation.
    Fit(Report),
    /// A dynamic system.
    System(SystemReport),
}

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: u64,
    /// The model file of the best system.
    system: Option<String>,
    equations: Vec<Equation>,
}

type Frequencies = Vec<(String, f64)>;

/// A figure that may not be finite is stored as text.
#[derive(Serialize, Deserialize)]
struct Equation {
    models: Vec<ModelFile>,
    best: usize,
    candidates: usize,
    strategy: String,
    warnings: Vec<String>,
    /// The code of each warning. The first release stored none.
    #[serde(default)]
    codes: Vec<String>,
    rules: Vec<String>,
    /// Method and window, and then noise, error and residual.
    derivative: Option<(String, usize, [String; 3])>,
    /// Samples, terms and agreement.
    stability: Option<(usize, Frequencies, f64)>,
    /// Name, devices, precision and seconds.
    stages: Vec<(String, Vec<String>, String, f64)>,
    choices: Vec<SavedChoice>,
    /// Scored and pruned.
    subsets: [String; 2],
    interrupted: bool,
    conclusive: bool,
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
    fn new(own: &Choice) -> Self {
        let alternative = own.alternative().zip(own.alternative_seconds());
        Self {
            stage: own.stage().to_owned(),
            size: own.size(),
            devices: own.devices().to_vec(),
            calls: own.calls(),
            predicted: own.predicted_seconds().to_string(),
            measured: own.measured_seconds(),
            alternative: alternative.map(|(name, time)| (name.to_owned(), time.to_string())),
        }
    }

    fn restored(self) -> Result<Choice> {
        let alternative = self.alternative.map(|(name, time)| Ok((name, number(&time)?)));
        let seconds = (number(&self.predicted)?, self.measured);
        let own = choice(("", self.size), self.devices, seconds, alternative.transpose()?);
        Ok(Choice { stage: Cow::Owned(self.stage), calls: self.calls, ..own })
    }
}

impl Equation {
    fn new(report: &Report) -> Self {
        let derivative = |Derivative { method, window, noise, error, residual }| {
            (method.to_string(), window, [noise, error, residual].map(|own| own.to_string()))
        };
        let stage = |Stage { name, devices, precision, seconds }: &Stage| {
            (name.to_string(), devices.clone(), precision.to_string(), *seconds)
        };
        Self {
            models: report.models.iter().map(ModelFile::new).collect(),
            best: report.best,
            candidates: report.candidates,
            strategy: report.strategy.to_string(),
            warnings: report.warnings().to_vec(),
            codes: report.diagnostics().iter().map(|warning| warning.code().to_string()).collect(),
            rules: report.rules.clone(),
            derivative: report.derivative.map(derivative),
            stability: report.stability.clone().map(|own| (own.samples, own.terms, own.agreement)),
            stages: report.stages.iter().map(stage).collect(),
            choices: report.choices.iter().map(SavedChoice::new).collect(),
            subsets: [report.tally.scored, report.tally.pruned].map(|own| own.to_string()),
            interrupted: report.interrupted,
            conclusive: report.conclusive,
            seconds: report.seconds,
        }
    }

    fn restored(self) -> Result<Report> {
        if self.best >= self.models.len() {
            return Err(malformed("the best model is not among the models"));
        }
        let derivative = |(method, window, figures): (String, _, [String; 3])| {
            let [noise, error, residual] = figures.map(|own| number(&own));
            let (noise, error, residual) = (noise?, error?, residual?);
            Ok(Derivative { method: method.parse()?, window, noise, error, residual })
        };
        let stage = |(name, devices, precision, seconds): (String, _, String, _)| {
            Ok(Stage { name: name.into(), devices, precision: precision.parse()?, seconds })
        };
        // A later release may know more codes.
        let diagnostic = |(place, message): (usize, String)| {
            let code = self.codes.get(place).and_then(|code| code.parse().ok());
            Diagnostic::new(code.unwrap_or(DiagnosticCode::Unclassified), message)
        };
        let models = self.models.into_iter().map(|own| own.into_model().map_err(malformed));
        let [scored, pruned] = self.subsets.map(|own| number(&own));
        Ok(Report {
            models: models.collect::<Result<_>>()?,
            best: self.best,
            candidates: self.candidates,
            strategy: self.strategy.parse()?,
            warnings: self.warnings.into_iter().enumerate().map(diagnostic).collect(),
            derivative: self.derivative.map(derivative).transpose()?,
            stages: self.stages.into_iter().map(stage).collect::<Result<_>>()?,
            choices: self.choices.into_iter().map(SavedChoice::restored).collect::<Result<_>>()?,
            rules: self.rules,
            draws: None,
            stability: (self.stability).map(|(samples, terms, agreement)| Stability {
                samples,
                terms,
                agreement,
            }),
            tally: Tally { scored: scored?, pruned: pruned?, work: 0.0 },
            interrupted: self.interrupted,
            conclusive: self.conclusive,
            about_best: 0..0,
            seconds: self.seconds,
        })
    }
}

impl AnyReport {
    /// One report an output.
    pub fn equations(&self) -> &[Report] {
        match self {
            Self::Fit(report) => std::slice::from_ref(report),
            Self::System(system) => system.equations(),
        }
    }

    /// [`from_json`](Self::from_json) restores all that a report shows.
    pub fn to_json(&self) -> String {
        let system = match self {
            Self::Fit(_) => None,
            Self::System(system) => Some(system.best().to_json()),
        };
        let equations = self.equations().iter().map(Equation::new).collect();
        serde_json::to_string(&File { format: FORMAT, system, equations })
            .expect("strings and numbers always serialise")
    }

    /// Reads what [`to_json`](Self::to_json) made.
    pub fn from_json(text: &str) -> Result<Self> {
        let Version { format } = serde_json::from_str(text).map_err(malformed)?;
        if format != FORMAT {
            return Err(data_error(format!(
                "the report has format {format}; this version of sr reads format {FORMAT}"
            )));
        }
        let File { system, equations, .. } = serde_json::from_str(text).map_err(malformed)?;
        let equations = equations.into_iter().map(Equation::restored);
        let mut equations = equations.collect::<Result<Vec<_>>>()?;
        let is_best = |system: &System| {
            let targets = equations.iter().map(|own| own.best().target());
            targets.eq(system.equations().iter().map(sr_model::Model::target))
        };
        match system.as_deref().map(System::from_json).transpose()? {
            None if equations.len() == 1 => Ok(Self::Fit(equations.remove(0))),
            Some(system) if is_best(&system) => {
                Ok(Self::System(SystemReport { equations, kind: system.kind, run: system.run }))
            }
            _ => Err(malformed("the equations are not those of the system")),
        }
    }
}
