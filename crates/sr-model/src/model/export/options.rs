//! An export with fewer digits, or under another name.

use super::{Format, check_name, controller, export, with_delays};
use crate::diagnostic::Diagnostic;
use crate::error::{Result, setting_error};
use crate::model::{ALL_DIGITS, Model};
use crate::system::SystemKind;
use crate::term::Variable;
use crate::text::{counted, quoted};

/// How to write a model or a system.
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    format: Format,
    digits: Option<usize>,
    name: Option<String>,
    is_stateful: bool,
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
        Self { format, digits: None, name: None, is_stateful: false }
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

    /// For a dynamic system in [`Format::C`]: a struct that holds its state, with functions to start it and
    /// to take one step.
    pub fn stateful(mut self, stateful: bool) -> Self {
        self.is_stateful = stateful;
        self
    }

    /// Of the equations of a system of some `kind`, or else of one model.
    pub(crate) fn write(
        &self,
        models: &[Model],
        variables: &[&Variable],
        kind: Option<&SystemKind>,
    ) -> Result<Exported> {
        let (format, name) = (self.format, self.name.as_deref());
        name.map_or(Ok(()), |name| check_name(format, name))?;
        let written = |models: &[Model]| {
            let text = match kind {
                Some(kind) if self.is_stateful && format == Format::C => {
                    controller::source(models, variables, kind, name.unwrap_or("model"))?
                }
                _ if self.is_stateful => {
                    return Err(setting_error(
                        "stateful",
                        "only a dynamic system in the format c has a state",
                    ));
                }
                _ => export(models, variables, format, name),
            };
            Ok(with_delays(text, format, kind))
        };
        let delays = kind
            .and_then(SystemKind::delay_note)
            .map(|note| diagnostic!(DeadTime, "the caller must delay the inputs: {note}"));
        let Some(digits) = self.digits else {
            return Ok(Exported { text: written(models)?, diagnostics: Vec::from_iter(delays) });
        };
        if format == Format::Paper {
            let message = "the format paper rounds each constant to its uncertainty; take latex";
            return Err(setting_error("digits", message));
        }
        if !(1..=ALL_DIGITS).contains(&digits) {
            return Err(setting_error("digits", format!("{digits} is not from 1 to {ALL_DIGITS}")));
        }
        let rounded: Vec<Model> = models.iter().map(|model| model.rounded(digits)).collect();
        let diagnostics =
            models.iter().filter_map(|model| too_coarse(model, digits)).chain(delays).collect();
        Ok(Exported { text: written(&rounded)?, diagnostics })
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
