//! Adding whole vectors to a `Binned`.

use super::Binned;
use crate::form::Stored;
use crate::kernel::Reduction;
use crate::scalar::{MadeOf, Real, Scalar};
use crate::view::AsVector;

impl<T: Scalar, const K: usize> Binned<T, K> {
    /// Adds the elements of `x`.
    #[inline]
    pub fn add_sum(&mut self, x: &(impl AsVector<Elem = T> + ?Sized)) {
        Reduction::sum(x.as_vector()).add_to(self.words_mut());
    }

    /// Adds the products xᵢ·yᵢ. Each real product is rounded by itself, and is one term.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    ///
    /// ```
    /// let mut total = reproblas::Binned::<f64>::ZERO;
    /// total.add_dot(&[1.0, 2.0], &[10.0, 20.0]);
    /// total.add_dot(&[3.0], &[30.0]);
    /// assert_eq!(total.value(), 140.0);
    /// ```
    #[inline]
    #[track_caller]
    pub fn add_dot(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::dot(x.as_vector(), y.as_vector()).add_to(self.words_mut());
    }

    /// Adds the products conj(xᵢ)·yᵢ. For real types this is [`add_dot`](Self::add_dot).
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[inline]
    #[track_caller]
    pub fn add_dotc(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::dotc(x.as_vector(), y.as_vector()).add_to(self.words_mut());
    }
}

#[cfg(feature = "rayon")]
impl<T: Scalar, const K: usize> Binned<T, K> {
    /// [`add_sum`](Self::add_sum) on rayon's threads, with the same bits.
    pub fn par_add_sum(&mut self, x: &(impl AsVector<Elem = T> + ?Sized)) {
        Reduction::sum(x.as_vector()).par_add_to(self.words_mut());
    }

    /// [`add_dot`](Self::add_dot) on rayon's threads, with the same bits.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[track_caller]
    pub fn par_add_dot(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::dot(x.as_vector(), y.as_vector()).par_add_to(self.words_mut());
    }

    /// [`add_dotc`](Self::add_dotc) on rayon's threads, with the same bits.
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[track_caller]
    pub fn par_add_dotc(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::dotc(x.as_vector(), y.as_vector()).par_add_to(self.words_mut());
    }
}

#[expect(private_bounds)]
impl<R: Real, const K: usize> Binned<R, K> {
    /// Adds the magnitudes of real elements, or |re| and |im| of complex ones.
    ///
    /// ```
    /// use reproblas::{Binned, Complex};
    ///
    /// let mut total = Binned::<f32>::ZERO;
    /// total.add_asum(&[-1.0, 2.0]);
    /// total.add_asum(&[Complex::new(3.0, -4.0)]);
    /// assert_eq!(total.value(), 10.0);
    /// ```
    #[inline]
    pub fn add_asum<T: Scalar<Real = R> + MadeOf<R>>(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::asum(x.as_vector()).add_to(self.words_mut());
    }

    /// [`add_asum`](Self::add_asum) on rayon's threads, with the same bits.
    #[cfg(feature = "rayon")]
    pub fn par_add_asum<T: Scalar<Real = R> + MadeOf<R>>(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        Reduction::asum(x.as_vector()).par_add_to(self.words_mut());
    }
}
