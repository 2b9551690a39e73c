//! Reading tables, and saving models.

mod encodings;
mod fuzz;
mod instruments;
mod model_files;
mod tables;
mod typed;
mod workbooks;
