//! The float formats of correctly rounded reductions, known at run time.

use super::{Float, round_scaled};

/// A real floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// IEEE's binary16.
    F16,
    /// The upper half of an `f32`.
    BF16,
    /// IEEE's binary32.
    F32,
    /// IEEE's binary64.
    F64,
}

impl Format {
    #[inline(always)]
    pub(crate) const fn of<R: Float>() -> Self {
        if R::BITS == 32 { Self::F32 } else { Self::F64 }
    }

    /// The bytes in a number.
    #[inline(always)]
    #[must_use]
    pub const fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The number of this format that is nearest to `x`, ties to even.
    #[inline(always)]
    pub(crate) fn nearest(self, x: f64) -> f64 {
        let (precision, emax) = match self {
            Self::F16 => (11, 16),
            Self::BF16 => (8, 128),
            Self::F32 => return f64::from(x as f32),
            Self::F64 => return x,
        };
        // Adding a number whose last place is the format's does the rounding.
        let exponent = (x.biased_exponent() as i32 - 1023).clamp(2 - emax, emax);
        let offset = f64::pow2(exponent + 53 - precision);
        let rounded = (x.abs() + offset) - offset;
        (if rounded >= f64::pow2(emax) {
            f64::INFINITY
        } else {
            rounded
        })
        .copysign(x)
    }

    /// [`round_scaled`], to this format.
    pub(crate) fn round_scaled(self, negative: bool, magnitude: u128, exponent: i32) -> f64 {
        if self == Self::F64 {
            return round_scaled(negative, magnitude, exponent);
        }
        // An `f64` that has its last bit set for any that were cut off rounds as the whole would.
        let cut = (u128::BITS - magnitude.leading_zeros()).saturating_sub(53);
        let odd = magnitude >> cut | u128::from(magnitude.trailing_zeros() < cut);
        self.nearest(round_scaled(
            negative,
            odd,
            (exponent + cut as i32).clamp(-400, 400),
        ))
    }
}

/// The value of a binary16's bits.
#[inline(always)]
pub(crate) fn widen_f16(bits: u16) -> f32 {
    let sign = u32::from(bits & 0x8000) << 16;
    let rest = u32::from(bits & 0x7fff) << 13;
    let magnitude = match bits & 0x7c00 {
        // No subnormal `f32` is made on the way, since those are slow.
        0 => f32::from_bits(rest + (113 << 23)) - f32::pow2(-14),
        0x7c00 => f32::from_bits(rest | 0xff << 23),
        _ => f32::from_bits(rest + (112 << 23)),
    };
    f32::from_bits(sign | magnitude.to_bits())
}

/// The bits of `x`, which a binary16 holds.
#[inline(always)]
pub(crate) fn narrow_f16(x: f32) -> u16 {
    // Scaled so, a finite number's exponent field is that of binary16.
    let magnitude = if x.is_finite() {
        x.abs() * f32::from_bits(15 << 23)
    } else {
        x
    };
    (x.to_bits() >> 16 & 0x8000 | magnitude.to_bits() >> 13 & 0x7fff) as u16
}
