//! One form, with constants of its own for each level of a column.
//!
//! A *place* counts a model's coefficients, and then the parameters of its terms.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Model, Parameter, ParameterBounds, Response};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::table::{CategoricalColumns, Categories, Column, Table, with_column};
use crate::term::{Binary, Term, Variable};
use crate::text::{counted, listed, quoted};

/// The fit of one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// One for each place, shared ones too.
    pub values: Vec<f64>,
    /// The same.
    pub std_errors: Vec<f64>,
    /// As [`Uncertainty::directions`](super::Uncertainty::directions).
    pub directions: Option<Vec<f64>>,
}

/// The groups of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    /// The column of their levels.
    pub column: String,
    /// One for each member.
    pub levels: Vec<String>,
    /// The rising places that differ between groups, each with its name.
    pub own: Vec<(usize, Arc<str>)>,
    /// There is at least one.
    pub members: Vec<Member>,
    /// The shared parameters, and then each group's own constants as `name[level]`.
    pub(super) listed: Vec<Parameter>,
}

impl Groups {
    /// Whether the constant at `place` differs between them.
    pub fn owns(&self, place: usize) -> bool {
        self.own.iter().any(|(own, _)| *own == place)
    }
}

/// The sum of `parts` as a balanced tree, so that thousands of them need little stack.
fn balanced_sum(parts: &[Term]) -> Term {
    match parts {
        [] => Term::Number(0.0),
        [only] => only.clone(),
        _ => {
            let (left, right) = parts.split_at(parts.len().div_ceil(2));
            Term::binary(Binary::Add, balanced_sum(left), balanced_sum(right))
        }
    }
}

impl Model {
    /// The column whose levels have constants of their own, if there is one.
    pub fn per(&self) -> Option<&str> {
        self.groups.as_ref().map(|groups| &*groups.column)
    }
}

#[doc(hidden)]
impl Model {
    /// The same form, with the constants of these `members`. See [`Groups`].
    pub fn grouped(
        &self,
        column: String,
        levels: Vec<String>,
        own: Vec<(usize, Arc<str>)>,
        members: Vec<Member>,
    ) -> Self {
        let mut groups = Groups { column, levels, own, members, listed: Vec::new() };
        let (mut model, size) = (self.with_member(&groups.members[0]), self.size());
        let shared = (size..).zip(&model.parameters).filter(|(place, _)| !groups.owns(*place));
        groups.listed = shared.map(|(_, parameter)| parameter.clone()).collect();
        for (level, member) in groups.levels.iter().zip(&groups.members) {
            for (place, name) in &groups.own {
                let name = format!("{name}[{level}]").into();
                let bounds = match place.checked_sub(size) {
                    Some(inner) => ParameterBounds { name, ..self.parameters[inner].bounds },
                    None => ParameterBounds::unbounded(name),
                };
                groups.listed.push(Parameter {
                    bounds,
                    value: member.values[*place],
                    std_error: member.std_errors[*place],
                });
            }
        }
        for &(place, _) in groups.own.iter().filter(|(place, _)| *place < size) {
            (model.coefficients[place], model.std_errors[place]) = (f64::NAN, f64::NAN);
        }
        model.uncertainty.directions = None;
        Self { groups: Some(Arc::new(groups)), rows: self.rows, ..model }
    }

    /// The same form without groups, with the constants of `member`.
    pub fn with_member(&self, member: &Member) -> Self {
        let mut model = self.with_constants(member.values.iter().copied());
        let of_parameters = model.parameters.iter_mut().map(|parameter| &mut parameter.std_error);
        let errors = model.std_errors.iter_mut().chain(of_parameters);
        errors.zip(&member.std_errors).for_each(|(error, known)| *error = *known);
        model.uncertainty.directions.clone_from(&member.directions);
        // Each has its share of the degrees of freedom.
        if let Some(groups) = model.groups.take() {
            model.rows = model.unknowns() + self.freedom().div_ceil(groups.members.len());
        }
        model
    }

