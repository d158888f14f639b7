//! Reductions of whole vectors.

use std::slice;

use reproblas::exact::__engine::{Request, Statistic};
use reproblas::raw::with_default_float_env;

use super::arguments::format;
use crate::call::{Call, export};
use crate::element::{C32, C64, Element};

/// A first element and an increment.
type Vector<T> = (*const T, isize);

/// The statistic, whose type is `V`: a number, or a `u64`. The vectors must be readable.
#[inline]
unsafe fn reduce<T: Element, V: Default>(
    call: Call<'_>,
    statistic: Statistic,
    n: usize,
    (x, incx): Vector<T>,
    y: Option<Vector<T>>,
) -> V {
    let mut result = V::default();
    // SAFETY: the caller's promise. Any bytes are a valid `V`.
    with_default_float_env(|| unsafe {
        let mut request = Request::new(call.column("x", n, x, incx).numbers(1));
        request.y = y.map(|(y, incy)| call.column("y", n, y, incy).numbers(1));
        let bytes = slice::from_raw_parts_mut((&raw mut result).cast(), size_of::<V>());
        call.or_refuse(request.run(statistic, format::<T>(), bytes));
    });
    result
}

export! {
    [reproblas_exact_dsum: f64, reproblas_exact_ssum: f32]
    fn(n: usize, x: *const T, incx: isize) -> T {
        reduce(CALL, Statistic::Sum, n, (x, incx), None)
    }

    [reproblas_exact_zsum: C64, reproblas_exact_csum: C32]
    fn(n: usize, x: *const T, incx: isize, result: *mut T) {
        *CALL.aligned("result", result) = reduce(CALL, Statistic::Sum, n, (x, incx), None);
    }

    [reproblas_exact_dmean: f64, reproblas_exact_smean: f32]
    fn(n: usize, x: *const T, incx: isize) -> T {
        reduce(CALL, Statistic::Mean, n, (x, incx), None)
    }

    [reproblas_exact_zmean: C64, reproblas_exact_cmean: C32]
    fn(n: usize, x: *const T, incx: isize, result: *mut T) {
        *CALL.aligned("result", result) = reduce(CALL, Statistic::Mean, n, (x, incx), None);
    }

    [
        reproblas_exact_dnrm2: f64, reproblas_exact_snrm2: f32,
        reproblas_exact_dznrm2: C64, reproblas_exact_scnrm2: C32,
    ]
    fn(n: usize, x: *const T, incx: isize) -> R {
        reduce(CALL, Statistic::Norm, n, (x, incx), None)
    }

    [reproblas_exact_ddot: f64, reproblas_exact_sdot: f32]
    fn(n: usize, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        reduce(CALL, Statistic::Dot, n, (x, incx), Some((y, incy)))
    }

    [reproblas_exact_zdotu: C64, reproblas_exact_cdotu: C32]
    fn(n: usize, x: *const T, incx: isize, y: *const T, incy: isize, result: *mut T) {
        *CALL.aligned("result", result) = reduce(CALL, Statistic::Dot, n, (x, incx), Some((y, incy)));
    }

    [reproblas_exact_zdotc: C64, reproblas_exact_cdotc: C32]
    fn(n: usize, x: *const T, incx: isize, y: *const T, incy: isize, result: *mut T) {
        *CALL.aligned("result", result) = reduce(CALL, Statistic::Dotc, n, (x, incx), Some((y, incy)));
    }

    [
        reproblas_exact_ddigest: f64, reproblas_exact_sdigest: f32,
        reproblas_exact_zdigest: C64, reproblas_exact_cdigest: C32,
    ]
    fn(n: usize, x: *const T, incx: isize) -> u64 {
        reduce(CALL, Statistic::Digest, n, (x, incx), None)
    }
}
