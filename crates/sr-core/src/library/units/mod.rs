//! Physical units: which terms are sound, which products have no dimension, and the constants' units.

mod dominant;
mod groups;
mod inference;
mod products;
mod symbols;

use std::collections::BTreeMap;

use sr_model::internal::{Term, counted, listed, printable, quoted, setting_error};
use sr_model::{Diagnostic, Model, Result, Table, diagnostic};

pub(crate) use self::groups::Buckingham;
pub(crate) use self::products::Quantity;
use self::symbols::Unit;
use super::candidates::Candidates;
use crate::settings::{Intercept, distinct};

/// What the user has said of units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct UnitOptions {
    /// Columns, each with its unit.
    pub(crate) given: Vec<(String, String)>,
    /// Whether a file's row of units gives the rest.
    pub(crate) from_table: bool,
    /// Whether constants must have no dimension.
    pub(crate) are_constants_pure: bool,
}

/// The units of one equation.
#[derive(Clone)]
pub(crate) struct Units {
    columns: BTreeMap<String, Unit>,
    /// That of the sum of the terms.
    target: Unit,
    pub(crate) are_constants_pure: bool,
}

impl UnitOptions {
    pub(crate) fn are_given(&self) -> bool {
        *self != Self::default()
    }

    fn unit_of(&self, table: &Table<'_>, column: &str) -> Result<Unit> {
        let given =
            self.given.iter().rfind(|(name, _)| table.resolve(name).as_deref() == Some(column));
        let of_file = table.units.iter().find(|(name, _)| name == column && self.from_table);
        let name = quoted(column);
        let message = match given.or(of_file).map(|(_, text)| (text, Unit::parse(text))) {
            Some((_, Ok(unit))) => return Ok(unit),
            Some((text, Err(problem))) => {
                format!("column {name} has the unit {}, but {problem}", quoted(text))
            }
            None => format!("column {name} has no unit; give it one, or 1 if it has no dimension"),
        };
        Err(setting_error("unit", message))
    }

    /// The units of the numeric `columns`, for a fit of the expression `target`. That is `None` for a link.
    pub(crate) fn resolved(
        &self,
        table: &Table<'_>,
        columns: &[&str],
        target: Option<&Term>,
    ) -> Result<Units> {
        for (name, _) in &self.given {
            self.unit_of(table, &table.find("unit", name)?)?;
        }
        if self.from_table && table.units.is_empty() {
            return Err(setting_error(
                "unit",
                format!("{} has no row of units below its names", table.title()),
            ));
        }
        let of_target =
            target.iter().flat_map(|target| target.variables()).map(|variable| variable.column());
        let numeric =
            of_target.filter(|name| table.numbers(name).is_ok()).chain(columns.iter().copied());
        let columns = numeric
            .map(|name| Ok((name.to_owned(), self.unit_of(table, name)?)))
            .collect::<Result<_>>()?;
        let mut units =
            Units { columns, target: Unit::default(), are_constants_pure: self.are_constants_pure };
        if let Some(target) = target {
            units.target =
                units.of_target(target).map_err(|problem| unsound("target", target, &problem))?;
        }
        Ok(units)
    }
}

fn unsound(setting: &'static str, term: &Term, problem: &str) -> sr_model::Error {
    setting_error(
        setting,
        format!("{} does not agree with the units: {problem}", quoted(&term.to_string())),
    )
}

impl Units {
    /// Whether `term` may be a candidate.
    pub(crate) fn allows(&self, term: &Term) -> bool {
        self.of_constants(std::slice::from_ref(term), false, false).is_ok()
    }

    /// What they leave of the `asked` intercept.
    pub(crate) fn intercept(&self, asked: Intercept) -> Result<Intercept> {
        match asked {
            _ if self.allows(&Term::ONE) => Ok(asked),
            Intercept::Always => Err(setting_error(
                "dimensionless",
                format!("an intercept would have the unit {}", self.target),
            )),
            _ => Ok(Intercept::Never),
        }
    }

    /// Whether the `terms` of a discovered law are sound together.
    pub(crate) fn allows_law(&self, terms: &[Term]) -> bool {
        self.of_constants(terms, false, !self.are_constants_pure).is_ok()
    }

    /// Gives the constants of `model` their units.
    pub(crate) fn label(&self, model: &mut Model) {
        model.units = self.of_constants(&model.terms, model.is_formula, true).unwrap_or_default();
        let of_own = |(place, term): (usize, &Term)| {
            Some((model.own_name(place)?.to_string(), model.units.get(&term.to_string())?.clone()))
        };
        let of_groups: Vec<_> = model.terms.iter().enumerate().filter_map(of_own).collect();
        model.units.extend(of_groups);
    }
}

impl Candidates {
    /// Leaves out the candidates that the `units` do not allow, and adds the products of `quantities` that
    /// have the target's dimension. A `written` term must be sound. Returns what the user should know.
    pub(crate) fn apply_units(
        &mut self,
        units: Units,
        quantities: &[Quantity],
        written: &[Term],
        library: &super::Library,
    ) -> Result<Vec<Diagnostic>> {
        // An exponent of 0 would make any base sound.
        let generic = |term: &Term| {
            term.with_leaves(&|leaf| match leaf {
                Term::Parameter(name, _) => {
                    Some(Term::Parameter(name.clone(), std::f64::consts::FRAC_PI_4))
                }
                _ => None,
            })
        };
        for term in written {
            let found = units.of_constants(&[generic(term)], self.formula.is_some(), false);
            found.map_err(|problem| unsound("term", term, &problem))?;
        }
        let (mut warnings, is_pure) = (Vec::new(), units.are_constants_pure);
        if is_pure && self.generation.as_ref().is_some_and(|generation| generation.depth > 0) {
            return Err(setting_error("dimensionless", "expand cannot keep to it; take discover"));
        }
        let groups = Buckingham::new(&units, quantities);
        let is_searched = self.formula.is_none() && library.reads_numeric_features();
        if is_searched && is_pure && groups.is_none() {
            let message = format!(
                "no product of powers of the features has the target's unit, {}",
                units.target
            );
            return Err(setting_error("unit", message));
        }
        let unsound: Vec<Term> = self.terms.extract_if(1.., |term| !units.allows(term)).collect();
        if !unsound.is_empty() && !is_pure && !self.have_forms() {
            let (count, names) = (
                counted(unsound.len(), "candidate"),
                listed(unsound.iter().map(|term| printable(&term.to_string()))),
            );
            warnings
                .push(diagnostic!(Units, "left out {count} whose argument has a unit: {names}"));
        }
        if let Some(groups) = groups.as_ref().filter(|_| is_searched) {
            let degree = if is_pure { library.monomial_degree() } else { 1 };
            let sound = distinct(groups.candidates(degree, &library.parsed_functions()?));
            let is_new = |term: &Term| units.allows(term) && !self.terms.contains(term);
            let new: Vec<Term> = sound.into_iter().filter(is_new).collect();
            self.terms.extend(new);
        }
        if let Some(space) = &mut self.forms {
            space.groups = groups;
        }
        self.units = Some(units.into());
        Ok(warnings)
    }
}
