//! Children of a form. Each keeps its parent's constants, and so starts next to a minimum.

mod factoring;
mod grow;
mod guided;
mod limits;
mod shapes;
mod simplify;
mod tangent;

pub(crate) use self::grow::Breeder;
pub(crate) use self::simplify::{rounded, simplifications};
pub(crate) use self::tangent::Tangent;
