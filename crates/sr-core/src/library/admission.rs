//! Which subsets of some numbered terms the rules admit.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sr_model::internal::Term;

use super::resolved_rules::{ResolvedRules, parents};
use crate::HashMap;
use crate::settings::Rule;

/// Stands for a term that is needed, and not there.
const ABSENT: u32 = u32::MAX;

/// The rules that choose among subsets. A subset leaves out the forced terms, which have numbers too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Admission {
    complexities: Vec<u32>,
    /// For each term, those that must be beside it, but for the forced ones.
    needs: Vec<Vec<u32>>,
    /// Terms that every subset must hold.
    required: Vec<u32>,
    /// How many of some terms a subset may still hold.
    groups: Vec<(usize, Vec<u32>)>,
    /// What the forced terms leave of the complexity.
    max_complexity: u32,
}

impl Admission {
    /// `is_forced` says which of `terms` join every subset.
    pub(crate) fn new(
        rules: &ResolvedRules,
        terms: &[&Term],
        is_forced: impl Fn(usize) -> bool,
    ) -> Self {
        let number = |term: &Term| {
            terms.iter().position(|&known| known == term).map_or(ABSENT, |at| at as u32)
        };
        let is_open = |at: &u32| *at == ABSENT || !is_forced(*at as usize);
        let complexities: Vec<u32> = terms.iter().map(|term| term.complexity()).collect();
        let forced = (0..terms.len()).filter(|&at| is_forced(at));
        let spent = forced.map(|at| complexities[at]).fold(0, u32::saturating_add);
        let mut admission = Self {
            complexities,
            needs: vec![Vec::new(); terms.len()],
            required: rules.forced.iter().map(number).filter(is_open).collect(),
            groups: Vec::new(),
            max_complexity: u32::MAX,
        };
        for rule in &rules.rules {
            let named = rule.terms().iter().map(number);
            let open: Vec<u32> = named.filter(is_open).collect();
            let present = || open.iter().filter(|&&at| at != ABSENT).map(|&at| at as usize);
            match *rule {
                Rule::Forbid(_) => present().for_each(|term| admission.needs[term].push(ABSENT)),
                Rule::Together(_) => present().for_each(|term| admission.needs[term].extend(&open)),
                Rule::AtMost(most, ref all) => {
                    admission.groups.push((most.saturating_sub(all.len() - open.len()), open));
                }
                Rule::MaxComplexity(most) => {
                    admission.max_complexity =
                        admission.max_complexity.min(most.saturating_sub(spent));
                }
                Rule::Hierarchy => {
                    let numbered = terms.iter().zip(0..);
                    let numbers: HashMap<_, u32> =
                        numbered.filter_map(|(term, at)| Some((term.factors()?, at))).collect();
                    for (needs, term) in admission.needs.iter_mut().zip(terms) {
                        let number = |parent| numbers.get(&parent).copied().unwrap_or(ABSENT);
                        needs.extend(parents(term).into_iter().map(number).filter(is_open));
                    }
                }
                _ => {}
            }
        }
        admission
    }

    /// Whether `subset`, in any order, keeps every rule but those on coefficients.
    pub(crate) fn allows(&self, subset: &[u32]) -> bool {
        let needed = subset.iter().flat_map(|&term| &self.needs[term as usize]);
        needed.chain(&self.required).all(|term| subset.contains(term)) && self.has_room(subset, 0)
    }

    /// Whether `subset` is within the groups, and leaves `spare` of the complexity.
    fn has_room(&self, subset: &[u32], spare: u32) -> bool {
        let complexities = subset.iter().map(|&term| self.complexities[term as usize]);
        let is_kept = |(most, group): &(usize, Vec<u32>)| {
            subset.iter().filter(|term| group.contains(term)).count() <= *most
        };
        complexities.fold(spare, u32::saturating_add) <= self.max_complexity
            && self.groups.iter().all(is_kept)
    }

    /// Appends to `subset` all that it needs. Returns false if something is absent.
    fn close(&self, subset: &mut Vec<u32>, mut next: usize) -> bool {
        let mut needed = &self.required;
        loop {
            for &term in needed {
                if term == ABSENT {
                    return false;
                }
                subset.extend((!subset.contains(&term)).then_some(term));
            }
            let Some(&term) = subset.get(next) else { return true };
            (needed, next) = (&self.needs[term as usize], next + 1);
        }
    }

    /// The smallest allowed subset that holds `subset`, in rising order, if there is any.
    pub(crate) fn completed(&self, mut subset: Vec<u32>) -> Option<Vec<u32>> {
        let is_possible = self.close(&mut subset, 0) && self.has_room(&subset, 0);
        subset.sort_unstable();
        is_possible.then_some(subset)
    }

    /// What is left of `subset` without `term`, and without all that need it.
    pub(crate) fn without(&self, subset: &[u32], term: u32) -> Vec<u32> {
        let (mut gone, mut kept) = (vec![term], subset.to_vec());
        while let Some(term) = gone.pop() {
            let goes = |&mut at: &mut u32| at == term || self.needs[at as usize].contains(&term);
            gone.extend(kept.extract_if(.., goes).filter(|&other| other != term));
        }
        kept
    }

    /// For each of `candidates`, whether it might be in an allowed subset of `size` that is made of
    /// `prefix` and some of them.
    pub(crate) fn can_join(&self, prefix: &[u32], candidates: &[u32], size: usize) -> Vec<bool> {
        let mut subset = prefix.to_vec();
        let is_possible = self.close(&mut subset, 0);
        let known = subset.len();
        let has_all = |needed: &[u32]| needed.iter().all(|term| candidates.contains(term));
        if !(is_possible && has_all(&subset[prefix.len()..])) {
            return vec![false; candidates.len()];
        }
        let complexities = || candidates.iter().map(|&term| self.complexities[term as usize]);
        let costless = complexities().filter(|&cost| cost == 0).count();
        let cheapest = complexities().filter(|&cost| cost > 0).min().unwrap_or(0);
        // The least complexity of the terms that must still join so many.
        let spare =
            |len: usize| cheapest.saturating_mul((size - len).saturating_sub(costless) as u32);
        let can_join = |&candidate: &u32| {
            subset.truncate(known);
            subset.extend((!subset.contains(&candidate)).then_some(candidate));
            self.close(&mut subset, known)
                && subset.len() <= size
                && has_all(subset.get(known + 1..).unwrap_or_default())
                && self.has_room(&subset, spare(subset.len()))
        };
        candidates.iter().map(can_join).collect()
    }

    /// `subset` without the terms that need one that it lacks.
    pub(crate) fn attainable(&self, mut subset: Vec<u32>) -> Vec<u32> {
        let lacks = |subset: &[u32], term: u32| {
            self.needs[term as usize].iter().any(|needed| !subset.contains(needed))
        };
        while let Some(&term) = subset.iter().find(|&&term| lacks(&subset, term)) {
            subset = self.without(&subset, term);
        }
        subset
    }

    /// Those of `terms` that need one that is not there.
    pub(crate) fn orphans(&self, terms: Range<u32>) -> impl Iterator<Item = u32> {
        terms.filter(|&term| !self.close(&mut vec![term], 0))
    }
}
