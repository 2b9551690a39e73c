//! `full` and `backward` on thousands of candidates, by the normal equations in tiles.

mod backward;
mod sketch;
mod solve;

pub(crate) use self::solve::{Tiled, solve_in_tiles};
