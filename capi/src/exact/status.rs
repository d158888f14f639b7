//! Telling C that there was no memory for a call.

use std::ffi::c_int;

use reproblas::__binding::{OutOfMemory, attempt, with_spares};

/// `reproblas_exact_status`: 0, or 1 if there was no memory.
pub(super) type Status = c_int;

/// What `work` returns, or an error if it runs out of memory.
#[inline]
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    attempt(|| with_spares(work))
}

/// The same, for work with no result.
#[inline]
pub(super) fn status(work: impl FnOnce()) -> Status {
    guarded(work).is_err().into()
}
