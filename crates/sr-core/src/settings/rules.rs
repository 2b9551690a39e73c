//! The rules on terms and their coefficients, as they are written.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use sr_model::Result;
use sr_model::internal::{listed, quoted, setting_error, shortest};

/// What is known of an equation before the fit. The search keeps to it, so an optimal model is the
/// best of those that the rules admit.
///
/// Terms are named as they print, in any order of factors, and must be candidates. The rules are
/// checked when they are used.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Rules {
    /// Each with the one output whose equation it is for, if it is not for all.
    list: Vec<(Option<String>, Rule<String>)>,
}

/// Sends rules to a worker, so that serde is no part of their API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Rules")]
pub(super) struct SentRules {
    list: Vec<(Option<String>, Rule<String>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Rule<T> {
    Force(T),
    Forbid(T),
    Positive(T),
    Negative(T),
    Bound(T, [f64; 2]),
    Fix(T, f64),
    Together(Vec<T>),
    AtMost(usize, Vec<T>),
    Hierarchy,
    MaxComplexity(u32),
    /// A column, and the sign of the slope along it.
    Monotone(String, f64),
    Response([f64; 2]),
}

fn texts(terms: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    terms.into_iter().map(Into::into).collect()
}

/// The first of each set of equal `items`, in their order.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl Rules {
    /// No rules.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, rule: Rule<String>) -> Self {
        self.list.push((None, rule));
        self
    }

    /// Every model has this term.
    pub fn force(self, term: impl Into<String>) -> Self {
        self.with(Rule::Force(term.into()))
    }

    /// No model has this term.
    pub fn forbid(self, term: impl Into<String>) -> Self {
        self.with(Rule::Forbid(term.into()))
    }

    /// A model that has this term is admissible only if its fitted coefficient is above 0.
    pub fn positive(self, term: impl Into<String>) -> Self {
        self.with(Rule::Positive(term.into()))
    }

    /// The same for a coefficient below 0.
    pub fn negative(self, term: impl Into<String>) -> Self {
        self.with(Rule::Negative(term.into()))
    }

    /// A model that has this term is fitted with its coefficient within `bounds`, of which either
    /// may be infinite.
    pub fn bound(self, term: impl Into<String>, bounds: RangeInclusive<f64>) -> Self {
        self.with(Rule::Bound(term.into(), bounds.into_inner().into()))
    }

    /// Every model has this term, with this coefficient.
    pub fn fix(self, term: impl Into<String>, coefficient: f64) -> Self {
        self.with(Rule::Fix(term.into(), coefficient))
    }

    /// A model has all of these terms, or none.
    pub fn together(self, terms: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(Rule::Together(texts(terms)))
    }

    /// A model has no more than `count` of these terms.
    pub fn at_most(self, count: usize, terms: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(Rule::AtMost(count, texts(terms)))
    }

    /// A model that has a monomial has every monomial that divides it, but need not have the constant.
    pub fn hierarchy(self) -> Self {
        self.with(Rule::Hierarchy)
    }

    /// No model's [complexity](sr_model::Model::complexity) is above this.
    pub fn max_complexity(self, complexity: u32) -> Self {
        self.with(Rule::MaxComplexity(complexity))
    }

    /// The prediction never falls as this column rises, anywhere within the fitted ranges. It is
    /// checked at some thousands of points, as [`Report::rules`](crate::Report::rules) says.
    pub fn increasing(self, column: impl Into<String>) -> Self {
        self.with(Rule::Monotone(column.into(), 1.0))
    }

    /// The same for a prediction that never rises.
    pub fn decreasing(self, column: impl Into<String>) -> Self {
        self.with(Rule::Monotone(column.into(), -1.0))
    }

    /// The same for a prediction that stays within `bounds`, of which either may be infinite.
    pub fn response(self, bounds: RangeInclusive<f64>) -> Self {
        self.with(Rule::Response(bounds.into_inner().into()))
    }

    /// Those of the equation of `output`, one of `outputs`. `column` gives the table's spelling of a name.
    pub(crate) fn of_equation(
        &self,
        output: &str,
        outputs: &[String],
        column: impl Fn(&str) -> String,
    ) -> Result<Vec<&Rule<String>>> {
        let mut rules = Vec::new();
        for (named, rule) in &self.list {
            if let Some(named) = named.as_ref().filter(|named| !outputs.contains(&column(named))) {
                let known = listed(outputs.iter().map(|output| quoted(output)));
                let message = format!("{} has no equation; only {known}", quoted(named));
                return Err(setting_error(rule.setting(), message));
            }
            if named.as_ref().is_none_or(|named| column(named) == output) {
                rules.push(rule);
            }
        }
        Ok(rules)
    }

    pub(crate) fn limit_shape(&self) -> bool {
        self.list.iter().any(|(_, rule)| rule.limits_shape())
    }

    /// Adds all of `rules`.
    pub fn and(mut self, rules: Self) -> Self {
        self.list.extend(rules.list);
        self
    }

    /// Adds `rules` for the equation of one output or state alone.
    pub fn equation(mut self, output: impl Into<String>, rules: Self) -> Self {
        let output = output.into();
        for (inner, rule) in rules.list {
            self.list.push((inner.or(Some(output.clone())), rule));
        }
        self
    }
}

