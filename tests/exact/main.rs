//! The correctly rounded reductions of arrays, against big rationals.

mod data;
mod problem;
mod products;
mod properties;
#[path = "../support/mod.rs"]
mod support;
