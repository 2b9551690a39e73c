//! An export with fewer digits, or under another name.

use super::{Format, check_name, export};
use crate::diagnostic::Diagnostic;
use crate::error::{Result, setting_error};
use crate::model::{ALL_DIGITS, Model};
use crate::term::Variable;
use crate::text::{counted, quoted};

/// How to write a model or a system.
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    format: Format,
    digits: Option<usize>,
    name: Option<String>,
}

/// The text of an export, and what its rounding has cost.
#[derive(Clone, Debug)]
pub struct Exported {
    text: String,
    diagnostics: Vec<Diagnostic>,
}

impl Export {
    /// In `format`, as [`Model::export`] writes it.
    pub fn new(format: Format) -> Self {
        Self { format, digits: None, name: None }
    }

    /// Rounds the fitted constants to so many significant digits, from 1 to 17.
    pub fn digits(mut self, digits: usize) -> Self {
        self.digits = Some(digits);
        self
    }

    /// Names the function. Those of several equations add their outputs' names to it.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    pub(crate) fn write(&self, models: &[Model], variables: &[&Variable]) -> Result<Exported> {
        let (format, name) = (self.format, self.name.as_deref());
        name.map_or(Ok(()), |name| check_name(format, name))?;
        let Some(digits) = self.digits else {
            let text = export(models, variables, format, name);
            return Ok(Exported { text, diagnostics: Vec::new() });
        };
        if format == Format::Paper {
            let message = "the format paper rounds each constant to its uncertainty; take latex";
            return Err(setting_error("digits", message));
        }
        if !(1..=ALL_DIGITS).contains(&digits) {
            return Err(setting_error("digits", format!("{digits} is not from 1 to {ALL_DIGITS}")));
        }
        let rounded: Vec<Model> = models.iter().map(|model| model.rounded(digits)).collect();
        let diagnostics = models.iter().filter_map(|model| too_coarse(model, digits)).collect();
        Ok(Exported { text: export(&rounded, variables, format, name), diagnostics })
    }
}

fn too_coarse(model: &Model, digits: usize) -> Option<Diagnostic> {
    let needed = model.safe_digits_from(digits);
    (needed > digits).then(|| {
        diagnostic!(
            Rounded,
            "with {}, the equation of {} may err over 1% more than the model; {needed} are safe",
            counted(digits, "digit"),
            quoted(&model.target)
        )
    })
}

impl Exported {
    /// The equations or the code.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Names each equation that the digits are too few for.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}
