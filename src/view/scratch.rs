//! A call's working memory, asked for once: on the stack when it is small.

use core::mem::{self, MaybeUninit};
use core::slice;

use crate::float::Element;
use crate::memory;

const STACK_BYTES: usize = 1 << 14;
const LINE_BYTES: usize = 64;

#[repr(C, align(64))]
struct Stack([u8; STACK_BYTES]);

/// Lends `work` slices of zeros with these lengths, each on a cache line.
#[inline(always)]
pub(crate) fn with_scratch<T: Element, O, const N: usize>(
    lens: [usize; N],
    work: impl FnOnce([&mut [T]; N]) -> O,
) -> O {
    let line = LINE_BYTES / size_of::<T>();
    let len = lens.iter().map(|len| len.next_multiple_of(line)).sum();
    let mut stack = MaybeUninit::<Stack>::uninit();
    let mut heap = None;
    let mut rest = if len <= STACK_BYTES / size_of::<T>() {
        let first = stack.as_mut_ptr().cast::<T>();
        // SAFETY: the elements fit, the start is aligned, and zero bits are a valid element.
        unsafe {
            first.write_bytes(0, len);
            slice::from_raw_parts_mut(first, len)
        }
    } else {
        let heap = heap.insert(memory::filled(T::ORIGIN, len + line));
        let skip = heap.as_ptr().align_offset(LINE_BYTES).min(line);
        &mut heap[skip..]
    };
    let mut slices = lens.map(|_| <&mut [T]>::default());
    for (slice, len) in slices.iter_mut().zip(lens) {
        (*slice, rest) = rest.split_at_mut(len.next_multiple_of(line));
        *slice = &mut mem::take(slice)[..len];
    }
    work(slices)
}

/// Scratch words as `len` flags. They must still be zeros, and be at least `len.div_ceil(8)`.
#[inline(always)]
pub(crate) fn as_flags(words: &mut [f64], len: usize) -> &mut [bool] {
    bytemuck::checked::cast_slice_mut(&mut bytemuck::cast_slice_mut::<f64, u8>(words)[..len])
}
