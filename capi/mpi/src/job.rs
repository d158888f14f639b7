//! Whether MPI is running, and ending the job when a call is refused.

use std::fmt::Display;
use std::io::{Write, stderr};
use std::thread;
use std::time::Duration;

use mpi::environment::{is_finalized, is_initialized, library_version, version};
use mpi::ffi;
use mpi_ext::handles::{self, NotRunning, Running};

use crate::bridge::{Caller, Name};

impl Caller {
    pub(crate) const fn new(function: Name) -> Self {
        Self { function, end_job }
    }

    /// Prints the function's name and the reason, and ends the job.
    #[cold]
    pub(crate) fn refuse(self, reason: impl Display) -> ! {
        // One write, so that the lines of several ranks don't mix.
        let _ = stderr().write_all(format!("{}: {reason}\n", self.function.get()).as_bytes());
        end_job()
    }

    /// Refuses the call unless MPI can be used.
    #[inline]
    pub(crate) fn require_mpi(self) -> Running {
        self.require(handles::running)
    }

    /// The same, with `check` to say whether it can.
    #[inline]
    pub(crate) fn require(self, check: impl FnOnce() -> Result<Running, NotRunning>) -> Running {
        allow_sessions();
        check().unwrap_or_else(|cause| {
            self.refuse(match cause {
                NotRunning::BeforeInit => "MPI has not been initialised",
                NotRunning::AfterFinalize => "MPI has been finalised",
            })
        })
    }
}

extern "C" fn end_job() -> ! {
    if is_initialized() && !is_finalized() {
        // MPICH's launcher drops output that it hasn't yet passed on.
        thread::sleep(Duration::from_millis(250));
        // SAFETY: the world communicator is valid while MPI runs.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
    }
    std::process::abort()
}

/// A C program has no way to say that it has opened a session. So before `MPI_Init`, with an MPI
/// that has Sessions, assume so. If it hasn't, MPI ends the process with a message of its own.
fn allow_sessions() {
    // Open MPI 5 has Sessions, though it claims only version 3.1 of the standard.
    let open_mpi_5 = || library_version().is_ok_and(|name| name.starts_with("Open MPI v5"));
    if !is_initialized() && (version().0 >= 4 || open_mpi_5()) {
        handles::use_sessions();
    }
}
