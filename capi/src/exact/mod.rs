//! `reproblas_exact.h`: correctly rounded reductions.

// Each module imports only from those before it.
pub(crate) mod accumulator;
mod arguments;
mod checkpoint;
pub(crate) mod operation;
pub(crate) mod status;

pub(crate) mod query;

mod accumulate;
pub(crate) mod assembly;
pub(crate) mod global;
pub(crate) mod options;
pub(crate) mod pieces;
pub(crate) mod products;
mod sums;
mod vectors;
