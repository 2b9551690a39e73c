//! R, with no package beyond `stats`.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use super::python::Python;
use crate::term::{Binary, Term, Unary};

pub(super) struct R;

impl Notation for R {
    const PI: &str = "pi";
    // Its parser stops at a depth of 50.
    const MOST_BRACKETS: usize = 40;

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Rint => Spelling::call("round($1)"),
            Cbrt => Spelling::statement("sign($1) * abs($1)^(1 / 3)"),
            // The usual `2 * pnorm(x * sqrt(2)) - 1` cancels near 0.
            Erf => Spelling::statement("sign($1) * stats::pgamma($1^2, 0.5)"),
            Abs | Sign | Sqrt | Log | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh | Asin
            | Acos | Atan => Spelling::call(format!("{}($1)", function.name())),
        }
    }

    fn binary(function: Binary, _: &Term, _: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => Spelling::power("$1^$2"),
            Min | Max => Spelling::call(format!("p{}($1, $2)", function.name())),
            Hypot => Spelling::call("Mod(complex(real = $1, imaginary = $2))"),
            Atan2 => Spelling::call("atan2($1, $2)"),
        }
    }
}

impl Language for R {
    // An argument hides no function in R, but the exported function would.
    const RESERVED: &str = "
        break else FALSE for function if in Inf NA NaN next NULL repeat TRUE while
        abs acos asin atan atan2 complex cos cosh exp ifelse length list log log10 Mod pi pmax pmin
        round setdiff sign sin sinh sqrt stop suppressWarnings tan tanh unlist unseen";
    const KEEPS_CASE: bool = true;
    const ON_UNSEEN_LEVEL: &str = "is an error";
    const COMMENT: &str = "# ";
    const HAS_PREDICT: bool = true;

    // The escapes are Python's, but no string of R's can hold a NUL.
    fn string(text: &str) -> String {
        Python::string(&text.replace('\0', "\u{fffd}"))
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("as.double({name} == {level})")
    }

    fn define(name: &str, value: &str) -> String {
        format!("{name} <- {value}")
    }

    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} <- {sum} {sign} {magnitude}")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let (mut conversions, mut usable) = (Vec::new(), format!("is.finite({sum})"));
        for Argument { name, levels } in arguments {
            conversions.push(match levels {
                Some(levels) => format!(
                    r#"{name} <- as.character({name})
unseen <- setdiff({name}, unlist(list(NA, {})))
if (length(unseen) > 0) stop("{name}: the fit never saw the level ", unseen[1])"#,
                    levels.join(", ")
                ),
                // Integers would overflow, and `as.double` would give a factor's codes.
                None => format!("{name} <- 1.0 * {name}"),
            });
            usable += &format!(" & !is.na({name})");
        }
        let (conversions, statements) = (prefixed("  ", conversions), prefixed("    ", body));
        format!(
            "{function} <- function({}) {{
{conversions}  {sum} <- 0.0
  suppressWarnings({{
{statements}  }})
  ifelse({usable}, {sum}, NaN)
}}
",
            Argument::list(arguments)
        )
    }
}
