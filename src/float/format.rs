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

    /// [`store`](Self::store) for each of `values`, side by side.
    pub(crate) fn store_all(self, values: &[f64], bytes: &mut [u8]) {
        #[inline(always)]
        fn each(format: Format, values: &[f64], bytes: &mut [u8]) {
            for (bytes, &x) in bytes.chunks_exact_mut(format.size()).zip(values) {
                format.store(x, bytes);
            }
        }
        // A constant format lets the compiler use vectors.
        match self {
            Self::F64 => each(Self::F64, values, bytes),
            Self::F32 => each(Self::F32, values, bytes),
            Self::F16 | Self::BF16 => each(self, values, bytes),
        }
    }

    /// Writes `x`, which is a number of this format, in native byte order.
    #[inline(always)]
    pub(crate) fn store(self, x: f64, bytes: &mut [u8]) {
        let x = if x.is_nan() { f64::nan() } else { x };
        let single = if x.is_nan() { f32::nan() } else { x as f32 }.to_bits();
        let half = match self {
            Self::F64 => return bytes.copy_from_slice(&x.to_ne_bytes()),
            Self::F32 => return bytes.copy_from_slice(&single.to_ne_bytes()),
            Self::BF16 => single >> 16,
            // Scaled so, a finite number's exponent field is that of binary16.
            Self::F16 if x.is_finite() => {
                (single >> 16 & 0x8000) | ((x.abs() * f64::pow2(-112)) as f32).to_bits() >> 13
            }
            Self::F16 => (single >> 16 & 0x8000) | (single >> 13 & 0x7fff),
        };
        bytes.copy_from_slice(&(half as u16).to_ne_bytes());
    }
}

/// The value of a binary16's bits.
#[inline(always)]
pub(crate) fn widen_f16(bits: u16) -> f32 {
    let (sign, rest) = (
        u32::from(bits & 0x8000) << 16,
        u32::from(bits & 0x7fff) << 13,
    );
    let magnitude = match bits & 0x7c00 {
        // No subnormal `f32` is made on the way, since those are slow.
        0 => f32::from_bits(rest + (113 << 23)) - f32::pow2(-14),
        0x7c00 => f32::from_bits(rest | 0xff << 23),
        _ => f32::from_bits(rest + (112 << 23)),
    };
    f32::from_bits(sign | magnitude.to_bits())
}
