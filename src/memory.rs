//! Running out of memory without ending the process, for the bindings to other languages.
//!
//! Memory that grows with the input or the output is asked for here. If there is none, the call
//! unwinds, with no message, to the binding's [`attempt`]. So no loop has an error to pass on.
//!
//! All other memory is working memory of a bounded size, which is asked for in the usual way. It
//! must not fail once the first kind has taken everything. So a binding holds two *spare* blocks
//! that it never touches, and its [`Allocator`] frees one when the system refuses a request:
//!
//! - the first lets a call that found [room](has_room) finish;
//! - once the last has gone, nothing more may grow, and what it freed serves for unwinding.
//!
//! All this holds only inside [`with_spares`]. Elsewhere, running out aborts, as is usual in Rust.
#![cfg_attr(
    not(feature = "std"),
    allow(unreachable_pub, reason = "the bindings need `std`")
)]

use alloc::alloc::handle_alloc_error;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::fmt;

#[cfg(feature = "std")]
pub use spares::{Allocator, with_spares};

/// The bytes in a spare block. That is more than one thread's working memory in any call.
const SPARE: usize = 16 << 20;

/// What a spare block has room for, beside that working memory.
const SMALL: usize = SPARE / 2;

/// There was not enough memory for a call.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no memory for the call's totals or working space")
    }
}

/// What `work` returns.
///
/// # Errors
///
/// If it ran out of memory.
#[inline]
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    #[cfg(feature = "std")]
    return std::panic::catch_unwind(core::panic::AssertUnwindSafe(work)).map_err(|cause| {
        if !cause.is::<OutOfMemory>() {
            std::panic::resume_unwind(cause);
        }
        OutOfMemory
    });
    #[cfg(not(feature = "std"))]
    Ok(work())
}

/// Leaves for [`attempt`] if this is a binding's call, and otherwise returns.
#[cold]
pub(crate) fn unwind() {
    #[cfg(feature = "std")]
    if spares::are_used() {
        std::panic::resume_unwind(alloc::boxed::Box::new(OutOfMemory));
    }
}

/// Gives up for want of memory for `len` items.
#[cold]
pub(crate) fn give_up<T>(len: usize) -> ! {
    unwind();
    handle_alloc_error(Layout::array::<T>(len).unwrap_or(Layout::new::<T>()))
}

/// Gives up if the last spare block has gone. Call it before each of many small allocations.
#[inline]
pub fn check() {
    if !spares::hold(1) {
        unwind();
    }
}

/// Whether a binding's call can count on so many bytes, and on its working memory.
#[inline]
#[must_use]
pub fn has_room(bytes: usize) -> bool {
    /// A system that overcommits refuses a huge block, but not the same bytes in pieces.
    const PIECE: usize = 1 << 30;

    fn can_allocate(bytes: usize) -> bool {
        let mut block = Vec::<u8>::new();
        let is_given = block.try_reserve_exact(bytes.min(PIECE)).is_ok();
        // The optimiser would assume that a block which is never used was given.
        core::hint::black_box(&mut block);
        is_given && (bytes <= PIECE || can_allocate(bytes - PIECE))
    }

    !spares::are_used() || spares::hold(2) && (bytes <= SMALL || can_allocate(bytes))
}

/// Whether this is a binding's call, on a system that may refuse even a little memory. Others
/// promise more than they have, and end the process when it is gone.
pub(crate) fn can_be_refused() -> bool {
    spares::are_used() && system::is_limited()
}

/// Does a little work that must not be left half done. What it takes counts as working memory.
#[inline]
pub(crate) fn without_unwinding(work: impl FnOnce()) {
    spares::unused(work);
}

/// Gives up unless it [`has_room`].
#[inline]
pub fn require_room(bytes: usize) {
    if !has_room(bytes) {
        unwind();
    }
}

/// Makes room for `more` items, or gives `None`.
#[inline]
pub(crate) fn try_reserve<T>(items: &mut Vec<T>, more: usize) -> Option<()> {
    let reserve = match items.capacity() {
        capacity if capacity - items.len() >= more => return Some(()),
        0 => Vec::try_reserve_exact,
        _ => Vec::try_reserve,
    };
    (spares::hold(1) && reserve(items, more).is_ok() && spares::hold(1)).then_some(())
}

/// Makes room for `more` items, or gives up.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if try_reserve(items, more).is_none() {
        give_up::<T>(more);
    }
}

/// [`Vec::resize`], or gives up.
#[inline]
pub(crate) fn resize<T: Clone>(items: &mut Vec<T>, len: usize, value: T) {
    reserve(items, len.saturating_sub(items.len()));
    items.resize(len, value);
}

/// `vec![value; len]`, or gives up.
#[inline]
pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Vec<T> {
    let mut items = Vec::new();
    resize(&mut items, len, value);
    items
}

#[cfg(all(feature = "std", target_os = "linux", target_pointer_width = "64"))]
#[expect(unsafe_code)]
mod system {
    use std::sync::LazyLock;

