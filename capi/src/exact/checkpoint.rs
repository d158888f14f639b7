//! Handing checkpoints, and the reasons why one can't be read, to C.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::ptr;

use crate::call::Call;

/// Copies `checkpoint` to `bytes` if it fits, and gives its length. Unless `bytes` is null, it
/// must have that capacity.
pub(super) unsafe fn write(
    call: Call,
    checkpoint: &[u8],
    bytes: *mut u8,
    capacity: usize,
) -> usize {
    let len = checkpoint.len();
    if len <= call.size("capacity", capacity) {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy_nonoverlapping(checkpoint.as_ptr(), call.pointer("bytes", bytes), len) };
    }
    len
}

/// Null, or the error as a string that lasts until this thread's next one.
pub(super) fn reason(result: Result<(), impl Display>) -> *const c_char {
    thread_local!(static REASON: RefCell<CString> = RefCell::default());
    result.err().map_or(ptr::null(), |error| {
        REASON.with_borrow_mut(|reason| {
            *reason = CString::new(error.to_string()).unwrap_or_default();
            reason.as_ptr()
        })
    })
}
