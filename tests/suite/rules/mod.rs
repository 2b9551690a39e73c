//! Prior knowledge.

mod enumeration;
mod errors;
mod libraries;
mod systems;

use sr_engine::Model;

fn coefficient(model: &Model, term: &str) -> Option<f64> {
    model.terms().iter().position(|own| own == term).map(|own| model.coefficients()[own])
}
