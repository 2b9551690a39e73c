//! Which candidate terms to build from a table's columns.

use crate::error::{Result, setting_error};
use crate::table::Table;
use crate::term::{Binary, MAX_DEGREE, Term, Unary, Variable, parse};
use crate::text::quoted;

/// The most candidates in a library, the constant included.
pub const MAX_CANDIDATES: usize = 8192;

/// The candidate terms of a fit. By default, all monomials up to degree 2.
///
/// Candidates are ordered: the constant, monomials by degree, functions, ratios, parsed terms.
#[derive(Clone, Debug)]
pub struct Library {
    degree: usize,
    interactions: Option<usize>,
    functions: Vec<String>,
    ratios: bool,
    terms: Vec<String>,
}

impl Default for Library {
    fn default() -> Self {
        Self {
            degree: 2,
            interactions: None,
            functions: Vec::new(),
            ratios: false,
            terms: Vec::new(),
        }
    }
}

impl Library {
    /// All monomials up to degree 2.
    pub fn new() -> Self {
        Self::default()
    }

    /// All monomials of features and indicators up to this total degree; 0 for none.
    #[must_use]
    pub fn degree(mut self, degree: usize) -> Self {
        self.degree = degree;
        self
    }

    /// The most distinct variables in one monomial.
    #[must_use]
    pub fn interactions(mut self, variables: usize) -> Self {
        self.interactions = Some(variables);
        self
    }

    /// Adds f(x) of each numeric feature, for each named function of one argument.
    #[must_use]
    pub fn functions(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.functions.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether to add x/y and y/x of each pair of numeric features.
    #[must_use]
    pub fn ratios(mut self, ratios: bool) -> Self {
        self.ratios = ratios;
        self
    }

    /// Adds one candidate, such as `x/(1+x)`.
    #[must_use]
    pub fn term(mut self, expression: impl Into<String>) -> Self {
        self.terms.push(expression.into());
        self
    }

    pub(super) fn reads_numeric_features(&self) -> bool {
        self.degree > 0 || self.ratios || !self.functions.is_empty()
    }

    pub(super) fn reads_categorical_features(&self) -> bool {
        self.degree > 0
    }

    pub(super) fn parsed_terms(&self, table: &Table<'_>) -> Result<Vec<Term>> {
        let pi_is_column = table.position("pi").is_some();
        let parsed = self.terms.iter().map(|text| parse(text, pi_is_column));
        parsed.collect::<Result<_, _>>().map_err(|message| setting_error("term", message))
    }

    /// The constant, then every candidate over `variables`, then those of `parsed` that are new.
    pub(super) fn expand(&self, variables: &[Variable], parsed: Vec<Term>) -> Result<Vec<Term>> {
        let mut terms = Candidates(vec![Term::ONE]);
        self.add_monomials(variables, &mut terms)?;
        let numeric = || {
            variables
                .iter()
                .filter(|v| !matches!(v, Variable::Indicator { .. }))
                .cloned()
                .map(Term::Variable)
        };
        for function in self.parsed_functions()? {
            numeric().try_for_each(|x| terms.push("functions", Term::unary(function, x)))?;
        }
        for x in numeric().filter(|_| self.ratios) {
            for y in numeric().filter(|y| *y != x) {
                terms.push("ratios", Term::binary(Binary::Div, x.clone(), y))?;
            }
        }
        for term in parsed {
            let term = in_library_order(&term, variables).unwrap_or(term);
            if !terms.0.contains(&term) {
                terms.push("term", term)?;
            }
        }
        Ok(terms.0)
    }

    fn parsed_functions(&self) -> Result<Vec<Unary>> {
        let mut functions = Vec::new();
        for name in &self.functions {
            let function = Unary::named(name).ok_or_else(|| {
                let known: Vec<_> = Unary::ALL.iter().map(|function| function.name()).collect();
                setting_error(
                    "functions",
                    format!("{} is not one of {}", quoted(name), known.join(", ")),
                )
            })?;
            if !functions.contains(&function) {
                functions.push(function);
            }
        }
        Ok(functions)
    }

    fn add_monomials(&self, variables: &[Variable], terms: &mut Candidates) -> Result<()> {
        if self.degree > MAX_DEGREE {
            return Err(setting_error(
                "degree",
                format!("{} is more than {MAX_DEGREE}", self.degree),
            ));
        }
        if self.interactions == Some(0) {
            return Err(setting_error("interactions", "must be at least 1"));
        }
        // Each monomial is its factors, the position of the last, and how many are distinct.
        let mut previous: Vec<(Vec<&Variable>, usize, usize)> = vec![(Vec::new(), 0, 0)];
        for _ in 0..self.degree {
            let mut current = Vec::new();
            for (factors, last, distinct) in &previous {
                for (position, variable) in variables.iter().enumerate().skip(*last) {
                    let distinct = distinct + usize::from(factors.last() != Some(&variable));
                    // An indicator's square is itself, and two of one column multiply to zero.
                    let idle = matches!(variable, Variable::Indicator { .. })
                        && factors
                            .last()
                            .is_some_and(|factor| factor.column() == variable.column());
                    if !idle && self.interactions.is_none_or(|most| distinct <= most) {
                        let factors = [factors.as_slice(), &[variable]].concat();
                        terms.push("degree", Term::monomial(&factors))?;
                        current.push((factors, position, distinct));
                    }
                }
            }
            previous = current;
        }
        Ok(())
    }
}

/// `y*x*x` as the library writes it: `x^2*y`.
fn in_library_order(term: &Term, variables: &[Variable]) -> Option<Term> {
    let mut factors = term.factors()?;
    factors.sort_by_cached_key(|&factor| {
        (
            variables.iter().position(|variable| variable == factor).unwrap_or(usize::MAX),
            factor.to_string(),
        )
    });
    Some(Term::monomial(&factors))
}

/// A list that stops at the limit, so that a huge library is refused before it is built.
struct Candidates(Vec<Term>);

impl Candidates {
    fn push(&mut self, setting: &'static str, term: Term) -> Result<()> {
        if self.0.len() == MAX_CANDIDATES {
            let message = format!(
                "the library would have more than {MAX_CANDIDATES} candidates; ask for fewer terms or features"
            );
            return Err(setting_error(setting, message));
        }
        self.0.push(term);
        Ok(())
    }
}
