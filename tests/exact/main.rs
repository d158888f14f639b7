//! The correctly rounded reductions of arrays, against big rationals.

mod data;
mod groups;
mod problem;
mod products;
mod properties;
#[path = "../support/mod.rs"]
mod support;
