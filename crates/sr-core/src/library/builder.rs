//! Which candidate terms to build from a table's columns.

use std::ops::RangeInclusive;
use std::sync::Arc;

use sr_model::internal::{
    Binary, MAX_DEGREE, ParameterBounds, Term, Unary, Variable, parse, quoted, setting_error,
};
use sr_model::{Result, Table};

use super::candidates::{Candidates, FormSpace, Generation};
use super::formula::{check_constants, constants};
use super::parameters::with_parameters;
use super::units::UnitOptions;
use crate::settings::{Screening, distinct};

/// The most candidates in a library, the constant included.
const MAX_CANDIDATES: usize = 1_000_000;

/// The candidate terms of a fit. By default, all monomials up to degree 2.
///
/// Candidates are ordered: the constant, monomials by degree, functions, ratios, parsed terms,
/// generated terms, and terms with parameters.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Library {
    degree: usize,
    interactions: Option<usize>,
    functions: Vec<String>,
    ratios: bool,
    terms: Vec<String>,
    parameters: Vec<ParameterBounds>,
    depth: usize,
    screen: Option<Screening>,
    discovers: bool,
    formula: Option<String>,
    pub(crate) units: UnitOptions,
}

impl Default for Library {
    fn default() -> Self {
        Self {
            degree: 2,
            interactions: None,
            functions: Vec::new(),
            ratios: false,
            terms: Vec::new(),
            parameters: Vec::new(),
            depth: 0,
            screen: None,
            discovers: false,
            formula: None,
            units: UnitOptions::default(),
        }
    }
}

impl Library {
    /// All monomials up to degree 2.
    pub fn new() -> Self {
        Self::default()
    }

    /// All monomials of features and indicators up to this total degree; 0 for none.
    pub fn degree(mut self, degree: usize) -> Self {
        self.degree = degree;
        self
    }

    /// The most distinct variables in one monomial.
    pub fn interactions(mut self, variables: usize) -> Self {
        self.interactions = Some(variables);
        self
    }

    /// Adds f(x) of each numeric feature, for each named function of one argument.
    pub fn functions(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.functions.extend(names.into_iter().map(Into::into));
        self
    }

    /// Whether to add x/y and y/x of each pair of numeric features.
    pub fn ratios(mut self, ratios: bool) -> Self {
        self.ratios = ratios;
        self
    }

    /// Adds one candidate, such as `x/(1+x)`.
    pub fn term(mut self, expression: impl Into<String>) -> Self {
        self.terms.push(expression.into());
        self
    }

    /// Declares a nonlinear parameter within `bounds`, shared by all terms that name it.
    pub fn param(self, name: &str, bounds: RangeInclusive<f64>) -> Self {
        self.with_parameter(name, bounds, false)
    }

    /// The same for a positive parameter that is searched on a logarithmic scale.
    pub fn log_param(self, name: &str, bounds: RangeInclusive<f64>) -> Self {
        self.with_parameter(name, bounds, true)
    }

    fn with_parameter(mut self, name: &str, bounds: RangeInclusive<f64>, is_log: bool) -> Self {
        let (low, high) = bounds.into_inner();
        self.parameters.push(ParameterBounds { name: name.into(), low, high, logarithmic: is_log });
        self
    }

    /// Adds products of powers of the numeric features, and their combinations by operators nested
    /// up to `depth`, which is at most 3. The library is then screened. 0 adds none.
    pub fn expand(mut self, depth: usize) -> Self {
        self.depth = depth;
        self
    }

    /// Thins the library before the search. No model is then optimal.
    pub fn screen(mut self, screening: Screening) -> Self {
        self.screen = Some(screening);
        self
    }

    /// Whether to search all forms of the features, with constants inside them. The best models of
    /// the candidates are then among the rivals, and [`functions`](Self::functions) names those that
    /// a form may have, which may be `min` and `max` too. No model is then optimal.
    pub fn discover(mut self, discover: bool) -> Self {
        self.discovers = discover;
        self
    }

