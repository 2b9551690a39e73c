//! Reading tables, and saving models.

mod fuzz;
mod model_files;
mod tables;
mod workbooks;
