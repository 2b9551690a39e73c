//! What a model's sum stands for: a column, an expression of columns, or the link of a mean.

use std::borrow::Cow;

use super::Model;
use crate::diagnostic::Diagnostic;
use crate::error::{Result, data_error};
use crate::table::{Input, Selection, Table, fill_sums, find_level};
use crate::term::{Binary, Term, Unary, Variable};
use crate::text::{counted, quoted, significant};

named_enum! {
    /// What a fit minimises.
    #[derive(Default)]
    Loss as "loss" {
        /// The squared residuals.
        #[default]
        Squared = "squared",
        /// Huber's loss, which grows only linearly for an outlier.
        Huber = "huber",
        /// The deviance of an outcome with two levels. The model gives the chance of the later one.
        Logistic = "logistic",
        /// The deviance of counts. The model gives their mean.
        Poisson = "poisson",
    }
}

impl Loss {
    /// Whether the sum of the terms is the logit or the logarithm of a mean.
    #[doc(hidden)]
    pub fn has_link(self) -> bool {
        matches!(self, Self::Logistic | Self::Poisson)
    }
}

/// How a model's target was fitted. The default is a plain column, by least squares on all rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    /// What the fit minimised.
    pub loss: Loss,
    /// The expression that was fitted, if it is no plain column.
    pub expression: Option<Term>,
    /// The prediction, in which the target's name stands for the sum of the terms.
    pub inverse: Option<Term>,
    /// The two levels of a logistic model's target.
    pub outcomes: Option<[String; 2]>,
    /// What the fitted rows keep.
    pub condition: Option<String>,
    /// The least and the greatest value that a difference equation gives.
    pub limits: Option<[f64; 2]>,
    /// Whether its constants minimise the error of a free run.
    pub is_refined: bool,
}

impl Response {
    /// The mean of `target` under the link of `loss`, if that has one.
    pub fn inverse_link(loss: Loss, target: &str) -> Option<Term> {
        let sum = Term::column(target);
        match loss {
            Loss::Squared | Loss::Huber => None,
            Loss::Poisson => Some(Term::unary(Unary::Exp, sum)),
            Loss::Logistic => {
                let odds_against = Term::unary(Unary::Exp, Term::unary(Unary::Neg, sum));
                Some(Term::ONE.over(Term::binary(Binary::Add, Term::ONE, odds_against)))
            }
        }
    }

    /// The predictions of `target` on the rows of `table` that have these `sums`.
    pub fn inverted(&self, table: &Table<'_>, target: &str, sums: Vec<f64>) -> Result<Vec<f64>> {
        let Some(inverse) = &self.inverse else { return Ok(sums) };
        let mut values = vec![f64::NAN; sums.len()];
        let bind = |variable: &Variable| match variable.column() {
            name if name == target => Ok(Input::Numbers(&sums)),
            name => table.numbers(name).map(Input::Numbers),
        };
        fill_sums(&mut values, std::slice::from_ref(inverse), &[1.0], bind)?;
        Ok(values)
    }
}

/// The left side of a plain equation.
pub enum Fitted<'a> {
    /// A column, or an expression of columns.
    Value(Term),
    /// The logit of the chance that it has this level.
    Logit(Term, &'a str),
    /// The logarithm of its mean.
    LogMean(Term),
}

impl Model {
    /// What its fit minimised. Under a logistic or Poisson loss, [`rss`](Self::rss) is the deviance, and
    /// [`r2`](Self::r2) the share of the mean's deviance that is explained.
    pub fn loss(&self) -> Loss {
        self.response.loss
    }

    /// The two levels of a logistic model's target. It predicts the chance of the second.
    pub fn outcomes(&self) -> Option<[&str; 2]> {
        self.response.outcomes.as_ref().map(|levels| levels.each_ref().map(String::as_str))
    }
}

