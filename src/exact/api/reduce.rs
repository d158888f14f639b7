//! `Reduce`: the typed way to make a request and get its results.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use super::number::{Fixed, Number, Pod, Precision, Rounding, Sealed};
use crate::exact::request::{Request, Statistic};
use crate::float::Format;
use crate::view::{AsNdView, NdView};

/// What a [`Reduce`] returns: one value for [`Whole`], a `Vec` for [`Along`], and a `Result` of
/// one for [`Groups`](crate::exact::Groups). It is sealed.
pub trait Outputs: Sealed {
    /// The results, if each is a `V`.
    type Of<V>;

    #[doc(hidden)]
    fn run<V: Pod>(
        &self,
        request: &Request<'_>,
        statistic: Statistic,
        format: Format,
    ) -> Self::Of<V>;
}

/// One result, of all the elements.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Whole;

/// A result for each index of the axes that are not reduced, in row-major order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Along;

/// [`Whole`] or [`Along`]: the outputs of a reduction that has neither groups nor ranks.
pub trait Local: Outputs {
    #[doc(hidden)]
    fn collect<V: Pod, E>(
        len: usize,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Self::Of<V>, E>;
}

impl Local for Whole {
    #[inline]
    fn collect<V: Pod, E>(
        _: usize,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<V, E> {
        let mut value = [V::default()];
        write(bytemuck::cast_slice_mut(&mut value)).map(|()| value[0])
    }
}

impl Local for Along {
    fn collect<V: Pod, E>(
        len: usize,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<Vec<V>, E> {
        let mut values = vec![V::default(); len];
        write(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }
}

macro_rules! local_outputs {
    ($($outputs:ty => $of:ty),+) => {$(
        impl Sealed for $outputs {}

        impl Outputs for $outputs {
            type Of<V> = $of;

            #[inline]
            #[track_caller]
            fn run<V: Pod>(&self, request: &Request<'_>, statistic: Statistic, format: Format) -> $of {
                let len = request.output_shape().product();
                if len > 1 << 16 {
                    // An axis that is out of range reduces nothing, so the outputs may not fit.
                    or_panic(request.check(statistic));
                }
                or_panic(Self::collect(len, |out| request.run(statistic, format, out)))
            }
        }
    )+};
}

local_outputs!(Whole => V, Along => Vec<V>);

#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T, String>) -> T {
    match result {
        Ok(value) => value,
        Err(message) => panic!("{message}"),
    }
}

/// A correctly rounded reduction of a vector, a matrix or an array of any dimension and layout.
///
/// Start with [`of`](Self::of), add any options, and end with the result that you want. Each result
/// is the true value of its formula, rounded once, so it is the same in any order or layout, on
/// any threads and on any ranks. The data is never copied.
///
/// ```
/// use reproblas::exact::Reduce;
///
/// assert_eq!(Reduce::of(&[1.2e308, 1.6e308, 1.7e308]).mean(), 1.5e308);
/// assert_eq!(Reduce::of(&[0.1; 3]).var(0), 0.0);
///
/// let field = [[1.0, f64::NAN, 3.0], [4.0, 5.0, 9.0]];
/// assert_eq!(Reduce::of(&field).skip_nan().axes(&[0]).mean(), [2.5, 5.0, 6.0]);
/// let (ocean, area) = ([true, false, true], [[1.0], [3.0]]);
/// assert_eq!(Reduce::of(&field).mask(&ocean).weights(&area).mean(), 5.375);
/// ```
///
/// The *terms* of an output are its elements that the mask keeps, less any NaNs that are skipped.
/// A true zero is +0, even with no terms. Each part of a complex result is rounded by itself.
///
/// # Panics
///
/// A result panics, with both shapes in the message, if the mask, the weights or a second operand
/// don't broadcast to the data's shape, or if an axis is out of range or repeated. So does one
/// that is given two masks or two sets of weights, or weights that it has no use for: those of a
/// mean must not vary from output to output while they repeat along every axis that is reduced.
#[derive(Clone)]
#[must_use]
pub struct Reduce<'a, T: Number, P = <T as Number>::Real, O = Whole> {
    pub(crate) request: Request<'a>,
    pub(crate) outputs: O,
    types: PhantomData<(T, P)>,
}

impl<'a, T: Number> Reduce<'a, T> {
    /// A reduction of all the elements of `x`, to their own precision, on the calling thread.
    #[inline]
    pub fn of(x: &'a (impl AsNdView<Elem = T> + ?Sized)) -> Self {
        x.as_nd_view().into()
    }
}

impl<'a, T: Number> From<NdView<'a, T>> for Reduce<'a, T> {
    #[inline(always)]
    fn from(x: NdView<'a, T>) -> Self {
        Self {
            request: Request::new(x.into()),
            outputs: Whole,
            types: PhantomData,
        }
    }
}

impl<'a, T: Number, A: AsNdView<Elem = T> + ?Sized> From<&'a A> for Reduce<'a, T> {
    fn from(x: &'a A) -> Self {
        Self::of(x)
    }
}

