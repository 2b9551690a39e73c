//! The versioned JSON form of a model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Model;
use crate::error::{Result, data_error};
use crate::inputs::find_level;
use crate::term::{Term, Variable, parse};
use crate::text::{printable, quoted};

const FORMAT: u64 = 1;
const KIND: &str = "regression";

/// Read first, so that a file of another version is refused for that and not for its fields.
#[derive(Deserialize)]
struct Header {
    format: u64,
    kind: String,
}

#[derive(Serialize, Deserialize)]
struct ModelFile {
    format: u64,
    kind: String,
    target: String,
    columns: Vec<String>,
    levels: BTreeMap<String, Vec<String>>,
    terms: Vec<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<Figure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    err: Option<Vec<f64>>,
    rows: usize,
    rss: Figure,
    r2: Figure,
    criterion: String,
    score: Figure,
    optimal: bool,
}

/// JSON has no infinity or NaN, so those are stored as the strings `inf`, `-inf` and `NaN`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Figure {
    Finite(f64),
    Other(String),
}

impl Figure {
    fn new(value: f64) -> Self {
        if value.is_finite() { Self::Finite(value) } else { Self::Other(value.to_string()) }
    }

    fn value(&self, field: &str) -> Result<f64, String> {
        match self {
            Self::Finite(value) => Ok(*value),
            Self::Other(text) => {
                text.parse().map_err(|_| format!("{field}: {} is not a number", quoted(text)))
            }
        }
    }
}

impl Model {
    /// The text of a model file. [`from_json`](Self::from_json) restores every bit.
    pub fn to_json(&self) -> String {
        let file = ModelFile {
            format: FORMAT,
            kind: KIND.to_owned(),
            target: self.target.clone(),
            columns: self.columns().into_iter().map(str::to_owned).collect(),
            levels: self.levels.clone(),
            terms: self.terms(),
            coefficients: self.coefficients.clone(),
            std_errors: self.std_errors.iter().copied().map(Figure::new).collect(),
            err: self.error_reduction_ratios.clone(),
            rows: self.rows,
            rss: Figure::new(self.rss),
            r2: Figure::new(self.r2),
            criterion: self.criterion.to_string(),
            score: Figure::new(self.score),
            optimal: self.optimal,
        };
        serde_json::to_string_pretty(&file).expect("strings and numbers always serialise") + "\n"
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |problem: String| {
            data_error(format!("not a valid model file: {}", printable(&problem)))
        };
        let header: Header =
            serde_json::from_str(text).map_err(|error| malformed(error.to_string()))?;
        if header.format != FORMAT || header.kind != KIND {
            return Err(data_error(format!(
                "the model has format {} and kind {}; this version of sr reads format {FORMAT} and kind \"{KIND}\"",
                header.format,
                quoted(&header.kind)
            )));
        }
        let file: ModelFile =
            serde_json::from_str(text).map_err(|error| malformed(error.to_string()))?;
        file.into_model().map_err(malformed)
    }
}

impl ModelFile {
    fn into_model(self) -> Result<Model, String> {
        let size = self.terms.len();
        if size == 0 || self.coefficients.len() != size || self.std_errors.len() != size {
            return Err(
                "terms, coefficients and std_errors must have one length, of at least 1".to_owned()
            );
        }
        if self.err.as_ref().is_some_and(|ratios| ratios.len() != size) {
            return Err("err must have one entry for each term".to_owned());
        }
        let pi_is_column = self.columns.iter().any(|column| column == "pi");
        let terms = self
            .terms
            .iter()
            .map(|text| parse(text, pi_is_column))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(term) = terms.iter().find(|term| !self.declares(term)) {
            return Err(format!(
                "the term {} does not agree with columns and levels",
                quoted(&term.to_string())
            ));
        }
        Ok(Model {
            terms,
            std_errors: self
                .std_errors
                .iter()
                .map(|figure| figure.value("std_errors"))
                .collect::<Result<_, _>>()?,
            rss: self.rss.value("rss")?,
            r2: self.r2.value("r2")?,
            score: self.score.value("score")?,
            criterion: self.criterion.parse().map_err(|error: crate::Error| error.to_string())?,
            target: self.target,
            coefficients: self.coefficients,
            error_reduction_ratios: self.err,
            levels: self.levels,
            rows: self.rows,
            optimal: self.optimal,
        })
    }

    fn declares(&self, term: &Term) -> bool {
        let mut declared = true;
        term.visit_variables(&mut |variable| {
            declared &= self.columns.iter().any(|column| column == variable.column());
            declared &= match (variable, self.levels.get(variable.column())) {
                (Variable::Column(_), levels) => levels.is_none(),
                (Variable::Indicator { level, .. }, levels) => {
                    levels.is_some_and(|levels| find_level(levels, level).is_some())
                }
            };
        });
        declared
    }
}
