//! Not part of the API: lets this project's tests, which are optimised, reach the other builds' loop.

use crate::accumulator::scalar::Scalar;
use crate::binned::kernel::unoptimised;
use crate::walk::Operation;

/// Whether this build's sums bypass the kernels.
pub const IN_USE: bool = unoptimised::IN_USE;

/// Adds the terms that the operands' words make, or returns false if the kernels must.
pub fn add<T: Scalar>(
    state: &mut [T::Real],
    fold: usize,
    operation: Operation,
    operands: [&[T::Real]; 2],
) -> bool {
    unoptimised::add::<T>(state, fold, operation, operands)
}