    pub(super) fn is_limited() -> bool {
        static OVERCOMMITS: LazyLock<bool> = LazyLock::new(|| {
            std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode != b"2\n")
        });
        let has_limit = |resource| {
            let mut limit = libc::rlimit {
                rlim_cur: 0,
                rlim_max: 0,
            };
            // SAFETY: it writes only to `limit`.
            unsafe { libc::getrlimit(resource, &raw mut limit) };
            limit.rlim_cur != libc::RLIM_INFINITY
        };
        has_limit(libc::RLIMIT_AS) || has_limit(libc::RLIMIT_DATA) || !*OVERCOMMITS
    }
}

#[cfg(not(all(feature = "std", target_os = "linux", target_pointer_width = "64")))]
mod system {
    pub(super) fn is_limited() -> bool {
        !cfg!(target_os = "macos")
    }
}

#[cfg(not(feature = "std"))]
mod spares {
    pub(super) fn unused(work: impl FnOnce()) {
        work();
    }

    pub(super) fn are_used() -> bool {
        false
    }

    pub(super) fn hold(_: usize) -> bool {
        true
    }
}

#[cfg(feature = "std")]
#[expect(unsafe_code)]
mod spares {
    use core::alloc::{GlobalAlloc, Layout};
    use core::cell::Cell;
    use core::ptr::{dangling_mut, null_mut};
    use core::sync::atomic::AtomicPtr;
    use core::sync::atomic::Ordering::SeqCst;
    use std::alloc::System;

    use super::{SMALL, SPARE};

    const BLOCK: Layout = Layout::new::<[u8; SPARE]>();

    /// In place of a block while a thread is freeing it.
    const GOING: *mut u8 = dangling_mut();

    /// The last to be freed comes first. There is no lock, which a child of `fork` could inherit.
    static BLOCKS: [AtomicPtr<u8>; 2] = [const { AtomicPtr::new(null_mut()) }; 2];

    std::thread_local!(static ARE_USED: Cell<bool> = const { Cell::new(false) });

    #[inline]
    pub(super) fn are_used() -> bool {
        ARE_USED.get()
    }

    #[inline]
    pub(super) fn unused(work: impl FnOnce()) {
        let were_used = ARE_USED.replace(false);
        work();
        ARE_USED.set(were_used);
    }

    /// Runs one thread's part of a binding's call, which may then unwind to
    /// [`attempt`](super::attempt). The global allocator must be [`Allocator`].
    #[inline]
    pub fn with_spares<T>(work: impl FnOnce() -> T) -> T {
        struct Restore(bool);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                // What the call was lent must not go to the rest of the program.
                hold(2);
                ARE_USED.set(self.0);
            }
        }
        let _restore = Restore(ARE_USED.replace(true));
        hold(2);
        work()
    }

    /// Whether so many blocks are held, or can be again, or none are needed.
    #[inline]
    pub(super) fn hold(count: usize) -> bool {
        let is_held = |slot: &AtomicPtr<u8>| slot.load(SeqCst) > GOING;
        (BLOCKS[..count].iter()).all(|slot| is_held(slot) || !are_used() || refill(slot))
    }

    #[cold]
    fn refill(slot: &AtomicPtr<u8>) -> bool {
        // SAFETY: the size is not 0.
        let block = unsafe { System.alloc(BLOCK) };
        if !block.is_null() && (slot.compare_exchange(null_mut(), block, SeqCst, SeqCst)).is_err() {
            // SAFETY: it was just allocated, and nothing else has it.
            unsafe { System.dealloc(block, BLOCK) };
        }
        slot.load(SeqCst) > GOING
    }

    /// Frees a block, or lets another thread finish doing so. Says whether there was any.
    fn release() -> bool {
        BLOCKS.iter().rev().any(|slot| {
            let take = |block| (block > GOING).then_some(GOING);
            match slot.fetch_update(SeqCst, SeqCst, take) {
                Ok(block) => {
                    // SAFETY: `refill` allocated it, and this thread alone has taken it.
                    unsafe { System.dealloc(block, BLOCK) };
                    slot.store(null_mut(), SeqCst);
                }
                Err(GOING) => std::thread::yield_now(),
                Err(_) => return false,
            }
            true
        })
    }

    /// Asks for so many bytes, and while that fails and freeing a block could help, asks again.
    #[inline]
    fn insist(size: usize, ask: impl Fn() -> *mut u8) -> *mut u8 {
        let mut may_help = size <= SMALL;
        loop {
            let block = ask();
            if !block.is_null() || !may_help {
                return block;
            }
            may_help = release();
        }
    }

    /// The system's allocator, which falls back on the spare blocks.
    pub struct Allocator;

    // SAFETY: every call goes on to the system's allocator, where one that fails changes nothing.
    unsafe impl GlobalAlloc for Allocator {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the caller's promise.
            insist(layout.size(), || unsafe { System.alloc(layout) })
        }

        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the caller's promise.
            insist(layout.size(), || unsafe { System.alloc_zeroed(layout) })
        }

        #[inline]
        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: the caller's promise.
            insist(size, || unsafe { System.realloc(block, layout, size) })
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) }
        }
    }
}
