//! Julia, with no package.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use super::python::Python;
use crate::term::{Binary, Term, Unary};

pub(super) struct Julia;

impl Notation for Julia {
    const PI: &str = "Float64(pi)";

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Rint => Spelling::call("round($1)"),
            // Julia links it, but only a package offers it.
            Erf => Spelling::call("ccall((:erf, Base.Math.libm), Float64, (Float64,), $1)"),
            Abs | Sign | Sqrt | Cbrt | Log | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh
            | Asin | Acos | Atan => Spelling::call(format!("{}($1)", function.name())),
        }
    }

    fn binary(function: Binary, _: &Term, _: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => Spelling::power("$1^$2"),
            Min | Max | Hypot => Spelling::call(format!("{}($1, $2)", function.name())),
            Atan2 => Spelling::call("atan($1, $2)"),
        }
    }
}

impl Language for Julia {
    const RESERVED: &str = "
        baremodule begin break catch ccall const continue do else elseif end export false finally for
        function global if import in isa let local macro module quote return struct true try using
        where while
        ArgumentError Base DomainError Float64 NaN abs acos asin atan cbrt coalesce cos cosh exp fault
        hypot isfinite isnan log log10 max min pi repr rethrow round sign sin sinh sqrt string tan
        tanh throw";
    const KEEPS_CASE: bool = true;
    const ON_UNSEEN_LEVEL: &str = "throws an ArgumentError";
    const COMMENT: &str = "# ";

    // The escapes are Python's, and a dollar sign would interpolate.
    fn string(text: &str) -> String {
        Python::string(text).replace('$', r"\$")
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("Float64({name} == {level})")
    }

    fn define(name: &str, value: &str) -> String {
        format!("{name} = {value}")
    }

    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} {sign}= {magnitude}")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let conversion = |Argument { name, levels }: &Argument| match levels {
            Some(levels) => format!(
                r#"{name} = string({name})
{name} in [{}] || throw(ArgumentError("{name}: the fit never saw the level " * repr({name})))"#,
                levels.join(", ")
            ),
            None => format!("{name} = Float64(coalesce({name}, NaN))\nisnan({name}) && return NaN"),
        };
        let conversions = prefixed("    ", arguments.iter().map(conversion));
        format!(
            "function {function}({})
{conversions}    {sum} = 0.0
    try
{}    catch fault
        fault isa DomainError || rethrow()
        return NaN
    end
    return isfinite({sum}) ? {sum} : NaN
end
",
            Argument::list(arguments),
            prefixed("        ", body)
        )
    }
}
