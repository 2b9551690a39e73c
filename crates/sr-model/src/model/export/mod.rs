//! A model as text for people, papers and other programs.

mod c;
mod expression;
mod function;
mod latex;
mod names;
mod python;
mod rust;
mod sympy;

use super::{LeftSide, Model, variables};
use crate::term::Variable;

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
    /// A lagged column gives one argument a lag, in rising order.
    pub fn export(&self, format: Format) -> String {
        let models = std::slice::from_ref(self);
        export(models, &variables(models), format)
    }
}

/// One equation, or the several of a system. Code takes `variables` in their order, and they
/// include all that the terms read.
pub(crate) fn export(models: &[Model], variables: &[&Variable], format: Format) -> String {
    match format {
        Format::Text => models.iter().map(|model| model.equation() + "\n").collect(),
        Format::Latex => latex::equations(models),
        Format::Sympy => sympy::script(models, variables),
        Format::Python => function::source::<python::Python>(models, variables),
        Format::Rust => function::source::<rust::Rust>(models, variables),
        Format::C => function::source::<c::C>(models, variables),
    }
}

/// What `model` gives, for a comment. Users' text is quoted, so it cannot end or continue one.
fn outcome(model: &Model) -> String {
    match model.left {
        LeftSide::Value => format!("{:?}", model.target),
        LeftSide::Sample => format!("{:?} at step t", model.target),
        LeftSide::Derivative => format!("the time derivative of {:?}", model.target),
    }
}
