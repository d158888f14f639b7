//! The types of elements and of results, and how a result's type follows from its operands'.

use core::fmt::Debug;
use core::marker::PhantomData;

use num_complex::Complex;

use crate::exact::request::Numbers;
use crate::float::Format;
use crate::view::NdView;

/// A result, which the engine writes as bytes. Users can't name it.
pub trait Pod: bytemuck::Pod + Default {}

impl Pod for u64 {}

/// An element or a result of [`Reduce`](crate::exact::Reduce): a [`Precision`], or a [`Complex`] of one.
/// It is sealed.
pub trait Number: Pod + Debug + PartialEq + Send + Sync + 'static {
    /// The type of its parts.
    type Real: Precision;
    /// The same kind of number, real or complex, in the precision `P`.
    type In<P: Precision>: Number<Real = P>;
    /// Its product with a `Y`, in the precision `P`.
    type Times<Y: Number, P: Precision>: Number<Real = P>;
}

/// `f64` or `f32`, and with the feature `half-2` also `f16` or `bf16`. It is sealed.
pub trait Precision: Number<Real = Self> + Rounding<To = Self> {
    #[doc(hidden)]
    const FORMAT: Format;
    // The narrowest precision that holds both this one and the one named.
    #[doc(hidden)]
    type WithF32: Precision;
    #[cfg(feature = "half-2")]
    #[doc(hidden)]
    type WithF16: Precision;
    #[cfg(feature = "half-2")]
    #[doc(hidden)]
    type WithBf16: Precision;
}

/// What a [`Reduce`](crate::exact::Reduce) rounds to: a [`Precision`], which a wider operand widens, or
/// one that is [`Fixed`]. It is sealed.
pub trait Rounding: Sealed {
    /// The precision of the results.
    type To: Precision;
    /// The same, once there is also an operand of the precision `P`.
    type With<P: Precision>: Rounding;
}

pub trait Sealed {}

/// The precision that [`Reduce::to`](crate::exact::Reduce::to) asked for.
#[derive(Clone, Copy, Debug)]
pub struct Fixed<P>(PhantomData<P>);

impl<P: Precision> Sealed for Fixed<P> {}

impl<P: Precision> Rounding for Fixed<P> {
    type To = P;
    type With<Q: Precision> = Self;
}

macro_rules! precision {
    ($real:ty, $format:ident, with P: $with:ty, f32: $f32:ty, f16: $f16:ty, bf16: $bf16:ty) => {
        impl Pod for $real {}
        impl Sealed for $real {}

        impl Number for $real {
            type Real = Self;
            type In<P: Precision> = P;
            type Times<Y: Number, P: Precision> = Y::In<P>;
        }

        impl Precision for $real {
            const FORMAT: Format = Format::$format;
            type WithF32 = $f32;
            #[cfg(feature = "half-2")]
            type WithF16 = $f16;
            #[cfg(feature = "half-2")]
            type WithBf16 = $bf16;
        }

        impl Rounding for $real {
            type To = Self;
            type With<P: Precision> = $with;
        }
    };
}

precision!(f64, F64, with P: f64, f32: f64, f16: f64, bf16: f64);
precision!(f32, F32, with P: P::WithF32, f32: f32, f16: f32, bf16: f32);
#[cfg(feature = "half-2")]
precision!(half::f16, F16, with P: P::WithF16, f32: f32, f16: Self, bf16: f32);
#[cfg(feature = "half-2")]
precision!(half::bf16, BF16, with P: P::WithBf16, f32: f32, f16: f32, bf16: Self);

impl<R: Precision> Pod for Complex<R> {}

impl<R: Precision> Number for Complex<R> {
    type Real = R;
    type In<P: Precision> = Complex<P>;
    type Times<Y: Number, P: Precision> = Complex<P>;
}

pub(crate) const fn is_complex<T: Number>() -> bool {
    size_of::<T>() > size_of::<T::Real>()
}

impl<'a, T: Number> From<NdView<'a, T>> for Numbers<'a> {
    #[inline]
    #[expect(unsafe_code)]
    fn from(view: NdView<'a, T>) -> Self {
        // SAFETY: that is what a `T` is.
        unsafe { Self::new(view, T::Real::FORMAT, is_complex::<T>()) }
    }
}
