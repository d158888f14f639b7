//! The BLAS's routines as callers know them.
//!
//! A routine is written once, for all types, for both interfaces and for both widths of integer. It
//! checks its arguments, takes Netlib's quick returns, and describes its operands to an algorithm.

mod arguments;

mod matrices;
mod matrix_vector;
mod vectors;

pub(crate) mod exports;
