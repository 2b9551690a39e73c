//! C99.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use crate::term::{Binary, Term, Unary};

pub(super) struct C;

impl Notation for C {
    // `M_PI` is not standard C.
    const PI: &str = "3.141592653589793";

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            Neg => Spelling::negation(),
            Abs => Spelling::call("fabs($1)"),
            Sign => Spelling::statement("isnan($1) ? $1 : $1 > 0.0 ? 1.0 : $1 < 0.0 ? -1.0 : 0.0"),
            Rint | Sqrt | Cbrt | Log | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh
            | Asin | Acos | Atan | Erf => Spelling::call(format!("{}($1)", function.name())),
        }
    }

    fn binary(function: Binary, _: &Term, _: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::arithmetic(function),
            Pow => Spelling::call("pow($1, $2)"),
            // `fmin` and `fmax` would hide a NaN.
            Min => Spelling::statement("$1 < $2 || isnan($1) ? $1 : $2"),
            Max => Spelling::statement("$1 > $2 || isnan($1) ? $1 : $2"),
            Hypot | Atan2 => Spelling::call(format!("{}($1, $2)", function.name())),
        }
    }
}

impl Language for C {
    const RESERVED: &str = "
        auto break case char const continue default do double else enum extern float for goto if
        inline int long register restrict return short signed sizeof static struct switch typedef
        union unsigned void volatile while
        alignas alignof asm bool constexpr false nullptr static_assert thread_local true typeof
        typeof_unqual
        complex errno i386 imaginary linux math_errhandling noreturn signgam stderr stdin stdout unix
        atan2 cbrt cos cosh exp fabs hypot isfinite isnan log log10 pow rint sin sinh sqrt strcmp
        tan tanh acos asin atan erf";
    // Headers may define any name in capitals as a macro.
    const KEEPS_CASE: bool = false;
    const ON_UNSEEN_LEVEL: &str = "gives NaN, as does a null pointer";

    fn preamble(arguments: &[Argument]) -> &'static str {
        match arguments.iter().any(|argument| argument.levels.is_some()) {
            true => "#include <math.h>\n#include <string.h>\n\n",
            false => "#include <math.h>\n\n",
        }
    }

    fn string(text: &str) -> String {
        let escaped = text.bytes().map(|byte| match byte {
            // Two question marks could begin a trigraph.
            b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
            b' '..=b'~' => char::from(byte).to_string(),
            // A plain NUL would cut the level short, and make it equal to another.
            0 => "\\300\\200".to_owned(),
            // Unlike a hexadecimal escape, an octal one cannot swallow the next digit.
            _ => format!("\\{byte:03o}"),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("(strcmp({name}, {level}) == 0 ? 1.0 : 0.0)")
    }

    fn define(name: &str, value: &str) -> String {
        format!("const double {name} = {value};")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let (mut parameters, mut checks) = (Vec::new(), Vec::new());
        for Argument { name, levels } in arguments {
            let (kind, unusable) = match levels {
                None => ("double ", format!("isnan({name})")),
                Some(levels) => {
                    let differences: Vec<_> =
                        levels.iter().map(|level| format!("strcmp({name}, {level})")).collect();
                    ("const char *", format!("!{name} || ({})", differences.join(" && ")))
                }
            };
            parameters.push(format!("{kind}{name}"));
            checks.push(format!("if ({unusable}) return NAN;"));
        }
        let parameters = if arguments.is_empty() { "void".into() } else { parameters.join(", ") };
        let (checks, statements) = (prefixed("    ", checks), prefixed("    ", body));
        format!(
            "double {function}({parameters}) {{
{checks}    double {sum} = 0.0;
{statements}    return isfinite({sum}) ? {sum} : NAN;
}}
"
        )
    }
}