impl<'a, T: Number, P: Rounding> Reduce<'a, T, P> {
    /// Reduces over these axes only. A result is then a `Vec`, in row-major order over the other
    /// axes, whose lengths [`shape`](Self::shape) gives.
    pub fn axes(mut self, axes: &[usize]) -> Reduce<'a, T, P, Along> {
        self.request.set_axes(axes);
        self.with(|_| Along)
    }

    /// The index of the first term that is Inf or NaN, or whose weight is. The order is row-major,
    /// whatever the layout. It takes about as long as a sum, and up to twice that if there is one.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let field = [[1.0, f64::NAN, 2.0], [3.0, 4.0, f64::INFINITY]];
    /// assert_eq!(Reduce::of(&field).first_nonfinite(), Some(vec![0, 1]));
    /// assert_eq!(Reduce::of(&field).mask(&[true, false, true]).first_nonfinite(), Some(vec![1, 2]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn first_nonfinite(&self) -> Option<Vec<usize>> {
        or_panic(self.request.first_nonfinite())
    }

    /// The sum of each prefix along `axis`, as a row-major array of the data's shape. Elements
    /// that are left out add nothing.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// assert_eq!(Reduce::of(&[1e16, 1.0, -1e16]).cumsum(0), [1e16, 1e16, 1.0]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn cumsum(&self, axis: usize) -> Vec<T::In<P::To>> {
        let len = self.request.shape().iter().product();
        or_panic(Along::collect(len, |out| {
            self.request.cumsum(axis, P::To::FORMAT, out)
        }))
    }
}

impl<T: Number, P: Rounding> Reduce<'_, T, P, Along> {
    /// The shape of the results.
    #[must_use]
    pub fn shape(&self) -> Vec<usize> {
        self.request.output_shape().collect()
    }
}

