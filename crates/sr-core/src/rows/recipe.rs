//! How any table becomes rows and candidates.

use sr_model::Result;
use sr_model::internal::{Column, LabelGuesses};

use super::roles::Roles;
use crate::library::Library;

/// The parts of a fit's settings that say what is read.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The parts that the columns play.
    pub roles: Roles,
    /// The candidates.
    pub library: Library,
    /// What keeps out the columns that only label rows. Without them, none is kept out.
    pub guesses: Option<LabelGuesses>,
}

impl Recipe {
    /// Explains `target` by `library` over all other columns.
    pub fn new(target: &str, library: Library) -> Self {
        Self {
            roles: Roles { target: target.to_owned(), ..Roles::default() },
            library,
            guesses: None,
        }
    }

    /// Why a column that nobody asked for is no feature, if there is a reason.
    pub fn objection(&self, name: &str, column: &Column<'_>) -> Result<Option<&'static str>> {
        self.guesses
            .map_or(Ok(None), |guess| (guess.objection)(name, &(guess.profile)(name, column)))
    }
}
