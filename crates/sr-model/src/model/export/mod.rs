//! A model as text for people, papers and other programs.

mod c;
mod controller;
mod excel;
mod expression;
mod function;
mod julia;
mod latex;
mod matlab;
mod names;
mod options;
mod paper;
mod python;
mod r;
mod rust;
mod sympy;

use self::function::source;
pub use self::options::{Export, Exported};
use super::{LeftSide, Model, variables};
use crate::error::{Result, setting_error};
use crate::system::SystemKind;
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
        /// Two rows of cells to paste at A1 of a spreadsheet: the headings, and the formula.
        Excel = "excel",
        /// A function file for MATLAB and Octave, for scalars or arrays.
        Matlab = "matlab",
        /// An R function, for vectors.
        R = "r",
        /// A Julia function, for scalars.
        Julia = "julia",
        /// LaTeX for a document: the equation rounded to its uncertainty, and a table of its constants.
        Paper = "paper",
    }
}

impl Model {
    /// The model in `format`, with every term and every digit of its coefficients.
    ///
    /// A function's arguments follow [`columns`](Self::columns), and a categorical one is a string.
    /// A lagged column gives one argument a lag, in rising order.
    pub fn export(&self, format: Format) -> String {
        let models = std::slice::from_ref(self);
        export(models, &variables(models), format, None)
    }

    /// The same with fewer digits, or with another name for the function.
    pub fn export_with(&self, options: &Export) -> Result<Exported> {
        let models = std::slice::from_ref(self);
        options.write(models, &variables(models), None)
    }
}

/// One equation, or the several of a system. Code takes `variables` in their order, and they
/// include all that the terms read.
pub(crate) fn export(
    models: &[Model],
    variables: &[&Variable],
    format: Format,
    name: Option<&str>,
) -> String {
    let is_code = !matches!(format, Format::Text | Format::Latex | Format::Paper);
    if let [model] = models
        && is_code
        && (model.groups.is_some() || model.response.inverse.is_some())
    {
        let (flat, columns) = ([model.as_one_term()], model.columns());
        let mut variables = super::variables(&flat);
        variables
            .sort_by_key(|variable| columns.iter().position(|&column| column == variable.column()));
        return export(&flat, &variables, format, name);
    }
    if is_code && models.iter().any(|model| model.response.limits.is_some()) {
        return export(
            &Vec::from_iter(models.iter().map(Model::as_one_term)),
            variables,
            format,
            name,
        );
    }
    match format {
        Format::Text => models.iter().map(|model| model.equation() + "\n").collect(),
        Format::Latex => latex::equations(models),
        Format::Paper => paper::fragment(models),
        Format::Sympy => sympy::script(models, variables),
        Format::Excel => excel::cells(models, variables),
        Format::Python => source::<python::Python>(models, variables, name),
        Format::Rust => source::<rust::Rust>(models, variables, name),
        Format::C => source::<c::C>(models, variables, name),
        Format::Matlab => source::<matlab::Matlab>(models, variables, name),
        Format::R => source::<r::R>(models, variables, name),
        Format::Julia => source::<julia::Julia>(models, variables, name),
    }
}

/// An exported `text`, which says so if a system of this `kind` delays its inputs. A spreadsheet has no comments.
pub(crate) fn with_delays(text: String, format: Format, kind: Option<&SystemKind>) -> String {
    let Some(note) = kind.and_then(SystemKind::delay_note) else { return text };
    match format {
        Format::Excel => text,
        Format::Text => format!("{text}{note}\n"),
        Format::Latex => format!("{text}{}\n", latex::text(&format!(", {note}"))),
        Format::Paper | Format::Matlab => format!("{text}% {note}.\n"),
        Format::Rust | Format::C => format!("{text}// {note}.\n"),
        Format::Sympy | Format::Python | Format::R | Format::Julia => format!("{text}# {note}.\n"),
    }
}

/// Refuses a `name` that no function in `format` can have.
fn check_name(format: Format, name: &str) -> Result<()> {
    let check = match format {
        Format::Python => function::check_name::<python::Python>,
        Format::Rust => function::check_name::<rust::Rust>,
        Format::C => function::check_name::<c::C>,
        Format::Matlab => function::check_name::<matlab::Matlab>,
        Format::R => function::check_name::<r::R>,
        Format::Julia => function::check_name::<julia::Julia>,
        Format::Text | Format::Latex | Format::Paper | Format::Sympy | Format::Excel => {
            return Err(setting_error("name", format!("the format {format} defines no function")));
        }
    };
    check(name)
}

/// What `model` gives, for a comment. Users' text is quoted, so it cannot end or continue one.
fn outcome(model: &Model) -> String {
    match model.left {
        LeftSide::Value => match model.outcomes() {
            Some([_, level]) => format!("the chance that {:?} is {level:?}", model.target),
            None => format!("{:?}", model.target),
        },
        LeftSide::Sample => format!("{:?} at step t", model.target),
        LeftSide::Derivative => format!("the time derivative of {:?}", model.target),
    }
}
