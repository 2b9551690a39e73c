//! The fit of forms that are given, or that a search on other rows or weights has found.

use std::sync::Arc;

use sr_forms::internal::{few_rows_nats, handicap};
use sr_model::internal::{
    ParameterBounds, Term, Uncertainty, counted, data_error, quoted, size_penalty,
};
use sr_model::{Criterion, Loss, Model, Parameter, Result};

use super::laws::constant_names;
use super::refit::{Curve, Refit, Refitted, free_names};
use super::scoring::Scoring;
use crate::backend::Devices;
use crate::library::Candidates;
use crate::rows::{Observations, RowInfo, variables_of};
use crate::select::{Found, Job, search_constants};
use crate::settings::{Limits, Settings};

/// The rows of a job, ready for any number of such fits.
pub(crate) struct FormFitter<'a> {
    pub(crate) data: Observations,
    info: &'a RowInfo,
    candidates: &'a Candidates,
    settings: &'a Settings,
    /// For coefficients that differ between groups.
    names: Vec<Arc<str>>,
}

/// A fit, and what the search of its constants doubts.
pub(crate) struct Searched {
    pub(crate) fit: Refitted,
    /// For each group, if there are any.
    pub(crate) found: Vec<Found>,
}

impl<'a> FormFitter<'a> {
    /// For forms of these `terms`.
    pub(crate) fn new<'t>(job: Job<'a>, terms: impl IntoIterator<Item = &'t Term>) -> Result<Self> {
        let (Job { candidates, settings, .. }, rows) = (job, job.held()?);
        let (info, per) = (rows.info(), job.per());
        let data = job
            .devices
            .monitor
            .on_cpu("moments", || Observations::read(rows, variables_of(terms), per));
        Ok(Self {
            data,
            info,
            candidates,
            settings,
            names: if per.is_some() { constant_names(job)? } else { Vec::new() },
        })
    }

    fn groups(&self) -> Option<(&str, &[String])> {
        let column = self.info.per.as_deref().filter(|_| !self.settings.pools_groups)?;
        Some((column, self.info.levels.get(column)?))
    }

    /// A model of these `terms` and `parameters` on the rows, with no figures yet.
    pub(crate) fn template(&self, terms: Vec<Term>, parameters: Vec<Parameter>) -> Model {
        let Self { info, candidates, settings, .. } = *self;
        let scoring = Scoring { info, candidates, criterion: settings.criterion, library_size: 0 };
        let (coefficients, std_errors) = (vec![1.0; terms.len()], vec![0.0; terms.len()]);
        Model {
            coefficients,
            std_errors,
            ..scoring.model(terms, parameters, Uncertainty::default(), info.count, 0.0)
        }
    }

    /// The same for the form of a model that was `found` on other rows or weights.
    pub(crate) fn template_of(&self, found: &Model) -> Model {
        let mut template = self.template(found.terms.clone(), found.parameters.clone());
        template.uncertainty.fixed.clone_from(&found.uncertainty.fixed);
        template.coefficients = Curve::values_of(found)[0][..found.size()].to_vec();
        Model { discovered: found.discovered, is_formula: found.is_formula, ..template }
    }

    pub(crate) fn is_shared(&self, term: &Term) -> bool {
        self.groups().is_none()
            || self.candidates.shared.iter().any(|shared| shared.to_string() == term.to_string())
    }

    /// The refit of `template` under the loss, and within the rules' limits if it `is_ruled`.
    pub(crate) fn refit<'r>(&'r self, template: &'r Model, is_ruled: bool) -> Refit<'r> {
        let limits =
            |(place, term): (usize, &Term)| match self.candidates.rules.limits_of_fitted(term) {
                _ if template.uncertainty.fixed.contains(&place) => {
                    Limits { bounds: [template.coefficients[place]; 2], ..Limits::NONE }
                }
                _ if !is_ruled => Limits::NONE,
                limits => limits,
            };
        let limits: Vec<Limits> = template.terms.iter().enumerate().map(limits).collect();
        let varies =
            |&place: &usize| !limits[place].is_fixed() && !self.is_shared(&template.terms[place]);
        let of_terms = (0..template.size()).filter(varies).zip(free_names(
            &self.names,
            &template.terms,
            template.size(),
        ));
        let names = (template.size()..)
            .zip(template.parameters.iter().map(|parameter| parameter.bounds.name.clone()));
        let own = of_terms
            .chain(names.filter(|(_, name)| !self.is_shared(&Term::Parameter(name.clone(), 0.0))))
            .collect();
        Refit {
            template,
            data: &self.data,
            limits,
            groups: self.groups(),
            own,
            loss: self.settings.loss,
        }
    }

    /// Whether `model` keeps the rules on signs and on its shape.
    pub(crate) fn admits(&self, model: &Model) -> bool {
        let rules = &self.candidates.rules;
        let keeps_signs = |values: &Vec<f64>| {
            model
                .terms
                .iter()
                .zip(values)
                .all(|(term, &value)| rules.limits_of_fitted(term).has_sign_of(value))
        };
        rules.rules.is_empty()
            || (Curve::values_of(model).iter().all(keeps_signs)
                && rules.probes.as_ref().is_none_or(|probes| probes.admit(model)))
    }

    /// Refuses rows that are too few for `refit`.
    pub(crate) fn check_rows(&self, refit: &Refit<'_>) -> Result<()> {
        let (own, sets) = (refit.own.len(), &self.data.sets);
        if let Some(((column, levels), set)) =
            self.groups().zip(sets.iter().position(|set| set.len() < own))
        {
            let (column, level, rows) =
                (quoted(column), quoted(&levels[set]), counted(sets[set].len(), "usable row"));
            let constants = counted(own, "constant");
            return Err(data_error(format!(
                "the group {level} of {column} has {rows}, too few for its {constants}; share some, or leave it out"
            )));
        }
        let free = refit.limits.iter().filter(|limits| !limits.is_fixed()).count()
            + refit.template.parameters.len();
        let (unknowns, rows) = (free + own * (sets.len() - 1), self.data.raw.rows);
        if unknowns < rows {
            return Ok(());
        }
        Err(data_error(format!(
            "{} has {}, and {} need more",
            self.info.title,
            counted(rows, "usable row"),
            counted(unknowns, "constant")
        )))
    }

    /// Searches the constants of `template` at the places `open`, on each set of `data`, and puts them
    /// into `values`. Those hold one start for all sets or one for each, which counts if it `is_near`.
    fn search(
        &self,
        refit: &Refit<'_>,
        data: &Observations,
        open: &[usize],
        values: &mut Vec<Vec<f64>>,
        is_near: bool,
        devices: Devices<'_>,
    ) -> Result<Vec<Found>> {
        let (template, size, known) = (refit.template, refit.template.size(), &values[0]);
        let bounds = |place: usize| match place.checked_sub(size) {
            Some(inner) => template.parameters[inner].bounds.clone(),
            None => ParameterBounds::unbounded(format!("#{place}").into()),
        };
        let constant = |place: usize| {
            if open.contains(&place) {
                Term::Parameter(bounds(place).name, 0.0)
            } else {
                Term::number(known[place])
            }
        };
        let leaf = |leaf: &Term| {
            let Term::Parameter(name, _) = leaf else { return None };
            Some(constant(
                size + template
                    .parameters
                    .iter()
                    .position(|parameter| parameter.bounds.name == *name)?,
            ))
        };
        let summands = template
            .terms
            .iter()
            .enumerate()
            .map(|(place, term)| constant(place).times(&term.with_leaves(&leaf)));
        let formula = summands
            .reduce(|sum, part| Term::binary(sr_model::internal::Binary::Add, sum, part))
            .unwrap_or(Term::ONE);
        let constants: Vec<ParameterBounds> = open.iter().map(|&place| bounds(place)).collect();
        let starts: Vec<Vec<f64>> = values
            .iter()
            .filter(|_| is_near)
            .map(|values| open.iter().map(|&place| values[place]).collect())
            .collect();
        let found = search_constants(&formula, &constants, data, &starts, self.settings, devices)?;
        if let Some(set) = found.iter().position(|found| found.constants.is_empty()) {
            let group = self
                .groups()
                .filter(|_| found.len() > 1)
                .map(|(_, levels)| format!(" on the group {}", quoted(&levels[set])));
            return Err(data_error(format!(
                "found no constants at which {} is finite{}, with each linear constant told from the others",
                quoted(&Vec::from_iter(template.terms.iter().map(Term::to_string)).join(" + ")),
                group.unwrap_or_default()
            )));
        }
        values.resize(found.len(), known.clone());
        for (values, found) in values.iter_mut().zip(&found) {
            open.iter().zip(&found.constants).for_each(|(&place, &value)| values[place] = value);
        }
        Ok(found)
    }

    /// The best least-squares fit of `template` that a search of its constants finds. It starts from those
    /// of the template too, if they are `near`.
    pub(crate) fn searched(
        &self,
        template: &Model,
        is_near: bool,
        devices: Devices<'_>,
    ) -> Result<Option<Searched>> {
        let (refit, given) = (self.refit(template, true), Curve::values_of(template));
        self.check_rows(&refit)?;
        let is_free =
            |&place: &usize| refit.limits.get(place).is_none_or(|limits| !limits.is_fixed());
        let (free, own): (Vec<usize>, Vec<usize>) = (
            (0..given[0].len()).filter(is_free).collect(),
            refit.own.iter().map(|(place, _)| *place).collect(),
        );
        let finish = |values, found| {
            Ok(devices
                .monitor
                .on_cpu("refit", || refit.run(Some(values), Some(devices)))?
                .map(|fit| Searched { fit, found }))
        };
        if self.data.sets.len() == 1 || own == free {
            let mut values = given;
            let found = self.search(&refit, &self.data, &free, &mut values, is_near, devices)?;
            return finish(values, found);
        }
        // The shared constants start from a fit of all rows as one, and from that of the largest group.
        let largest =
            self.data.sets.iter().max_by_key(|set| set.len()).filter(|set| set.len() > free.len());
        let mut best: Option<Searched> = None;
        for rows in std::iter::once(&(0..self.data.raw.rows)).chain(largest) {
            let mut values = given.clone();
            self.search(
                &refit,
                &self.data.picked(&[rows.clone().collect()]),
                &free,
                &mut values,
                is_near,
                devices,
            )?;
            for _ in 0..2 {
                let found = self.search(&refit, &self.data, &own, &mut values, true, devices)?;
                let Some(next): Option<Searched> = finish(values, found)? else { break };
                values = Curve::values_of(&next.fit.model);
                best = best.filter(|best| best.fit.objective <= next.fit.objective).or(Some(next));
            }
        }
        Ok(best)
    }

    /// Gives `fit` its score, from twice its negative log-likelihood `misfit` if that is not of its objective.
    pub(crate) fn score(&self, fit: &mut Refitted, misfit: Option<f64>, library_size: usize) {
        let (model, criterion) = (&mut fit.model, self.settings.criterion);
        let (rows, unknowns) = (model.rows as f64, model.unknowns());
        let misfit = misfit.unwrap_or_else(|| match self.settings.loss {
            Loss::Logistic | Loss::Poisson => fit.objective,
            _ => rows * (fit.objective.max(f64::MIN_POSITIVE) / rows).ln(),
        });
        let chosen = if model.is_formula || model.discovered.is_some() {
            0
        } else {
            model.size().min(unknowns)
        };
        model.score = misfit
            + match model
                .discovered
                .filter(|_| matches!(criterion, Criterion::Ebic | Criterion::Cv))
            {
                // A law's length pays for one set of constants on some hundreds of rows.
                Some(law) => {
                    let once =
                        model.size() + model.parameters.len() - model.uncertainty.fixed.len();
                    2.0 * f64::from(law.complexity)
                        + rows * handicap(law.fault).ln()
                        + once as f64 * (rows / 500.0).ln().max(-2.0)
                        + (unknowns - once) as f64 * rows.ln()
                        + 2.0 * few_rows_nats(once as f64, rows)
                }
                None => size_penalty(
                    criterion,
                    chosen,
                    unknowns - chosen,
                    model.rows,
                    library_size.max(chosen),
                ),
            };
    }
}
