//! Rust.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use crate::term::{Binary, Term, Unary};

pub(super) struct Rust;

// Calls are paths, since a method cannot be called on a literal whose type is still open.
impl Notation for Rust {
    const PI: &str = "std::f64::consts::PI";

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Sign => Spelling::statement("if $1 == 0.0 { 0.0 } else { f64::signum($1) }"),
            Rint => Spelling::call("f64::round_ties_even($1)"),
            Log => Spelling::call("f64::ln($1)"),
            // The standard library links the system's, but does not offer it yet.
            Erf => Spelling::statement(
                "{ unsafe extern \"C\" { safe fn erf(x: f64) -> f64; } erf($1) }",
            ),
            Abs | Sqrt | Cbrt | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh | Asin
            | Acos | Atan => Spelling::call(format!("f64::{}($1)", function.name())),
        }
    }

    fn binary(function: Binary, _: &Term, _: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => Spelling::call("f64::powf($1, $2)"),
            // `f64::min` and `f64::max` would hide a NaN.
            Min => Spelling::statement("if $1 < $2 || f64::is_nan($1) { $1 } else { $2 }"),
            Max => Spelling::statement("if $1 > $2 || f64::is_nan($1) { $1 } else { $2 }"),
            Hypot | Atan2 => Spelling::call(format!("f64::{}($1, $2)", function.name())),
        }
    }
}

impl Language for Rust {
    const RESERVED: &str = "
        as async await break const continue crate dyn else enum extern false fn for if impl in let
        loop match mod move mut pub ref return self static struct super trait true type unsafe use
        where while
        abstract become box do final gen macro override priv try typeof unsized virtual yield
        erf";
    // Capitals draw a warning, and `None` would be a pattern.
    const KEEPS_CASE: bool = false;
    const ON_UNSEEN_LEVEL: &str = "gives NaN";

    fn string(text: &str) -> String {
        format!("{text:?}")
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("f64::from({name} == {level})")
    }

    fn define(name: &str, value: &str) -> String {
        format!("let {name}: f64 = {value};")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let (mut parameters, mut checks) = (Vec::new(), Vec::new());
        for Argument { name, levels } in arguments {
            let (kind, unusable) = match levels {
                None => ("f64", format!("{name}.is_nan()")),
                Some(levels) => ("&str", format!("![{}].contains(&{name})", levels.join(", "))),
            };
            parameters.push(format!("{name}: {kind}"));
            checks.push(format!("if {unusable} {{\n    return f64::NAN;\n}}"));
        }
        let parameters = parameters.join(", ");
        let (checks, statements) = (prefixed("    ", checks), prefixed("    ", body));
        format!(
            "pub fn {function}({parameters}) -> f64 {{
{checks}    let mut {sum}: f64 = 0.0;
{statements}    if {sum}.is_finite() {{ {sum} }} else {{ f64::NAN }}
}}
"
        )
    }
}
