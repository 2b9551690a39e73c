//! A script that builds the model in SymPy.

use std::collections::HashMap;

use super::expression::{Notation, Spelling, signed, summands};
use super::function::{Language, prefixed};
use super::names::{Names, lag_name};
use super::outcome;
use super::python::{Python, whole_power};
use crate::model::Model;
use crate::term::{Binary, Precedence, Term, Unary, Variable, shortest};

struct Sympy;

impl Notation for Sympy {
    const PI: &str = "sp.pi";

    // SymPy prints a plain float with 15 digits, in `lambdify` too.
    fn number(value: f64) -> Spelling {
        let digits = shortest(value);
        Spelling::call(match digits.contains(['.', 'e']) {
            true => format!("sp.Float(\"{digits}\", 17)"),
            false => format!("sp.Integer({digits})"),
        })
    }

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Abs => Spelling::call("sp.Abs($1)"),
            // Counts the steps of rounding to even: just after 1/2 + 2k, and at 3/2 + 2k.
            Rint => {
                Spelling::statement("sp.ceiling((2 * $1 - 1) / 4) + sp.floor((2 * $1 + 1) / 4)")
            }
            // `sp.cbrt` of a negative number is complex.
            Cbrt => Spelling::statement("sp.sign($1) * sp.cbrt(sp.Abs($1))"),
            Log10 => Spelling::call("sp.log($1, 10)"),
            Sign | Sqrt | Log | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh | Asin | Acos | Atan
            | Erf => Spelling::call(format!("sp.{}($1)", function.name())),
        }
    }

    fn binary(function: Binary, _: &Term, right: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => match right.whole_power() {
                Some(power) => whole_power(power),
                None => Spelling::power("$1**$2"),
            },
            Min => Spelling::call("sp.Min($1, $2)"),
            Max => Spelling::call("sp.Max($1, $2)"),
            Hypot => {
                Spelling::new("sp.sqrt($1**2 + $2**2)", Precedence::Atom, [Precedence::Atom; 2])
            }
            // SymPy leaves the origin undefined.
            Atan2 => Spelling::statement(
                "sp.Piecewise((0, sp.Eq($1, 0) & sp.Eq($2, 0)), (sp.atan2($1, $2), True))",
            ),
        }
    }
}

/// What `lambdify` calls the parts of an expression, where that is not SymPy's own name for them.
const LAMBDIFIED: [(&str, &str); 11] = [
    ("sp.sign(", "copysign"),
    ("sp.Abs(", "abs"),
    ("sp.ceiling(", "ceil"),
    ("sp.asin(", "arcsin"),
    ("sp.acos(", "arccos"),
    ("sp.atan(", "arctan"),
    ("sp.Min(", "min minimum amin reduce"),
    ("sp.Max(", "max maximum amax reduce"),
    ("sp.Piecewise(", "select logical_and equal arctan2 nan"),
    ("sp.pi", "pi"),
    ("**", "sqrt"),
];

/// Whether `lambdify` would take an argument of this `name` for a function or constant of the `code`.
fn shadows(name: &str, code: &str) -> bool {
    let is_alias = |(part, names): &(&str, &str)| {
        names.split(' ').any(|alias| alias == name) && code.contains(part)
    };
    code.contains(&format!("sp.{name}(")) || LAMBDIFIED.iter().any(is_alias)
}

/// Backticks keep a column apart from an indicator of the same name, and from a function of the `code`.
fn symbol_name(variable: &Variable, code: &str) -> String {
    match variable {
        Variable::Column(name) if shadows(name, code) => format!("`{name}`"),
        Variable::Column(name) if !name.starts_with("I(") && !name.starts_with('`') => {
            name.to_string()
        }
        _ => variable.to_string(),
    }
}

pub(super) fn script(models: &[Model], variables: &[&Variable]) -> String {
    let wanted = variables.iter().map(|variable| match variable {
        Variable::Column(name) => name.to_string(),
        Variable::Lag { column, lag } => lag_name(column, *lag),
        Variable::Indicator { column, level } => format!("{column}={level}"),
    });
    let mut names = Names::avoiding(
        &format!("{} sp symbols expression expressions", Python::RESERVED),
        usize::MAX,
    );
    let identifiers = names.claim_all(wanted);
    let identifier_of: HashMap<_, _> = variables.iter().copied().zip(&identifiers).collect();

    let (mut definitions, mut sums) = (Vec::new(), Vec::new());
    for model in models {
        let mut parts = Vec::new();
        let parameters: Vec<String> =
            model.parameters.iter().map(|parameter| names.claim(parameter.name())).collect();
        for (name, parameter) in parameters.iter().zip(&model.parameters) {
            definitions.push(Python::define(name, &signed::<Sympy>(parameter.value)));
        }
        for summand in summands::<Sympy>(
            model,
            |name| names.claim(name),
            |v| identifier_of[v].clone(),
            &parameters,
        ) {
            definitions
                .extend(summand.definitions.iter().map(|(n, value)| Python::define(n, value)));
            let sign = if summand.sign == '-' { "-" } else { "" };
            parts.push(format!("{sign}{},", summand.magnitude));
        }
        let place = match models {
            [_] => "expression".to_owned(),
            _ => format!("expressions[{}]", Python::string(&model.target)),
        };
        let (outcome, parts) = (outcome(model), prefixed("    ", parts));
        sums.push(format!(
            "\n# Predicts {outcome}. Exported by sr.\n{place} = sp.Add(\n{parts})\n"
        ));
    }
    definitions.extend((models.len() > 1).then(|| "expressions = {}".to_owned()));
    let code = prefixed("", definitions) + &sums.concat();
    let define = |(variable, identifier): (&&Variable, &String)| {
        let name = Python::string(&symbol_name(variable, &code));
        let note = match variable {
            Variable::Column(_) | Variable::Lag { .. } => "",
            Variable::Indicator { .. } => "  # 1 for this level, 0 for the others",
        };
        format!("{identifier} = sp.Symbol({name}, real=True){note}\n")
    };
    let symbols: String = variables.iter().zip(&identifiers).map(define).collect();
    format!("import sympy as sp\n\n{symbols}symbols = [{}]\n{code}", identifiers.join(", "))
}
