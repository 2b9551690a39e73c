//! Prior knowledge.

mod enumeration;
mod errors;
mod libraries;
mod systems;

use sr_engine::Model;

fn coefficient(model: &Model, term: &str) -> Option<f64> {
    model.terms().iter().position(|name| name == term).map(|index| model.coefficients()[index])
}