impl<'a, T: Number, P: Rounding, O: Outputs> Reduce<'a, T, P, O> {
    /// The same request, with other outputs or another precision.
    #[inline]
    pub(crate) fn with<Q, U>(self, outputs: impl FnOnce(O) -> U) -> Reduce<'a, T, Q, U> {
        Reduce {
            request: self.request,
            outputs: outputs(self.outputs),
            types: PhantomData,
        }
    }

    /// Keeps only the elements where `mask` is true. It broadcasts to the data's shape, as in
    /// NumPy. What lies under a false has no effect, be it NaN or Inf, and neither has its weight.
    pub fn mask(mut self, mask: &'a (impl AsNdView<Elem = bool> + ?Sized)) -> Self {
        self.request.set_mask(mask.as_nd_view());
        self
    }

    /// Leaves out the elements that are NaN in either part, and in a dot product the pairs with one.
    pub fn skip_nan(mut self) -> Self {
        self.request.skip_nan = true;
        self
    }

    /// Weights the terms of a [`sum`](Self::sum), a [`mean`](Self::mean), a [`var`](Self::var) or a
    /// [`std`](Self::std). The weights broadcast as a mask does, and widen the result if they are
    /// wider than the data.
    pub fn weights<W: Precision>(
        mut self,
        weights: &'a (impl AsNdView<Elem = W> + ?Sized),
    ) -> Reduce<'a, T, P::With<W>, O> {
        self.request.set_weights(weights.as_nd_view().into());
        self.with(|outputs| outputs)
    }

    /// Rounds the results to `Q`. The inputs are never rounded.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// assert_eq!(Reduce::of(&[16777216f32, 1.0]).to::<f64>().sum(), 16777217.0);
    /// ```
    pub fn to<Q: Precision>(self) -> Reduce<'a, T, Fixed<Q>, O> {
        self.with(|outputs| outputs)
    }

    /// Whether long inputs are shared among rayon's threads. The bits are the same either way.
    #[cfg(feature = "rayon")]
    pub fn parallel(mut self, parallel: bool) -> Self {
        self.request.parallel = parallel;
        self
    }

    #[inline]
    #[track_caller]
    fn run<V: Pod>(&self, statistic: Statistic) -> O::Of<V> {
        self.outputs.run(&self.request, statistic, P::To::FORMAT)
    }

    /// Σx, or with weights Σwx. With Inf or NaN among the terms, it is the IEEE sum of those alone.
    #[must_use]
    #[track_caller]
    pub fn sum(&self) -> O::Of<T::In<P::To>> {
        self.run(Statistic::Sum)
    }

    /// Σx / n, or with weights Σwx / Σw. It is NaN if the divisor is zero, or a weight is not finite.
    #[must_use]
    #[track_caller]
    pub fn mean(&self) -> O::Of<T::In<P::To>> {
        self.run(Statistic::Mean)
    }

    /// Σ|x|, or for complex elements Σ(|re| + |im|), as in BLAS.
    #[must_use]
    #[track_caller]
    pub fn asum(&self) -> O::Of<P::To> {
        self.run(Statistic::Asum)
    }

    /// The Euclidean norm √Σ|x|². It is NaN if any term is, and otherwise Inf if any is.
    #[must_use]
    #[track_caller]
    pub fn nrm2(&self) -> O::Of<P::To> {
        self.run(Statistic::Norm)
    }

    /// The variance Σ|x − mean|² / (n − `ddof`), about the true mean. It is NaN if n ≤ `ddof`, or
    /// a term is not finite. With weights it is Σw·|x − mean|² / (Σw − `ddof`), about the true
    /// weighted mean.
    ///
    /// ```
    /// use reproblas::exact::Reduce;
    ///
    /// let x = [3e9, 3e9 + 1.0, 3e9 + 3.0];
    /// assert_eq!(Reduce::of(&x).weights(&[1.0, 2.0, 1.0]).var(0), 1.1875);
    /// ```
    ///
    /// # Panics
    ///
    /// If a term's weight is negative. Over ranks, that is an error on them all.
    #[must_use]
    #[track_caller]
    pub fn var(&self, ddof: u32) -> O::Of<P::To> {
        self.run(Statistic::Variance(ddof.into()))
    }

    /// The standard deviation: the true square root of the true [`var`](Self::var).
    #[must_use]
    #[track_caller]
    pub fn std(&self, ddof: u32) -> O::Of<P::To> {
        self.run(Statistic::Std(ddof.into()))
    }

    /// The number of terms.
    #[must_use]
    #[track_caller]
    pub fn count(&self) -> O::Of<u64> {
        self.run(Statistic::Count)
    }

    /// A fingerprint of the terms' bits, with all NaNs alike, for finding the first array that
    /// differs between two runs. It can't see two terms change places.
    #[must_use]
    #[track_caller]
    pub fn digest(&self) -> O::Of<u64> {
        self.run(Statistic::Digest)
    }

    /// Σxy, of the exact products. `y` broadcasts as a mask does, and may be of another type.
    #[must_use]
    #[track_caller]
    pub fn dot<Y: Number>(&self, y: &(impl AsNdView<Elem = Y> + ?Sized)) -> O::Of<Dot<T, Y, P>> {
        let format = <Dot<T, Y, P> as Number>::Real::FORMAT;
        self.outputs.run(&self.times(y), Statistic::Dot, format)
    }

    /// Σ conj(x)·y. For real x this is [`dot`](Self::dot).
    #[must_use]
    #[track_caller]
    pub fn dotc<Y: Number>(&self, y: &(impl AsNdView<Elem = Y> + ?Sized)) -> O::Of<Dot<T, Y, P>> {
        let format = <Dot<T, Y, P> as Number>::Real::FORMAT;
        self.outputs.run(&self.times(y), Statistic::Dotc, format)
    }

    /// The request, with the second operand of a dot product.
    #[track_caller]
    pub(crate) fn times<'b, Y: Number>(
        &'b self,
        y: &'b (impl AsNdView<Elem = Y> + ?Sized),
    ) -> Request<'b> {
        let mut request: Request<'b> = self.request.clone();
        request.set_factor(y.as_nd_view().into());
        request
    }
}

/// The type of a dot product of `T` and `Y`.
type Dot<T, Y, P> =
    <T as Number>::Times<Y, <<P as Rounding>::With<<Y as Number>::Real> as Rounding>::To>;

impl<T: Number, P, O> fmt::Debug for Reduce<'_, T, P, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reduce")
            .field("shape", &self.request.shape())
            .finish_non_exhaustive()
    }
}
