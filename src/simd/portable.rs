//! Lanes in plain Rust, for any target.

use core::array;

use super::{Kernel, Lanes};
use crate::float::{Arithmetic, Float};

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Portable<R, const N: usize>([R; N]);

#[inline(always)]
pub(super) fn run<R: Float, K: Kernel<R>>(kernel: K) -> K::Output {
    if const { R::BITS == 32 } {
        kernel.run::<Portable<R, 4>>()
    } else {
        kernel.run::<Portable<R, 2>>()
    }
}

impl<R: Float, const N: usize> Portable<R, N> {
    #[inline(always)]
    fn zip(mut self, other: Self, op: impl Fn(R, R) -> R) -> Self {
        for i in 0..N {
            self.0[i] = op(self.0[i], other.0[i]);
        }
        self
    }
}

impl<R: Float, const N: usize> Arithmetic for Portable<R, N> {
    type Lane = R;

    #[inline(always)]
    fn splat(x: R) -> Self {
        Self([x; N])
    }
    #[inline]
    fn plus(self, other: Self) -> Self {
        self.zip(other, R::plus)
    }
    #[inline]
    fn minus(self, other: Self) -> Self {
        self.zip(other, R::minus)
    }
    #[inline]
    fn times(self, other: Self) -> Self {
        self.zip(other, R::times)
    }
    #[inline]
    fn and(self, other: Self) -> Self {
        self.zip(other, R::and)
    }
    #[inline]
    fn or(self, other: Self) -> Self {
        self.zip(other, R::or)
    }
}

impl<R: Float, const N: usize> Lanes for Portable<R, N> {
    #[inline]
    fn max_abs(self, x: Self) -> Self {
        self.zip(x, |max, x| {
            if x.magnitude() > max {
                x.magnitude()
            } else {
                max
            }
        })
    }
    #[inline]
    fn add_bits(self, other: Self) -> Self {
        self.zip(other, |a, b| R::with_bits(a.bits().wrapping_add(b.bits())))
    }
    #[inline]
    fn shift_down(self) -> Self {
        self.zip(self, |x, _| R::with_bits(x.bits() >> (R::PRECISION - 1)))
    }
    #[inline]
    fn shift_up(self) -> Self {
        self.zip(self, |x, _| R::with_bits(x.bits() << (R::PRECISION - 1)))
    }
    #[inline]
    fn all_below(self, other: Self) -> bool {
        (0..N).all(|i| self.0[i] < other.0[i])
    }
    #[inline]
    fn swap(self, distance: usize) -> Self {
        Self(array::from_fn(|i| self.0[(i ^ distance) % N]))
    }
}
