//! Dense and sparse matrix products.

mod bad_input;
mod cases;
mod paths;
mod problem;
mod properties;
mod rows;
mod stacks;
