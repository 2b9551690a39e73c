//! Candidate terms, and the rules on them.

mod admission;
mod builder;
mod candidates;
mod conflicts;
mod names;
mod parameters;
mod resolved_rules;

pub(crate) use self::admission::Admission;
pub use self::builder::Library;
pub use self::candidates::Candidates;
pub(crate) use self::candidates::{FormSpace, Generation};
pub(crate) use self::conflicts::RuleLimits;
