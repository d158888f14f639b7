//! Dense and sparse matrix products.

mod bad_input;
mod cases;
mod problem;
mod properties;
