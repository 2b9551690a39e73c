//! The flags of rules.

use std::ops::RangeInclusive;

use clap::Args;
use sr_engine::Rules;

/// Each value may begin with `OUTPUT:`, and then holds for that equation alone.
#[derive(Args)]
#[command(
    next_help_heading = "Prior knowledge (repeatable; begin a value with OUTPUT: for one equation)"
)]
pub struct RuleOptions {
    /// A term of every model
    #[arg(long, value_name = "T", allow_hyphen_values = true, value_parser = scoped(|term| Ok(Rules::new().force(term))))]
    force: Vec<Rules>,
    /// A term of no model
    #[arg(long, value_name = "T", allow_hyphen_values = true, value_parser = scoped(|term| Ok(Rules::new().forbid(term))))]
    forbid: Vec<Rules>,
    /// Admit a model with this term only if its coefficient is above 0
    #[arg(long, value_name = "T", allow_hyphen_values = true, value_parser = scoped(|term| Ok(Rules::new().positive(term))))]
    positive: Vec<Rules>,
    /// The same for a coefficient below 0
    #[arg(long, value_name = "T", allow_hyphen_values = true, value_parser = scoped(|term| Ok(Rules::new().negative(term))))]
    negative: Vec<Rules>,
    /// Fit this term's coefficient within bounds, of which one may be left out
    #[arg(long, value_name = "T=LO..HI", allow_hyphen_values = true, value_parser = scoped(bound))]
    bound: Vec<Rules>,
    /// A term of every model, and its coefficient
    #[arg(long, value_name = "T=VALUE", allow_hyphen_values = true, value_parser = scoped(fix))]
    fix: Vec<Rules>,
    /// Terms of which a model has all or none
    #[arg(long, value_name = "T,U", allow_hyphen_values = true, value_parser = scoped(|list| Ok(Rules::new().together(terms(list)))))]
    together: Vec<Rules>,
    /// Terms of which a model has no more than N
    #[arg(long, value_name = "T,U=N", allow_hyphen_values = true, value_parser = scoped(at_most))]
    at_most: Vec<Rules>,
    /// A monomial comes only with all that divide it, in every equation or in this one
    #[arg(long, value_name = "OUTPUT", num_args = 0..=1, require_equals = true, default_missing_value = "", value_parser = hierarchy)]
    hierarchy: Vec<Rules>,
    /// The most that the terms' complexities may add up to
    #[arg(long, value_name = "N", value_parser = scoped(max_complexity))]
    max_complexity: Vec<Rules>,
    /// The prediction never falls as this column rises, within the fitted ranges
    #[arg(long, value_name = "COL", value_parser = |column: &str| Parsed::Ok(Rules::new().increasing(column)))]
    increasing: Vec<Rules>,
    /// The same for a prediction that never rises
    #[arg(long, value_name = "COL", value_parser = |column: &str| Parsed::Ok(Rules::new().decreasing(column)))]
    decreasing: Vec<Rules>,
    /// The prediction stays within these bounds there, of which one may be left out
    #[arg(long, value_name = "LO..HI", allow_hyphen_values = true, value_parser = response)]
    response: Vec<Rules>,
}

impl RuleOptions {
    pub fn rules(&self) -> Rules {
        let all = [
            &self.force,
            &self.forbid,
            &self.positive,
            &self.negative,
            &self.bound,
            &self.fix,
            &self.together,
            &self.at_most,
            &self.hierarchy,
            &self.max_complexity,
            &self.increasing,
            &self.decreasing,
            &self.response,
        ];
        all.into_iter().flatten().cloned().fold(Rules::new(), Rules::and)
    }
}

type Parsed = Result<Rules, &'static str>;

/// Splits `text` at each `mark` that stands outside backticks and brackets.
fn parts(text: &str, mark: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut depth) = (false, 0);
    text.split(move |c| {
        is_quoted ^= c == '`';
        depth += i32::from(!is_quoted) * (i32::from(c == '(') - i32::from(c == ')'));
        c == mark && !is_quoted && depth == 0
    })
}

pub fn terms(list: &str) -> impl Iterator<Item = &str> {
    parts(list, ',').map(str::trim)
}

fn for_output(output: &str, rules: Rules) -> Rules {
    let name = output.trim();
    let bare = name.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    Rules::new().equation(bare.map_or(name.to_owned(), |bare| bare.replace("``", "`")), rules)
}

fn scoped(rule: fn(&str) -> Parsed) -> impl Fn(&str) -> Parsed + Clone {
    move |text| match parts(text, ':').next().filter(|first| first.len() < text.len()) {
        Some(output) => Ok(for_output(output, rule(&text[output.len() + 1..])?)),
        None => rule(text),
    }
}

fn hierarchy(output: &str) -> Parsed {
    let rules = Rules::new().hierarchy();
    Ok(if output.is_empty() { rules } else { for_output(output, rules) })
}

fn max_complexity(text: &str) -> Parsed {
    Ok(Rules::new().max_complexity(text.trim().parse().map_err(|_| "expected a whole number")?))
}

fn bound(text: &str) -> Parsed {
    const FORM: &str = "expected TERM=LO..HI, as in x=0..1, x=0.. or x=..1";
    let (term, range) = text.rsplit_once('=').ok_or(FORM)?;
    Ok(Rules::new().bound(term, open_range(range).ok_or(FORM)?))
}

fn response(text: &str) -> Parsed {
    Ok(Rules::new().response(open_range(text).ok_or("expected LO..HI, as in 0..1, 0.. or ..1")?))
}

/// `LO..HI`, of which either may be left out.
pub fn open_range(text: &str) -> Option<RangeInclusive<f64>> {
    let (low, high) = crate::values::ends(text)?;
    let end = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some(end(low, f64::NEG_INFINITY)?..=end(high, f64::INFINITY)?)
}

fn fix(text: &str) -> Parsed {
    const FORM: &str = "expected TERM=VALUE, as in t^2=-4.905";
    let (term, value) = text.rsplit_once('=').ok_or(FORM)?;
    Ok(Rules::new().fix(term, value.trim().parse().map_err(|_| FORM)?))
}

fn at_most(text: &str) -> Parsed {
    const FORM: &str = "expected TERMS=N, as in x,log(x),sqrt(x)=1";
    let (list, count) = text.rsplit_once('=').ok_or(FORM)?;
    Ok(Rules::new().at_most(count.trim().parse().map_err(|_| FORM)?, terms(list)))
}