    /// Fits just this `expression`, such as `Vm*conc/(K+conc)`, in place of any candidates. Each name that
    /// is no column is a constant, and needs no start. [`param`](Self::param) may bound one.
    pub fn formula(mut self, expression: impl Into<String>) -> Self {
        self.formula = Some(expression.into());
        self
    }

    /// Gives a column its physical `unit`, such as `m/s^2` or `kPa`. The target and every numeric feature
    /// then need one. Only sound terms are candidates, and [constants have units](sr_model::Model::unit).
    pub fn unit(mut self, column: impl Into<String>, unit: impl Into<String>) -> Self {
        self.units.given.push((column.into(), unit.into()));
        self
    }

    /// Whether a file's row of units gives those that [`unit`](Self::unit) does not.
    pub fn file_units(mut self, uses: bool) -> Self {
        self.units.from_table = uses;
        self
    }

    /// Whether every constant must be without a dimension, so that each term has that of the target.
    pub fn dimensionless(mut self, dimensionless: bool) -> Self {
        self.units.are_constants_pure = dimensionless;
        self
    }

    #[doc(hidden)]
    pub fn is_just_formula(&self) -> bool {
        self.formula.is_some() && self.terms.is_empty()
    }

    /// Refuses whatever would add candidates to a formula.
    fn check_alone(&self) -> Result<()> {
        let others = [
            ("discover", self.discovers),
            ("term", !self.terms.is_empty()),
            ("functions", !self.functions.is_empty()),
            ("ratios", self.ratios),
            ("expand", self.depth > 0),
            ("screen", self.screen.is_some()),
        ];
        match others.into_iter().find(|(_, is_given)| *is_given) {
            Some((setting, _)) => Err(setting_error(
                setting,
                "a formula is fitted as it is written, with no search of terms",
            )),
            None => Ok(()),
        }
    }

    #[doc(hidden)]
    pub fn discovers(&self) -> bool {
        self.discovers
    }

    /// The forms over `variables`, if they are searched.
    fn form_space(&self, variables: &[Variable]) -> Result<Option<FormSpace>> {
        if !self.discovers {
            return Ok(None);
        }
        let extremes = distinct(self.functions.iter().filter_map(|name| extreme(name)));
        let functions =
            (!self.functions.is_empty()).then(|| self.parsed_functions()).transpose()?;
        FormSpace::new(variables, functions, extremes).map(Some)
    }

    /// Whether its candidates can be listed, and have no parameters.
    #[doc(hidden)]
    pub fn is_fixed_and_linear(&self) -> bool {
        self.parameters.is_empty()
            && self.depth == 0
            && self.screen.is_none()
            && !self.discovers
            && self.formula.is_none()
    }

    /// How terms over `variables` are generated and screened, if they are.
    fn generation(&self, variables: &[Variable]) -> Result<Option<Generation>> {
        if self.depth == 0 && self.screen.is_none() {
            return Ok(None);
        }
        let screening = self.screen.unwrap_or_default();
        Generation::new(self.depth, screening, variables, self.parsed_functions()?).map(Some)
    }

    #[doc(hidden)]
    pub fn monomial_degree(&self) -> usize {
        self.degree
    }

    pub(crate) fn reads_numeric_features(&self) -> bool {
        self.formula.is_none()
            && (self.degree > 0
                || self.depth > 0
                || self.ratios
                || !self.functions.is_empty()
                || self.discovers)
    }

    pub(crate) fn reads_categorical_features(&self) -> bool {
        self.degree > 0 || self.discovers
    }

    #[doc(hidden)]
    pub fn parsed_terms(&self, table: &Table<'_>) -> Result<Vec<Term>> {
        let pi_is_column = table.position("pi").is_some();
        if let Some(text) = &self.formula {
            self.check_alone()?;
            let formula =
                parse(text, pi_is_column).map_err(|message| setting_error("formula", message))?;
            let undeclared = |name: &str| {
                (table.position(name).is_none()
                    && self.parameters.iter().all(|bounds| *bounds.name != *name))
                .then_some(0.0)
            };
            let formula = with_parameters(
                vec![formula.with_parameters(&undeclared)],
                &self.parameters,
                table,
            )?;
            return formula.iter().try_for_each(check_constants).map(|()| formula);
        }
        let parsed = self.terms.iter().map(|text| parse(text, pi_is_column));
        let parsed =
            parsed.collect::<Result<_, _>>().map_err(|message| setting_error("term", message))?;
        with_parameters(parsed, &self.parameters, table)
    }

