//! A model as one line of the term language.

use std::fmt;

use super::{Fitted, LeftSide, Model, Parameter};
use crate::term::{Binary, Precedence, Term, shortest, written_level, written_name};

impl Model {
    /// The equation in the term language, with every digit of its coefficients. The values of any
    /// parameters follow it, as in `y = 2*x^p, where p = 1.5`. Those of a discovered model stand in
    /// their places.
    pub fn equation(&self) -> String {
        let values = match self.groups {
            Some(_) => values_of(self.parameters().iter()),
            None => values_of(self.stated_parameters()),
        };
        format!("{} ={}{}{values}", self.left_side(), self.summands(), self.limits_phrase())
    }

    /// What follows the equals sign, with so many significant `digits`.
    #[doc(hidden)]
    pub fn right_side(&self, digits: usize) -> String {
        let model = self.rounded(digits);
        let per = self
            .per()
            .map(|column| format!(", for each {}", written_name(column)))
            .unwrap_or_default();
        format!(
            "{}{per}{}{}",
            model.summands().trim_start(),
            self.limits_phrase(),
            values_of(model.stated_parameters())
        )
    }

    fn limits_phrase(&self) -> String {
        self.written_limits().map(|limits| format!(", limited to {limits}")).unwrap_or_default()
    }

    pub(super) fn left_side(&self) -> String {
        match (self.left, written_name(&self.target)) {
            (LeftSide::Value, _) => match self.fitted() {
                Fitted::Value(term) => term.to_string(),
                Fitted::Logit(term, level) => format!("logit(P({term}={}))", written_level(level)),
                Fitted::LogMean(term) => format!("log(mean({term}))"),
            },
            (LeftSide::Sample, name) => format!("{name}[t]"),
            (LeftSide::Derivative, name) => format!("d{name}/dt"),
        }
    }

    /// The right side after a space. No term is ever left out, however small its coefficient.
    fn summands(&self) -> String {
        let sign = |position: usize, is_negative: bool| match (position, is_negative) {
            (0, false) => " ",
            (0, true) => " -",
            (_, false) => " + ",
            (_, true) => " - ",
        };
        let mut line = String::new();
        if let Some(summands) = self.written_out() {
            for (position, (is_negative, term)) in summands.into_iter().enumerate() {
                line += sign(position, is_negative);
                let needs_brackets = is_negative && term.precedence() == Precedence::Sum;
                line += &if needs_brackets { format!("({term})") } else { term.to_string() };
            }
            return line;
        }
        for (position, (term, &coefficient)) in
            self.terms.iter().zip(&self.coefficients).enumerate()
        {
            line += sign(position, coefficient < 0.0);
            line += &shortest(coefficient.abs());
            let name = term.to_string();
            line += &match term {
                _ if *term == Term::ONE => String::new(),
                Term::Binary(Binary::Div, numerator, _) if **numerator == Term::ONE => {
                    name[1..].to_owned()
                }
                _ if term.precedence() == Precedence::Sum || name.starts_with('-') => {
                    format!("*({name})")
                }
                _ => format!("*{name}"),
            };
        }
        line
    }
}

/// ", where a = 1, b = 2", or nothing.
fn values_of<'a>(parameters: impl Iterator<Item = &'a Parameter>) -> String {
    let value = |(position, parameter): (usize, &Parameter)| {
        let (lead, sign) = (
            if position == 0 { ", where" } else { "," },
            if parameter.value < 0.0 { "-" } else { "" },
        );
        format!("{lead} {} = {sign}{}", parameter.name(), shortest(parameter.value.abs()))
    };
    parameters.enumerate().map(value).collect()
}

impl fmt::Display for Model {
    /// The precision, as in `{:.10}`, counts significant digits.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} = {}",
            self.left_side(),
            self.right_side(f.precision().unwrap_or_else(|| self.digits()))
        )
    }
}
