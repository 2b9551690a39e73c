//! Fitting and ranking subsets of plain and parametric candidates.
//!
//! Candidates are numbered: the problem's free ones, and then the form's terms.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use sr_model::Result;
use sr_model::internal::size_penalty;

use super::swarm::{Effort, Swarm};
use crate::HashMap;
use crate::library::Admission;
use crate::problem::{Fit, Judge, Polisher, Problem, Shape, Subset, VarProSolution};
use crate::run::Tally;
use crate::select::Job;
use crate::select::evaluator::StopCheck;

/// A search cannot tell objectives below this apart, so up to `MOST_NEARLY_EXACT` are all polished.
const NEARLY_EXACT: f64 = 1e-10;
const MOST_NEARLY_EXACT: usize = 32;
/// So many more subsets than are wanted are polished, in case the search misplaced them.
const SPARE_FINALISTS: usize = 2;
/// A polish costs about as much as this many looks.
const POLISH_LOOKS: f64 = 20.0;
/// Scores that differ by less tie.
const TIE: f64 = 1e-6;

#[derive(Clone)]
pub(crate) enum TrialFit {
    Plain(Fit),
    Parametric(Box<VarProSolution>),
}

/// A subset and how well it fits.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) subset: Vec<u32>,
    /// The criterion, but for a constant. It weighs subsets of one size with unequal parameters too.
    pub(super) score: f64,
    pub(crate) is_exact: bool,
    parameters: usize,
    complexity: u32,
    pub(crate) solution: TrialFit,
}

impl Trial {
    /// An exact fit wins outright. A tie goes to fewer terms and parameters, and then to the simpler.
    fn beats(&self, other: &Self) -> bool {
        let tie_rank = |trial: &Self| (trial.subset.len(), trial.parameters, trial.complexity);
        if self.is_exact != other.is_exact {
            self.is_exact
        } else if self.is_exact || (self.score - other.score).abs() <= TIE {
            (tie_rank(self), &self.subset) < (tie_rank(other), &other.subset)
        } else {
            self.score < other.score
        }
    }

    /// Enters it among the `most` best, in place of a worse fit of the same subset.
    pub(super) fn enter(self, ranked: &mut Vec<Self>, most: usize) {
        match ranked.iter().position(|other| other.subset == self.subset) {
            Some(same) if ranked[same].score <= self.score => return,
            Some(same) => drop(ranked.remove(same)),
            None => {}
        }
        ranked.insert(ranked.iter().take_while(|other| !self.beats(other)).count(), self);
        ranked.truncate(most);
    }
}

/// Evaluates subsets by variable projection: the coefficients are solved out, a swarm searches the
/// parameters, and the best results are polished by QR.
pub(super) struct VarProEvaluator<'a> {
    pub(super) job: Job<'a>,
    pub(super) problem: &'a Problem,
    pub(super) stop: &'a StopCheck<'a>,
    pub(super) swarm: Swarm<'a>,
    /// The swarm's plain column of each plain candidate, the forced ones included.
    pub(super) columns: Vec<usize>,
    pub(super) rules: Option<&'a Admission>,
    pub(super) shapes: HashMap<Vec<usize>, Arc<Shape>>,
    /// Each parameter's position in the best trial that had it, and that trial's score.
    pub(super) hint: Vec<Option<f64>>,
    pub(super) hint_scores: Vec<f64>,
    /// Whether each parametric term was finite somewhere.
    pub(super) was_fitted: Vec<bool>,
    pub(super) tally: Tally,
    /// The best trial with a parameter, of any size.
    pub(super) best_parametric: Option<Trial>,
    /// One for each size from 0, best first.
    pub(super) lists: Vec<Vec<Trial>>,
    /// The subsets that need not be searched again.
    pub(super) seen: HashSet<Vec<u32>>,
    /// Whether the last thorough search settled, and of which subset it was.
    pub(super) confirmed: Option<(Vec<u32>, bool)>,
}

