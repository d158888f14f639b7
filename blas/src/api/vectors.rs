//! Level 1. No argument is bad: a length below 1 means that there is nothing to do.

use reproblas::exact::__engine::Statistic;

use super::arguments::{Int, guarded};
use crate::kernel::elementwise::{Axpy, Rotate, Scale, Swap};
use crate::level1::each;
use crate::level1::givens::{self, Modified};
use crate::level1::reductions::{self, reduce};
use crate::number::{Number, Real};
use crate::view::Vector;

/// The length, and two vectors of it, unless they are empty.
#[inline(always)]
fn pair<T: Copy>(
    n: Int,
    x: (*const T, Int),
    y: (*const T, Int),
) -> Option<(usize, Vector<T>, Vector<T>)> {
    let len = n.max(0) as usize;
    (n > 0).then(|| (len, Vector::new(x.0, len, x.1), Vector::new(y.0, len, y.1)))
}

/// One vector of a routine that does nothing unless its increment is positive.
#[inline(always)]
fn forwards<T: Copy>(n: Int, x: *const T, incx: Int) -> Option<(usize, Vector<T>)> {
    (n > 0 && incx > 0).then(|| (n as usize, Vector::new(x, n as usize, incx)))
}

#[inline(never)]
pub(crate) unsafe fn copy<T: Number>(n: Int, x: *const T, incx: Int, y: *mut T, incy: Int) {
    if let Some((n, x, y)) = pair(n, (x, incx), (y, incy)) {
        x.copy_to(y, &(0..n));
    }
}

#[inline(never)]
pub(crate) unsafe fn swap<T: Number>(n: Int, x: *mut T, incx: Int, y: *mut T, incy: Int) {
    if let Some((n, x, y)) = pair(n, (x, incx), (y, incy)) {
        guarded(|| each(n, Swap(x, y)));
    }
}

#[inline(never)]
pub(crate) unsafe fn scal<T: Number>(n: Int, alpha: T, x: *mut T, incx: Int) {
    guarded(|| {
        if let Some((n, x)) = forwards(n, x, incx).filter(|_| alpha != T::ONE) {
            each(n, Scale(alpha, x));
        }
    });
}

#[inline(never)]
pub(crate) unsafe fn axpy<T: Number>(
    n: Int,
    alpha: T,
    x: *const T,
    incx: Int,
    y: *mut T,
    incy: Int,
) {
    guarded(|| {
        if let Some((n, x, y)) = pair(n, (x, incx), (y, incy)).filter(|_| alpha != T::ZERO) {
            each(n, Axpy { alpha, x, y });
        }
    });
}

#[inline(never)]
pub(crate) unsafe fn rot<T: Number>(
    n: Int,
    x: *mut T,
    incx: Int,
    y: *mut T,
    incy: Int,
    c: T::Real,
    s: T::Real,
) {
    if let Some((n, x, y)) = pair(n, (x, incx), (y, incy)) {
        let h = [[c, s], [-s, c]];
        guarded(|| each(n, Rotate { h, x, y }));
    }
}

#[inline(never)]
pub(crate) unsafe fn rotm<R: Real>(
    n: Int,
    x: *mut R,
    incx: Int,
    y: *mut R,
    incy: Int,
    param: *const R,
) {
    guarded(|| {
        if let Some((n, x, y)) = pair(n, (x, incx), (y, incy))
            && let Some(Modified { h, .. }) = Modified::read(param)
        {
            each(n, Rotate { h, x, y });
        }
    });
}

#[inline(never)]
pub(crate) unsafe fn rotg<R: Real>(a: *mut R, b: *mut R, c: *mut R, s: *mut R) {
    guarded(|| [*a, *b, *c, *s] = givens::real(*a, *b));
}

#[inline(never)]
pub(crate) unsafe fn complex_rotg<T: Number>(a: *mut T, b: *const T, c: *mut T::Real, s: *mut T) {
    guarded(|| (*a, *c, *s) = givens::complex(*a, *b));
}

#[inline(never)]
pub(crate) unsafe fn rotmg<R: Real>(d1: *mut R, d2: *mut R, x1: *mut R, y1: R, param: *mut R) {
    guarded(|| {
        let (mut d, mut x) = ([*d1, *d2], *x1);
        Modified::new(&mut d, &mut x, y1).write(param);
        ([*d1, *d2], *x1) = (d, x);
    });
}

#[inline(never)]
pub(crate) unsafe fn dot<T: Number, O: Number>(
    n: Int,
    x: *const T,
    incx: Int,
    y: *const T,
    incy: Int,
    conj: bool,
) -> O {
    let statistic = if conj {
        Statistic::Dotc
    } else {
        Statistic::Dot
    };
    pair(n, (x, incx), (y, incy)).map_or(O::ZERO, |(n, x, y)| {
        guarded(|| reduce(statistic, n, x, Some(y)))
    })
}

#[inline(never)]
pub(crate) unsafe fn sdsdot(
    n: Int,
    addend: f32,
    x: *const f32,
    incx: Int,
    y: *const f32,
    incy: Int,
) -> f32 {
    let n = n.max(0) as usize;
    guarded(|| reductions::dot_plus(n, Vector::new(x, n, incx), Vector::new(y, n, incy), addend))
}

#[inline(never)]
pub(crate) unsafe fn nrm2<T: Number>(n: Int, x: *const T, incx: Int) -> T::Real {
    // The order of the terms doesn't matter.
    let x = (x, incx.wrapping_abs());
    pair(n, x, x).map_or(T::Real::ZERO, |(n, x, _)| {
        guarded(|| reduce(Statistic::Norm, n, x, None))
    })
}

#[inline(never)]
pub(crate) unsafe fn asum<T: Number>(n: Int, x: *const T, incx: Int) -> T::Real {
    forwards(n, x, incx).map_or(T::Real::ZERO, |(n, x)| {
        guarded(|| reduce(Statistic::Asum, n, x, None))
    })
}

/// It counts from 1, and is 0 if there is no element.
#[inline(never)]
pub(crate) unsafe fn iamax<T: Number>(n: Int, x: *const T, incx: Int) -> usize {
    forwards(n, x, incx).map_or(0, |(n, x)| guarded(|| 1 + reductions::largest(n, x)))
}

pub(crate) unsafe fn abs1<T: Number>(z: T) -> T::Real {
    guarded(|| z.abs1().canonical())
}
