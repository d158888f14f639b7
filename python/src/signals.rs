//! Changing a signal's Python handler, and nothing else.

use std::ffi::c_int;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// `signal.signal`, which alone would also displace a native handler, such as polars' for Ctrl-C,
/// and forget whether the signal interrupts system calls.
#[pyfunction]
pub fn set_handler(number: c_int, handler: &Bound<'_, PyAny>) -> PyResult<()> {
    static SET: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // `signal` wraps this module, and takes several times as long.
    let set = SET.import(handler.py(), "_signal", "signal")?;
    keeping_action(number, || set.call1((number, handler))).map(drop)
}

#[cfg(unix)]
#[expect(unsafe_code)]
fn keeping_action<T>(number: c_int, work: impl FnOnce() -> T) -> T {
    let mut action = std::mem::MaybeUninit::uninit();
    // SAFETY: there is room for an action.
    let is_read = unsafe { libc::sigaction(number, std::ptr::null(), action.as_mut_ptr()) } == 0;
    let result = work();
    if is_read {
        // SAFETY: this action was in force a moment ago.
        unsafe { libc::sigaction(number, action.as_ptr(), std::ptr::null_mut()) };
    }
    result
}

#[cfg(not(unix))]
fn keeping_action<T>(_: c_int, work: impl FnOnce() -> T) -> T {
    work()
}