impl VarProEvaluator<'_> {
    pub(super) fn is_parametric(&self, subset: &[u32]) -> bool {
        subset.last().is_some_and(|&last| last as usize >= self.problem.free)
    }

    pub(super) fn allows(&self, subset: &[u32]) -> bool {
        self.rules.is_none_or(|rules| rules.allows(subset))
    }

    pub(super) fn admits(&self, trial: &Trial) -> bool {
        self.allows(&trial.subset)
            && match &trial.solution {
                TrialFit::Plain(_) => true,
                TrialFit::Parametric(solved) => solved.is_admissible(self.swarm.varpro),
            }
    }

    fn score(&self, objective: f64, terms: usize, parameters: usize) -> f64 {
        let (rows, criterion) = (self.problem.rows, self.job.settings.criterion);
        let candidates = self.problem.candidates.saturating_add(self.swarm.varpro.form.terms.len());
        rows as f64 * objective.ln() + size_penalty(criterion, terms, parameters, rows, candidates)
    }

    fn complexity(&self, subset: &[u32]) -> u32 {
        let of_one = |&candidate: &u32| match (candidate as usize).checked_sub(self.problem.free) {
            Some(term) => self.swarm.varpro.form.terms[term].complexity(),
            None => self.problem.columns[candidate as usize].complexity,
        };
        subset.iter().map(of_one).fold(0, u32::saturating_add)
    }

    pub(super) fn plain_trial(&self, fit: Fit) -> Trial {
        let terms = self.problem.forced().len() + fit.subset.len();
        Trial {
            subset: fit.subset.clone(),
            score: self.score(fit.residual.powi(2), terms, 0),
            is_exact: fit.is_exact(self.problem),
            parameters: 0,
            complexity: fit.complexity,
            solution: TrialFit::Plain(fit),
        }
    }

    fn parametric_trial(&mut self, subset: &[u32], solved: VarProSolution) -> Trial {
        let parameters = solved.parameters().len();
        let score = self.score(solved.objective, solved.subset.size(), parameters);
        for &parameter in solved.parameters() {
            if score < self.hint_scores[parameter] {
                self.hint[parameter] = Some(solved.position[parameter]);
                self.hint_scores[parameter] = score;
            }
        }
        let trial = Trial {
            subset: subset.to_vec(),
            score,
            is_exact: solved.is_exact(),
            parameters,
            complexity: self.complexity(subset),
            solution: TrialFit::Parametric(Box::new(solved)),
        };
        if self.best_parametric.as_ref().is_none_or(|best| trial.beats(best)) {
            self.best_parametric = Some(trial.clone());
        }
        trial
    }

    /// Each of `subsets` for a backend, unless it is dependent or leaves no row to spare.
    fn prepared(&mut self, subsets: &[Vec<u32>]) -> Result<Vec<Option<Subset>>> {
        let (varpro, free) = (self.swarm.varpro, self.problem.free);
        let parts = |subset: &Vec<u32>| {
            let candidates = subset.iter().map(|&candidate| candidate as usize);
            let terms = candidates.clone().filter_map(|at| at.checked_sub(free)).collect();
            let plain = self.problem.forced().chain(candidates.filter(|&at| at < free));
            let plain: Vec<usize> = plain.map(|column| self.columns[column]).collect();
            let shape = |terms: &Vec<_>| Arc::new(varpro.form.shape(&varpro.raw, terms.clone()));
            (self.shapes.entry(terms).or_insert_with_key(shape).clone(), plain)
        };
        let parts: Vec<_> = subsets.iter().map(parts).collect();
        let prepare = |(shape, plain): &(Arc<Shape>, Vec<usize>)| {
            let unknowns = plain.len() + shape.terms.len() + shape.parameters.len();
            varpro.subset(shape, 0, plain.clone()).filter(|subset| unknowns < subset.rows.len())
        };
        let work = varpro.raw.rows * subsets.first().map_or(0, Vec::len).pow(2);
        let prepare_part = |part: Range<usize>| parts[part].iter().map(prepare).collect();
        self.job.devices.map(parts.len(), work as f64, prepare_part)
    }

    /// The `most` best of `subsets`, which are rising lists of one size.
    pub(super) fn rank(&mut self, subsets: Vec<Vec<u32>>, most: usize) -> Result<Vec<Trial>> {
        self.tally.scored += subsets.len() as f64;
        let allowed = subsets.into_iter().filter(|subset| self.allows(subset));
        let (parametric, plain): (Vec<_>, Vec<_>) =
            allowed.partition(|subset| self.is_parametric(subset));
        let (mut ranked, mut judge) = (Vec::<Trial>::new(), Judge::default());
        for fit in plain.iter().filter_map(|subset| judge.fit_admissible(self.problem, subset)) {
            self.plain_trial(fit).enter(&mut ranked, most);
        }

        let prepared = self.prepared(&parametric)?.into_iter().zip(&parametric);
        let (prepared, subsets): (Vec<Subset>, Vec<_>) =
            prepared.filter_map(|(prepared, subset)| Some((prepared?, subset))).unzip();
        let basins = self.swarm.search(&prepared, &self.hint, Effort::QUICK)?;
        let (starts, mut order) = (self.swarm.spare_starts(&prepared, Effort::QUICK), Vec::new());
        for at in (0..basins.len()).filter(|&at| basins[at].objective.is_finite()) {
            prepared[at].terms().iter().for_each(|&term| self.was_fitted[term] = true);
            let (terms, parameters) = (prepared[at].size(), prepared[at].shape.parameters.len());
            let score = self.score(basins[at].objective.max(NEARLY_EXACT), terms, parameters);
            order.push((score, self.complexity(subsets[at]), at));
        }
        order.sort_by(|(a, first, _), (b, second, _)| a.total_cmp(b).then(first.cmp(second)));

        let (devices, varpro, mut polished) = (self.job.devices, self.swarm.varpro, 0);
        // A finalist that the polish refuses makes room for the next.
        loop {
            let mut finalists = Vec::new();
            // The search knows nothing of limits, so its scores are only bounds on those within them.
            let to_beat = ranked.get(most - 1).map_or(f64::INFINITY, |last| last.score);
            order.retain(|&(score, _, at)| {
                let is_close = basins[at].objective < NEARLY_EXACT;
                let spare = if is_close { MOST_NEARLY_EXACT } else { SPARE_FINALISTS };
                let is_finalist = polished + finalists.len() < most + spare
                    || (varpro.limits.is_some() && score < to_beat && finalists.len() < spare);
                finalists.extend(is_finalist.then_some(at));
                !is_finalist
            });
            let Some(&first) = finalists.first() else { break };
            let polish = |part: Range<usize>| {
                let mut polisher = Polisher::default();
                let solve = |&at: &usize| {
                    (!devices.monitor.is_overdue()).then(|| {
                        polisher.within_limits(varpro, &prepared[at], &basins[at], &starts)
                    })?
                };
                finalists[part].iter().map(solve).collect()
            };
            let work = POLISH_LOOKS * prepared[first].work(&varpro.raw);
            let solved =
                devices.monitor.on_cpu("refit", || devices.map(finalists.len(), work, polish))?;
            if devices.monitor.is_overdue() {
                self.stop.interrupted.set(true);
            }
            for (at, solved) in finalists.into_iter().zip(solved) {
                if let Some(solved) = solved.filter(|fit| fit.is_admissible(varpro)) {
                    self.parametric_trial(subsets[at], solved).enter(&mut ranked, most);
                    polished += 1;
                }
            }
        }
        Ok(ranked)
    }

    /// The best fit of `subset`, which need have no parameters, and whether the search settled.
    pub(super) fn search_one(
        &mut self,
        subset: &[u32],
        effort: Effort,
    ) -> Result<Option<(Trial, bool)>> {
        let Some(Some(prepared)) = self.prepared(&[subset.to_vec()])?.pop() else {
            return Ok(None);
        };
        let (varpro, alone) = (self.swarm.varpro, std::slice::from_ref(&prepared));
        let basin = self.swarm.search(alone, &self.hint, effort)?.remove(0);
        let starts = self.swarm.spare_starts(alone, effort);
        let polish = || Polisher::default().within_limits(varpro, &prepared, &basin, &starts);
        let Some(solved) = self.stop.monitor.on_cpu("refit", polish) else { return Ok(None) };
        prepared.terms().iter().for_each(|&term| self.was_fitted[term] = true);
        let trial = self.parametric_trial(subset, solved);
        let is_settled = basin.is_settled() || trial.is_exact;
        Ok(Some((trial, is_settled)))
    }
}
