//! `Blas`: the same functions with a fold and threading chosen at run time.

use core::marker::PhantomData;

use crate::accumulator::form::{Form, Kind, StateMut, check_fold};
use crate::accumulator::scalar::{DEFAULT_FOLD, Scalar};
use crate::binned::kernel::with_empty_state;
use crate::binned::state::parts;
use crate::binned::state::squares;
use crate::error::Error;
use crate::float::Element;
use crate::view::AsVector;
use crate::walk::{Operation, Reduction};

/// The functions of this crate at a fold chosen at run time, on one thread or many.
///
/// ```
/// use reproblas::Blas;
///
/// let x = [1e36, 1.0, -1e36];
/// assert_eq!(Blas::new().sum(&x), 0.0);
/// assert_eq!(Blas::with_fold(5)?.sum(&x), 1.0);
/// assert!(Blas::<f64>::with_fold(53).is_err());
/// # Ok::<(), reproblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blas<T> {
    pub(super) fold: usize,
    pub(crate) parallel: bool,
    element: PhantomData<T>,
}

impl<T: Scalar> Default for Blas<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Scalar> Blas<T> {
    /// The default fold, on the calling thread.
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self {
            fold: DEFAULT_FOLD,
            parallel: false,
            element: PhantomData,
        }
    }

    /// This fold, on the calling thread.
    ///
    /// # Errors
    ///
    /// If the fold is not from 2 to [`Scalar::MAX_FOLD`].
    #[inline]
    pub fn with_fold(fold: usize) -> Result<Self, Error> {
        check_fold(fold, T::MAX_FOLD)?;
        Ok(Self {
            fold,
            ..Self::new()
        })
    }

    /// Whether long inputs are shared among rayon's threads. The bits are the same either way.
    #[cfg(feature = "rayon")]
    #[inline]
    #[must_use]
    pub const fn parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// See [`sum`](crate::sum).
    #[inline]
    #[must_use]
    pub fn sum(&self, x: &(impl AsVector<Elem = T> + ?Sized)) -> T {
        self.value(Reduction::unary(Operation::Sum, x.as_vector()))
    }

    /// See [`asum`](crate::asum).
    #[inline]
    #[must_use]
    pub fn asum(&self, x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
        self.value(Reduction::unary(Operation::Asum, x.as_vector()))
    }

    /// See [`nrm2`](crate::nrm2).
    #[inline]
    #[must_use]
    pub fn nrm2(&self, x: &(impl AsVector<Elem = T> + ?Sized)) -> T::Real {
        with_empty_state(1 + 2 * self.fold, |words| {
            let form = Form::of(Kind::SumSquares, T::Real::TYPE, self.fold);
            StateMut { form, words }.add::<T>(
                Reduction::unary(Operation::Squares, x.as_vector()),
                self.parallel,
            );
            squares::norm(words, self.fold)
        })
    }

    /// See [`dot`](crate::dot).
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn dot(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) -> T {
        self.value(Reduction::binary(
            Operation::Dot,
            x.as_vector(),
            y.as_vector(),
        ))
    }

    /// See [`dotc`](crate::dotc).
    ///
    /// # Panics
    ///
    /// If the lengths differ.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn dotc(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) -> T {
        self.value(Reduction::binary(
            Operation::Dotc,
            x.as_vector(),
            y.as_vector(),
        ))
    }

    /// The value of a reduction that goes into a state of `S`.
    #[inline(always)]
    fn value<S: Scalar<Real = T::Real>>(&self, reduction: Reduction<'_>) -> S {
        let reduce = |fold: usize| {
            with_empty_state(
                2 * S::PARTS * fold,
                #[inline(always)]
                |words| {
                    let form = Form::of(Kind::Binned, S::TYPE, fold);
                    StateMut { form, words }.add::<T>(reduction, self.parallel);
                    parts::value(words, self.fold)
                },
            )
        };
        // A constant fold unrolls the conversion, which short vectors notice.
        if self.fold == DEFAULT_FOLD {
            reduce(DEFAULT_FOLD)
        } else {
            reduce(self.fold)
        }
    }
}
