//! The collectives behind the module `reproblas_exact_mpi`, which has their interfaces.

use std::ffi::{c_char, c_int};
use std::slice;

use reproblas::protocol;

use super::array::Array;
use super::communicator;
use super::terms::{Terms, format_of, name};
use crate::exact::{Accumulator, all_reduce_accumulators, collective, open};

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_global_reduce(
    routine: *const c_char,
    x: &Array,
    y: &Array,
    mask: &Array,
    precision: c_int,
    results: *mut u8,
    comm: c_int,
) {
    // SAFETY: the module passes a C string, true descriptions, room for the results, and its
    // user's communicator.
    unsafe {
        let (routine, format) = (name(routine), format_of(precision));
        collective(routine, || {
            let ranks = open(communicator(comm)?)?;
            let terms = Terms::new(routine, [x, y, mask], None)?;
            let (request, results) = (&terms.request, terms.results(format, results));
            Ok(protocol::reduce(
                &ranks,
                request,
                terms.statistic,
                format,
                results,
            )?)
        });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_all_reduce_array(
    axes: usize,
    extents: *const usize,
    s: *mut Accumulator,
    comm: c_int,
) {
    // SAFETY: the module passes a shape, an array of it, and its user's communicator.
    collective("exact_allreduce", || unsafe {
        all_reduce_accumulators(slice::from_raw_parts(extents, axes), s, communicator(comm)?)
    });
}
