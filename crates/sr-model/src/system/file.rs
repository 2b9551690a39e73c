//! The versioned JSON form of a system.

use serde::{Deserialize, Serialize};

use super::SystemKind;
use crate::error::data_error;
use crate::model::{LeftSide, ModelFile, file_text, format_for, is_system, malformed, variables};
use crate::term::MAX_LAG;
use crate::text::quoted;
use crate::{Model, Result, System};

#[derive(Serialize, Deserialize)]
struct SystemFile {
    format: u64,
    #[serde(flatten)]
    kind: SystemKind,
    run: Option<String>,
    equations: Vec<ModelFile>,
}

/// Whatever a model file holds.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Saved {
    /// One equation.
    Model(Model),
    /// A dynamic system.
    System(System),
}

impl Saved {
    /// Reads the text of any model file.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if !is_system(text)? {
            return Model::from_json(text).map(Self::Model);
        }
        let file: SystemFile = serde_json::from_str(text).map_err(malformed)?;
        file.into_system().map(Self::System).map_err(malformed)
    }
}

impl System {
    /// The text of a model file. [`from_json`](Self::from_json) restores every bit.
    pub fn to_json(&self) -> String {
        file_text(&SystemFile {
            format: format_for(&self.equations).max(self.kind.format()),
            kind: self.kind.clone(),
            run: self.run.clone(),
            equations: self.equations.iter().map(ModelFile::new).collect(),
        })
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        match Saved::from_json(text)? {
            Saved::System(system) => Ok(system),
            Saved::Model(_) => {
                Err(data_error("the model is no dynamic system; load it as a `Model`"))
            }
        }
    }
}

impl SystemFile {
    fn into_system(self) -> Result<System, String> {
        let equations: Vec<Model> =
            self.equations.into_iter().map(ModelFile::into_model).collect::<Result<_, _>>()?;
        let left = match &self.kind {
            SystemKind::Difference(difference) => {
                check_lags(&equations, difference.max_lag)?;
                if difference.magnitudes.len() != equations.len() {
                    return Err("magnitudes and equations must have one length".to_owned());
                }
                if difference.sampling.as_ref().is_some_and(|sampling| sampling.step <= 0.0) {
                    return Err("the step must be above 0".to_owned());
                }
                LeftSide::Sample
            }
            SystemKind::Differential(differential) => {
                differential.check(&equations)?;
                LeftSide::Derivative
            }
        };
        if equations.is_empty() || equations.iter().any(|equation| equation.left != left) {
            return Err("a system needs at least one equation, and all of its own kind".to_owned());
        }
        for (position, equation) in equations.iter().enumerate() {
            let earlier = &equations[..position];
            if earlier.iter().any(|other| other.target == equation.target) {
                return Err(format!("{} has two equations", quoted(&equation.target)));
            }
            for (column, levels) in &equation.levels {
                let differs = |other: &Model| {
                    other.target == *column
                        || (other.columns().contains(&column.as_str())
                            && other.levels.get(column) != Some(levels))
                };
                if equations.iter().any(differs) {
                    let column = quoted(column);
                    return Err(format!("the equations disagree on the levels of {column}"));
                }
            }
        }
        Ok(System { equations, kind: self.kind, run: self.run })
    }
}

fn check_lags(equations: &[Model], max_lag: usize) -> Result<(), String> {
    if max_lag > MAX_LAG {
        return Err(format!("max_lag can be at most {MAX_LAG}"));
    }
    for variable in variables(equations) {
        let is_output = equations.iter().any(|equation| equation.target == variable.column());
        if !(usize::from(is_output)..=max_lag).contains(&variable.lag()) {
            let name = quoted(&variable.to_string());
            return Err(format!("{name} is beyond max_lag, or is an output at lag 0"));
        }
    }
    Ok(())
}