    /// The model of each group, or else just itself.
    pub fn members(&self) -> impl Iterator<Item = Cow<'_, Self>> {
        let members = self.groups.iter().flat_map(|groups| &groups.members);
        members
            .map(|member| Cow::Owned(self.with_member(member)))
            .chain(self.groups.is_none().then_some(Cow::Borrowed(self)))
    }

    /// The number of constants that were fitted.
    pub fn unknowns(&self) -> usize {
        let further =
            self.groups.as_ref().map_or(0, |groups| groups.own.len() * (groups.members.len() - 1));
        self.size() + self.parameters.len() - self.uncertainty.fixed.len() + further
    }

    /// The name of the constant at `place`, if each group has its own.
    pub fn own_name(&self, place: usize) -> Option<&Arc<str>> {
        self.groups.as_ref()?.own.iter().find(|(own, _)| *own == place).map(|(_, name)| name)
    }

    /// For each row of `table`, what `of_member` gives on the rows of its group. It is NaN for a row of none.
    pub(super) fn by_group(
        &self,
        groups: &Groups,
        table: &Table<'_>,
        categorical: &CategoricalColumns<'_>,
        of_member: impl Fn(&Self, &Table<'_>) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let cells_of = |name: &str| {
            categorical.iter().find(|(known, _)| known == name).map(|(_, cells)| cells)
        };
        let mut rows = vec![Vec::new(); groups.members.len()];
        for (row, code) in
            cells_of(&groups.column).into_iter().flat_map(|cells| &cells.codes).enumerate()
        {
            code.iter().for_each(|&code| rows[code as usize].push(row));
        }
        let (mut values, columns) = (vec![f64::NAN; table.rows()], self.columns());
        for (member, rows) in groups.members.iter().zip(rows).filter(|(_, rows)| !rows.is_empty()) {
            let mut part = Table::new();
            for &name in &columns {
                let column = match cells_of(name) {
                    // It gives the part its length.
                    _ if name == groups.column => Column::Numbers(vec![0.0; rows.len()].into()),
                    Some(cells) => Column::Text(Categories {
                        levels: cells.levels.clone(),
                        codes: rows.iter().map(|&row| cells.codes[row]).collect(),
                    }),
                    None => {
                        let numbers = table.numbers(name)?;
                        Column::Numbers(rows.iter().map(|&row| numbers[row]).collect())
                    }
                };
                part = with_column(part, name, column)?;
            }
            rows.iter()
                .zip(of_member(&self.with_member(member), &part)?)
                .for_each(|(&row, value)| values[row] = value);
        }
        Ok(values)
    }

    /// The same predictions from one term, in which indicators look up the groups' constants, and
    /// which is solved for the target.
    pub(super) fn as_one_term(&self) -> Self {
        let looked_up = |place: usize| {
            let groups = self.groups.as_ref().filter(|groups| groups.owns(place))?;
            let part = |(level, member): (&String, &Member)| {
                let indicator = Variable::Indicator {
                    column: (*groups.column).into(),
                    level: (**level).into(),
                };
                Term::binary(
                    Binary::Mul,
                    Term::number(member.values[place]),
                    Term::Variable(indicator),
                )
            };
            Some(balanced_sum(&Vec::from_iter(groups.levels.iter().zip(&groups.members).map(part))))
        };
        let inner = |leaf: &Term| {
            let Term::Parameter(name, _) = leaf else { return None };
            looked_up(
                self.size() + self.parameters.iter().position(|known| known.name() == &**name)?,
            )
        };
        let summand = |(place, term): (usize, &Term)| {
            let coefficient =
                looked_up(place).unwrap_or_else(|| Term::number(self.coefficients[place]));
            coefficient.times(&term.with_leaves(&inner))
        };
        let (sum, target) = (
            balanced_sum(&Vec::from_iter(self.terms.iter().enumerate().map(summand))),
            Term::column(&self.target),
        );
        let term = self
            .response
            .inverse
            .as_ref()
            .unwrap_or(&target)
            .with_leaves(&|leaf| (*leaf == target).then(|| sum.clone()));
        let ends = self
            .response
            .limits
            .into_iter()
            .flatten()
            .zip([Binary::Max, Binary::Min])
            .filter(|(end, _)| end.is_finite());
        let term = ends
            .fold(term, |term, (end, function)| Term::binary(function, term, Term::number(end)));
        Self {
            terms: vec![term],
            coefficients: vec![1.0],
            parameters: self.shared_parameters().cloned().collect(),
            levels: self
                .all_levels()
                .map(|(name, levels)| (name.clone(), levels.clone()))
                .collect(),
            is_formula: true,
            response: Arc::new(Response {
                inverse: None,
                limits: None,
                ..Response::clone(&self.response)
            }),
            discovered: None,
            groups: None,
            ..self.clone()
        }
    }

    /// The parameters of its terms that no group has its own of.
    pub fn shared_parameters(&self) -> impl Iterator<Item = &Parameter> {
        let places = (self.size()..).zip(&self.parameters);
        places.filter(|(place, _)| self.own_name(*place).is_none()).map(|(_, parameter)| parameter)
    }

    /// The levels of its categorical columns, and of its groups.
    pub(super) fn all_levels(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.levels
            .iter()
            .chain(self.groups.as_ref().map(|groups| (&groups.column, &groups.levels)))
    }

    /// Each doubt about its groups once, with the levels that raise it.
    pub(super) fn group_doubts(&self, groups: &Groups) -> Vec<Diagnostic> {
        let mut doubts: Vec<(Diagnostic, Vec<&str>)> = Vec::new();
        let mut parameters = self.parameters.clone();
        for (level, member) in groups.levels.iter().zip(&groups.members) {
            for (place, parameter) in (self.size()..).zip(&mut parameters) {
                (parameter.value, parameter.std_error) =
                    (member.values[place], member.std_errors[place]);
                for doubt in parameter.warnings(self.is_formula) {
                    match doubts.iter_mut().find(|(known, _)| *known == doubt) {
                        Some((_, levels)) => levels.push(level),
                        None => doubts.push((doubt, vec![level])),
                    }
                }
            }
        }
        let line = |(doubt, levels): (Diagnostic, Vec<&str>)| {
            let (count, names) =
                (counted(levels.len(), "group"), listed(levels.into_iter().map(quoted)));
            doubt.reworded(format!("in {count} ({names}), {doubt}"))
        };
        doubts.into_iter().map(line).collect()
    }
}
