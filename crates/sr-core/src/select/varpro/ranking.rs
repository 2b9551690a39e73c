//! Fitting and ranking subsets of plain and parametric candidates.
//!
//! Candidates are numbered: the problem's free ones, and then the form's terms.

use std::ops::Range;
use std::sync::Arc;

use sr_model::Result;
use sr_model::internal::size_penalty;

use super::swarm::{Effort, Swarm};
use crate::HashMap;
use crate::library::Admission;
use crate::problem::{Fit, Judge, Polisher, Problem, Shape, Subset, VarProProblem, VarProSolution};
use crate::run::Tally;
use crate::select::job::Job;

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
    pub(super) fn beats(&self, other: &Self) -> bool {
        let tie_rank = |own: &Self| (own.subset.len(), own.parameters, own.complexity);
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

pub(super) struct Ranker<'a> {
    job: Job<'a>,
    problem: &'a Problem,
    pub(super) swarm: Swarm<'a>,
    /// The problem's column of each plain candidate, the forced ones included.
    columns: Vec<usize>,
    pub(super) rules: Option<&'a Admission>,
    shapes: HashMap<Vec<usize>, Arc<Shape>>,
    /// Each parameter's position in the best trial that had it, and that trial's score.
    hint: Vec<Option<f64>>,
    hint_scores: Vec<f64>,
    /// Whether each parametric term was finite somewhere.
    pub(super) was_fitted: Vec<bool>,
    pub(super) tally: Tally,
    /// The best trial with a parameter, of any size.
    pub(super) best_parametric: Option<Trial>,
}

impl<'a> Ranker<'a> {
    pub(crate) fn new(
        job: Job<'a>,
        problem: &'a Problem,
        rules: Option<&'a Admission>,
        swarm: Swarm<'a>,
    ) -> Self {
        let form = &swarm.varpro.form;
        let mut next = 0;
        let column = |own: usize| {
            let is_constant = problem.columns[own].position == 0;
            next += usize::from(!is_constant);
            if is_constant { 0 } else { next }
        };
        let count = problem.free + form.terms.len();

        // A term that the rules leave out needs no warning.
        let is_barred =
            |own| rules.is_some_and(|rules| rules.completed(vec![own as u32]).is_none());
        Self {
            job,
            problem,
            columns: (0..problem.target()).map(column).collect(),
            shapes: HashMap::default(),
            hint: vec![None; form.bounds.len()],
            hint_scores: vec![f64::INFINITY; form.bounds.len()],
            was_fitted: (problem.free..count).map(is_barred).collect(),
            rules,
            tally: Tally::default(),
            best_parametric: None,
            swarm,
        }
    }

