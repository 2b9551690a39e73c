//! The rows that a fit dropped. The counts of several tables add up.

use serde::{Deserialize, Serialize};
use sr_model::Diagnostic;
use sr_model::diagnostic;
use sr_model::internal::{counted, listed, quoted};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gaps {
    /// The rows with a missing value.
    pub(super) incomplete: usize,
    /// Each column with gaps, their number, and the name of the first one's row.
    pub(super) causes: Vec<(String, usize, String)>,
    pub(super) weightless: usize,
}

impl Gaps {
    pub(crate) fn add(&mut self, later: Self) {
        self.incomplete += later.incomplete;
        self.weightless += later.weightless;
        for cause in later.causes {
            match self.causes.iter_mut().find(|own| own.0 == cause.0) {
                Some(own) => own.1 += cause.1,
                None => self.causes.push(cause),
            }
        }
    }

    fn listed_causes(&self) -> Option<String> {
        let cause = |(name, count, first): &(String, usize, String)| {
            format!("{count} in {} (first at {first})", quoted(name))
        };
        (!self.causes.is_empty()).then(|| listed(self.causes.iter().map(cause)))
    }

    pub(crate) fn incomplete_warning(&self) -> Option<Diagnostic> {
        let rows = counted(self.incomplete, "row");
        Some(diagnostic!(
            DroppedRows,
            "dropped {rows} with missing values: {}",
            self.listed_causes()?
        ))
    }

    pub(crate) fn weightless_warning(&self) -> Option<Diagnostic> {
        (self.weightless > 0).then(|| {
            diagnostic!(DroppedRows, "dropped {} of weight 0", counted(self.weightless, "row"))
        })
    }

    /// Why the table called `title`, with so many usable `rows`, cannot be fitted.
    pub(crate) fn shortage(&self, title: &str, rows: usize) -> Option<String> {
        (rows < 2).then(|| {
            let gaps = self.listed_causes().map(|causes| format!("; missing are {causes}"));
            let rows = counted(rows, "usable row");
            format!("{title} has {rows}, and a fit needs at least 2{}", gaps.unwrap_or_default())
        })
    }
}
