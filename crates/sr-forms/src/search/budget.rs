//! When a search is over.

use super::Search;

/// The counted work at an effort of 1.
pub(super) const USUAL_WORK: f64 = 3.3e9;
/// The work after an exact fit, for each unit of its complexity.
const AFTER_EXACT: f64 = 4e6;
/// A leader that leaves a smaller share unexplained, and that in a pattern, gets a long search.
const CLOSE: f64 = 0.01;
const LONG: f64 = 5.0;
/// Few forms but the true one fit within a known error of less than this share of the squares.
const SLIGHT_ERROR: f64 = 1e-8;

impl Search {
    /// The counted work at which it ends, as things stand.
    pub(crate) fn budget(&mut self) -> f64 {
        let (usual, since) = (USUAL_WORK * self.effort, self.record.1);
        let Some(leader) = self.hall.leader(&self.data) else { return usual };
        if leader.is_exact() {
            // With enough constants an imitator is exact too.
            let complexity = f64::from(leader.entry.complexity);
            let look = AFTER_EXACT * complexity * (complexity / 40.0).powi(6).max(1.0);
            return since + look.min(2.0 * USUAL_WORK);
        }
        let is_explained = leader.entry.rss < 4.0 * self.data.error * leader.sample.total;
        if is_explained && self.data.error < SLIGHT_ERROR {
            return since + 0.02 * usual * f64::from(leader.entry.complexity);
        }
        if self.work < 0.5 * usual {
            return usual;
        }
        let shape = leader.entry.form.shape();
        let has_pattern = match self.patterned {
            Some((known, has_pattern)) if known == shape => has_pattern,
            _ => self.data.misfit(&leader.entry.form, leader.loss).is_some(),
        };
        self.patterned = Some((shape, has_pattern));
        match has_pattern && !is_explained {
            // A close fit whose residual is no noise imitates a law.
            true if self.unexplained() < CLOSE => LONG * usual,
            // An approximation can always gain a little.
            true => usual,
            // Only noise is left, so it goes on only while it gains.
            false => (since + 0.5 * usual).clamp(0.7 * usual, 1.25 * usual),
        }
    }
}
