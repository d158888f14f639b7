//! Numbers and accumulators as the bytes that MPI moves.

use alloc::vec;
use alloc::vec::Vec;
use core::slice;

use bytemuck::cast_slice_mut;

use crate::accumulator::Accumulator;
use crate::accumulator::scalar::Scalar;

/// Accumulators are not `Pod`, which would let any program make one of any bits.
#[expect(unsafe_code)]
pub(crate) fn of_accumulators<A: Accumulator>(accumulators: &mut [A]) -> &mut [u8] {
    const { assert!(size_of::<A>() == A::FORM.size()) };
    let start = accumulators.as_mut_ptr().cast();
    // SAFETY: an accumulator is only its words, with no padding, and any bits in them are safe.
    unsafe { slice::from_raw_parts_mut(start, size_of_val(accumulators)) }
}

pub(crate) fn of_numbers<T: Scalar>(numbers: &mut [T]) -> &mut [u8] {
    cast_slice_mut(numbers)
}

pub(crate) fn of_integers(integers: &mut [u64]) -> &mut [u8] {
    cast_slice_mut(integers)
}

/// Bytes that are aligned for any accumulator.
#[derive(Clone, Default)]
pub(crate) struct Scratch(Vec<u64>);

impl Scratch {
    /// `len` bytes: zeros if it had to grow, and otherwise what they last held.
    pub(crate) fn take(&mut self, len: usize) -> &mut [u8] {
        let words = len.div_ceil(size_of::<u64>());
        if self.0.len() < words {
            self.0 = vec![0; words];
        }
        &mut of_integers(&mut self.0)[..len]
    }
}
