//! `binnedMPI.h` and `reproblas_exact_mpi.h`: the MPI part of reproblas, for C and Fortran.
//!
//! It is a library of its own so that serial programs need no MPI. The headers document it.

#![allow(unsafe_code, reason = "exports C symbols, and calls MPI")]

mod exact;
mod fortran;

use std::error::Error;
use std::ffi::c_int;
use std::io::{Write, stderr};
use std::thread;
use std::time::Duration;

use mpi::environment::{is_finalized, is_initialized, library_version, version};
use mpi::ffi::{self, MPI_Datatype, MPI_Op};
use reproblas::Scalar;
use reproblas::dist::raw::{self, Kind};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The result of `work`. If there is none, prints the function and the reason, and ends the job.
fn or_abort<T>(function: &str, work: impl FnOnce() -> Result<T>) -> T {
    work().unwrap_or_else(|reason| {
        // One write, so that the lines of several ranks don't mix.
        let _ = stderr().write_all(format!("{function}: {reason}\n").as_bytes());
        if is_initialized() && !is_finalized() {
            // MPICH's launcher drops output that it hasn't yet passed on.
            thread::sleep(Duration::from_millis(250));
            // SAFETY: the world communicator is valid while MPI runs.
            unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 1) };
        }
        std::process::abort()
    })
}

/// A C program has no way to say that it has opened a session. So before `MPI_Init`, with an MPI
/// that has Sessions, assume so. If it hasn't, MPI ends the process with a message of its own.
fn allow_sessions() {
    // Open MPI 5 has Sessions, though it claims only version 3.1 of the standard.
    let open_mpi_5 = || library_version().is_ok_and(|name| name.starts_with("Open MPI v5"));
    if !is_initialized() && (version().0 >= 4 || open_mpi_5()) {
        raw::use_sessions();
    }
}

/// Checked here because a C fold may be negative, and the message should show it so.
fn checked_fold(fold: c_int, max: usize) -> Result<usize> {
    usize::try_from(fold)
        .ok()
        .filter(|fold| (2..=max).contains(fold))
        .ok_or_else(|| format!("fold is {fold}, but must be from 2 to {max}").into())
}

macro_rules! export {
    ($($kind:ident of $real:ty: $datatype:ident, $operation:ident;)+) => {$(
        export!(@one $datatype, datatype -> MPI_Datatype, $kind, $real);
        export!(@one $operation, operation -> MPI_Op, $kind, $real);
    )+};
    (@one $name:ident, $get:ident -> $handle:ty, $kind:ident, $real:ty) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(fold: c_int) -> $handle {
            or_abort(stringify!($name), || {
                allow_sessions();
                Ok(raw::$get(Kind::$kind, checked_fold(fold, <$real>::MAX_FOLD)?)?)
            })
        }
    };
}

export! {
    BinnedF64 of f64: binnedMPI_DOUBLE_BINNED, binnedMPI_DBDBADD;
    BinnedF32 of f32: binnedMPI_FLOAT_BINNED, binnedMPI_SBSBADD;
    BinnedComplexF64 of f64: binnedMPI_DOUBLE_COMPLEX_BINNED, binnedMPI_ZBZBADD;
    BinnedComplexF32 of f32: binnedMPI_FLOAT_COMPLEX_BINNED, binnedMPI_CBCBADD;
    SumSquaresF64 of f64: binnedMPI_DOUBLE_BINNED_SCALED, binnedMPI_DBDBADDSQ;
    SumSquaresF32 of f32: binnedMPI_FLOAT_BINNED_SCALED, binnedMPI_SBSBADDSQ;
}
