//! A model as one line of the term language.

use std::fmt;

use super::{LeftSide, Model};
use crate::term::{Binary, Precedence, Term, shortest, written_name};

impl Model {
    /// The equation in the term language, with every digit of its coefficients. The values of any
    /// parameters follow it, as in `y = 2*x^p, where p = 1.5`.
    pub fn equation(&self) -> String {
        self.equation_with(shortest)
    }

    /// The equation, with each coefficient's magnitude written by `number`.
    /// No term is ever left out, however small its coefficient.
    fn equation_with(&self, number: impl Fn(f64) -> String) -> String {
        let mut line = match (self.left, written_name(&self.target)) {
            (LeftSide::Value, name) => format!("{name} ="),
            (LeftSide::Sample, name) => format!("{name}[t] ="),
            (LeftSide::Derivative, name) => format!("d{name}/dt ="),
        };
        for (position, (term, &coefficient)) in
            self.terms.iter().zip(&self.coefficients).enumerate()
        {
            line += match (position, coefficient < 0.0) {
                (0, false) => " ",
                (0, true) => " -",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            line += &number(coefficient.abs());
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
        for (position, parameter) in self.parameters.iter().enumerate() {
            let (name, value) = (written_name(parameter.name()), parameter.value());
            let (lead, sign) =
                (if position == 0 { ", where" } else { "," }, if value < 0.0 { "-" } else { "" });
            line += &format!("{lead} {name} = {sign}{}", number(value.abs()));
        }
        line
    }
}

impl fmt::Display for Model {
    /// The precision, as in `{:.10}`, counts significant digits.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = f.precision().unwrap_or(6).clamp(1, 17) - 1;
        f.write_str(&self.equation_with(|value| {
            let rounded = format!("{value:.decimals$e}").parse().ok();
            shortest(rounded.filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value))
        }))
    }
}
