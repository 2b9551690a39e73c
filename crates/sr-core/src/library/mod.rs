//! Candidate terms, and the rules on them.

mod admission;
mod builder;
mod candidates;
mod conflicts;
mod formula;
mod names;
mod parameters;
mod probes;
mod resolved_rules;
mod units;

pub(crate) use self::admission::Admission;
pub use self::builder::Library;
pub use self::candidates::Candidates;
pub(crate) use self::candidates::{FormSpace, Generation};
pub(crate) use self::conflicts::RuleLimits;
pub(crate) use self::formula::{Separated, similar_names};
pub(crate) use self::probes::{Probes, has_shape};
pub(crate) use self::units::{Buckingham, Quantity};
