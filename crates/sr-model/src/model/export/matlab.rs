//! MATLAB, in the part of it that Octave runs too.

use super::expression::{Notation, Spelling};
use super::function::{Argument, Language, prefixed};
use crate::term::{Binary, Term, Unary};
use crate::text::printable;

pub(super) struct Matlab;

/// MATLAB's roots, logarithms and powers turn complex without a word, and its `min` skips NaN.
const NAN_IF: &str = "nan_if = @(value, undefined) value - 0 ./ ~undefined;";

impl Notation for Matlab {
    const PI: &str = "pi";
    // Its parser stops at a depth of 32.
    const MOST_BRACKETS: usize = 24;

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        let name = function.name();
        match function {
            Neg => Spelling::negation(),
            Rint => {
                Spelling::statement("round($1) - (abs($1 - fix($1)) == 0.5) .* rem(round($1), 2)")
            }
            Cbrt => Spelling::call("nthroot($1, 3)"),
            Sqrt | Log | Log10 => Spelling::statement(format!("{name}(nan_if($1, $1 < 0))")),
            Asin | Acos => Spelling::statement(format!("{name}(nan_if($1, abs($1) > 1))")),
            Abs | Sign | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh | Atan | Erf => {
                Spelling::call(format!("{name}($1)"))
            }
        }
    }

    fn binary(function: Binary, _: &Term, right: &Term) -> Spelling {
        use Binary::*;
        let name = function.name();
        match function {
            Add | Sub => Spelling::arithmetic(function),
            Mul | Div => Spelling::infix(function, &format!(" .{name} ")),
            Pow if right.whole_power().is_some() => Spelling::power("$1 .^ $2"),
            Pow => Spelling::statement("nan_if($1, $1 < 0 & $2 ~= fix($2)) .^ $2"),
            Min | Max => {
                Spelling::statement(format!("nan_if({name}($1, $2), isnan($1) | isnan($2))"))
            }
            Hypot | Atan2 => Spelling::call(format!("{name}($1, $2)")),
        }
    }
}

impl Language for Matlab {
    const RESERVED: &str = "
        arguments break case catch classdef continue do else elseif end end_try_catch
        end_unwind_protect endarguments endclassdef endenumeration endevents endfor endfunction endif
        endmethods endparfor endproperties endspmd endswitch endwhile for function global if
        otherwise parfor persistent return spmd switch try until unwind_protect
        unwind_protect_cleanup while ans nargin nargout varargin varargout
        abs acos asin atan atan2 cellstr cos cosh double erf error exp fix hypot ischar isempty
        isfinite isnan log log10 max min NaN nan_if native2unicode nthroot pi rem round setdiff sign
        sin sinh sqrt strcmp tan tanh uint8 unseen";
    const KEEPS_CASE: bool = true;
    const ON_UNSEEN_LEVEL: &str = "is an error";
    const COMMENT: &str = "% ";
    const HAS_PREDICT: bool = true;
    const NEEDS_ENTRY: bool = true;
    // MATLAB ignores what follows the 63rd character.
    const LONGEST_NAME: usize = 56;

    fn entry(name: &str, functions: &[String], arguments: &[Argument]) -> String {
        let arguments = Argument::list(arguments);
        let calls = (1..)
            .zip(functions)
            .map(|(place, function)| format!("varargout{{{place}}} = {function}({arguments});"));
        format!(
            "% Gives the results of the functions below, in their order. Exported by sr.
function varargout = {name}({arguments})
{}end

",
            prefixed("    ", calls)
        )
    }

    fn string(text: &str) -> String {
        if printable(text) == text {
            return format!("'{}'", text.replace('\'', "''"));
        }
        // A quoted text has no escapes.
        format!("native2unicode(uint8({:?}), 'UTF-8')", text.as_bytes())
    }

    fn indicator(name: &str, level: &str) -> String {
        format!("double(strcmp({name}, {level}))")
    }

    fn define(name: &str, value: &str) -> String {
        format!("{name} = {value};")
    }

    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} = {sum} {sign} {magnitude};")
    }

    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String {
        let (mut conversions, mut masks) = (Vec::new(), Vec::new());
        for Argument { name, levels } in arguments {
            if let Some(levels) = levels {
                // `cellstr` alone would drop the spaces that end a character vector.
                conversions.push(format!(
                    "if ischar({name}), {name} = {{{name}}}; else, {name} = cellstr({name}); end
unseen = setdiff({name}(:), {{{}}});
if ~isempty(unseen), error('{name}: the fit never saw the level \"%s\"', unseen{{1}}); end",
                    levels.join("; ")
                ));
            } else {
                conversions.push(format!("{name} = double({name});"));
                masks.push(format!("{sum} = nan_if({sum}, isnan({name}));"));
            }
        }
        let [conversions, statements, masks] =
            [&conversions[..], body, &masks].map(|lines| prefixed("    ", lines));
        format!(
            "function {sum} = {function}({})
    {NAN_IF}
{conversions}    {sum} = 0;
{statements}{masks}    {sum}(~isfinite({sum})) = NaN;
end
",
            Argument::list(arguments)
        )
    }
}
