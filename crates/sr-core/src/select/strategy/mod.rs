//! Each strategy once, for plain and parametric candidates on any backend.
//!
//! Its file defines `DEFINITION`, and has a line in `settings/strategies.rs`.

use super::evaluator::Proof;
use super::selection::{Approach, Definition, Selection};
use crate::settings::{Strategy, with_strategies};

macro_rules! declare_modules {
    ($($variant:ident $name:literal $file:ident $doc:literal)+) => {
        $(mod $file;)+

        impl Strategy {
            pub(crate) fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &$file::DEFINITION,)+
                }
            }
        }
    };
}

with_strategies!(declare_modules);
