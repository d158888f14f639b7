//! The functions behind the modules `reproblas_exact`, `reproblas_exact_mpi` and
//! `reproblas_accumulator`, which have their interfaces.

use std::ffi::c_int;
use std::slice;

use reproblas::exact::__engine::Statistic;
use reproblas::protocol;

use super::array::Array;
use super::request::{bytes_at, format_of, with_request};
use super::routine::{ACCUMULATOR, EXACT, EXACT_GLOBAL};
use crate::bridge::{Name, OpenRanks, Operation};
use crate::call::{Call, export, export_in_any_mode};
use crate::exact::accumulator::{Accumulator, CHECKPOINT};
use crate::exact::global::all_reduce_array;
use crate::ranks::enter;

const ADD: Call = Call("exact_accumulator%add");

export! {
    [reproblas_fortran_exact_run]
    fn(
        operation: c_int, x: &Array, y: &Array, mask: &Array,
        precision: c_int, results: *mut u8, dim: Option<&i64>,
    ) {
        let ((operation, call), format) = (EXACT.find(operation), format_of(precision));
        with_request((operation, call), [x, y, mask], dim.copied(), |request, outputs| {
            let statistic = operation.statistic();
            let results = bytes_at(results, outputs * request.output_size(statistic, format));
            call.or_refuse(request.run(statistic, format, results));
        });
    }

    [reproblas_fortran_exact_add_array]
    fn(sum: &mut Accumulator, operation: c_int, x: &Array, y: &Array, mask: &Array) {
        let (operation, call) = ACCUMULATOR.find(operation);
        let dot = (operation == Operation::Dot).then_some(Statistic::Dot);
        with_request((operation, call), [x, y, mask], None, |request, _| sum.add_all(call, request, dot));
    }

    [reproblas_fortran_exact_flush_and_add]
    fn(sum: &mut Accumulator, x: f64) {
        sum.add(ADD, [x]);
    }

    [reproblas_fortran_exact_merge]
    fn(sum: &mut Accumulator, other: &Accumulator) {
        sum.add_accumulator(Call("exact_accumulator + or -"), other);
    }

    [reproblas_fortran_exact_multiply]
    fn(sum: &mut Accumulator, factor: f64) {
        let (call, (fraction, exponent)) = (Call("exact_accumulator *"), libm::frexp(factor));
        if fraction.abs() != 0.5 {
            call.refuse(format_args!("{factor:?} is not a power of two"));
        } else if !sum.scale(call, i64::from(exponent) - 1) {
            call.refuse(format_args!(
                "the product with {factor:?} is beyond what an accumulator holds exactly"
            ));
        } else if fraction < 0.0 {
            sum.negate(call);
        }
    }

    [reproblas_fortran_exact_value]
    fn(sum: &Accumulator, precision: c_int, result: *mut u8) {
        let format = format_of(precision);
        let value = sum.value(Call("exact_accumulator%value"), format);
        match format.size() {
            4 => result.cast::<f32>().write(value as f32),
            _ => result.cast::<f64>().write(value),
        }
    }

    [reproblas_fortran_exact_to_bytes]
    fn(sum: &Accumulator, bytes: &mut [u8; CHECKPOINT]) {
        bytes.copy_from_slice(&sum.to_bytes(Call("exact_accumulator%to_bytes")));
    }

    [reproblas_fortran_exact_from_bytes]
    fn(sum: &mut Accumulator, bytes: *const u8, len: usize) {
        let bytes = if len == 0 { &[] } else { slice::from_raw_parts(bytes, len) };
        *sum = Call("exact_accumulator%from_bytes").or_refuse(Accumulator::from_bytes(bytes));
    }
}

export_in_any_mode! {
    [reproblas_fortran_exact_add_product]
    fn(sum: &mut Accumulator, x: f64, y: f64) {
        sum.add_product(ADD, x, y);
    }

    // In these two, `enter` sets the mode.
    [reproblas_fortran_exact_run_global]
    fn(
        operation: c_int, x: &Array, y: &Array, mask: &Array,
        precision: c_int, results: *mut u8, comm: c_int, open: OpenRanks,
    ) {
        let ((operation, call), format) = (EXACT_GLOBAL.find(operation), format_of(precision));
        let ranks = &open(Name::new(call.0), comm);
        enter(&ranks.caller, |call| with_request((operation, call), [x, y, mask], None, |request, outputs| {
            let statistic = operation.statistic();
            let results = bytes_at(results, outputs * request.output_size(statistic, format));
            call.or_refuse(protocol::reduce(ranks, request, statistic, format, results));
        }));
    }

    [reproblas_fortran_exact_all_reduce_accumulators]
    fn(axes: usize, shape: *const usize, s: *mut Accumulator, comm: c_int, open: OpenRanks) {
        let (ranks, shape) = (&open(Name::new("exact_allreduce"), comm), slice::from_raw_parts(shape, axes));
        enter(&ranks.caller, |call| all_reduce_array(call, ranks, shape, s));
    }
}