#[doc(hidden)]
impl Model {
    pub fn fitted(&self) -> Fitted<'_> {
        match (self.outcomes(), self.loss()) {
            (Some([_, level]), _) => Fitted::Logit(self.fitted_term(), level),
            (_, Loss::Poisson) => Fitted::LogMean(self.fitted_term()),
            _ => Fitted::Value(self.fitted_term()),
        }
    }

    /// What a reader must know of how it was fitted, each as a line.
    pub fn notes(&self) -> Vec<String> {
        let Response { loss, expression, inverse, condition, .. } = &*self.response;
        let of_loss = match loss {
            Loss::Squared => None,
            Loss::Huber => Some(format!(
                "loss: huber, at the scale {}; RSS and R² count every row in full",
                significant(self.uncertainty.noise, 4)
            )),
            Loss::Logistic | Loss::Poisson => {
                Some(format!("loss: {loss}; R² is the share of the deviance that is explained"))
            }
        };
        let of_expression =
            expression.as_ref().filter(|_| !loss.has_link()).map(|fitted| match inverse {
                Some(_) => format!(
                    "the errors are those of {fitted}, and predictions are of {}",
                    self.target
                ),
                None => format!("predictions are of {fitted}, which is not solved for a column"),
            });
        let of_bars = self.chi_square().map(|(value, chance)| {
            format!(
                "χ² = {} for {} degrees of freedom; a greater one has the probability {}",
                significant(value, 4),
                self.freedom(),
                significant(chance, 3)
            )
        });
        [
            condition.as_ref().map(|condition| format!("rows: where {condition}")),
            of_loss, of_expression, of_bars, self.response.is_refined.then(|| "the constants minimise the error of a free run; RSS and R² are those of one step".to_owned()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Its right side as one term, before any limits.
    pub fn sum(&self) -> Term {
        Term::combination(self.coefficients.iter().copied().zip(self.terms.iter().cloned()))
    }

    /// Its limits as `LO..HI`, if it has any.
    pub fn written_limits(&self) -> Option<String> {
        let end = |value: f64| {
            if value.is_finite() { Term::number(value).to_string() } else { String::new() }
        };
        self.response.limits.map(|[low, high]| format!("{}..{}", end(low), end(high)))
    }

    pub(super) fn fitted_term(&self) -> Term {
        self.response.expression.clone().unwrap_or_else(|| Term::column(&self.target))
    }

    /// What its predictions are of.
    fn predicted_term(&self) -> Term {
        let fitted = self.fitted_term();
        if fitted.reads(&self.target) { Term::column(&self.target) } else { fitted }
    }

    pub(super) fn is_measured_in(&self, table: &Table<'_>) -> bool {
        table.position(&self.target).is_some() || table.lacks(&self.predicted_term()).is_none()
    }

    /// What `table` says of that which it predicts. An outcome is 0 or 1.
    pub fn measured<'t>(&self, table: &'t Table<'_>) -> Result<Cow<'t, [f64]>> {
        let is_column = table.position(&self.target).is_some();
        let term = if is_column { Term::column(&self.target) } else { self.predicted_term() };
        let Some(outcomes) = &self.response.outcomes else { return table.evaluate(&term) };
        let evaluated;
        let source: &Table<'_> = if is_column {
            table
        } else {
            evaluated = Table::new().with_numbers(&self.target, table.evaluate(&term)?)?;
            &evaluated
        };
        let cells = source.categories(&self.target)?;
        let known: Vec<_> = cells.levels.iter().map(|level| find_level(outcomes, level)).collect();
        let outcome = |(row, code): (usize, &Option<u32>)| match code
            .map(|code| known[code as usize])
        {
            None => Ok(f64::NAN),
            Some(Some(outcome)) => Ok(outcome as f64),
            Some(None) => {
                let [cell, no, yes] =
                    [cells.cell(row).unwrap_or_default(), &outcomes[0], &outcomes[1]].map(quoted);
                Err(data_error(format!(
                    "{}: {cell} is neither {no} nor {yes}",
                    table.place(row, &self.target)
                )))
            }
        };
        cells.codes.iter().enumerate().map(outcome).collect()
    }

    /// A table need not have the columns of the condition.
    fn selection(&self, table: &Table<'_>) -> Option<Selection> {
        Selection::new(table, self.response.condition.as_ref()?, false).ok()
    }

    /// The rows of `table` that keep the condition of its fit.
    pub fn rows_in_scope<'t>(&self, table: &'t Table<'t>) -> Cow<'t, Table<'t>> {
        self.selection(table)
            .map_or(Cow::Borrowed(table), |kept| Cow::Owned(table.picked(&kept.rows())))
    }

    pub(super) fn scope_warning(&self, table: &Table<'_>) -> Option<Diagnostic> {
        let Selection { keeps, .. } = self.selection(table)?;
        let first = keeps.iter().position(|keeps| !keeps)?;
        Some(diagnostic!(
            Extrapolation,
            "extrapolating: the model was fitted where {}, which fails in {} (first at {})",
            quoted(self.response.condition.as_ref()?),
            counted(keeps.iter().filter(|keeps| !**keeps).count(), "row"),
            table.row_name(first)
        ))
    }
}
