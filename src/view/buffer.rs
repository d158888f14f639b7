//! Space on the stack for elements that don't lie side by side, so that kernels can read them.

use core::mem::MaybeUninit;
use core::slice;

const BYTES: usize = 8192;

/// Small enough that two stay in the first-level cache beside their source, and left
/// uninitialised, so that a short input pays only for what it uses.
#[repr(C, align(64))]
pub(crate) struct Buffer(MaybeUninit<[u8; BYTES]>);

impl Buffer {
    #[inline(always)]
    pub(crate) const fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    pub(crate) const fn capacity<T>() -> usize {
        BYTES / size_of::<T>()
    }

    /// Takes items until the buffer is full or they run out.
    #[inline(always)]
    pub(crate) fn fill<T: Copy>(&mut self, items: &mut impl Iterator<Item = T>) -> &mut [T] {
        const { assert!(align_of::<T>() <= align_of::<Self>()) };
        let slots = self.0.as_mut_ptr().cast::<T>();
        let mut len = 0;
        // In this plain form the compiler can count the items of most iterators, and vectorise them.
        while len < Self::capacity::<T>() {
            let Some(item) = items.next() else { break };
            // SAFETY: the slot is aligned, and inside the buffer.
            unsafe { slots.add(len).write(item) };
            len += 1;
        }
        // SAFETY: the first `len` slots were just written.
        unsafe { slice::from_raw_parts_mut(slots, len) }
    }

    /// All the slots for items of `T`.
    #[inline(always)]
    pub(crate) fn slots<T>(&mut self) -> &mut [MaybeUninit<T>] {
        const { assert!(align_of::<T>() <= align_of::<Self>()) };
        // SAFETY: the slots are aligned and inside the buffer, and need not be initialised.
        unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), Self::capacity::<T>()) }
    }

    /// The first `len` [`slots`](Self::slots), which must have been written.
    #[inline(always)]
    pub(crate) unsafe fn filled<T>(&mut self, len: usize) -> &mut [T] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.slots::<T>()[..len].as_mut_ptr().cast(), len) }
    }
}
