//! Numbers and accumulators as the bytes that MPI moves.
#![allow(unsafe_code, reason = "casts words to bytes")]

use alloc::vec;
use alloc::vec::Vec;
use core::slice;

use crate::accumulator::Accumulator;
use crate::accumulator::scalar::Scalar;

pub(super) fn of_accumulators<A: Accumulator>(accumulators: &mut [A]) -> &mut [u8] {
    const { assert!(size_of::<A>() == A::FORM.size()) };
    let start = accumulators.as_mut_ptr().cast();
    // SAFETY: an accumulator is only its words, with no padding, and any bits in them are safe.
    unsafe { slice::from_raw_parts_mut(start, size_of_val(accumulators)) }
}

pub(super) fn of_numbers<T: Scalar>(numbers: &mut [T]) -> &mut [u8] {
    let start = numbers.as_mut_ptr().cast();
    // SAFETY: a scalar is one or two floats, and any bits make a float.
    unsafe { slice::from_raw_parts_mut(start, size_of_val(numbers)) }
}

/// Bytes that are aligned for any accumulator.
#[derive(Default)]
pub(super) struct Scratch(Vec<f64>);

impl Scratch {
    /// `len` bytes: zeros if it had to grow, and otherwise what they last held.
    pub(super) fn take(&mut self, len: usize) -> &mut [u8] {
        let words = len.div_ceil(size_of::<f64>());
        if self.0.len() < words {
            self.0 = vec![0.0; words];
        }
        &mut of_numbers(&mut self.0)[..len]
    }
}
