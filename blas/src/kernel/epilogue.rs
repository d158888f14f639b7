//! The end of every block of every product: c = fma(α, s, β·c).

use super::elementwise::Step;
use crate::number::{Factor, Lanes, Number, Sums};
use crate::view::Vector;

/// After a product's first block, β is 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Epilogue<T> {
    pub(crate) alpha: T,
    pub(crate) beta: T,
}

impl<T: Number> Epilogue<T> {
    #[inline(always)]
    pub(crate) fn adding(alpha: T) -> Self {
        Self {
            alpha,
            beta: T::ONE,
        }
    }

    /// The new value of the elements at `c`, whose NaNs are still to be made canonical.
    #[inline(always)]
    pub(crate) unsafe fn result<V: Lanes<T>>(self, s: V, c: *const T) -> V {
        let c = if self.beta == T::ONE {
            V::load(c)
        } else if self.beta == T::ZERO {
            V::zero()
        } else {
            Factor(self.beta).times(V::load(c))
        };
        Factor(self.alpha).times_plus(s, c)
    }
}

/// [`Sums`] in memory, with no gaps. A real type has no second array, and nor has a solve,
/// which doesn't ask for `both`.
#[derive(Clone, Copy)]
pub(crate) struct StoredSums<T> {
    by_re: *mut T,
    by_im: *mut T,
}

impl<T: Number> StoredSums<T> {
    /// Sums for `len` outputs from index `first` on, in `len` × `T::PARTS` elements at `place`.
    #[inline(always)]
    pub(crate) fn new(place: *mut T, first: usize, len: usize) -> Self {
        let by_re = place.wrapping_sub(first);
        Self {
            by_re,
            by_im: by_re.wrapping_add(len),
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn load<V: Lanes<T>>(self, i: usize, both: bool) -> Sums<V> {
        let mut sums = Sums::<V>::zero::<T>();
        sums.by_re = V::load(self.by_re.wrapping_add(i));
        if T::COMPLEX && both {
            sums.by_im = V::load(self.by_im.wrapping_add(i));
        }
        sums
    }

    #[inline(always)]
    pub(crate) unsafe fn store<V: Lanes<T>>(self, i: usize, sums: Sums<V>, both: bool) {
        sums.by_re.store(self.by_re.wrapping_add(i));
        if T::COMPLEX && both {
            sums.by_im.store(self.by_im.wrapping_add(i));
        }
    }
}

/// The epilogue for sums that are in memory.
#[derive(Clone, Copy)]
pub(crate) struct Fold<T> {
    pub(crate) epilogue: Epilogue<T>,
    pub(crate) sums: StoredSums<T>,
    pub(crate) c: Vector<T>,
}

impl<T: Number> Step<T> for Fold<T> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.c.step == 1
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let (s, c) = (self.sums.load::<V>(i, true).total::<T>(), self.c.at(i));
        self.epilogue.result(s, c).canonical_nans().store(c);
    }
}