    pub(super) fn varpro(&self) -> &'a VarProProblem {
        self.swarm.varpro
    }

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
                TrialFit::Parametric(solved) => solved.keeps_signs(self.varpro()),
            }
    }

    /// The number of candidates in the library.
    pub(super) fn candidates(&self) -> usize {
        self.problem.candidates.saturating_add(self.varpro().form.terms.len())
    }

    fn score(&self, objective: f64, counts: (usize, usize)) -> f64 {
        let (rows, criterion) = (self.problem.rows, self.job.settings.criterion);
        rows as f64 * objective.ln() + size_penalty(criterion, counts, rows, self.candidates())
    }

    fn complexity(&self, subset: &[u32]) -> u32 {
        let of_one = |&own: &u32| match (own as usize).checked_sub(self.problem.free) {
            Some(term) => self.varpro().form.terms[term].complexity(),
            None => self.problem.columns[own as usize].complexity,
        };
        subset.iter().map(of_one).fold(0, u32::saturating_add)
    }

    pub(super) fn plain_trial(&self, fit: Fit) -> Trial {
        Trial {
            subset: fit.subset.clone(),
            score: self
                .score(fit.residual.powi(2), (self.problem.forced().len() + fit.subset.len(), 0)),
            is_exact: fit.is_exact(self.problem),
            parameters: 0,
            complexity: fit.complexity,
            solution: TrialFit::Plain(fit),
        }
    }

    fn parametric_trial(&mut self, subset: &[u32], solved: VarProSolution) -> Trial {
        let parameters = solved.parameters().len();
        let score = self.score(solved.objective, (solved.subset.size(), parameters));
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
    pub(super) fn prepared(&mut self, subsets: &[Vec<u32>]) -> Result<Vec<Option<Subset>>> {
        let (varpro, free) = (self.varpro(), self.problem.free);
        let parts = |subset: &Vec<u32>| {
            let (plain, moving) =
                subset.split_at(subset.partition_point(|&own| (own as usize) < free));
            let terms = moving.iter().map(|&own| own as usize - free).collect();
            let shape =
                |terms: &Vec<usize>| Arc::new(varpro.form.shape(&varpro.raw, terms.clone()));
            let plain = plain.iter().map(|&own| self.columns[own as usize]);
            let plain: Vec<usize> =
                self.problem.forced().map(|own| self.columns[own]).chain(plain).collect();
            (self.shapes.entry(terms).or_insert_with_key(shape).clone(), plain)
        };
        let parts: Vec<_> = subsets.iter().map(parts).collect();
        let prepare = |(shape, plain): &(Arc<Shape>, Vec<usize>)| {
            let unknowns = plain.len() + shape.terms.len() + shape.parameters.len();
            varpro.subset(shape, 0, plain.clone()).filter(|subset| unknowns < subset.rows.len())
        };
        let work = varpro.raw.rows * subsets.first().map_or(0, Vec::len).pow(2);
        self.job
            .devices
            .map(parts.len(), work as f64, |own| parts[own].iter().map(prepare).collect())
    }

    /// The `most` best of `subsets`, which are rising lists of one size.
    pub(super) fn rank(&mut self, subsets: Vec<Vec<u32>>, most: usize) -> Result<Vec<Trial>> {
        self.tally.scored += subsets.len() as f64;
        let (parametric, plain): (Vec<_>, Vec<_>) = subsets
            .into_iter()
            .filter(|own| self.allows(own))
            .partition(|own| self.is_parametric(own));
        let (mut ranked, mut judge) = (Vec::<Trial>::new(), Judge::default());
        for fit in plain.iter().filter_map(|subset| judge.fit_admissible(self.problem, subset)) {
            self.plain_trial(fit).enter(&mut ranked, most);
        }

        let prepared = self.prepared(&parametric)?.into_iter().zip(&parametric);
        let (prepared, subsets): (Vec<Subset>, Vec<_>) =
            prepared.filter_map(|(prepared, subset)| Some((prepared?, subset))).unzip();
        let basins = self.swarm.search(&prepared, &self.hint, Effort::QUICK)?;
        let (starts, mut order) = (self.swarm.spare_starts(&prepared, Effort::QUICK), Vec::new());
        for (own, basin) in basins.iter().enumerate().filter(|own| own.1.objective.is_finite()) {
            prepared[own].terms().iter().for_each(|&term| self.was_fitted[term] = true);
            let counts = (prepared[own].size(), prepared[own].shape.parameters.len());
            let score = self.score(basin.objective.max(NEARLY_EXACT), counts);
            order.push((score, self.complexity(subsets[own]), own));
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let (devices, varpro, mut polished) = (self.job.devices, self.varpro(), 0);
        // A finalist that the polish refuses makes room for the next.
        loop {
            let mut finalists = Vec::new();
            // The search knows nothing of limits, so its scores are only bounds on those within them.
            let to_beat = ranked.get(most - 1).map_or(f64::INFINITY, |last| last.score);
            order.retain(|&(score, _, own)| {
                let is_close = basins[own].objective < NEARLY_EXACT;
                let spare = if is_close { MOST_NEARLY_EXACT } else { SPARE_FINALISTS };
                let is_finalist = polished + finalists.len() < most + spare
                    || (varpro.limits.is_some() && score < to_beat && finalists.len() < spare);
                finalists.extend(is_finalist.then_some(own));
                !is_finalist
            });
            let Some(&first) = finalists.first() else { break };
            let polish = |part: Range<usize>| {
                let mut polisher = Polisher::default();
                let solve = |&own: &usize| {
                    polisher.within_limits(varpro, &prepared[own], &basins[own], &starts)
                };
                finalists[part].iter().map(solve).collect()
            };
            let work = POLISH_LOOKS * prepared[first].work(&varpro.raw);
            let solved =
                devices.monitor.on_cpu("refit", || devices.map(finalists.len(), work, polish))?;
            for (own, solved) in finalists.into_iter().zip(solved) {
                if let Some(solved) = solved.filter(|own| own.keeps_signs(varpro)) {
                    self.parametric_trial(subsets[own], solved).enter(&mut ranked, most);
                    polished += 1;
                }
            }
        }
        Ok(ranked)
    }

    /// The best fit of `subset`, which need have no parameters, and whether the search settled.
    pub(super) fn solve(
        &mut self,
        subset: &[u32],
        effort: Effort,
    ) -> Result<Option<(Trial, bool)>> {
        let Some(Some(prepared)) = self.prepared(&[subset.to_vec()])?.pop() else {
            return Ok(None);
        };
        let basin =
            self.swarm.search(std::slice::from_ref(&prepared), &self.hint, effort)?.remove(0);
        let starts = self.swarm.spare_starts(std::slice::from_ref(&prepared), effort);
        let polish =
            || Polisher::default().within_limits(self.varpro(), &prepared, &basin, &starts);
        let Some(solved) = self.job.devices.monitor.on_cpu("refit", polish) else {
            return Ok(None);
        };
        prepared.terms().iter().for_each(|&term| self.was_fitted[term] = true);
        let trial = self.parametric_trial(subset, solved);
        let is_settled = basin.is_settled() || trial.is_exact;
        Ok(Some((trial, is_settled)))
    }
}
