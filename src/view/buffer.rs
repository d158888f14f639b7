//! Room on the stack for elements that don't lie side by side, so that kernels can read them.

use core::mem::MaybeUninit;
use core::slice;

use super::Vector;

const BYTES: usize = 8192;

/// Small enough that two stay in the first-level cache beside their source, and left
/// uninitialised, so that a short input pays only for what it uses.
#[repr(C, align(64))]
pub(crate) struct Buffer(MaybeUninit<[u8; BYTES]>);

impl Buffer {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    pub(crate) const fn capacity<T>() -> usize {
        BYTES / size_of::<T>()
    }

    /// Takes items until the buffer is full or they run out.
    #[inline(always)]
    pub(crate) fn fill<T: Copy>(&mut self, items: &mut impl Iterator<Item = T>) -> &[T] {
        const { assert!(align_of::<T>() <= align_of::<Self>()) };
        let slots = self.0.as_mut_ptr().cast::<T>();
        let mut len = 0;
        while len < Self::capacity::<T>() {
            let Some(item) = items.next() else { break };
            // SAFETY: the slot is aligned, and inside the buffer.
            unsafe { slots.add(len).write(item) };
            len += 1;
        }
        // SAFETY: the first `len` slots were just written.
        unsafe { slice::from_raw_parts(slots, len) }
    }

    /// The elements of `x`, which must fit: in place if they are adjacent, or else copied here.
    #[inline(always)]
    pub(crate) fn gather<'a, T: Copy>(&'a mut self, x: Vector<'a, T>) -> &'a [T] {
        assert!(x.len() <= Self::capacity::<T>());
        match x.as_slice() {
            Some(slice) => slice,
            None => self.fill(&mut x.iter().copied()),
        }
    }
}
