//! A model as text for people, papers and other programs.

use super::Model;
use crate::named_enum;
use crate::term::shortest;

named_enum! {
    /// A form in which a model can be exported.
    Format as "format" {
        /// The equation in the term language.
        Text = "text",
    }
}

impl Model {
    /// The model in `format`, with every digit of its coefficients.
    pub fn export(&self, format: Format) -> String {
        match format {
            Format::Text => self.equation(shortest) + "\n",
        }
    }
}
