//! `reproblas_exact.h`: correctly rounded reductions.

// Each module imports only from those before it.
pub(crate) mod accumulator;
mod arguments;
mod checkpoint;
mod status;

mod products;
mod steps;
mod sums;
mod vectors;
