//! Terms on their way to another process.

use serde::{Deserialize, Serialize};

use super::{Term, parse};
use crate::error::{Result, data_error};

/// Terms without parameters, as text.
#[derive(Serialize, Deserialize)]
pub struct PortableTerms {
    names: Vec<String>,
    pi_is_column: bool,
}

impl PortableTerms {
    /// Writes `terms` out.
    pub fn new(terms: &[Term]) -> Self {
        let pi_is_column =
            terms.iter().flat_map(Term::variables).any(|variable| variable.column() == "pi");
        Self { names: terms.iter().map(Term::to_string).collect(), pi_is_column }
    }

    /// Reads them again.
    pub fn parsed(&self) -> Result<Vec<Term>> {
        self.names.iter().map(|name| parse(name, self.pi_is_column).map_err(data_error)).collect()
    }
}
