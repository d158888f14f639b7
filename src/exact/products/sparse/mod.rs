//! Products of a sparse matrix and a dense one.

mod factors;

pub(crate) mod columns;
pub(crate) mod rows;
