//! Ending the whole job from one rank.
#![allow(unsafe_code, reason = "calls MPI")]

use alloc::boxed::Box;
use std::sync::Once;
use std::time::Duration;
use std::{panic, thread};

use mpi::ffi;
use mpi_ext::handles;

/// The status with which a Rust program exits on a panic.
const STATUS: i32 = 101;

/// Makes a panic on any rank end the whole job, after the usual message.
///
/// Without it the job hangs: the panicking rank unwinds into `MPI_Finalize` and waits there for
/// ranks that are waiting for it. Call it once, before or after initialising MPI.
///
/// It applies to every thread, and also to panics that would have been caught. A panic while MPI
/// isn't running unwinds as usual.
pub fn abort_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            report(info);
            if handles::running().is_ok() {
                abort();
            }
        }));
    });
}

/// Ends every rank. MPI must be running.
pub(super) fn abort() -> ! {
    // MPICH's launcher drops output that it hasn't yet passed on, and so the reason for this.
    thread::sleep(Duration::from_millis(250));
    // SAFETY: the world communicator is always valid.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, STATUS) };
    std::process::abort()
}
