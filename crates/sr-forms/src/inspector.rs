//! The guards of the search, for terms that were found in another way.

use sr_model::internal::{Fault, Term};

use crate::data::{Data, Rows};
use crate::fit::{Fitter, Loss, Program};
use crate::law::form_of;

/// Looks at terms between some rows.
pub struct Inspector {
    data: Data,
    columns: Vec<Term>,
}

impl Inspector {
    /// For `rows` whose columns hold these terms.
    pub fn new(rows: Rows, columns: Vec<Term>) -> Self {
        Self { data: Data::new(rows, vec![Loss::Absolute]), columns }
    }

    /// The worst fault of `term`. One that no form can express has none.
    pub fn fault(&self, term: &Term) -> Option<Fault> {
        let mut form = form_of(term, &self.columns, &self.data)?;
        // Its size beside the target's says nothing, and must not round its values away.
        let largest =
            form.0.iter().map(|product| product.coefficient.value.abs()).fold(0.0, f64::max);
        form.0.iter_mut().for_each(|product| product.coefficient.value /= largest);
        self.data.fault(&form, &Program::new(&form, self.data.columns())?, &mut Fitter::default())
    }
}
