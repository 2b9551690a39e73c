//! LaTeX for a document: the equations rounded to their uncertainty, and a table of the constants.

use super::expression::signed;
use super::function::prefixed;
use super::latex::{Latex, equations, symbol, term, text};
use crate::model::Model;
use crate::model::digits::round_to;

/// Beyond these powers of ten, an estimate is written with a common factor.
const PLAIN_POWERS: std::ops::RangeInclusive<i32> = -4..=5;
const MOST_ERROR_DIGITS: i32 = 3;

struct Constant {
    /// Its term or its name.
    label: String,
    value: f64,
    error: f64,
    /// Those of a fitted value.
    digits: Option<usize>,
    /// After a space, or empty.
    unit: String,
}

impl Constant {
    fn rounded(&self) -> f64 {
        self.digits.map_or(self.value, |digits| round_to(self.value, digits))
    }

    /// The value and its standard error, as a rule to the same decimal place.
    fn estimate(&self) -> String {
        let (value, error) = (self.rounded(), self.error);
        let noted = |note: &str| format!(r"{}\ \text{{({note})}}", signed::<Latex>(value));
        let Some(digits) = self.digits else {
            return noted(if error == 0.0 { "fixed" } else { "on its bound" });
        };
        if !error.is_finite() {
            return noted("not determined");
        }
        let order = |number: f64| number.abs().log10().floor() as i32;
        let last_place = || order(self.value) + 1 - digits as i32;
        // Constants that cancel have digits far below their errors, and an exact fit has errors far
        // below its digits.
        if value == 0.0
            || error == 0.0
            || !(0..MOST_ERROR_DIGITS).contains(&(order(error) - last_place()))
        {
            return format!(
                r"{} \pm {}",
                signed::<Latex>(value),
                signed::<Latex>(round_to(error, 2))
            );
        }
        let leading = order(value).max(order(error));
        let power = if PLAIN_POWERS.contains(&leading) && last_place() <= 0 { 0 } else { leading };
        let decimals = (power - last_place()).max(0) as usize;
        // Moving the point in the text loses no digit.
        let [value, error] = [value, error].map(|number| {
            let text = format!("{number:e}");
            let (mantissa, exponent) = text.split_once('e').expect("the format has an exponent");
            let exponent: i32 = exponent.parse().expect("an exponent is whole");
            let moved: f64 = format!("{mantissa}e{}", exponent - power).parse().unwrap_or(f64::NAN);
            format!("{moved:.decimals$}")
        });
        match power {
            0 => format!(r"{value} \pm {error}"),
            _ => format!(r"\left({value} \pm {error}\right) \times 10^{{{power}}}"),
        }
    }
}

/// With its powers raised, and a dot for each product.
fn typeset_unit(unit: &str) -> String {
    let upright = |part: &str| if part.is_empty() { String::new() } else { text(part) };
    let power = |after: &str| {
        let end = match after.starts_with('(') {
            true => after.find(')').map_or(after.len(), |at| at + 1),
            false => after.find(['/', ')']).unwrap_or(after.len()),
        };
        let (exponent, rest) = after.split_at(end);
        let exponent = exponent.trim_matches(['(', ')']);
        let is_number = exponent.chars().all(|c| c.is_ascii_digit() || "-./".contains(c));
        format!(
            "{{}}^{{{}}}{}",
            if is_number { exponent.to_owned() } else { text(exponent) },
            upright(rest)
        )
    };
    let factor = |factor: &str| {
        let parts = factor.split('^').enumerate();
        String::from_iter(
            parts.map(|(place, part)| if place == 0 { upright(part) } else { power(part) }),
        )
    };
    Vec::from_iter(unit.split('*').map(factor)).join(r"{\cdot}")
}

fn constants(model: &Model) -> Vec<Constant> {
    let labels = model.terms.iter().map(|each| (term(model, each), each.to_string()));
    let of_terms =
        labels.zip(model.coefficients.iter().copied().zip(model.std_errors.iter().copied()));
    let of_parameters = (model.parameters.iter()).map(|parameter| {
        (
            (symbol(parameter.name()), parameter.name().to_owned()),
            (parameter.value, parameter.std_error),
        )
    });
    let constant = |(((label, name), (value, error)), digits): (((_, String), _), _)| {
        let unit = model
            .unit(&name)
            .filter(|&unit| unit != "1")
            .map(|unit| format!(r"\ {}", typeset_unit(unit)))
            .unwrap_or_default();
        Constant { label, value, error, digits, unit }
    };
    of_terms.chain(of_parameters).zip(model.digits_by_uncertainty()).map(constant).collect()
}

/// The constants that each group of `model` has of its own.
fn constants_of_groups(model: &Model) -> Vec<Constant> {
    let (mut all, levels) = (Vec::new(), model.groups.iter().flat_map(|groups| &groups.levels));
    for (level, member) in levels.zip(model.members()) {
        all.extend(constants(&member).into_iter().enumerate().filter_map(|(place, constant)| {
            let label = format!("{}_{{{}}}", symbol(model.own_name(place)?), text(level));
            Some(Constant { label, ..constant })
        }));
    }
    all
}

fn rows(heading: &str, constants: &[Constant]) -> Vec<String> {
    if constants.is_empty() {
        return Vec::new();
    }
    let row = |constant: &Constant| {
        format!(r"${}$ & ${}{}$ \\", constant.label, constant.estimate(), constant.unit)
    };
    let head = [format!(r"{heading} $\pm$ standard error \\"), r"\hline".to_owned()];
    head.into_iter().chain(constants.iter().map(row)).chain([r"\hline".to_owned()]).collect()
}

pub(super) fn fragment(models: &[Model]) -> String {
    let (mut rounded, mut lines) = (Vec::new(), Vec::new());
    for model in models {
        let constants = constants(&model.members().next().expect("a model is or has a member"));
        rounded.push(model.with_constants(constants.iter().map(Constant::rounded)));
        let shared =
            constants.into_iter().enumerate().filter(|(place, _)| model.own_name(*place).is_none());
        let (mut of_terms, mut of_parameters) = (Vec::new(), Vec::new());
        for (place, constant) in shared.skip(usize::from(model.is_formula)) {
            if place < model.size() { &mut of_terms } else { &mut of_parameters }.push(constant);
        }
        of_parameters.extend(constants_of_groups(model));
        let of = if models.len() > 1 {
            format!(" of ${}$", symbol(&model.target))
        } else {
            String::new()
        };
        lines.extend(rows(&format!("Term{of} & Coefficient"), &of_terms));
        lines.extend(rows(&format!("Parameter{of} & Value"), &of_parameters));
    }
    format!(
        r"\begin{{equation}}
{}\end{{equation}}

\begin{{tabular}}{{lr}}
  \hline
{}\end{{tabular}}
",
        equations(&rounded),
        prefixed("  ", lines)
    )
}

#[cfg(test)]
mod tests {
    use super::typeset_unit;

    #[test]
    fn the_powers_of_a_unit_are_raised() {
        assert_eq!(typeset_unit("W/kg^0.75"), r"\text{W/kg}{}^{0.75}");
        assert_eq!(
            typeset_unit("s^(1/3)/(K*m^2)"),
            r"\text{s}{}^{1/3}\text{/(K}{\cdot}\text{m}{}^{2}\text{)}"
        );
        assert_eq!(typeset_unit("%^$"), r"\text{\%}{}^{\text{\$}}");
    }
}
