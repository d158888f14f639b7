//! The four element types, as C passes them.

use std::slice;

use reproblas::{Complex, Real, Scalar};

pub(crate) type C32 = Complex<f32>;
pub(crate) type C64 = Complex<f64>;

/// Evaluates an expression with `$T` as the element type that has this letter in BLAS.
macro_rules! for_element {
    ($letter:expr, $T:ident => $expression:expr) => {
        match $letter {
            b's' => for_element!(@as $T = f32, $expression),
            b'd' => for_element!(@as $T = f64, $expression),
            b'c' => for_element!(@as $T = $crate::element::C32, $expression),
            b'z' => for_element!(@as $T = $crate::element::C64, $expression),
            letter => unreachable!("no element type has the letter {letter}"),
        }
    };
    (@as $T:ident = $type:ty, $expression:expr) => {{
        type $T = $type;
        $expression
    }};
}

pub(crate) use for_element;

/// `float` or `double`, with the facts of its format that `binned.h` also states.
pub(crate) trait Word: Real + Into<f64> {
    const DIGITS: u32;
    const WIDTH: u32;
    /// The exponent field of Inf and NaN.
    const TOP_FIELD: u32 = (1 << (8 * size_of::<Self>() as u32 - Self::DIGITS)) - 1;

    /// The bits, without the sign.
    fn unsigned_bits(self) -> u64;
    fn from_pattern(bits: u64) -> Self;
    fn rounded(x: f64) -> Self;

    #[inline(always)]
    fn exponent_field(self) -> u32 {
        (self.unsigned_bits() >> (Self::DIGITS - 1)) as u32
    }

    /// Whether it is ±0. Under denormals-are-zero, `== 0.0` would say so of a subnormal too.
    #[inline(always)]
    fn is_nought(self) -> bool {
        self.unsigned_bits() == 0
    }

    /// The unit in the first place: the float with this exponent field and no other bit.
    #[inline(always)]
    fn ufp(self) -> Self {
        Self::from_pattern(u64::from(self.exponent_field()) << (Self::DIGITS - 1))
    }
}

/// One word, or a pair of them.
pub(crate) trait Element: Scalar<Real: Word> {
    const WORDS: usize = size_of::<Self>() / size_of::<Self::Real>();

    /// How C passes one: a real number by value, and a complex one by address.
    type Argument: Copy;

    /// `None` for a null pointer. Any other must point to an element.
    unsafe fn from_argument(argument: Self::Argument) -> Option<Self>;

    /// The element whose real part is `word(0)`, and whose imaginary part is `word(1)`.
    fn from_words(word: impl FnMut(usize) -> Self::Real) -> Self;

    #[inline(always)]
    fn word(self, part: usize) -> Self::Real {
        bytemuck::cast_slice(slice::from_ref(&self))[part]
    }
}

pub(crate) type Argument<T> = <T as Element>::Argument;

impl<R: Word> Element for R {
    type Argument = Self;

    #[inline(always)]
    unsafe fn from_argument(argument: Self) -> Option<Self> {
        Some(argument)
    }
    #[inline(always)]
    fn from_words(mut word: impl FnMut(usize) -> Self) -> Self {
        word(0)
    }
}

macro_rules! elements {
    ($($word:ty, bin width $width:literal;)+) => {$(
        impl Word for $word {
            const DIGITS: u32 = Self::MANTISSA_DIGITS;
            const WIDTH: u32 = $width;

            #[inline(always)]
            fn unsigned_bits(self) -> u64 {
                self.abs().to_bits().into()
            }
            #[inline(always)]
            fn from_pattern(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            #[inline(always)]
            fn rounded(x: f64) -> Self {
                x as Self
            }
        }

        impl Element for Complex<$word> {
            type Argument = *const Self;

            #[inline(always)]
            unsafe fn from_argument(argument: *const Self) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { argument.as_ref() }.copied()
            }
            #[inline(always)]
            fn from_words(mut word: impl FnMut(usize) -> $word) -> Self {
                Self::new(word(0), word(1))
            }
        }
    )+};
}

elements! {
    f32, bin width 13;
    f64, bin width 40;
}
