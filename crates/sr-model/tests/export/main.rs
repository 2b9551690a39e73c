//! Exported code, compiled and run against `Model::predict`.

mod cases;
mod compiled;
mod python;
mod systems;
mod tools;
mod written;
