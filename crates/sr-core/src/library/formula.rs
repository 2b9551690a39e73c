//! A formula that is fitted as it is written. Each name in it that is no column is a constant.

use sr_model::internal::{Binary, ParameterBounds, Term, Unary, nearest, quoted, setting_error};
use sr_model::{Diagnostic, Result, diagnostic};

use crate::settings::distinct;

const MOST_CONSTANTS: usize = 64;
const NEARLY_A_COLUMN: f64 = 0.75;

/// Refuses a formula with no constant, or too many.
pub(super) fn check_constants(term: &Term) -> Result<()> {
    let message = match distinct(term.parameters()).len() {
        0 => "every name in it is a column, so there is no constant to fit".to_owned(),
        1..=MOST_CONSTANTS => return Ok(()),
        count => format!("it has {count} constants, and at most {MOST_CONSTANTS} are allowed"),
    };
    Err(setting_error("formula", message))
}

/// The constants of `formula` in their order, with the bounds of those that are `declared`.
pub(super) fn constants(formula: &Term, declared: &[ParameterBounds]) -> Vec<ParameterBounds> {
    let bounds = |name: &str| {
        declared
            .iter()
            .find(|bounds| *bounds.name == *name)
            .cloned()
            .unwrap_or_else(|| ParameterBounds::unbounded(name.into()))
    };
    distinct(formula.parameters()).into_iter().map(bounds).collect()
}

/// Warns of each constant of `formula` that may be a slip for a column. `T0` beside `T` is none.
pub(crate) fn similar_names(formula: &Term, columns: &[&str]) -> Vec<Diagnostic> {
    let warning = |name: &str| {
        let (likeness, column) = nearest(name, columns.iter().copied())?;
        let is_subscripted = formula.reads(column)
            && name.strip_prefix(column).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        (likeness >= NEARLY_A_COLUMN && !is_subscripted).then(|| {
            let (name, column) = (quoted(name), quoted(column));
            diagnostic!(SimilarName, "{name} is no column, and so is fitted as a constant; did you mean the column {column}?")
        })
    };
    let mut warnings: Vec<Diagnostic> =
        distinct(formula.parameters()).into_iter().filter_map(warning).collect();
    if formula.parameters().contains(&"e") && formula.to_string().contains("e^") {
        warnings.push(diagnostic!(
            SimilarName,
            "\"e\" is fitted as a constant; write exp(…) for a power of Euler's number"
        ));
    }
    if formula.variables().is_empty() {
        let columns = sr_model::internal::listed(columns.iter().copied().map(quoted));
        warnings.push(diagnostic!(
            SimilarName,
            "the formula names no column, and so is one number; there are {columns}"
        ));
    }
    warnings
}

/// A formula as Σ constant·term + offset, where no term and not the offset has one of those constants.
pub(crate) struct Separated {
    /// The place of each linear constant among all, and its term.
    pub(crate) linear: Vec<(usize, Term)>,
    pub(crate) offset: Option<Term>,
}

/// The slope and the rest of `term`, if it is affine in the parameter `name`. `None` stands for zero.
fn affine(term: &Term, name: &str) -> Option<[Option<Term>; 2]> {
    let has_it = |term: &Term| term.parameters().contains(&name);
    let negated = |term: Term| Term::unary(Unary::Neg, term);
    Some(match term {
        _ if !has_it(term) => [None, Some(term.clone())],
        Term::Parameter(..) => [Some(Term::ONE), None],
        Term::Unary(Unary::Neg, x) => affine(x, name)?.map(|part| part.map(negated)),
        Term::Binary(function @ (Binary::Add | Binary::Sub), a, b) => {
            let ([a, c], [b, d]) = (affine(a, name)?, affine(b, name)?);
            [(a, b), (c, d)].map(|parts| match parts {
                (Some(a), Some(b)) => Some(Term::binary(*function, a, b)),
                (None, Some(b)) if *function == Binary::Sub => Some(negated(b)),
                (a, b) => a.or(b),
            })
        }
        Term::Binary(Binary::Mul, a, b) if !has_it(b) => {
            affine(a, name)?.map(|part| Some(part?.times(b)))
        }
        Term::Binary(Binary::Mul, a, b) if !has_it(a) => {
            affine(b, name)?.map(|part| Some(Term::clone(a).times(&part?)))
        }
        Term::Binary(Binary::Div, a, b) if !has_it(b) => {
            affine(a, name)?.map(|part| Some(part?.over(Term::clone(b))))
        }
        _ => return None,
    })
}

impl Separated {
    /// Takes as many of the unbounded `constants` of `formula` as are linear together, the first ones first.
    pub(crate) fn new(formula: &Term, constants: &[ParameterBounds]) -> Self {
        let mut separated = Self { linear: Vec::new(), offset: Some(formula.clone()) };
        for (place, ParameterBounds { name, .. }) in
            constants.iter().enumerate().filter(|(_, bounds)| bounds.low.is_infinite())
        {
            let is_inside =
                separated.linear.iter().any(|(_, term)| term.parameters().contains(&&**name));
            if let Some([Some(slope), rest]) = separated
                .offset
                .as_ref()
                .filter(|_| !is_inside)
                .and_then(|offset| affine(offset, name))
                && !separated
                    .linear
                    .iter()
                    .any(|(known, _)| slope.parameters().contains(&&*constants[*known].name))
            {
                separated.linear.push((place, slope));
                separated.offset = rest;
            }
        }
        separated
    }
}
