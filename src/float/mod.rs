//! The two float formats, and the constants that the method derives from them.

mod element;
mod env;
mod format;
mod round;

use core::fmt::Debug;
use core::ops::{Add, Mul, Neg, Sub};

pub(crate) use element::{Element, Family, Type};
pub use env::with_default_float_env;
pub use format::Format;
pub(crate) use format::{narrow_f16, widen_f16};
pub(crate) use round::round_scaled;

#[cfg(all(target_arch = "x86", not(target_feature = "sse2")))]
compile_error!("reproblas needs SSE2 on x86: x87 arithmetic rounds twice, and gives other bits");

/// The largest fold of any type.
pub(crate) const MAX_LEVELS: usize = f64::LAST_BIN + 1;

/// One float or a vector of them: what a deposit and a renormalisation are written in.
pub(crate) trait Arithmetic: Copy {
    type Lane: Float;

    fn splat(x: Self::Lane) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;

    /// `self + other`, on the multiply pipes where there is an FMA. `one` must hold 1, hidden
    /// from the compiler, which would otherwise turn this back into an addition.
    #[inline(always)]
    fn plus_fused(self, other: Self, _one: Self) -> Self {
        self.plus(other)
    }

    /// `self - other`, in the manner of [`plus_fused`](Self::plus_fused).
    #[inline(always)]
    fn minus_fused(self, other: Self, _one: Self) -> Self {
        self.minus(other)
    }

    /// The same bit pattern in every lane.
    #[inline(always)]
    fn splat_bits(bits: u64) -> Self {
        Self::splat(Self::Lane::with_bits(bits))
    }
}

/// `f32` or `f64`. Bit patterns of both travel as `u64`.
pub(crate) trait Float:
    bytemuck::Pod
    + Element<Part = Self>
    + Debug
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    const BITS: u32;
    /// p: the significand's bits, the hidden one included.
    const PRECISION: u32;
    /// W: the bits between the units of neighbouring bins.
    const BIN_WIDTH: u32;
    const ZERO: Self;
    const ONE: Self;

    /// emax: finite values are below 2^emax.
    const EMAX: i32 = 1 << (Self::BITS - Self::PRECISION - 1);
    /// log2 of the smallest subnormal.
    const LEAST: i32 = 3 - Self::EMAX - Self::PRECISION as i32;
    /// L: the last bin whose unit the format can hold.
    const LAST_BIN: usize = ((Self::EMAX - Self::LEAST) as u32 / Self::BIN_WIDTH - 1) as usize;
    /// How many deposits a primary takes between renormalisations.
    const ENDURANCE: usize = 1 << (Self::PRECISION - Self::BIN_WIDTH - 2);

    const SIGN: u64 = 1 << (Self::BITS - 1);
    const FRACTION: u64 = (1 << (Self::PRECISION - 1)) - 1;
    /// The exponent field, which is also the pattern of +Inf.
    const EXPONENT: u64 = Self::SIGN - 1 - Self::FRACTION;
    /// The fraction's top bit. It makes 1 into 1.5, and Inf into the canonical NaN.
    const HALF: u64 = 1 << (Self::PRECISION - 2);

    fn bits(self) -> u64;
    /// The float with the low [`BITS`](Self::BITS) bits of `bits`.
    fn with_bits(bits: u64) -> Self;
    fn from_int(n: i64) -> Self;
    fn widen(self) -> f64;
    fn narrow(x: f64) -> Self;

    #[inline(always)]
    fn magnitude(self) -> Self {
        Self::with_bits(self.bits() & (Self::SIGN - 1))
    }

    #[inline(always)]
    fn biased_exponent(self) -> u32 {
        ((self.bits() & Self::EXPONENT) >> (Self::PRECISION - 1)) as u32
    }

    #[inline(always)]
    fn finite(self) -> bool {
        self.bits() & Self::EXPONENT != Self::EXPONENT
    }

    /// Itself, or the positive quiet NaN with no payload in place of any NaN.
    #[inline(always)]
    fn canonical(self) -> Self {
        if self.magnitude().bits() > Self::EXPONENT {
            Self::nan()
        } else {
            self
        }
    }

    #[inline(always)]
    fn nan() -> Self {
        Self::with_bits(Self::EXPONENT | Self::HALF)
    }

    /// 2^`exponent`, from the smallest subnormal up to emax, which gives Inf.
    #[inline(always)]
    fn pow2(exponent: i32) -> Self {
        debug_assert!((Self::LEAST..=Self::EMAX).contains(&exponent));
        let biased = exponent + Self::EMAX - 1;
        Self::with_bits(if biased > 0 {
            (biased as u64) << (Self::PRECISION - 1)
        } else {
            1 << (exponent - Self::LEAST)
        })
    }
}

macro_rules! impl_float {
    ($float:ty, $bits:ty, bin width $width:literal) => {
        impl Float for $float {
            const BITS: u32 = <$bits>::BITS;
            const PRECISION: u32 = <$float>::MANTISSA_DIGITS;
            const BIN_WIDTH: u32 = $width;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn from_int(n: i64) -> Self {
                n as Self
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn narrow(x: f64) -> Self {
                x as Self
            }
        }
    };
}

impl_float!(f32, u32, bin width 13);
impl_float!(f64, u64, bin width 40);

impl<R: Float> Arithmetic for R {
    type Lane = R;

    #[inline(always)]
    fn splat(x: R) -> R {
        x
    }
    #[inline(always)]
    fn plus(self, other: R) -> R {
        self + other
    }
    #[inline(always)]
    fn minus(self, other: R) -> R {
        self - other
    }
    #[inline(always)]
    fn times(self, other: R) -> R {
        self * other
    }
    #[inline(always)]
    fn and(self, other: R) -> R {
        R::with_bits(self.bits() & other.bits())
    }
    #[inline(always)]
    fn or(self, other: R) -> R {
        R::with_bits(self.bits() | other.bits())
    }
}
