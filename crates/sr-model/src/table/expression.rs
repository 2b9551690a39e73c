//! Expressions of a table's columns.

use std::borrow::Cow;

use super::columns::Table;
use super::inputs::{CategoricalColumns, Input};
use crate::error::{Result, data_error, setting_error};
use crate::term::{Program, Term, Variable, parse};
use crate::text::{nearest, quoted};

const BLOCK_ROWS: usize = 256;
/// Text that is so like a column's name is a slip in that name, whatever else it could mean.
const NEARLY_A_NAME: f64 = 0.8;

/// Sets those of `sums` that are NaN, a block at a time, to Σ coefficient·term. A sum stays NaN
/// where an input is missing or it is not finite.
pub(crate) fn fill_sums<'a>(
    sums: &mut [f64],
    terms: &[Term],
    coefficients: &[f64],
    bind: impl Fn(&Variable) -> Result<Input<'a>>,
) -> Result<()> {
    let program = Program::new(&terms.iter().collect::<Vec<&Term>>());
    let inputs = program.variables().iter().map(bind).collect::<Result<Vec<_>>>()?;
    let stride = sums.len().clamp(1, BLOCK_ROWS);
    let (mut block, mut cells) = (vec![0.0; program.slots() * stride], [0.0; BLOCK_ROWS]);
    for (start, sums) in (0..).step_by(stride).zip(sums.chunks_mut(stride)) {
        if !sums.iter().any(|sum| sum.is_nan()) {
            continue;
        }
        sums.fill(0.0);
        program
            .run(&mut block, stride, sums.len(), |variable, out| inputs[variable].load(start, out));
        for (column, coefficient) in block.chunks(stride).zip(coefficients) {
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
    Ok(())
}

#[doc(hidden)]
impl Table<'_> {
    /// What `text` says of the columns. A column of that name comes first. The error blames `setting`.
    pub fn expression(&self, setting: &'static str, text: &str) -> Result<Term> {
        if let Some(name) = self.resolve(text) {
            return Ok(Term::column(&name));
        }
        let refuse = |message| Err(setting_error(setting, message));
        let is_name = !text.contains(['(', '*', '/', '^', '+', '`'])
            || nearest(text, self.names()).is_some_and(|(likeness, _)| likeness >= NEARLY_A_NAME);
        let term = match parse(text, self.position("pi").is_some()) {
            Ok(term) if !term.variables().is_empty() => term,
            Err(message) if !is_name => return refuse(message),
            _ => return refuse(self.no_such_column(text)),
        };
        for variable in term.variables() {
            match (self.position(variable.column()), variable) {
                (None, _) => {
                    return refuse(self.no_such_column(if is_name {
                        text
                    } else {
                        variable.column()
                    }));
                }
                (_, Variable::Lag { .. }) => {
                    return refuse(format!("{} cannot have a lag", quoted(text)));
                }
                _ => {}
            }
        }
        Ok(term)
    }

    /// The first column of `term` that it lacks.
    pub fn lacks<'t>(&self, term: &'t Term) -> Option<&'t str> {
        term.variables()
            .into_iter()
            .map(Variable::column)
            .find(|name| self.position(name).is_none())
    }

    /// The value of `term` on each row. It is NaN where a cell is missing or the term is not finite.
    pub fn evaluate(&self, term: &Term) -> Result<Cow<'_, [f64]>> {
        if let Term::Variable(Variable::Column(name)) = term {
            return self.numbers(name).map(Cow::Borrowed);
        }
        let mut categorical = CategoricalColumns::new();
        for variable in term.variables() {
            if let Variable::Indicator { column, .. } = variable {
                categorical.push((column.to_string(), self.categories(column)?));
            }
        }
        let mut values = vec![f64::NAN; self.rows()];
        let bind = |variable: &Variable| match variable {
            Variable::Indicator { .. } => Input::bind(self, &categorical, variable),
            _ => self.numbers(variable.column()).map(Input::Numbers),
        };
        fill_sums(&mut values, std::slice::from_ref(term), &[1.0], bind)?;
        Ok(values.into())
    }

    /// The same, where it is an error if `term` is not finite on a row that has all its cells.
    pub fn evaluate_finite(&self, term: &Term) -> Result<Vec<f64>> {
        let (values, variables) = (self.evaluate(term)?.into_owned(), term.variables());
        let cells = variables
            .iter()
            .map(|&variable| Ok(self.evaluate(&Term::Variable(variable.clone()))?.into_owned()));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let is_fault =
            |&row: &usize| values[row].is_nan() && cells.iter().all(|cells| !cells[row].is_nan());
        let Some(row) = (0..self.rows()).find(is_fault) else { return Ok(values) };
        let known = variables
            .iter()
            .zip(&cells)
            .map(|(variable, cells)| format!("{variable} = {}", cells[row]));
        let mut known: Vec<String> = known.collect();
        known.dedup();
        Err(data_error(format!(
            "{}, {}: {} is not finite at {}",
            self.title(),
            self.row_name(row),
            quoted(&term.to_string()),
            crate::text::printable(&known.join(", "))
        )))
    }
}
