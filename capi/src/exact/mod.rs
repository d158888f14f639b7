//! `reproblas_exact.h`: correctly rounded reductions.

// Each module imports only from those before it.
#[allow(dead_code)]
pub(crate) mod accumulator;
