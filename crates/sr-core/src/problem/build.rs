//! From the factor of a library to its problem.

use sr_model::internal::{add_scaled, counted, data_error, dot, listed, norm, printable, quoted};
use sr_model::{Diagnostic, Result, diagnostic};

use super::degenerate_columns::{free_candidates, offset_warning, usable_candidates};
use super::judge::Judge;
use super::least_squares::{Problem, distance, tails};
use crate::library::Candidates;
use crate::linalg::Matrix;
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
        let candidates = candidates.screened_from.max(problem.candidates);
        Ok(Self { candidates, warnings, ..problem })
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
        let Some(&(place, _)) = judge.dependent.first() else { return Ok(()) };
        let name = |place: usize| quoted(&self.term(candidates, self.free + place).to_string());
        let (term, others) = (name(place), listed((0..place).map(name)));
        Err(data_error(format!("the forced term {term} is a combination of {others}")))
    }

    /// Beside parametric or screened terms, what is needed may be elsewhere.
    fn orphan_warning(&self, candidates: &Candidates) -> Option<Diagnostic> {
        let is_whole = !candidates.exceed_plain_terms();
        let orphans = self.rules.as_ref().filter(|_| is_whole)?.orphans(0..self.free as u32);
        let name = |column: u32| printable(&self.term(candidates, column as usize).to_string());
        let names: Vec<String> = orphans.map(name).collect();
        let (count, list) = (counted(names.len(), "candidate"), listed(names.iter().cloned()));
        let message = format!("the rules leave out {count} for want of another term: {list}");
        (!names.is_empty()).then(|| diagnostic!(UnusedCandidates, "{message}"))
    }

    /// A term with a fixed coefficient is only an offset of the target, and so depends on no other.
    ///
    /// Takes each fixed term out of the target, and leaves its column a row of its own in which
    /// least squares finds just that coefficient. Screens, which know no rules, are then tight too.
    fn with_offsets(mut self) -> Self {
        let (target, rows) = (self.target(), self.factor.rows());
        let fixed = self.forced().filter(|&at| self.columns[at].limits.is_fixed());
        let fixed: Vec<(usize, f64)> = fixed.map(|at| (at, self.limits(at).bounds[0])).collect();
        if fixed.is_empty() {
            return self;
        }
        let mut factor = Matrix::zeros(rows + fixed.len(), target + 1);
        for column in 0..=target {
            factor.column_mut(column)[..rows].copy_from_slice(&self.factor.column(column)[..rows]);
        }
        let (mut rest, mut explained) = (self.factor.column(target).to_vec(), Vec::new());
        for (place, &(column, coefficient)) in fixed.iter().enumerate() {
            let (values, before) = (self.factor.column(column), dot(&rest, &rest));
            add_scaled(&mut rest, -coefficient, values);
            explained.push((column, before - dot(&rest, &rest)));
            factor.column_mut(column).fill(0.0);
            factor[(rows + place, column)] = norm(values);
            factor[(rows + place, target)] = coefficient * norm(values);
        }
        factor.column_mut(target)[..rows].copy_from_slice(&rest[..rows]);
        let growth = norm(factor.column(target));
        // The judge refuses a coefficient that is out of all proportion.
        if !growth.is_normal() {
            return self;
        }
        factor.column_mut(target).iter_mut().for_each(|value| *value /= growth);
        for column in fixed.iter().map(|&(column, _)| column).chain([target]) {
            self.columns[column].height = factor.rows();
        }
        self.columns[target].norm *= growth;
        Self {
            target_tails: tails(factor.column(target)),
            spread: self.spread / growth,
            offsets: Some((growth, explained)),
            factor,
            ..self
        }
    }
}
