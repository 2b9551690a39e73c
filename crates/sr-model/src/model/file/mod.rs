//! The versioned JSON form of a model.

mod measured;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use self::measured::{SavedGroups, SavedResponse};
use super::conformal::Calibration;
use super::parameter::{Parameter, ParameterBounds};
use super::uncertainty::Uncertainty;
use super::{Discovered, LeftSide, Model, Response};
use crate::error::{Error, Result, data_error};
use crate::table::find_level;
use crate::term::{Term, Variable, parse};
use crate::text::{printable, quoted};

/// The versions of model files and of stored reports that can be read.
const FORMATS: RangeInclusive<u64> = 1..=3;
const KINDS: [(LeftSide, &str); 3] = [
    (LeftSide::Value, "regression"),
    (LeftSide::Sample, "difference"),
    (LeftSide::Derivative, "derivative"),
];
/// The tags of a system's kinds.
const SYSTEM_KINDS: [&str; 2] = ["narx", "ode"];

/// Read first, so that a file of another version is refused for that and not for its fields.
#[derive(Deserialize)]
struct Header {
    format: u64,
    kind: String,
}

/// The oldest format that holds all of `models`. An older release thus opens what it can read, and
/// refuses what it would misread.
pub fn format_for<'a>(models: impl IntoIterator<Item = &'a Model>) -> u64 {
    let format = |model: &Model| {
        let Uncertainty { is_absolute, has_weight_expression, relative_floor, .. } =
            model.uncertainty;
        let has_threshold =
            model.terms.iter().any(|term| term.has_part(&|part| part.as_threshold().is_some()));
        let is_plain = *model.response == Response::default()
            && model.groups.is_none()
            && model.units.is_empty();
        match () {
            _ if !is_plain
                || model.is_formula
                || is_absolute
                || has_weight_expression
                || has_threshold =>
            {
                3
            }
            _ if model.discovered.is_some() || relative_floor.is_some() => 2,
            _ => 1,
        }
    };
    models.into_iter().map(format).max().unwrap_or(1)
}

/// Refuses a `file`, such as a model or a report, of an unknown `format`.
pub fn check_format(file: &str, format: u64) -> Result<()> {
    if FORMATS.contains(&format) {
        return Ok(());
    }
    let (first, last) = FORMATS.into_inner();
    Err(data_error(format!(
        "the {file} has format {format}; this version of sr reads formats {first} to {last}"
    )))
}

/// Whether `text` holds a system of equations, and not just one.
pub(crate) fn is_system(text: &str) -> Result<bool> {
    let Header { format, kind } = serde_json::from_str(text).map_err(malformed)?;
    check_format("model", format)?;
    let is_system = SYSTEM_KINDS.contains(&kind.as_str());
    if !(is_system || KINDS.iter().any(|(_, name)| *name == kind)) {
        let known: Vec<_> =
            KINDS.iter().map(|(_, name)| *name).chain(SYSTEM_KINDS).map(quoted).collect();
        return Err(data_error(format!(
            "the model has kind {}; this version of sr reads kind {}",
            quoted(&kind),
            known.join(" or ")
        )));
    }
    Ok(is_system)
}

pub(crate) fn file_text(file: &impl Serialize) -> String {
    serde_json::to_string_pretty(file).expect("strings and numbers always serialise") + "\n"
}

/// The error of a file that has this `problem`.
pub fn malformed(problem: impl ToString) -> Error {
    data_error(format!("not a valid model file: {}", printable(&problem.to_string())))
}

/// A model as its file holds it.
#[derive(Serialize, Deserialize)]
pub struct ModelFile {
    format: u64,
    kind: String,
    target: String,
    columns: Vec<String>,
    levels: BTreeMap<String, Vec<String>>,
    terms: Vec<String>,
    coefficients: Vec<f64>,
    std_errors: Vec<Figure>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<SavedParameter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    err: Option<Vec<f64>>,
    rows: usize,
    rss: Figure,
    r2: Figure,
    criterion: String,
    score: Figure,
    optimal: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    validation_rrse: Option<Figure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cv_rmse: Option<Figure>,
    #[serde(default)]
    ranges: BTreeMap<String, [f64; 2]>,
    #[serde(default)]
    uncertainty: Option<SavedUncertainty>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    discovered: Option<Discovered>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    least_digits: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    response: Option<SavedResponse>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    formula: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    units: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    groups: Option<SavedGroups>,
}

#[derive(Serialize, Deserialize)]
struct SavedUncertainty {
    noise: Figure,
    directions: Option<Vec<Vec<f64>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fixed: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    on_bound: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weights: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_weight_expression: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_absolute: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_separated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relative_floor: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calibration: Option<Calibration>,
}

