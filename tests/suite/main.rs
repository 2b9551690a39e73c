//! Tests across crates and backends. They share one process, so that each kernel compiles once.

mod backends;
mod bad_input;
mod batch;
mod data;
mod devices;
mod estimates;
mod exactness;
mod functions;
mod generated;
mod intervals;
mod kernels;
mod library;
mod narx;
mod nonlinear;
mod ode_data;
mod ode_fit;
mod ode_input;
mod ode_run;
mod reference;
mod resampling;
mod rules;
mod snapshots;
mod stopping;
mod strategies;
mod streams;
mod wide;
