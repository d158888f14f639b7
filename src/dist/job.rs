//! Starting a job, and ending all of it from one rank.
#![allow(unsafe_code, reason = "calls MPI")]

use alloc::boxed::Box;
use std::error::Error;
use std::io::{Write, stderr};
use std::sync::Once;
use std::time::Duration;
use std::{format, panic, thread};

use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::{Threading, ffi};
use mpi_ext::attendance::Register;
use mpi_ext::handles;

/// The status with which a Rust program exits on a panic.
pub(super) const PANICKED: i32 = 101;

/// The status with which one exits on an error.
pub(super) const FAILED: i32 = 1;

/// Initialises MPI, runs `program` on the world communicator, finalises MPI, and returns the result.
///
/// If `program` returns `Err` or panics on any rank, the whole job ends, with that rank and its
/// message on standard error. Left to itself, such a rank would wait in `MPI_Finalize` for ranks
/// that are waiting for it. The status is 1 for an `Err`, and 101 for a panic, on any thread and
/// even one that would have been caught: see [`abort_on_panic`].
///
/// A rank may return `Ok` before the others. But if one of them then needs it in a collective of
/// this library, on any communicator, the job ends in the same way. For that, **every rank of the
/// job must call `run`**. Beside ranks in C, use `mpi::initialize` and [`abort_on_panic`].
///
/// The thread level is `MPI_THREAD_FUNNELED`. The program may use threads, as
/// `Reducer::parallel` does, but only this one may call MPI.
///
/// ```
/// use reproblas::dist::{self, Reducer};
///
/// let ranks = dist::run(|world| Ok(Reducer::new(world).sum(&[1.0])?));
/// assert!(ranks >= 1.0);
/// ```
///
/// # Panics
/// If MPI has been initialised before, or doesn't support that thread level.
pub fn run<T>(program: impl FnOnce(&SimpleCommunicator) -> Result<T, Box<dyn Error>>) -> T {
    abort_on_panic();
    let (universe, level) = mpi::initialize_with_threading(Threading::Funneled)
        .expect("dist::run must be the first to initialise MPI");
    assert!(level >= Threading::Funneled, "this MPI allows no threads");
    let (world, register) = (universe.world(), Register::open(&universe));
    let value = program(&world).unwrap_or_else(|error| abort(&format!("failed: {error}"), FAILED));
    if let Err(rank) = register.close() {
        let mistake = format!("has returned, but rank {rank} waits for it in a collective");
        abort(&mistake, FAILED);
    }
    value
}

/// Makes a panic on any rank end the whole job, after the usual message. [`run`] calls it.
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
                abort(&format!("{info}"), PANICKED);
            }
        }));
    });
}

/// Says what this rank did, and ends every rank.
pub(super) fn abort(what: &str, status: i32) -> ! {
    // Under Sessions there is no world, and the launcher ends the others when this process dies.
    let world = (mpi::is_initialized() && !mpi::is_finalized()).then(SimpleCommunicator::world);
    let who = world.as_ref().map(|world| format!("rank {}", world.rank()));
    // One write, so that the lines of several ranks don't mix.
    let line = format!("{} {what}\n", who.as_deref().unwrap_or("a rank"));
    let _ = stderr().write_all(line.as_bytes());
    // MPICH's launcher drops output that it hasn't yet passed on.
    thread::sleep(Duration::from_millis(250));
    if world.is_some() {
        // SAFETY: the world communicator is valid between Init and Finalize.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    }
    std::process::abort()
}