impl SavedUncertainty {
    /// For a model of `size` terms and so many `parameters`.
    fn restored(self, size: usize, parameters: usize) -> Result<Uncertainty, String> {
        let Self {
            noise,
            directions,
            fixed,
            on_bound,
            weights,
            has_weight_expression,
            is_absolute,
            is_separated,
            relative_floor,
            calibration,
        } = self;
        if directions.iter().flatten().any(|column| column.len() != size + parameters) {
            return Err(
                "each of directions must have one entry for each term and parameter".to_owned()
            );
        }
        let are_places =
            |list: &[usize]| list.is_sorted_by(|a, b| a < b) && list.last() < Some(&size);
        if !(are_places(&fixed) && are_places(&on_bound)) {
            return Err(
                "fixed and on_bound must be rising places of terms, counted from 0".to_owned()
            );
        }
        if calibration.as_ref().is_some_and(|saved| !saved.is_sound()) {
            return Err("the calibration's errors must rise from 0, and be no more than its rows"
                .to_owned());
        }
        let (noise, directions) =
            (noise.value("noise")?, directions.map(|columns| columns.concat()));
        Ok(Uncertainty {
            noise,
            directions,
            fixed,
            on_bound,
            weights,
            has_weight_expression,
            is_absolute,
            is_separated,
            relative_floor,
            calibration,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct SavedParameter {
    name: String,
    value: f64,
    std_error: Figure,
    /// A constant of a discovered law has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bounds: Option<[f64; 2]>,
    log: bool,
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
        file_text(&ModelFile::new(self))
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if is_system(text)? {
            return Err(data_error("the model is a dynamic system; load it as a `System`"));
        }
        let file: ModelFile = serde_json::from_str(text).map_err(malformed)?;
        file.into_model().map_err(malformed)
    }
}

impl ModelFile {
    /// Keeps every bit of `model`.
    pub fn new(model: &Model) -> Self {
        if let Some(groups) = &model.groups {
            // The common fields hold the first group.
            let first = Model {
                rows: model.rows,
                ranges: model.ranges.clone(),
                ..model.with_member(&groups.members[0])
            };
            return Self {
                format: format_for([model]),
                groups: Some(SavedGroups::new(groups)),
                ..Self::new(&first)
            };
        }
        let parameter = |Parameter { bounds, value, std_error }: &Parameter| SavedParameter {
            name: bounds.name.to_string(),
            value: *value,
            std_error: Figure::new(*std_error),
            bounds: bounds.low.is_finite().then_some([bounds.low, bounds.high]),
            log: bounds.logarithmic,
        };
        let Uncertainty {
            noise,
            directions,
            fixed,
            on_bound,
            weights,
            has_weight_expression,
            is_absolute,
            is_separated,
            relative_floor,
            calibration,
        } = model.uncertainty.clone();
        let (noise, width) = (Figure::new(noise), model.size() + model.parameters.len());
        let directions = directions.map(|all| all.chunks(width).map(<[f64]>::to_vec).collect());
        let uncertainty = SavedUncertainty {
            noise,
            directions,
            fixed,
            on_bound,
            weights,
            has_weight_expression,
            is_absolute,
            is_separated,
            relative_floor,
            calibration,
        };
        let kind = KINDS.iter().filter(|(left, _)| *left == model.left);
        Self {
            format: format_for([model]),
            kind: kind.map(|(_, name)| *name).collect(),
            target: model.target.clone(),
            columns: model.columns().into_iter().map(str::to_owned).collect(),
            levels: model.levels.clone(),
            terms: model.terms(),
            coefficients: model.coefficients.clone(),
            std_errors: model.std_errors.iter().copied().map(Figure::new).collect(),
            parameters: model.parameters.iter().map(parameter).collect(),
            err: model.error_reduction_ratios.clone(),
            rows: model.rows,
            rss: Figure::new(model.rss),
            r2: Figure::new(model.r2),
            criterion: model.criterion.to_string(),
            score: Figure::new(model.score),
            optimal: model.optimal,
            validation_rrse: model.validation_rrse.map(Figure::new),
            cv_rmse: model.cv_rmse.map(Figure::new),
            ranges: (model.columns().into_iter().zip(&model.ranges))
                .filter_map(|(column, range)| Some((column.to_owned(), (*range)?)))
                .collect(),
            uncertainty: Some(uncertainty),
            discovered: model.discovered,
            least_digits: model.least_digits,
            response: SavedResponse::new(&model.response),
            formula: model.is_formula,
            units: model.units.clone(),
            groups: None,
        }
    }

    /// The error says which fields disagree.
    pub fn into_model(self) -> Result<Model, String> {
        let Some(&(left, _)) = KINDS.iter().find(|(_, name)| *name == self.kind) else {
            return Err(format!("{} is no kind of equation", quoted(&self.kind)));
        };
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
        let saved = || self.parameters.iter();
        let value = |name: &str| Some(saved().find(|parameter| parameter.name == name)?.value);
        let read = |text: &String| Ok(parse(text, pi_is_column)?.with_parameters(&value));
        let terms = self.terms.iter().map(read).collect::<Result<Vec<_>, String>>()?;
        let used: Vec<&str> = terms.iter().flat_map(Term::parameters).collect();
        let is_amiss = |name: &&String| {
            let count = saved().filter(|parameter| parameter.name == **name).count();
            count > 1 || !used.contains(&name.as_str()) || self.columns.contains(name)
        };
        if let Some(name) = saved().map(|parameter| &parameter.name).find(is_amiss) {
            return Err(format!(
                "the parameter {} must stand once in parameters, in a term, and not in columns",
                quoted(name)
            ));
        }
        if let Some(term) = terms.iter().find(|term| !self.declares(term, left)) {
            let term = quoted(&term.to_string());
            return Err(format!("the term {term} does not agree with kind, columns and levels"));
        }
        let uncertainty = self.uncertainty.map(|saved| saved.restored(size, self.parameters.len()));
        let parameters = saved().map(|saved| {
            let name = saved.name.as_str().into();
            let bounds = match saved.bounds {
                Some([low, high]) => ParameterBounds { name, low, high, logarithmic: saved.log },
                None => ParameterBounds::unbounded(name),
            };
            let std_error = saved.std_error.value("std_error")?;
            Ok(Parameter { bounds, value: saved.value, std_error })
        });
        let std_errors = self.std_errors.iter().map(|figure| figure.value("std_errors"));
        let validation_rrse = self.validation_rrse.map(|figure| figure.value("validation_rrse"));
        let response = self.response.map(|saved| saved.restored(&self.target)).transpose()?;
        let suits = |response: &Response| {
            let of_runs = Response {
                limits: response.limits,
                is_refined: response.is_refined,
                ..Response::default()
            };
            match left {
                LeftSide::Value => of_runs == Response::default(),
                LeftSide::Sample => of_runs == *response,
                LeftSide::Derivative => false,
            }
        };
        if !response.iter().all(suits) || (left != LeftSide::Value && self.groups.is_some()) {
            return Err("the response or the groups do not suit this kind of model".to_owned());
        }
        let mut model = Model {
            response: response.unwrap_or_default().into(),
            groups: None,
            is_formula: self.formula,
            units: self.units,
            uncertainty: uncertainty.transpose()?.unwrap_or_default(),
            cv_rmse: self.cv_rmse.map(|figure| figure.value("cv_rmse")).transpose()?,
            ranges: Vec::new(),
            terms,
            parameters: parameters.collect::<Result<_, String>>()?,
            std_errors: std_errors.collect::<Result<_, _>>()?,
            rss: self.rss.value("rss")?,
            r2: self.r2.value("r2")?,
            score: self.score.value("score")?,
            criterion: self.criterion.parse().map_err(|error: Error| error.to_string())?,
            target: self.target,
            left,
            coefficients: self.coefficients,
            error_reduction_ratios: self.err,
            levels: self.levels,
            rows: self.rows,
            optimal: self.optimal,
            discovered: self.discovered,
            least_digits: self.least_digits,
            validation_rrse: validation_rrse.transpose()?,
        };
        if let Some(groups) = self.groups {
            model = groups.restored(&model)?;
        }
        if model.is_formula && model.coefficients != [1.0] {
            return Err("a formula is one term with the coefficient 1".to_owned());
        }
        model.ranges =
            model.columns().into_iter().map(|name| self.ranges.get(name).copied()).collect();
        Ok(model)
    }

    fn declares(&self, term: &Term, left: LeftSide) -> bool {
        term.variables().into_iter().all(|variable| {
            self.columns.iter().any(|column| column == variable.column())
                && match (variable, self.levels.get(variable.column())) {
                    (Variable::Column(_), levels) => levels.is_none() && left != LeftSide::Sample,
                    (Variable::Lag { .. }, levels) => levels.is_none() && left == LeftSide::Sample,
                    (Variable::Indicator { level, .. }, levels) => {
                        levels.is_some_and(|levels| find_level(levels, level).is_some())
                    }
                }
        })
    }
}
