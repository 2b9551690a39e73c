//! A model applied to a table.

use super::Model;
use crate::error::{Result, data_error};
use crate::inputs::{CategoricalColumns, Input, find_level};
use crate::table::Table;
use crate::term::{Program, Term, Variable};
use crate::text::{counted, listed, quoted};

const BLOCK_ROWS: usize = 256;

/// A model's values on a table, and their error where the table has the target.
#[derive(Clone, Debug)]
pub struct Prediction {
    values: Vec<f64>,
    rmse: Option<f64>,
    rrse: Option<f64>,
    warnings: Vec<String>,
}

impl Prediction {
    /// One value a row: NaN where an input is missing or the equation is not finite.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The root mean squared error over the rows that have both a value and a target.
    pub fn rmse(&self) -> Option<f64> {
        self.rmse
    }

    /// That error over the target's standard deviation.
    pub fn rrse(&self) -> Option<f64> {
        self.rrse
    }

    /// Says which rows have no value, and why a target was not scored.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Model {
    /// Predicts each row of `table`, finding the columns by name.
    /// A level that the fit never saw is an error.
    pub fn predict(&self, table: &Table<'_>) -> Result<Prediction> {
        let values = self.evaluate(table)?;
        let mut warnings = table.warnings().to_vec();
        let blank: Vec<usize> = (0..values.len()).filter(|&row| values[row].is_nan()).collect();
        if !blank.is_empty() {
            warnings.push(format!(
                "no prediction for {}, where an input is missing or the equation is not finite: {}",
                counted(blank.len(), "row"),
                listed(blank.iter().map(|&row| table.row_name(row)))
            ));
        }
        let errors = table.position(&self.target).and_then(|_| match table.numbers(&self.target) {
            Ok(measured) => errors(&values, measured),
            Err(error) => {
                warnings.push(format!("the predictions are not scored: {error}"));
                None
            }
        });
        let (rmse, rrse) = errors.unzip();
        Ok(Prediction { values, rmse, rrse, warnings })
    }

    fn evaluate(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let categorical = self.categorical_columns(table)?;
        let program = Program::new(&self.terms.iter().collect::<Vec<&Term>>());
        let bind = |variable: &Variable| match categorical
            .iter()
            .find(|(name, _)| name == variable.column())
        {
            Some((_, cells)) => Ok(Input::indicator(cells, variable)),
            None => table.numbers(variable.column()).map(Input::Numbers),
        };
        let inputs = program.variables().iter().map(bind).collect::<Result<Vec<_>>>()?;

        let mut values = vec![0.0; table.rows()];
        let mut block = vec![0.0; program.slots() * BLOCK_ROWS];
        let mut cells = [0.0; BLOCK_ROWS];
        for (start, sums) in (0..).step_by(BLOCK_ROWS).zip(values.chunks_mut(BLOCK_ROWS)) {
            program.run(&mut block, BLOCK_ROWS, sums.len(), |variable, out| {
                inputs[variable].load(start, out)
            });
            for (column, coefficient) in block.chunks(BLOCK_ROWS).zip(&self.coefficients) {
                sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += coefficient * value);
            }
            // A missing input must not pass as a value, as it would in `x^0`.
            for input in &inputs {
                input.load(start, &mut cells[..sums.len()]);
                for (sum, cell) in sums.iter_mut().zip(cells) {
                    if cell.is_nan() || !sum.is_finite() {
                        *sum = f64::NAN;
                    }
                }
            }
        }
        Ok(values)
    }

    /// The table's categorical columns, recoded to the levels of the fit.
    fn categorical_columns<'t>(&self, table: &'t Table<'_>) -> Result<CategoricalColumns<'t>> {
        let mut columns = Vec::new();
        for (name, known) in &self.levels {
            let mut cells = table.categories(name)?.into_owned();
            let recoded: Vec<_> =
                cells.levels.iter().map(|level| find_level(known, level)).collect();
            for (row, code) in cells.codes.iter_mut().enumerate() {
                let Some(found) = code.map(|code| code as usize) else { continue };
                let unseen = || {
                    data_error(format!(
                        "{}: the fit never saw the level {}; it knows {}",
                        table.place(row, name),
                        quoted(&cells.levels[found]),
                        listed(known.iter().map(|level| quoted(level)))
                    ))
                };
                *code = Some(recoded[found].ok_or_else(unseen)? as u32);
            }
            cells.levels.clone_from(known);
            columns.push((name.clone(), std::borrow::Cow::Owned(cells)));
        }
        Ok(columns)
    }
}

/// RMSE and RRSE, scaled so that squares cannot overflow.
fn errors(predicted: &[f64], measured: &[f64]) -> Option<(f64, f64)> {
    let pairs = || predicted.iter().zip(measured).filter(|(p, m)| p.is_finite() && m.is_finite());
    let count = pairs().count() as f64;
    let scale = pairs().map(|(p, m)| p.abs().max(m.abs())).reduce(f64::max)?.max(f64::MIN_POSITIVE);
    let mean = pairs().map(|(_, m)| m / scale).sum::<f64>() / count;
    let residual: f64 = pairs().map(|(p, m)| (p / scale - m / scale).powi(2)).sum();
    let spread: f64 = pairs().map(|(_, m)| (m / scale - mean).powi(2)).sum();
    Some((scale * (residual / count).sqrt(), (residual / spread).sqrt()))
}
