//! Each strategy once, for plain and parametric candidates on any backend.
//!
//! Its file defines `DEFINITION`, and has a line in `settings/strategies.rs`.

use super::selection::Definition;
use crate::settings::Strategy;
use crate::settings::with_strategies;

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
