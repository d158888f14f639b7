//! The four element types, and the arithmetic of `spec/blas.md` on vectors of them.

mod lanes;
mod machine;
mod plain;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(crate) use lanes::{Divisor, Factor, Lanes, Sums};
pub(crate) use machine::{Kernel, Machine};
use plain::{Plain, Software};
use reproblas::__blas::{Fma, Word};
pub(crate) use reproblas::Complex;

/// A sum starts afresh at each multiple of this many terms. It is part of the rule.
pub(crate) const BLOCK: usize = 256;

/// A float, or a complex pair of them.
pub(crate) trait Number: Copy + PartialEq + Send + Sync + 'static {
    type Real: Real;
    /// A vector of one element, so that the formulas for lanes serve odd elements too.
    type One<F: Fma>: Lanes<Self>;

    const PARTS: usize = size_of::<Self>() / size_of::<Self::Real>();
    const COMPLEX: bool = Self::PARTS == 2;
    const ZERO: Self;
    const ONE: Self;

    /// A real type drops `im`.
    fn new(re: Self::Real, im: Self::Real) -> Self;
    fn re(self) -> Self::Real;
    fn im(self) -> Self::Real;

    #[inline(always)]
    fn real(re: Self::Real) -> Self {
        Self::new(re, Self::Real::ZERO)
    }

    #[inline(always)]
    fn conj_if(self, conj: bool) -> Self {
        Self::new(self.re(), if conj { -self.im() } else { self.im() })
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        let part = |x: Self::Real| if x.is_nan() { Self::Real::NAN } else { x };
        Self::new(part(self.re()), part(self.im()))
    }

    /// |re| + |im|, the BLAS's measure of size.
    #[inline(always)]
    fn abs1(self) -> Self::Real {
        match Self::COMPLEX {
            true => self.re().abs() + self.im().abs(),
            false => self.re().abs(),
        }
    }
}

/// `f32` or `f64`.
pub(crate) trait Real:
    Number<Real = Self>
    + Word
    + PartialOrd
    + From<f32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The lanes of a CPU with no fused multiply-add.
    type Emulated: reproblas::__blas::Fused<Self>;

    /// The canonical one: positive and quiet, with no payload.
    const NAN: Self;
    const INFINITY: Self;
    const LEAST_NORMAL: Self;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn is_nan(self) -> bool;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn fma<F: Fma>(self, factor: Self, addend: Self) -> Self;

    /// The power of two that starts the binade of the largest part, or the least normal number.
    #[inline(always)]
    fn binade_of(parts: &[Self]) -> Self {
        let exponents = parts.iter().map(|x| x.bits() & Self::INFINITY.bits());
        Self::with_bits(exponents.fold(Self::LEAST_NORMAL.bits(), u64::max))
    }
}

/// The product is exact in `f64`, and a sum that is rounded to odd can be rounded again (Boldo and
/// Melquiond, 2008).
fn software_fma_f32(a: f32, b: f32, c: f32) -> f32 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    if !sum.is_finite() {
        return sum as f32;
    }
    let c_in_sum = sum - product;
    let error = (product - (sum - c_in_sum)) + (c - c_in_sum);
    let is_inexact = error != 0.0;
    let toward_zero = sum.to_bits() - u64::from(is_inexact && (error < 0.0) != (sum < 0.0));
    f64::from_bits(toward_zero | u64::from(is_inexact)) as f32
}

macro_rules! impl_numbers {
    ($float:ty, $bits:ty, nan $nan:literal, $software_fma:path) => {
        impl Real for $float {
            type Emulated = Plain<Self, { 64 / size_of::<$float>() }, Software>;

            const NAN: Self = Self::from_bits($nan);
            const INFINITY: Self = <$float>::INFINITY;
            const LEAST_NORMAL: Self = <$float>::MIN_POSITIVE;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn is_nan(self) -> bool {
                self.is_nan()
            }
            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                self.sqrt()
            }
            #[inline(always)]
            fn fma<F: Fma>(self, factor: Self, addend: Self) -> Self {
                match F::NATIVE {
                    true => self.mul_add(factor, addend),
                    false => $software_fma(self, factor, addend),
                }
            }
        }

        impl Number for $float {
            type Real = Self;
            type One<F: Fma> = Plain<Self, 1, F>;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn new(re: Self, _: Self) -> Self {
                re
            }
            #[inline(always)]
            fn re(self) -> Self {
                self
            }
            #[inline(always)]
            fn im(self) -> Self {
                0.0
            }
        }

        impl Number for Complex<$float> {
            type Real = $float;
            type One<F: Fma> = Plain<$float, 2, F>;

            const ZERO: Self = Self { re: 0.0, im: 0.0 };
            const ONE: Self = Self { re: 1.0, im: 0.0 };

            #[inline(always)]
            fn new(re: $float, im: $float) -> Self {
                Self { re, im }
            }
            #[inline(always)]
            fn re(self) -> $float {
                self.re
            }
            #[inline(always)]
            fn im(self) -> $float {
                self.im
            }
        }
    };
}

impl_numbers!(f32, u32, nan 0x7fc0_0000, software_fma_f32);
impl_numbers!(f64, u64, nan 0x7ff8_0000_0000_0000, libm::fma);
