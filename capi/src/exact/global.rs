//! The bodies of the functions of `reproblas_exact_mpi.h`, which the MPI library calls.

use std::ffi::c_void;
use std::ptr;

use reproblas::__binding::require_room;
use reproblas::exact::__engine::{Request, Table};
use reproblas::protocol::{self, Arguments, Method, Shaped};

use super::accumulator::Accumulator;
use super::arguments::format;
use super::status::{Status, settle};
use crate::bridge::{Operand, Operation, Ranks};
use crate::call::Call;
use crate::element::{C64, Element, for_element};
use crate::ranks::enter;

pub(crate) unsafe extern "C" fn reduce(
    ranks: &Ranks,
    operation: Operation,
    element: u8,
    n: usize,
    operands: &[Operand; 2],
    result: *mut c_void,
) {
    // SAFETY: the header says what each pointer must point to.
    enter(&ranks.caller, |call| unsafe {
        for_element!(element, T => reduce_as::<T>(call, ranks, operation, n, operands, result));
    });
}

/// Each operand must be `n` readable `T`s, and `result` must have room for the result.
unsafe fn reduce_as<T: Element>(
    call: Call,
    ranks: &Ranks,
    operation: Operation,
    n: usize,
    [x, y]: &[Operand; 2],
    result: *mut c_void,
) {
    call.aligned("result", result.cast::<T::Real>());
    let column = |name, x: &Operand| call.column(name, n, x.first.cast::<T>(), x.inc);
    // SAFETY: the caller's promise.
    let mut request = Request::new(unsafe { column("x", x).numbers(1) });
    if matches!(operation, Operation::Dot | Operation::Dotc) {
        // SAFETY: as above.
        request.y = Some(unsafe { column("y", y).numbers(1) });
    }
    let (statistic, format) = (operation.statistic(), format::<T>());
    let bytes = &mut [0; size_of::<C64>()][..request.output_size(statistic, format)];
    call.or_refuse(protocol::reduce(ranks, &request, statistic, format, bytes));
    // SAFETY: as above.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), result.cast(), bytes.len()) };
}

/// Replaces each accumulator by its sum over the ranks. `s` must be null, or point to an array of
/// this shape that nothing else is using.
pub(crate) unsafe fn all_reduce_array(
    call: Call,
    ranks: &Ranks,
    shape: &[usize],
    s: *mut Accumulator,
) {
    let n = shape.iter().product();
    let s = call.column("s", n, s, 1);
    // SAFETY: the caller's promise.
    let each = || (0..n).map(|i| unsafe { &mut *s.at(i, 0) });
    let mut totals = Vec::from_iter(each().map(|s| s.total(call)));
    let batch = &mut Shaped(shape, &mut totals);
    call.all_reduce(ranks, &Arguments::new(Method::AllReduce), batch);
    each().zip(totals).for_each(|(s, total)| s.set(total));
}

pub(crate) unsafe extern "C" fn all_reduce_accumulators(ranks: &Ranks, n: usize, s: *mut c_void) {
    // SAFETY: the header asks for so many accumulators.
    enter(&ranks.caller, |call| unsafe {
        all_reduce_array(call, ranks, &[n], s.cast());
    });
}

pub(crate) unsafe extern "C" fn all_reduce_sums(ranks: &Ranks, sums: *mut c_void) -> Status {
    enter(&ranks.caller, |call| {
        // SAFETY: the header asks for a handle, which points to a table.
        let table = unsafe { &mut *call.aligned("sums", sums.cast::<Table>()) };
        settle(call, Some(ranks), || {
            // Memory may run out between two messages, and the totals must then be as they were.
            let mut merged = table.copy(None).expect("nothing stops it");
            require_room(protocol::MESSAGE_ROOM);
            protocol::all_reduce(ranks, &Arguments::new(Method::AllReduce), &mut merged)?;
            // A rank in another language may have had such totals.
            if merged.is_complex() {
                call.refuse(format_args!("the totals are complex"));
            }
            *table = merged;
            Ok(())
        })
    })
}
