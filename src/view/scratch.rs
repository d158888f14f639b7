//! Working memory for matrix products: on the stack when it is small.

use alloc::vec::Vec;
use core::mem::{self, MaybeUninit};
use core::slice;

use crate::float::Element;

const STACK_BYTES: usize = 1 << 14;
const LINE_BYTES: usize = 64;

#[repr(C, align(64))]
pub(crate) struct Scratch<T> {
    stack: MaybeUninit<[u8; STACK_BYTES]>,
    heap: Vec<T>,
}

impl<T: Element> Scratch<T> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self {
            stack: MaybeUninit::uninit(),
            heap: Vec::new(),
        }
    }

    /// Slices of zeros with these lengths, each on a cache line where the allocator allows.
    #[inline(always)]
    pub(crate) fn split<const N: usize>(&mut self, lens: [usize; N]) -> [&mut [T]; N] {
        let padded = |len: usize| len.next_multiple_of(LINE_BYTES / size_of::<T>());
        let mut rest = self.zeros(lens.into_iter().map(padded).sum());
        lens.map(|len| {
            let piece;
            (piece, rest) = mem::take(&mut rest).split_at_mut(padded(len));
            &mut piece[..len]
        })
    }

    fn zeros(&mut self, len: usize) -> &mut [T] {
        if len > STACK_BYTES / size_of::<T>() {
            let line = LINE_BYTES / size_of::<T>();
            self.heap = alloc::vec![T::ORIGIN; len + line];
            let skip = self.heap.as_ptr().align_offset(LINE_BYTES).min(line);
            return &mut self.heap[skip..];
        }
        let first = self.stack.as_mut_ptr().cast::<T>();
        // SAFETY: the elements fit, the start is aligned, and zero bits are a valid element.
        unsafe {
            first.write_bytes(0, len);
            slice::from_raw_parts_mut(first, len)
        }
    }
}
