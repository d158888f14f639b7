//! Reductions of whole vectors.

use bytemuck::{Pod, bytes_of_mut};
use reproblas::exact;
use reproblas::exact::__engine::{Request, Statistic};

use super::arguments::format;
use crate::call::{Call, export};
use crate::element::{C32, C64, Element};

/// The statistic, whose type is `V`: a number, or a `u64`. Each operand is a first element and an
/// increment, and its elements must be readable.
#[inline]
unsafe fn reduce<T: Element, V: Pod>(
    call: Call,
    statistic: Statistic,
    n: usize,
    (x, incx): (*const T, isize),
    y: Option<(*const T, isize)>,
) -> V {
    // SAFETY: the caller's promise.
    let mut request = Request::new(unsafe { call.column("x", n, x, incx).numbers(1) });
    if let Some((y, incy)) = y {
        // SAFETY: as above.
        request.y = Some(unsafe { call.column("y", n, y, incy).numbers(1) });
    }
    let mut result = V::zeroed();
    call.or_refuse(request.run(statistic, format::<T>(), bytes_of_mut(&mut result)));
    result
}

export! {
    // Real sums and dot products need no request, which takes as long to make as a short one.
    [reproblas_exact_dsum: f64, reproblas_exact_ssum: f32]
    fn(n: usize, x: *const T, incx: isize) -> T {
        exact::sum(&CALL.column("x", n, x, incx).vector())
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
        let (x, y) = (CALL.column("x", n, x, incx), CALL.column("y", n, y, incy));
        exact::dot(&x.vector(), &y.vector())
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
