//! The collectives behind the Fortran modules. They are in no header, and for their use alone.

#[expect(dead_code, reason = "a link to the serial library's file")]
mod array;
mod exact;
mod terms;

use std::ffi::{c_char, c_int, c_void};
use std::slice;

use mpi::ffi::{self, MPI_Comm};
use reproblas::dist::raw::{self, Kind};
use reproblas::protocol::{self, Arguments, Method};
use reproblas::raw::Fold;
use reproblas::{__binding, Complex, DEFAULT_FOLD, Scalar};

use crate::exact::open;
use crate::{Result, allow_sessions, or_abort};

/// Replaces one accumulator by the merge of all ranks'. The letters are those of the serial
/// library's `Request`, and it has checked the fold.
#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_all_reduce(
    routine: *const c_char,
    operation: u8,
    element: u8,
    fold: c_int,
    words: *mut c_void,
    comm: c_int,
) {
    let mut arguments = Arguments::new(match operation {
        b's' => Method::Sum,
        b'd' => Method::Dot,
        b'c' => Method::Dotc,
        _ => Method::Nrm2,
    });
    let is_norm = arguments.method == Method::Nrm2;
    arguments.complex = is_norm && matches!(element, b'c' | b'z');
    let all_reduce = match (element, is_norm) {
        (b's', _) | (b'c', true) => all_reduce::<f32>,
        (b'd', _) | (_, true) => all_reduce::<f64>,
        (b'c', _) => all_reduce::<Complex<f32>>,
        _ => all_reduce::<Complex<f64>>,
    };
    // SAFETY: the module passes a C string, such an accumulator, and its user's communicator.
    unsafe {
        or_abort(terms::name(routine), || {
            all_reduce(communicator(comm)?, &arguments, fold, words)
        });
    }
}

/// `words` must be a binned state of this type and fold, or for a norm a sum of squares.
unsafe fn all_reduce<T: Scalar>(
    comm: MPI_Comm,
    arguments: &Arguments,
    fold: c_int,
    words: *mut c_void,
) -> Result<()> {
    let (fold, is_norm) = (
        Fold::<T>::new(fold as usize)?,
        arguments.method == Method::Nrm2,
    );
    // SAFETY: the caller's promise. A sum of squares has a scale before its state.
    let (ranks, words) = unsafe {
        let len = usize::from(is_norm) + fold.words();
        (open(comm)?, slice::from_raw_parts_mut(words.cast(), len))
    };
    let batch = &mut __binding::batch(fold, is_norm, words);
    Ok(protocol::all_reduce(&ranks, arguments, batch)?)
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
