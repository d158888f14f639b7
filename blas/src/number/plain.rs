//! Lanes in plain Rust: one element, or the vectors of a CPU with no fused multiply-add.

use std::array;
use std::marker::PhantomData;

use reproblas::__blas::{Fma, Fused};

use super::Real;

#[derive(Clone, Copy)]
pub(crate) struct Software;

impl Fma for Software {
    const NATIVE: bool = false;
}

/// `N` floats, whose fused multiply-add is that of `F`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Plain<R, const N: usize, F>([R; N], PhantomData<F>);

impl<R: Real, const N: usize, F: Fma> Plain<R, N, F> {
    /// Software is slow anyway, and a call for each long vector keeps the build short.
    #[inline(always)]
    fn each(lane: impl Fn(usize) -> R) -> Self {
        #[inline(never)]
        fn apart<R, const N: usize>(lane: impl Fn(usize) -> R) -> [R; N] {
            array::from_fn(lane)
        }
        if const { N > 4 } {
            return Self(apart(lane), PhantomData);
        }
        let mut lanes = [R::ZERO; N];
        for i in 0..N {
            lanes[i] = lane(i);
        }
        Self(lanes, PhantomData)
    }
}

impl<R: Real, const N: usize, F: Fma> Fma for Plain<R, N, F> {
    const NATIVE: bool = F::NATIVE;
}

/// Defines methods by their value in lane `i`.
macro_rules! lanewise {
    ($($name:ident($($arguments:tt)*) = |$i:pat_param| $lane:expr;)+) => {$(
        #[inline(always)]
        fn $name($($arguments)*) -> Self {
            Self::each(#[inline(always)] |$i| $lane)
        }
    )+};
}

impl<R: Real, const N: usize, F: Fma> Fused<R> for Plain<R, N, F> {
    /// With 64 bytes, software takes the shapes of AVX-512, and so tests them on any CPU.
    const MANY_REGISTERS: bool = true;

    lanewise! {
        splat(x: R) = |_| x;
        alternate(even: R, odd: R) = |i| if i % 2 == 0 { even } else { odd };
        load_partial(words: &[R]) = |i| words.get(i).copied().unwrap_or(R::ZERO);
        plus(self, other: Self) = |i| self.0[i] + other.0[i];
        times(self, other: Self) = |i| self.0[i] * other.0[i];
        over(self, divisor: Self) = |i| self.0[i] / divisor.0[i];
        times_plus(self, by: Self, addend: Self) = |i| self.0[i].fma::<F>(by.0[i], addend.0[i]);
        times_from(self, by: Self, from: Self) = |i| (-self.0[i]).fma::<F>(by.0[i], from.0[i]);
        and(self, other: Self) = |i| R::with_bits(self.0[i].bits() & other.0[i].bits());
        or(self, other: Self) = |i| R::with_bits(self.0[i].bits() | other.0[i].bits());
        xor(self, other: Self) = |i| R::with_bits(self.0[i].bits() ^ other.0[i].bits());
        unordered(self, other: Self) =
            |i| R::with_bits(self.0[i].partial_cmp(&other.0[i]).map_or(u64::MAX, |_| 0));
        canonical_nans(self) = |i| self.0[i].canonical();
        swap_pairs(self) = |i| self.0[(i ^ 1) % N];
    }

    #[inline(always)]
    unsafe fn load_pieces(piece: impl Fn(usize) -> *const R) -> Self {
        let words = 16 / size_of::<R>();
        Self::each(|i| *piece(i / words).add(i % words))
    }

    #[inline(always)]
    fn all_below(self, other: Self) -> bool {
        (0..N).all(|i| self.0[i] < other.0[i])
    }

    #[inline(always)]
    fn interleave(self, other: Self, bytes: usize) -> [Self; 2] {
        let (piece, run) = (16 / size_of::<R>(), bytes / size_of::<R>());
        [0, piece / 2].map(|half| {
            Self::each(|i| {
                let (start, turn) = (i - i % piece, i % piece / run);
                [&self, &other][turn % 2].0[start + half + turn / 2 * run + i % run]
            })
        })
    }
}
