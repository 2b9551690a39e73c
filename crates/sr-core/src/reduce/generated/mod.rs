//! Generated terms, and the screens that thin a library to a *pool* on which a strategy runs.
//!
//! The pool grows size by size. Each time the whole library streams past the residuals of the best
//! models so far, and the terms that fit them best join it.

mod description_length;
mod exponents;
mod gather;
mod grammar;
mod growth;
mod information;
mod powers;
mod probes;
mod review;
mod variations;

pub(crate) use self::growth::fit_generated;
