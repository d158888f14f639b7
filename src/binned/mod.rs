//! The binned family: the arithmetic of ReproBLAS, which `spec/arithmetic.md` defines.

// Each module imports only from those before it.
pub(crate) mod state;

pub(crate) mod kernel;

pub(crate) mod accumulators;

pub(crate) mod blas;
pub mod raw;
