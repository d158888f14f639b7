//! Adding whole vectors to a `Binned`.

use super::Binned;
use crate::accumulator::Stored;
use crate::accumulator::scalar::{MadeOf, Real, Scalar};
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};

impl<T: Scalar, const K: usize> Binned<T, K> {
    /// Adds the elements of `x`.
    #[inline]
    pub fn add_sum(&mut self, x: &(impl AsVector<Elem = T> + ?Sized)) {
        self.state()
            .add::<T>(Reduction::unary(Operation::Sum, x.as_vector()), false);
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
        self.state().add::<T>(
            Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
            false,
        );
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
        self.state().add::<T>(
            Reduction::binary(Operation::Dotc, x.as_vector(), y.as_vector()),
            false,
        );
    }
}

#[cfg(feature = "rayon")]
impl<T: Scalar, const K: usize> Binned<T, K> {
    /// [`add_sum`](Self::add_sum) on rayon's threads, with the same bits.
    pub fn par_add_sum(&mut self, x: &(impl AsVector<Elem = T> + ?Sized)) {
        self.state()
            .add::<T>(Reduction::unary(Operation::Sum, x.as_vector()), true);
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
        self.state().add::<T>(
            Reduction::binary(Operation::Dot, x.as_vector(), y.as_vector()),
            true,
        );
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
        self.state().add::<T>(
            Reduction::binary(Operation::Dotc, x.as_vector(), y.as_vector()),
            true,
        );
    }
}

#[cfg(feature = "ndarray-0_17")]
impl<T: Scalar, const K: usize> Binned<T, K> {
    /// Adds every element of an array or view, whatever its dimension and layout.
    pub fn add_sum_nd<D: ndarray::Dimension>(&mut self, x: &ndarray::ArrayRef<T, D>) {
        self.state().add::<T>(
            Reduction::unary(Operation::Sum, &crate::AsNdView::as_nd_view(x)),
            false,
        );
    }

    /// [`add_sum_nd`](Self::add_sum_nd) on rayon's threads, with the same bits.
    #[cfg(feature = "rayon")]
    pub fn par_add_sum_nd<D: ndarray::Dimension>(&mut self, x: &ndarray::ArrayRef<T, D>) {
        self.state().add::<T>(
            Reduction::unary(Operation::Sum, &crate::AsNdView::as_nd_view(x)),
            true,
        );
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
        self.state()
            .add::<T>(Reduction::unary(Operation::Asum, x.as_vector()), false);
    }

    /// [`add_asum`](Self::add_asum) on rayon's threads, with the same bits.
    #[cfg(feature = "rayon")]
    pub fn par_add_asum<T: Scalar<Real = R> + MadeOf<R>>(
        &mut self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) {
        self.state()
            .add::<T>(Reduction::unary(Operation::Asum, x.as_vector()), true);
    }
}
