//! From the factor of a library to its problem.

use sr_model::diagnostic;
use sr_model::internal::{counted, data_error, listed, printable, quoted};
use sr_model::{Diagnostic, Result};

use super::degenerate_columns::{distance, free_candidates, offset_warning, usable_candidates};
use super::judge::Judge;
use super::least_squares::Problem;
use crate::library::Candidates;
use crate::rows::{RowSource, TermFactor};
use crate::settings::Settings;

impl Problem {
    /// The problem of the whole library's `factor`. It leaves out the candidates that are of no use,
    /// with a warning.
    pub(crate) fn new(
        rows: &dyn RowSource,
        candidates: &Candidates,
        factor: &TermFactor,
        settings: &Settings,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let usable =
            usable_candidates(rows, candidates, factor, settings.ridge > 0.0, &mut warnings);
        let spread = |position| distance(&factor.factor.matrix, 0, position);
        warnings.extend(offset_warning(candidates, &usable, spread));
        let free = free_candidates(candidates, &usable, settings.intercept, &warnings)?;
        let mut problem = Self::assemble(candidates, factor, &free, settings);
        // Parametric and screened terms are weighed against the target as it was read.
        if !candidates.exceed_plain_terms() {
            problem = problem.with_offsets();
        }
        problem.check_forced(candidates)?;
        warnings.extend(problem.orphan_warning(candidates));
        Ok(Self {
            candidates: candidates.screened_from.max(problem.candidates),
            warnings,
            ..problem
        })
    }

    /// Refuses forced terms that no model can have together.
    pub(crate) fn check_forced(&self, candidates: &Candidates) -> Result<()> {
        if self.forced().len() < 2 {
            return Ok(());
        }
        if self.forced().len() >= self.rows {
            let (terms, rows) = (self.forced().len(), counted(self.rows, "row"));
            return Err(data_error(format!("{terms} forced terms are too many for {rows}")));
        }
        let mut judge = Judge::default();
        judge.fit_independent(self, &[]);
        let name = |own: usize| quoted(&self.term(candidates, self.free + own).to_string());
        judge.dependent.first().map_or(Ok(()), |&(own, _)| {
            let (term, others) = (name(own), listed((0..own).map(name)));
            Err(data_error(format!("the forced term {term} is a combination of {others}")))
        })
    }

    /// Beside parametric or screened terms, what is needed may be elsewhere.
    fn orphan_warning(&self, candidates: &Candidates) -> Option<Diagnostic> {
        let is_whole = !candidates.exceed_plain_terms();
        let orphans = self.rules.as_ref().filter(|_| is_whole)?.orphans(0..self.free as u32);
        let name = |own: u32| printable(&self.term(candidates, own as usize).to_string());
        let names: Vec<String> = orphans.map(name).collect();
        (!names.is_empty()).then(|| {
            let count = counted(names.len(), "candidate");
            let names = listed(names.into_iter());
            diagnostic!(
                UnusedCandidates,
                "the rules leave out {count} for want of another term: {names}"
            )
        })
    }
}
