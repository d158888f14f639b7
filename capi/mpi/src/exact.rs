//! `reproblas_exact_mpi.h`: correctly rounded reductions over the ranks of a communicator.

use std::ffi::{c_int, c_void};

use mpi::ffi::MPI_Comm;

use crate::BRIDGE;
use crate::bridge::{Name, Operand, Operation};
use crate::ranks::open;

/// Defines a reduction for each name. It returns its result, or with `into` writes it.
macro_rules! reductions {
    ($($name:ident: $operation:ident of $element:literal $([$y:ident, $incy:ident])? $(=> $value:ty)? $(, into $result:ident)?;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            n: usize,
            x: *const c_void,
            incx: isize,
            $($y: *const c_void, $incy: isize,)?
            comm: MPI_Comm,
            $($result: *mut c_void,)?
        ) $(-> $value)? {
            let x = Operand { first: x, inc: incx };
            let y = None $(.or(Some(Operand { first: $y, inc: $incy })))?;
            // SAFETY: the header says what each argument must be.
            let reduce = |result| unsafe {
                let ranks = open(Name::new(stringify!($name)), comm);
                (BRIDGE.reduce)(&ranks, Operation::$operation, $element, n, &[x, y.unwrap_or(x)], result);
            };
            $(reduce($result);)?
            $(
                let mut value = <$value>::default();
                reduce((&raw mut value).cast());
                value
            )?
        }
    )+};
}

reductions! {
    reproblas_exact_global_dsum: Sum of b'd' => f64;
    reproblas_exact_global_ssum: Sum of b's' => f32;
    reproblas_exact_global_zsum: Sum of b'z', into result;
    reproblas_exact_global_csum: Sum of b'c', into result;
    reproblas_exact_global_dmean: Mean of b'd' => f64;
    reproblas_exact_global_smean: Mean of b's' => f32;
    reproblas_exact_global_zmean: Mean of b'z', into result;
    reproblas_exact_global_cmean: Mean of b'c', into result;
    reproblas_exact_global_dnrm2: Norm of b'd' => f64;
    reproblas_exact_global_snrm2: Norm of b's' => f32;
    reproblas_exact_global_dznrm2: Norm of b'z' => f64;
    reproblas_exact_global_scnrm2: Norm of b'c' => f32;
    reproblas_exact_global_ddot: Dot of b'd' [y, incy] => f64;
    reproblas_exact_global_sdot: Dot of b's' [y, incy] => f32;
    reproblas_exact_global_zdotu: Dot of b'z' [y, incy], into result;
    reproblas_exact_global_cdotu: Dot of b'c' [y, incy], into result;
    reproblas_exact_global_zdotc: Dotc of b'z' [y, incy], into result;
    reproblas_exact_global_cdotc: Dotc of b'c' [y, incy], into result;
    reproblas_exact_global_ddigest: Digest of b'd' => u64;
    reproblas_exact_global_sdigest: Digest of b's' => u64;
    reproblas_exact_global_zdigest: Digest of b'z' => u64;
    reproblas_exact_global_cdigest: Digest of b'c' => u64;
}

/// Defines the two functions that take a mask, for each type.
macro_rules! with_masks {
    ($($reduce:ident, $find:ident: $element:literal;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $reduce(
            statistic: c_int,
            n: usize,
            first: *const c_void,
            inc: isize,
            options: *const c_void,
            comm: MPI_Comm,
            results: *mut c_void,
        ) -> c_int {
            // SAFETY: the header says what each argument must be.
            unsafe {
                let (ranks, x) = (&open(Name::new(stringify!($reduce)), comm), &Operand { first, inc });
                (BRIDGE.reduce_with_options)(ranks, $element, statistic, n, x, options, results)
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $find(
            n: usize,
            first: *const c_void,
            inc: isize,
            mask: *const c_void,
            comm: MPI_Comm,
            rank: *mut c_int,
        ) -> isize {
            // SAFETY: the header says what each argument must be.
            unsafe {
                let (ranks, x) = (&open(Name::new(stringify!($find)), comm), &Operand { first, inc });
                (BRIDGE.first_nonfinite)(ranks, $element, n, x, mask, rank)
            }
        }
    )+};
}

with_masks! {
    reproblas_exact_global_dreduce, reproblas_exact_global_dfirst_nonfinite: b'd';
    reproblas_exact_global_sreduce, reproblas_exact_global_sfirst_nonfinite: b's';
    reproblas_exact_global_zreduce, reproblas_exact_global_zfirst_nonfinite: b'z';
    reproblas_exact_global_creduce, reproblas_exact_global_cfirst_nonfinite: b'c';
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_allreduce(n: usize, s: *mut c_void, comm: MPI_Comm) {
    let function = Name::new("reproblas_exact_allreduce");
    // SAFETY: the header asks for so many accumulators, and a communicator.
    unsafe { (BRIDGE.all_reduce_accumulators)(&open(function, comm), n, s) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_sums_allreduce(sums: *mut c_void, comm: MPI_Comm) -> c_int {
    let function = Name::new("reproblas_exact_sums_allreduce");
    // SAFETY: the header asks for a handle and a communicator.
    unsafe { (BRIDGE.all_reduce_sums)(&open(function, comm), sums) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_pieces_global_results(
    pieces: *mut c_void,
    n: usize,
    roots: *const bool,
    results: *mut f64,
    comm: MPI_Comm,
) {
    let function = Name::new("reproblas_exact_pieces_global_results");
    // SAFETY: the header says what each argument must be.
    unsafe { (BRIDGE.pieces_results)(&open(function, comm), pieces, n, roots, results) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_pieces_start(
    pieces: *mut c_void,
    n: usize,
    roots: *const bool,
    comm: MPI_Comm,
) {
    let function = Name::new("reproblas_exact_pieces_start");
    // SAFETY: as above.
    unsafe { (BRIDGE.start_pieces)(&open(function, comm), pieces, n, roots) };
}
