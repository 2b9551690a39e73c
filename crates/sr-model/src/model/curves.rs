//! A model's curve along one input, with the data that it was fitted to.
//!
//! The other inputs are held, and each row is moved to where the model would put it at those values.
//! Its distance from the curve is then its residual: a plot of partial residuals.

use std::borrow::Cow;
use std::fmt;

use super::{Band, Errors, Model, Prediction, bind_levels};
use crate::error::{Result, data_error};
use crate::table::{Categories, Column, Table, with_column};
use crate::text::{listed, quoted, significant};
use crate::vector::{medians, range_of};

/// The level of the confidence band.
pub const CURVE_LEVEL: f64 = 0.95;
const SAMPLES: usize = 200;
/// The eye tells no more colours apart. A column of more levels is held, like any other input.
const MOST_GROUPS: usize = 6;
/// Values must span this factor for a logarithmic axis.
const LEAST_SPAN: f64 = 30.0;

/// One level's rows, and the model along the grid.
pub struct Curve {
    /// Empty without a column of groups.
    pub level: String,
    /// The input and the moved target of each row that has both.
    pub points: Vec<(f64, f64)>,
    /// The model at each point of the grid.
    pub values: Vec<f64>,
    /// The lower and the upper ends, if the model has a covariance.
    pub band: Option<[Vec<f64>; 2]>,
}

/// The curves along one input.
pub struct Curves {
    /// Values of the input, evenly spaced on its axis.
    pub grid: Vec<f64>,
    /// Whether the input, and the target, call for a logarithmic axis.
    pub is_logarithmic: [bool; 2],
    /// The column whose levels have a curve each.
    pub group: Option<String>,
    /// The other inputs, each with its median or its commonest level.
    pub held: Vec<(String, Held)>,
    /// One for each level of the group, or just one.
    pub curves: Vec<Curve>,
}

#[derive(Clone)]
pub enum Held {
    Number(f64),
    Level(String),
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(value) => f.pad(&significant(*value, 4)),
            Self::Level(level) => f.pad(level),
        }
    }
}

impl Held {
    fn column(&self, rows: usize) -> Column<'static> {
        match self {
            Self::Number(value) => Column::Numbers(vec![*value; rows].into()),
            Self::Level(level) => {
                Column::Text(Categories { levels: vec![level.clone()], codes: vec![Some(0); rows] })
            }
        }
    }
}

/// The lower median, which is a value that occurs.
fn median(mut values: Vec<f64>) -> f64 {
    medians(&mut values).map_or(f64::NAN, |[lower, _]| lower)
}

/// Whether `values` span decades, and crowd at the low end of a linear axis.
fn spans_decades(values: Vec<f64>) -> bool {
    let [low, high] = range_of(&values);
    low > 0.0 && high >= LEAST_SPAN * low && {
        let middle = median(values);
        let shares = [(middle / low).ln() / (high / low).ln(), (middle - low) / (high - low)];
        (shares[0] - 0.5).abs() < (shares[1] - 0.5).abs()
    }
}

fn grid([low, high]: [f64; 2], is_logarithmic: bool) -> Vec<f64> {
    let at = |step: usize| match step as f64 / (SAMPLES - 1) as f64 {
        share if is_logarithmic => low.powf(1.0 - share) * high.powf(share),
        share => low * (1.0 - share) + high * share,
    };
    (0..SAMPLES).map(|step| at(step).clamp(low, high)).collect()
}

fn table_of<'a>(
    held: &[(String, Held)],
    (input, values): (&str, &'a [f64]),
    group: Option<(&str, Column<'a>)>,
) -> Result<Table<'a>> {
    let constant = held.iter().map(|(name, value)| (name.as_str(), value.column(values.len())));
    let first = Table::new().with_numbers(input, values)?;
    constant.chain(group).try_fold(first, |table, (name, column)| with_column(table, name, column))
}

#[doc(hidden)]
impl Model {
    /// Its columns that hold numbers.
    pub fn numeric_columns(&self) -> Vec<&str> {
        self.columns()
            .into_iter()
            .filter(|name| self.all_levels().all(|(known, _)| known != name))
            .collect()
    }

    /// A measurement whose prediction changes from `fitted` to `moved`, with the same residual.
    fn with_same_residual(&self, measured: f64, fitted: f64, moved: f64) -> f64 {
        match self.errors() {
            _ if fitted == moved => measured,
            Errors::Relative => {
                moved + (measured - fitted) * (self.error_scale(moved) / self.error_scale(fitted))
            }
            // That is exact for the fit of a logarithm.
            _ if self.response.inverse.is_some()
                && !self.loss().has_link()
                && moved / fitted > 0.0 =>
            {
                measured * (moved / fitted)
            }
            _ => moved + (measured - fitted),
        }
    }
}

