//! A model as text for people, papers and other programs.

mod c;
mod expression;
mod function;
mod latex;
mod names;
mod python;
mod rust;
mod sympy;

use super::Model;
use crate::named_enum;

named_enum! {
    /// A form in which a model can be exported.
    Format as "format" {
        /// The equation in the term language.
        Text = "text",
        /// The equation for LaTeX's math mode, with `amsmath`.
        Latex = "latex",
        /// A Python script that defines SymPy `symbols` and an `expression`.
        Sympy = "sympy",
        /// A Python function `predict` on NumPy, for scalars or arrays.
        Python = "python",
        /// A Rust function `predict`.
        Rust = "rust",
        /// A C99 function `predict`.
        C = "c",
    }
}

impl Model {
    /// The model in `format`, with every term and every digit of its coefficients.
    ///
    /// A function's arguments follow [`columns`](Self::columns), and a categorical one is a string.
    pub fn export(&self, format: Format) -> String {
        match format {
            Format::Text => self.equation() + "\n",
            Format::Latex => latex::equation(self),
            Format::Sympy => sympy::script(self),
            Format::Python => function::source::<python::Python>(self),
            Format::Rust => function::source::<rust::Rust>(self),
            Format::C => function::source::<c::C>(self),
        }
    }
}