impl<T> Rule<T> {
    /// Its flag.
    pub(crate) fn setting(&self) -> &'static str {
        match self {
            Self::Force(_) => "force",
            Self::Forbid(_) => "forbid",
            Self::Positive(_) => "positive",
            Self::Negative(_) => "negative",
            Self::Bound(..) => "bound",
            Self::Fix(..) => "fix",
            Self::Together(_) => "together",
            Self::AtMost(..) => "at-most",
            Self::Hierarchy => "hierarchy",
            Self::MaxComplexity(_) => "max-complexity",
            Self::Monotone(_, 0.0..) => "increasing",
            Self::Monotone(..) => "decreasing",
            Self::Response(_) => "response",
        }
    }

    pub(crate) fn limits_shape(&self) -> bool {
        matches!(self, Self::Monotone(..) | Self::Response(_))
    }

    pub(crate) fn terms(&self) -> &[T] {
        match self {
            Self::Force(term)
            | Self::Forbid(term)
            | Self::Positive(term)
            | Self::Negative(term)
            | Self::Bound(term, _)
            | Self::Fix(term, _) => std::slice::from_ref(term),
            Self::Together(terms) | Self::AtMost(_, terms) => terms,
            Self::Hierarchy | Self::MaxComplexity(_) | Self::Monotone(..) | Self::Response(_) => {
                &[]
            }
        }
    }

    /// What it says of its term's coefficient.
    pub(crate) fn limits(&self) -> Option<Limits> {
        let none = Limits::NONE;
        Some(match *self {
            Self::Positive(_) => Limits { sign: 1.0, ..none },
            Self::Negative(_) => Limits { sign: -1.0, ..none },
            Self::Bound(_, bounds) => Limits { bounds, ..none },
            Self::Fix(_, value) => Limits { bounds: [value; 2], ..none },
            _ => return None,
        })
    }

    /// The same rule on what `find` makes of its terms. A group holds each once.
    pub(crate) fn resolved<U: PartialEq>(&self, find: impl Fn(&T) -> Result<U>) -> Result<Rule<U>> {
        let all = |terms: &[T]| terms.iter().map(&find).collect::<Result<Vec<U>>>().map(distinct);
        Ok(match self {
            Self::Force(term) => Rule::Force(find(term)?),
            Self::Forbid(term) => Rule::Forbid(find(term)?),
            Self::Positive(term) => Rule::Positive(find(term)?),
            Self::Negative(term) => Rule::Negative(find(term)?),
            Self::Bound(term, bounds) => Rule::Bound(find(term)?, *bounds),
            Self::Fix(term, value) => Rule::Fix(find(term)?, *value),
            Self::Together(terms) => Rule::Together(all(terms)?),
            Self::AtMost(count, terms) => Rule::AtMost(*count, all(terms)?),
            Self::Hierarchy => Rule::Hierarchy,
            Self::MaxComplexity(most) => Rule::MaxComplexity(*most),
            Self::Monotone(column, sign) => Rule::Monotone(column.clone(), *sign),
            Self::Response(bounds) => Rule::Response(*bounds),
        })
    }
}

impl<T: fmt::Display> fmt::Display for Rule<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let setting = self.setting();
        let terms = listed(self.terms().iter().map(|term| quoted(&term.to_string())));
        match self {
            Self::Bound(_, [low, high]) => {
                write!(f, "{setting} {terms} to {}..{}", shortest(*low), shortest(*high))
            }
            Self::Fix(_, value) => write!(f, "{setting} {terms} at {}", shortest(*value)),
            Self::AtMost(count, _) => write!(f, "{setting} {count} of {terms}"),
            Self::Hierarchy => f.write_str(setting),
            Self::Monotone(column, _) => write!(f, "{setting} in {}", quoted(column)),
            Self::Response([low, high]) => {
                write!(f, "{setting} within {}..{}", shortest(*low), shortest(*high))
            }
            Self::MaxComplexity(most) => write!(f, "{setting} {most}"),
            _ => write!(f, "{setting} {terms}"),
        }
    }
}

/// What is known of one raw coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// The least and the greatest value.
    pub bounds: [f64; 2],
    /// 1 or -1 for the sign that the fit must give it, or 0.
    pub(crate) sign: f64,
}

impl Limits {
    /// No limits.
    pub const NONE: Self = Self { bounds: [f64::NEG_INFINITY, f64::INFINITY], sign: 0.0 };

    pub(crate) fn and(self, other: Self) -> Self {
        let bounds = [self.bounds[0].max(other.bounds[0]), self.bounds[1].min(other.bounds[1])];
        Self { bounds, sign: if self.sign == 0.0 { other.sign } else { self.sign } }
    }

    pub(crate) fn excludes(self, other: Self) -> bool {
        let both = self.and(other);
        self.sign * other.sign < 0.0 || !both.bounds.into_iter().any(|end| both.hold_for(end))
    }

    pub(crate) fn hold_for(self, value: f64) -> bool {
        (self.bounds[0]..=self.bounds[1]).contains(&value) && self.has_sign_of(value)
    }

    /// Whether `value` has the sign that is asked for, if any is.
    pub fn has_sign_of(self, value: f64) -> bool {
        self.sign == 0.0 || self.sign * value > 0.0
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.bounds[0] == self.bounds[1]
    }

    /// The same for a coefficient that the positive `unit` turns into the raw one.
    pub fn in_units_of(self, unit: f64) -> Self {
        let converted = |end: f64| if end == 0.0 || end.is_infinite() { end } else { end / unit };
        Self { bounds: self.bounds.map(converted), ..self }
    }
}
