//! Products of a sparse matrix and a dense one.

pub(crate) mod columns;
pub(crate) mod rows;
