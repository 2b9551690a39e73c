//! What a library asks to be generated.

use sr_model::Result;
use sr_model::internal::{Unary, Variable, setting_error};

use crate::settings::Screening;

const MAX_DEPTH: usize = 3;

/// What a library asks to be generated, and how it is thinned.
#[derive(Clone)]
pub(crate) struct Generation {
    pub(crate) depth: usize,
    pub(crate) screening: Screening,
    /// The numeric features.
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Unary>,
}

impl Generation {
    pub(crate) fn new(
        depth: usize,
        screening: Screening,
        variables: &[Variable],
        functions: Vec<Unary>,
    ) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(setting_error("expand", format!("{depth} is more than {MAX_DEPTH}")));
        }
        let is_wanted = |own: &&Variable| depth > 0 && !matches!(own, Variable::Indicator { .. });
        let variables: Vec<Variable> = variables.iter().filter(is_wanted).cloned().collect();
        if depth > 0 && variables.is_empty() {
            return Err(setting_error("expand", "there is no numeric feature to combine"));
        }
        Ok(Self { depth, screening, variables, functions })
    }

    /// For the passes that look for factors, which only correlation can judge.
    pub(crate) fn by_correlation(&self) -> Self {
        Self { screening: Screening::Sis, ..self.clone() }
    }
}