/// A model on the rows of a table, from which its curves along each input are drawn.
pub struct CurvePlotter<'a> {
    model: &'a Model,
    table: &'a Table<'a>,
    measured: Cow<'a, [f64]>,
    fitted: Prediction,
    /// Those that have both a prediction and a measurement.
    rows: Vec<usize>,
    /// The column whose levels have a curve each.
    group: Option<(String, Cow<'a, Categories>)>,
    /// Every other input, with its usual value.
    usual: Vec<(String, Held)>,
}

impl<'a> CurvePlotter<'a> {
    /// Predicts the table once, for all inputs.
    pub fn new(model: &'a Model, table: &'a Table<'a>) -> Result<Self> {
        let (measured, fitted) = (model.measured(table)?, model.predict(table)?);
        let rows: Vec<usize> = (0..table.rows())
            .filter(|&row| (measured[row] - fitted.values()[row]).is_finite())
            .collect();
        if rows.is_empty() {
            return Err(data_error("no row has both a prediction and a measurement"));
        }
        let mut categorical = bind_levels(model, table)?;
        let group = categorical.iter().rposition(|(_, cells)| cells.levels.len() <= MOST_GROUPS);
        let (group, mut usual) = (group.map(|place| categorical.remove(place)), Vec::new());
        for name in model.numeric_columns() {
            usual
                .push((name.to_owned(), Held::Number(median(picked(table.numbers(name)?, &rows)))));
        }
        for (name, cells) in categorical {
            let mut counts = vec![0; cells.levels.len()];
            rows.iter()
                .filter_map(|&row| cells.codes[row])
                .for_each(|code| counts[code as usize] += 1);
            let commonest = cells.levels.iter().zip(counts).rev().max_by_key(|&(_, count)| count);
            usual.extend(commonest.map(|(level, _)| (name, Held::Level(level.clone()))));
        }
        Ok(Self { model, table, measured, fitted, rows, group, usual })
    }

    /// The curves along the numeric `input`.
    pub fn along(&self, input: &str) -> Result<Curves> {
        let Self { model, table, measured, rows, group, .. } = self;
        let numeric = model.numeric_columns();
        if !numeric.contains(&input) {
            let (input, known) = (quoted(input), listed(numeric.iter().map(|name| quoted(name))));
            return Err(data_error(format!(
                "{input} is not among the model's numeric inputs: {known}"
            )));
        }
        let held = Vec::from_iter(self.usual.iter().filter(|(name, _)| name != input).cloned());
        let (along, fitted) = (table.numbers(input)?, self.fitted.values());
        let cells = group
            .as_ref()
            .map(|(name, cells)| (name.as_str(), Column::Text(cells.as_ref().clone())));
        let at_held = table_of(&held, (input, along), cells)?;
        let moved = model.response.inverted(
            &at_held,
            &model.target,
            model.values_where_known(&at_held)?,
        )?;
        let is_input_logarithmic = spans_decades(picked(along, rows));
        let grid = grid(range_of(&picked(along, rows)), is_input_logarithmic);
        let levels = group.as_ref().map_or(vec![String::new()], |(_, cells)| cells.levels.clone());
        let mut curves = Vec::new();
        for (code, level) in (0..).zip(levels) {
            let is_its = |&&row: &&usize| {
                group.as_ref().is_none_or(|(_, cells)| cells.codes[row] == Some(code))
            };
            let point = |&row: &usize| {
                (along[row], model.with_same_residual(measured[row], fitted[row], moved[row]))
            };
            let points =
                rows.iter().filter(is_its).map(point).filter(|(_, y)| y.is_finite()).collect();
            let cells = group
                .as_ref()
                .map(|(name, _)| (name.as_str(), Held::Level(level.clone()).column(SAMPLES)));
            curves.push(self.curve(&table_of(&held, (input, &grid), cells)?, level, points)?);
        }
        let targets = curves.iter().flat_map(|curve| &curve.points).map(|&(_, y)| y).collect();
        let is_logarithmic = [is_input_logarithmic, spans_decades(targets)];
        Ok(Curves {
            grid,
            is_logarithmic,
            group: group.as_ref().map(|(name, _)| name.clone()),
            held,
            curves,
        })
    }

    fn curve(&self, on_grid: &Table<'_>, level: String, points: Vec<(f64, f64)>) -> Result<Curve> {
        let curve = match self.model.uncertainty.directions.is_some() || self.model.groups.is_some()
        {
            true => self.model.predict_interval(on_grid, Band::Confidence, CURVE_LEVEL)?,
            false => self.model.predict(on_grid)?,
        };
        let band =
            curve.lower().zip(curve.upper()).map(|(lower, upper)| [lower.to_vec(), upper.to_vec()]);
        let band = band.filter(|ends| ends.iter().flatten().all(|end| !end.is_infinite()));
        Ok(Curve { level, points, values: curve.values().to_vec(), band })
    }
}

fn picked(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}
