//! Products of dense matrices.

pub(crate) mod dots;

pub(crate) mod batch;
pub(crate) mod blocks;
pub(crate) mod gemv;
