//! The C functions on an [`Accumulator`].

use std::ffi::{c_char, c_int};
use std::hint::black_box;

use reproblas::exact::__engine::{Request, Statistic};

use super::accumulator::Accumulator;
use super::arguments::format;
use super::checkpoint;
use crate::call::{Call, export, export_in_any_mode};
use crate::element::Word;

/// `s` must be null, or an accumulator that nothing else uses during `'a`.
#[inline(always)]
unsafe fn writable<'a>(call: Call, s: *mut Accumulator) -> &'a mut Accumulator {
    // SAFETY: the caller's promise.
    unsafe { &mut *call.aligned("s", s) }
}

/// As [`writable`], but others may be reading it too.
#[inline(always)]
unsafe fn readable<'a>(call: Call, name: &str, s: *const Accumulator) -> &'a Accumulator {
    // SAFETY: the caller's promise.
    unsafe { &*call.aligned(name, s) }
}

export_in_any_mode! {
    [reproblas_exact_dadd_product]
    fn(s: *mut Accumulator, x: f64, y: f64) {
        writable(CALL, s).add_product(CALL, x, y);
    }
}

export! {
    [reproblas_exact_flush]
    fn(s: *mut Accumulator) {
        writable(CALL, s).flush(CALL);
    }

    [reproblas_exact_dadd_sum]
    fn(s: *mut Accumulator, n: usize, x: *const f64, incx: isize) {
        /// So few are quicker to buffer.
        const FEW: usize = 32;

        let (x, s) = (CALL.column("x", n, x, incx), writable(CALL, s));
        match n < FEW {
            true => s.add(CALL, (0..n).map(|i| *x.at(i, 0))),
            false => s.flush(CALL).add_sum(&x.vector()),
        }
    }

    [reproblas_exact_sadd_sum]
    fn(s: *mut Accumulator, n: usize, x: *const f32, incx: isize) {
        /// So few are quicker to buffer.
        const FEW: usize = 256;

        let (x, s) = (CALL.column("x", n, x, incx), writable(CALL, s));
        match n < FEW {
            true => s.add(CALL, (0..n).map(|i| (*x.at(i, 0)).into())),
            false => s.add_all(CALL, &Request::new(x.numbers(1)), None),
        }
    }

    [reproblas_exact_dadd_dot]
    fn(s: *mut Accumulator, n: usize, x: *const f64, incx: isize, y: *const f64, incy: isize) {
        let (x, y) = (CALL.column("x", n, x, incx), CALL.column("y", n, y, incy));
        writable(CALL, s).flush(CALL).add_dot(&x.vector(), &y.vector());
    }

    [reproblas_exact_sadd_dot]
    fn(s: *mut Accumulator, n: usize, x: *const f32, incx: isize, y: *const f32, incy: isize) {
        let mut request = Request::new(CALL.column("x", n, x, incx).numbers(1));
        request.y = Some(CALL.column("y", n, y, incy).numbers(1));
        writable(CALL, s).add_all(CALL, &request, Some(Statistic::Dot));
    }

    [reproblas_exact_sadd_product]
    fn(s: *mut Accumulator, x: f32, y: f32) {
        // A double holds any product of floats. They mustn't be widened before the mode is set.
        writable(CALL, s).add(CALL, [f64::from(black_box(x)) * f64::from(black_box(y))]);
    }

    [reproblas_exact_merge]
    fn(s: *mut Accumulator, other: *const Accumulator) {
        let is_itself = other == s;
        let s = writable(CALL, s);
        match is_itself {
            true => s.add_accumulator(CALL, &{ *s }),
            false => s.add_accumulator(CALL, readable(CALL, "other", other)),
        }
    }

    [reproblas_exact_negate]
    fn(s: *mut Accumulator) {
        writable(CALL, s).negate(CALL);
    }

    [reproblas_exact_scale]
    fn(s: *mut Accumulator, power: c_int) {
        if !writable(CALL, s).scale(CALL, power.into()) {
            CALL.refuse(format_args!("an accumulator can't hold this sum times 2^{power}"));
        }
    }

    [reproblas_exact_dvalue: f64, reproblas_exact_svalue: f32]
    fn(s: *const Accumulator) -> T {
        T::rounded(readable(CALL, "s", s).value(CALL, format::<T>()))
    }

    [reproblas_exact_to_bytes]
    fn(s: *const Accumulator, bytes: *mut u8, capacity: usize) -> usize {
        checkpoint::write(CALL, &readable(CALL, "s", s).to_bytes(CALL), bytes, capacity)
    }

    [reproblas_exact_from_bytes]
    fn(s: *mut Accumulator, bytes: *const u8, size: usize) -> *const c_char {
        let (s, bytes) = (CALL.aligned("s", s), CALL.slice("bytes", CALL.size("size", size), bytes));
        checkpoint::reason(Accumulator::from_bytes(bytes).map(|read| s.write(read)))
    }
}
