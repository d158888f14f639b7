//! The collectives behind the Fortran modules. They are in no header, and for their use alone.

#[expect(dead_code, reason = "a link to the serial library's file")]
mod array;
mod exact;
mod terms;

use std::ffi::{CStr, c_char, c_int, c_void};

use mpi::ffi::{self, MPI_Comm};
use reproblas::DEFAULT_FOLD;
use reproblas::dist::raw::{self, Kind};

use crate::{Result, allow_sessions, or_abort};

/// Replaces one accumulator by the merge of all ranks'. `kind` is BLAS's letter for the type, in
/// capitals for a sum of squares. The serial library has checked the fold.
#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_all_reduce(
    routine: *const c_char,
    kind: c_char,
    fold: c_int,
    words: *mut c_void,
    comm: c_int,
) {
    // SAFETY: the module passes a C string, an accumulator of that kind and fold, and its user's
    // communicator.
    unsafe {
        or_abort(&CStr::from_ptr(routine).to_string_lossy(), || {
            let (comm, kind) = (communicator(comm)?, kind_of(kind as u8)?);
            Ok(raw::all_reduce(comm, kind, fold as usize, words, 1)?)
        });
    }
}

fn kind_of(letter: u8) -> Result<Kind> {
    Ok(match letter {
        b's' => Kind::BinnedF32,
        b'd' => Kind::BinnedF64,
        b'c' => Kind::BinnedComplexF32,
        b'z' => Kind::BinnedComplexF64,
        b'S' => Kind::SumSquaresF32,
        b'D' => Kind::SumSquaresF64,
        other => return Err(format!("no accumulator has the letter {:?}", other as char).into()),
    })
}

/// The communicator with this Fortran handle.
fn communicator(handle: c_int) -> Result<MPI_Comm> {
    allow_sessions();
    // This fails unless MPI is running.
    raw::operation(Kind::BinnedF64, DEFAULT_FOLD)?;
    // SAFETY: MPI is running, and checks the handle.
    unsafe {
        let (comm, mut inter) = (ffi::RSMPI_Comm_f2c(handle), 0);
        if comm == ffi::RSMPI_COMM_NULL || ffi::MPI_Comm_test_inter(comm, &mut inter) != 0 {
            return Err("comm is MPI_COMM_NULL, or no communicator".into());
        }
        Ok(comm)
    }
}
