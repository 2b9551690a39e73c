//! Checking a library's nonlinear parameters against its terms and the table.

use sr_model::internal::{
    ParameterBounds, Term, Variable, is_identifier, quoted, setting_error, suggestion,
};
use sr_model::{Result, Table};

const MAX_PARAMETERS: usize = 32;
const MAX_PARAMETRIC_TERMS: usize = 256;
/// Beyond this a range's width, or a step within it, would overflow.
const LARGEST_BOUND: f64 = 1e300;

fn objection(
    bounds: &ParameterBounds,
    earlier: &[ParameterBounds],
    table: &Table<'_>,
) -> Option<String> {
    let ParameterBounds { name, low, high, logarithmic } = bounds;
    let [least, greatest] = bounds.ends();
    Some(match () {
        _ if !is_identifier(name) || **name == *"pi" => "cannot be a parameter's name".to_owned(),
        _ if table.position(name).is_some() => {
            "is a column of the table; choose another name".to_owned()
        }
        _ if earlier.iter().any(|other| other.name == *name) => "is declared twice".to_owned(),
        _ if !(low.abs() <= LARGEST_BOUND && high.abs() <= LARGEST_BOUND) => {
            format!("needs bounds within ±{LARGEST_BOUND:e}, not {low:?}..{high:?}")
        }
        _ if *logarithmic && *low <= 0.0 => {
            format!("needs positive bounds for a log scale, not {low:?}..{high:?}")
        }
        _ if low >= high || least >= greatest => {
            format!(
                "has the empty range {low:?}..{high:?}; the lower bound comes first, and a fixed value belongs in the term"
            )
        }
        _ => return None,
    })
}

/// `terms`, with each name among `parameters` as a parameter.
pub(super) fn with_parameters(
    terms: Vec<Term>,
    parameters: &[ParameterBounds],
    table: &Table<'_>,
) -> Result<Vec<Term>> {
    if parameters.is_empty() {
        return Ok(terms);
    }
    let refuse = |message: String| Err(setting_error("param", message));
    if parameters.len() > MAX_PARAMETERS {
        let count = parameters.len();
        return refuse(format!(
            "there are {count} parameters, and at most {MAX_PARAMETERS} are allowed"
        ));
    }
    for (place, bounds) in parameters.iter().enumerate() {
        if let Some(objection) = objection(bounds, &parameters[..place], table) {
            return refuse(format!("{} {objection}", quoted(&bounds.name)));
        }
    }
    let names = || parameters.iter().map(|bounds| &*bounds.name);
    let value = |name: &str| names().any(|known| known == name).then_some(0.0);
    let terms: Vec<Term> = terms.iter().map(|term| term.with_parameters(&value)).collect();

    let mut written = terms.iter().flat_map(Term::variables).map(Variable::column);
    if let Some(name) = written.find(|name| table.position(name).is_none()) {
        let message = if value(name).is_some() {
            format!("the parameter {} has no lags or levels", quoted(name))
        } else {
            let hint = suggestion(name, names().chain(table.names())).unwrap_or_default();
            format!("{} is neither a column nor a parameter{hint}", quoted(name))
        };
        return Err(setting_error("term", message));
    }
    let used: Vec<Vec<&str>> =
        terms.iter().map(Term::parameters).filter(|names| !names.is_empty()).collect();
    if let Some(name) = names().find(|name| !used.iter().any(|list| list.contains(name))) {
        return refuse(format!("no term has the parameter {}", quoted(name)));
    }
    if used.len() > MAX_PARAMETRIC_TERMS {
        let message =
            format!("{} terms have parameters, and at most {MAX_PARAMETRIC_TERMS} may", used.len());
        return Err(setting_error("term", message));
    }
    Ok(terms)
}
