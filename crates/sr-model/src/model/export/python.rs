//! Python on NumPy.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use crate::term::{Binary, Precedence, Term, Unary};

pub(super) struct Python;

/// Python's own floats raise on `1.0 / 0.0` and on overflow in a power, where NumPy's do not.
/// So those operators need an operand that comes from an argument.
fn reads_a_column(term: &Term) -> bool {
    !term.variables().is_empty()
}

/// `$1**power`.
pub(super) fn whole_power(power: usize) -> Spelling {
    Spelling::new(format!("$1**{power}"), Precedence::Power, [Precedence::Atom; 2])
}

impl Notation for Python {
    const PI: &str = "np.pi";

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Abs | Sign | Rint | Sqrt | Cbrt | Log | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh
            | Tanh => Spelling::call(format!("np.{}($1)", function.name())),
            Asin | Acos | Atan => Spelling::call(format!("np.arc{}($1)", &function.name()[1..])),
            // NumPy has none.
            Erf => Spelling::call(r#"np.vectorize(__import__("math").erf, otypes="d")($1)"#),
        }
    }

    fn binary(function: Binary, left: &Term, right: &Term) -> Spelling {
        use Binary::*;
        match function {
            Div if !reads_a_column(left) && !reads_a_column(right) => {
                Spelling::call("np.divide($1, $2)")
            }
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => match right.whole_power() {
                Some(power) if reads_a_column(left) => whole_power(power),
                // `np.power` takes a square root for 0.5, which differs at -0 and -inf.
                _ => Spelling::call("np.float_power($1, $2)"),
            },
            // `np.minimum` leaves the choice between 0 and -0 to the processor.
            Min => Spelling::statement("np.where(($1 < $2) | np.isnan($1), $1, $2)"),
            Max => Spelling::statement("np.where(($1 > $2) | np.isnan($1), $1, $2)"),
            Hypot => Spelling::call("np.hypot($1, $2)"),
            Atan2 => Spelling::call("np.arctan2($1, $2)"),
        }
    }
}

impl Language for Python {
    const RESERVED: &str = "
        False None True and as assert async await break class continue def del elif else except
        finally for from global if import in is lambda nonlocal not or pass raise return try while
        with yield
        ValueError np unseen";
    const KEEPS_CASE: bool = true;
    const ON_UNSEEN_LEVEL: &str = "raises ValueError";
    const BETWEEN_FUNCTIONS: &str = "\n\n";
    const COMMENT: &str = "# ";

    // Comments must follow it, since one in the first two lines can set the file's encoding.
    fn preamble(_: &[Argument]) -> &'static str {
        "import numpy as np\n\n\n"
    }

    fn string(text: &str) -> String {
        let escaped = text.chars().map(|c| match c {
            '"' | '\\' => format!("\\{c}"),
            _ if matches!(c, ' '..='~') || c.is_alphanumeric() => c.to_string(),
            ..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
            _ => format!("\\U{:08x}", u32::from(c)),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("np.where({name} == {level}, 1.0, 0.0)")
    }

    fn define(name: &str, value: &str) -> String {
        format!("{name} = {value}")
    }

    // `+=` could not broadcast the sum to a larger shape.
    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} = {sum} {sign} {magnitude}")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let (mut conversions, mut masks) = (Vec::new(), Vec::new());
        for Argument { name, levels } in arguments {
            if let Some(levels) = levels {
                let levels = levels.join(", ");
                conversions.push(format!(
                    r#"{name} = np.asarray({name}, dtype=np.str_)
unseen = np.setdiff1d({name}, [{levels}]).tolist()
if unseen:
    raise ValueError(f"{name}: the fit never saw the level {{unseen[0]!r}}")"#
                ));
            } else {
                conversions.push(format!("{name} = np.asarray({name}, dtype=np.float64)"));
                masks.push(format!("{sum} = np.where(np.isnan({name}), np.nan, {sum})"));
            }
        }
        let parameters = Argument::list(arguments);
        let (conversions, masks) = (prefixed("    ", conversions), prefixed("    ", masks));
        let statements = prefixed("        ", body);
        format!(
            r#"def {function}({parameters}):
    """Takes scalars or arrays, which are broadcast together."""
{conversions}    with np.errstate(all="ignore"):
        {sum} = 0.0
{statements}{masks}    return np.where(np.isfinite({sum}), {sum}, np.nan)[()]
"#
        )
    }
}
