//! The functions behind the module `reproblas_exact`. Their interfaces are in
//! `fortran/reproblas_exact_binding.f90.in` and `fortran/reproblas_accumulator.f90.in`.

use std::ffi::{c_char, c_int};

use reproblas::exact::__engine::Statistic;
use reproblas::raw::with_default_float_env;

use super::array::Array;
use super::terms::{Terms, format_of, name};
use crate::call::Call;
use crate::exact::accumulator::{Accumulator, CHECKPOINT};

const ADD: Call = Call("exact_accumulator%add");

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_reduce(
    routine: *const c_char,
    x: &Array,
    y: &Array,
    mask: &Array,
    precision: c_int,
    results: *mut u8,
    dim: Option<&i64>,
) {
    // SAFETY: the module passes a C string, true descriptions, and room for the results.
    with_default_float_env(|| unsafe {
        let (call, format) = (Call(name(routine)), format_of(precision));
        let terms = call.or_refuse(Terms::new(call.0, [x, y, mask], dim.copied()));
        let results = terms.results(format, results);
        call.or_refuse(terms.request.run(terms.statistic, format, results));
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_add_all(
    sum: &mut Accumulator,
    routine: *const c_char,
    x: &Array,
    y: &Array,
    mask: &Array,
) {
    // SAFETY: the module passes a C string, and true descriptions.
    with_default_float_env(|| unsafe {
        let call = Call(name(routine));
        let terms = call.or_refuse(Terms::new(call.0, [x, y, mask], None));
        let dot = Some(terms.statistic).filter(|&it| it == Statistic::Dot);
        sum.add_all(call, &terms.request, dot);
    });
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_exact_flush_and_add(sum: &mut Accumulator, x: f64) {
    with_default_float_env(|| sum.add(ADD, x));
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_exact_add_product(sum: &mut Accumulator, x: f64, y: f64) {
    with_default_float_env(|| sum.add_product(ADD, x, y));
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_exact_merge(sum: &mut Accumulator, other: &Accumulator) {
    let call = Call("exact_accumulator + or -");
    with_default_float_env(|| sum.add_accumulator(call, other));
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_exact_multiply(sum: &mut Accumulator, factor: f64) {
    let call = Call("exact_accumulator *");
    with_default_float_env(|| {
        let (fraction, exponent) = libm::frexp(factor);
        if fraction.abs() != 0.5 {
            call.refuse(format_args!("{factor:?} is not a power of two"));
        } else if !sum.scale(call, i64::from(exponent) - 1) {
            call.refuse(format_args!(
                "the product with {factor:?} is beyond what an accumulator holds exactly"
            ));
        } else if fraction < 0.0 {
            sum.negate(call);
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_value(
    sum: &Accumulator,
    precision: c_int,
    result: *mut u8,
) {
    let format = format_of(precision);
    with_default_float_env(|| {
        let value = sum.value(Call("exact_accumulator%value"), format);
        // SAFETY: the module passes a number of that precision.
        unsafe {
            match format.size() {
                4 => result.cast::<f32>().write(value as f32),
                _ => result.cast::<f64>().write(value),
            }
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_exact_to_bytes(sum: &Accumulator, bytes: &mut [u8; CHECKPOINT]) {
    let call = Call("exact_accumulator%to_bytes");
    with_default_float_env(|| bytes.copy_from_slice(&sum.to_bytes(call)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_exact_from_bytes(
    sum: &mut Accumulator,
    bytes: *const u8,
    len: usize,
) {
    let bytes = match len {
        0 => &[],
        // SAFETY: the module passes so many bytes.
        _ => unsafe { std::slice::from_raw_parts(bytes, len) },
    };
    *sum = Call("exact_accumulator%from_bytes").or_refuse(Accumulator::from_bytes(bytes));
}