    /// The candidates over `variables`. `written` are its parsed terms.
    #[doc(hidden)]
    pub fn candidates(&self, variables: &[Variable], written: Vec<Term>) -> Result<Candidates> {
        if let (Some(_), [formula]) = (&self.formula, &written[..]) {
            let parameters = constants(formula, &self.parameters);
            return Ok(Candidates {
                formula: Some(formula.clone()),
                parameters,
                ..Candidates::of(vec![Term::ONE])
            });
        }
        let (plain, parametric): (Vec<Term>, Vec<Term>) =
            written.into_iter().partition(|term| term.parameters().is_empty());
        let (parametric, parameters) = (distinct(parametric), self.parameters.clone());
        let generation = self.generation(variables)?;
        let forms = self.form_space(variables)?;
        let terms = self.plain_terms(variables, plain)?;
        let features = if self.units.are_given() { variables.to_vec() } else { Vec::new() };
        Ok(Candidates {
            parametric,
            parameters,
            generation,
            forms,
            features,
            ..Candidates::of(terms)
        })
    }

    /// The constant, then every candidate over `variables`, then those of `parsed` that are new.
    fn plain_terms(&self, variables: &[Variable], parsed: Vec<Term>) -> Result<Vec<Term>> {
        let functions = self.parsed_functions()?;
        let is_numeric = |variable: &&Variable| !matches!(variable, Variable::Indicator { .. });
        let numeric = || variables.iter().filter(is_numeric).cloned().map(Term::Variable);
        let (features, mut count) = (numeric().count() as f64, 0.0);
        for (setting, more) in [
            ("degree", self.count_monomials(variables)?),
            ("functions", features * functions.len() as f64),
            ("ratios", f64::from(self.ratios) * features * (features - 1.0)),
            ("term", parsed.len() as f64),
        ] {
            count += more;
            if count > MAX_CANDIDATES as f64 {
                let message = format!(
                    "the library would have more than {MAX_CANDIDATES} candidates; ask for fewer terms or features"
                );
                return Err(setting_error(setting, message));
            }
        }

        let mut terms = Vec::with_capacity(count as usize);
        self.add_monomials(variables, &mut terms);
        for function in functions {
            terms.extend(numeric().map(|x| Term::unary(function, x)));
        }
        for x in numeric().filter(|_| self.ratios) {
            let others = numeric().filter(|y| *y != x);
            terms.extend(others.map(|y| Term::binary(Binary::Div, x.clone(), y)));
        }
        for term in parsed {
            let term = in_library_order(&term, variables).unwrap_or(term);
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        Ok(terms)
    }

    pub(super) fn parsed_functions(&self) -> Result<Vec<Unary>> {
        let unknown = |name: &str| {
            let known: Vec<_> = Unary::ALL.iter().map(|function| function.name()).collect();
            let message = format!(
                "{} is not one of {}, or with discover min or max",
                quoted(name),
                known.join(", ")
            );
            setting_error("functions", message)
        };
        let functions = self
            .functions
            .iter()
            .filter(|name| !(self.discovers && extreme(name).is_some()))
            .map(|name| Unary::named(name).ok_or_else(|| unknown(name)));
        functions.collect::<Result<Vec<_>>>().map(distinct)
    }

    /// How many monomials there are, the constant included, or some number past the limit.
    fn count_monomials(&self, variables: &[Variable]) -> Result<f64> {
        if self.degree > MAX_DEGREE {
            let message = format!("{} is more than {MAX_DEGREE}", self.degree);
            return Err(setting_error("degree", message));
        }
        if self.interactions == Some(0) {
            return Err(setting_error("interactions", "must be at least 1"));
        }
        // By degree, and then by the number of distinct variables.
        let most_distinct = self.interactions.unwrap_or(self.degree).min(self.degree);
        let mut counts = vec![vec![0.0; most_distinct + 1]; self.degree + 1];
        counts[0][0] = 1.0;
        let mut total = 1.0;
        for rivals in variables.chunk_by(exclude_each_other) {
            let highest = if exclude_each_other(&rivals[0], &rivals[0]) { 1 } else { self.degree };
            for degree in (1..=self.degree).rev() {
                for distinct in 1..=most_distinct {
                    let without = &counts[degree.saturating_sub(highest)..degree];
                    let parents: f64 = without.iter().map(|counts| counts[distinct - 1]).sum();
                    let more = rivals.len() as f64 * parents;
                    counts[degree][distinct] += more;
                    total += more;
                }
            }
            if total > MAX_CANDIDATES as f64 {
                break;
            }
        }
        Ok(total)
    }

    /// Adds the constant, and then the monomials by degree.
    fn add_monomials(&self, variables: &[Variable], terms: &mut Vec<Term>) {
        terms.push(Term::ONE);
        // Monomials share their parts, which saves most of a wide library's time and memory.
        let powers_of = |variable| {
            let power = |power| Arc::new(Term::monomial(&vec![variable; power]));
            (1..=self.degree).map(power).collect::<Vec<_>>()
        };
        let powers: Vec<_> = variables.iter().map(powers_of).collect();
        let mut previous = vec![Monomial { head: None, last: 0, power: 0, distinct: 0 }];
        for _ in 0..self.degree {
            let (first_parent, mut current) = (terms.len() - previous.len(), Vec::new());
            for (position, parent) in (first_parent..).zip(&previous) {
                let whole = (parent.power > 0).then(|| Arc::new(terms[position].clone()));
                for (last, variable) in variables.iter().enumerate().skip(parent.last) {
                    let child = if last == parent.last && parent.power > 0 {
                        Monomial { power: parent.power + 1, ..parent.clone() }
                    } else {
                        let distinct = parent.distinct + 1;
                        Monomial { head: whole.clone(), last, power: 1, distinct }
                    };
                    if self.interactions.is_some_and(|most| child.distinct > most) {
                        break;
                    }
                    if parent.power == 0 || !exclude_each_other(&variables[parent.last], variable) {
                        let tail = powers[last][child.power - 1].clone();
                        terms.push(match &child.head {
                            Some(head) => Term::Binary(Binary::Mul, head.clone(), tail),
                            None => Term::clone(&tail),
                        });
                        current.push(child);
                    }
                }
            }
            previous = current;
        }
    }
}

fn extreme(name: &str) -> Option<Binary> {
    Binary::named(name).filter(|function| matches!(function, Binary::Min | Binary::Max))
}

/// `head` times a power of the variable at `last`.
#[derive(Clone)]
struct Monomial {
    head: Option<Arc<Term>>,
    last: usize,
    power: usize,
    /// The number of distinct variables.
    distinct: usize,
}

/// An indicator's square is itself, and two of one column multiply to zero.
fn exclude_each_other(a: &Variable, b: &Variable) -> bool {
    matches!(b, Variable::Indicator { .. }) && a.column() == b.column()
}

/// `y*x*x` as the library writes it: `x^2*y`.
fn in_library_order(term: &Term, variables: &[Variable]) -> Option<Term> {
    let mut factors = term.factors()?;
    let place = |factor| variables.iter().position(|variable| variable == factor);
    factors.sort_by_cached_key(|&factor| (place(factor).unwrap_or(usize::MAX), factor.to_string()));
    Some(Term::monomial(&factors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn monomials_are_counted_as_they_are_built() {
        let level = |column: &str, level: &str| Variable::Indicator {
            column: column.into(),
            level: level.into(),
        };
        let lag = |lag| Variable::Lag { column: "y".into(), lag };
        let variables = [lag(1), lag(2), level("c", "p"), level("c", "q"), level("d", "p"), lag(3)];
        for (degree, interactions) in
            (0..6).flat_map(|degree| (1..7).map(move |most| (degree, most)))
        {
            let library = Library::new().degree(degree).interactions(interactions);
            let built = library.plain_terms(&variables, Vec::new()).unwrap().len();
            assert_eq!(library.count_monomials(&variables).unwrap(), built as f64);
        }
    }
}
