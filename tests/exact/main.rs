//! The correctly rounded reductions of arrays, against big rationals.

mod assembly;
mod bad_input;
mod balls;
mod cases;
mod covariance;
mod data;
mod float_mode;
mod groups;
mod memory;
mod moving;
mod nonfinite;
mod ordinary;
mod pieces;
mod problem;
mod products;
mod properties;
mod ranks;
#[path = "../support/mod.rs"]
mod support;
mod totals;
mod views;
mod weighted;
