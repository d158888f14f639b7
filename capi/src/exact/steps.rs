//! The C functions on an [`Accumulator`].

use std::ffi::{c_char, c_int};
use std::hint::black_box;

use reproblas::Vector;
use reproblas::exact::__engine::{Request, Statistic};
use reproblas::raw::with_default_float_env;

use super::accumulator::Accumulator;
use super::arguments::{Strided, format};
use super::checkpoint;
use crate::call::{Call, export};
use crate::element::Word;

/// Runs `work` in the default floating-point mode. `s` must be null, or an accumulator that nothing
/// else is using.
#[inline(always)]
unsafe fn change(call: Call<'_>, s: *mut Accumulator, work: impl FnOnce(&mut Accumulator)) {
    // SAFETY: the caller's promise.
    with_default_float_env(|| work(unsafe { &mut *call.aligned("s", s) }));
}

/// As [`change`], but others may be reading it too.
#[inline(always)]
unsafe fn read<V>(
    call: Call<'_>,
    (name, s): (&str, *const Accumulator),
    work: impl FnOnce(&Accumulator) -> V,
) -> V {
    // SAFETY: the caller's promise.
    with_default_float_env(|| work(unsafe { &*call.aligned(name, s) }))
}

/// The elements must be readable during `'a`.
unsafe fn vector<'a>(x: Strided<f64>) -> Vector<'a, f64> {
    // SAFETY: the caller's promise.
    unsafe { Vector::from_raw_parts(x.first, x.shape[0], x.strides[0]) }
}

export! {
    [reproblas_exact_flush: f64]
    fn(s: *mut Accumulator) {
        change(CALL, s, |s| _ = s.flush(CALL));
    }

    [reproblas_exact_dadd_sum: f64]
    fn(s: *mut Accumulator, n: usize, x: *const T, incx: isize) {
        /// So few are quicker to buffer.
        const FEW: usize = 32;

        let x = CALL.column("x", n, x, incx);
        change(CALL, s, |s| match n < FEW {
            true => (0..n).for_each(|i| s.add(CALL, *x.at(i, 0))),
            false => s.flush(CALL).add_sum(&vector(x)),
        });
    }

    [reproblas_exact_sadd_sum: f32]
    fn(s: *mut Accumulator, n: usize, x: *const T, incx: isize) {
        /// So few are quicker to buffer.
        const FEW: usize = 256;

        let x = CALL.column("x", n, x, incx);
        change(CALL, s, |s| match n < FEW {
            true => (0..n).for_each(|i| s.add(CALL, (*x.at(i, 0)).into())),
            false => s.add_all(CALL, &Request::new(x.numbers(1)), None),
        });
    }

    [reproblas_exact_dadd_dot: f64]
    fn(s: *mut Accumulator, n: usize, x: *const T, incx: isize, y: *const T, incy: isize) {
        let (x, y) = (CALL.column("x", n, x, incx), CALL.column("y", n, y, incy));
        change(CALL, s, |s| s.flush(CALL).add_dot(&vector(x), &vector(y)));
    }

    [reproblas_exact_sadd_dot: f32]
    fn(s: *mut Accumulator, n: usize, x: *const T, incx: isize, y: *const T, incy: isize) {
        let mut request = Request::new(CALL.column("x", n, x, incx).numbers(1));
        request.y = Some(CALL.column("y", n, y, incy).numbers(1));
        change(CALL, s, |s| s.add_all(CALL, &request, Some(Statistic::Dot)));
    }

    [reproblas_exact_dadd_product: f64]
    fn(s: *mut Accumulator, x: T, y: T) {
        (*CALL.aligned("s", s)).add_product(CALL, x, y);
    }

    [reproblas_exact_sadd_product: f32]
    fn(s: *mut Accumulator, x: T, y: T) {
        // A double holds any product of floats. They mustn't be widened before the mode is set.
        change(CALL, s, |s| s.add(CALL, f64::from(black_box(x)) * f64::from(black_box(y))));
    }

    [reproblas_exact_merge: f64]
    fn(s: *mut Accumulator, other: *const Accumulator) {
        if other == s {
            let total = read(CALL, ("s", s), |s| s.total(CALL));
            change(CALL, s, |s| s.merge(CALL, &total));
        } else {
            change(CALL, s, |s| s.add_accumulator(CALL, &*CALL.aligned("other", other)));
        }
    }

    [reproblas_exact_negate: f64]
    fn(s: *mut Accumulator) {
        change(CALL, s, |s| s.negate(CALL));
    }

    [reproblas_exact_scale: f64]
    fn(s: *mut Accumulator, power: c_int) {
        change(CALL, s, |s| {
            if !s.scale(CALL, power.into()) {
                CALL.refuse(format_args!("an accumulator can't hold this sum times 2^{power}"));
            }
        });
    }

    [reproblas_exact_dvalue: f64, reproblas_exact_svalue: f32]
    fn(s: *const Accumulator) -> T {
        read(CALL, ("s", s), |s| T::rounded(s.value(CALL, format::<T>())))
    }

    [reproblas_exact_to_bytes: f64]
    fn(s: *const Accumulator, bytes: *mut u8, capacity: usize) -> usize {
        checkpoint::write(CALL, &read(CALL, ("s", s), |s| s.to_bytes(CALL)), bytes, capacity)
    }

    [reproblas_exact_from_bytes: f64]
    fn(s: *mut Accumulator, bytes: *const u8, size: usize) -> *const c_char {
        let (s, bytes) = (CALL.aligned("s", s), CALL.slice("bytes", CALL.size("size", size), bytes));
        checkpoint::reason(Accumulator::from_bytes(bytes).map(|read| s.write(read)))
    }
}
