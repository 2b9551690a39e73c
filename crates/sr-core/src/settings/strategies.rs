//! The list of strategies.

use sr_model::named_enum;

/// Hands `$consumer` a line for each strategy: its variant, its name, its file in
/// `select/strategy`, and its documentation.
macro_rules! with_strategies {
    ($consumer:ident) => {
        $consumer! {
            Auto "auto" auto "Exact search for each size that fits a fixed budget of work; forward steps and swaps beyond."
            Exhaustive "exhaustive" exhaustive "Exact search for every size, however long it takes."
            Forward "forward" forward "Adds the best term, one at a time."
            Frols "frols" frols "Forward regression by orthogonal least squares: `forward`, with each term's error reduction ratio."
            Aols "aols" aols "Accelerated orthogonal least squares: adds several terms a round, and keeps those with the largest coefficients."
            Backward "backward" backward "Starts from every candidate and removes the least useful, one at a time."
            Lasso "lasso" lasso "Refits each support on the exact lasso path."
            Full "full" full "Fits every candidate, with no search."
        }
    };
}

pub(crate) use with_strategies;

macro_rules! declare_enum {
    ($($variant:ident $name:literal $file:ident $doc:literal)+) => {
        named_enum! {
            /// How subsets of the library are searched. The default is `auto`.
            Strategy as "strategy" {
                $(#[doc = $doc] $variant = $name,)+
            }
        }
    };
}

with_strategies!(declare_enum);

impl Default for Strategy {
    fn default() -> Self {
        Self::Auto
    }
}
