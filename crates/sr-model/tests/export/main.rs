//! Exported code, compiled and run against `Model::predict`.

mod cases;
mod compiled;
mod interpreted;
mod options;
mod python;
mod spreadsheet;
mod systems;
mod tools;
mod written;
