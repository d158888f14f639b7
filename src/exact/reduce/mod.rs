//! Reductions along axes: cutting the work into tiles, sharing it among threads, and the passes.

pub(crate) mod vectors;

pub(crate) mod job;

pub(crate) mod cumsum;
pub(crate) mod results;
