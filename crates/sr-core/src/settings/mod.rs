//! What a fit is asked to do.

mod choices;
mod rules;
mod selection;
mod strategies;

pub use self::choices::{Intercept, Missing, Prove, Screening, Split};
pub use self::rules::{Limits, Rules};
pub(crate) use self::rules::{Rule, distinct};
pub use self::selection::{MAX_TERMS, NARX_MAX_TERMS, Settings, USUAL_MAX_TERMS};
pub use self::strategies::Strategy;

#[rustfmt::skip]
pub(crate) use self::strategies::with_strategies;
