//! Loops whose elements don't depend on each other.

use super::hints::keep_scalar;
use crate::number::{Factor, Kernel, Lanes, Number};
use crate::view::{Span, Vector};

/// What to do with the elements from index i on, as many as the lanes hold.
pub(crate) trait Step<T: Number> {
    /// Whether no operand has gaps. If one has, each step is of one element, and they come in order.
    fn is_dense(&self) -> bool;
    unsafe fn step<V: Lanes<T>>(&self, i: usize);
}

#[inline(always)]
pub(crate) unsafe fn for_each<T: Number, V: Lanes<T>>(step: &impl Step<T>, span: &Span) {
    let mut i = span.start;
    if step.is_dense() {
        while i + 2 * V::LEN <= span.end {
            step.step::<V>(i);
            step.step::<V>(i + V::LEN);
            i += 2 * V::LEN;
        }
        if i + V::LEN <= span.end {
            step.step::<V>(i);
            i += V::LEN;
        }
    }
    while i < span.end {
        step.step::<T::One<V>>(i);
        keep_scalar();
        i += 1;
    }
}

/// [`for_each`] as a kernel.
pub(crate) struct Each<S>(pub(crate) S, pub(crate) Span);

impl<T: Number, S: Step<T> + Copy> Kernel<T> for Each<S> {
    #[inline(always)]
    unsafe fn run<V: Lanes<T>>(&self) {
        for_each::<T, V>(&{ self.0 }, &self.1);
    }
}

/// x = α·x.
#[derive(Clone, Copy)]
pub(crate) struct Scale<T>(pub(crate) T, pub(crate) Vector<T>);

impl<T: Number> Step<T> for Scale<T> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.1.step == 1
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let (alpha, x) = (Factor(self.0), self.1.at(i));
        alpha.times(V::load(x)).canonical_nans().store(x);
    }
}

/// y = α·x + y.
#[derive(Clone, Copy)]
pub(crate) struct Axpy<T> {
    pub(crate) alpha: T,
    pub(crate) x: Vector<T>,
    pub(crate) y: Vector<T>,
}

impl<T: Number> Step<T> for Axpy<T> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.x.step == 1 && self.y.step == 1
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let (x, y) = (self.x.at(i), self.y.at(i));
        let sum = Factor(self.alpha).times_plus(V::load(x), V::load(y));
        sum.canonical_nans().store(y);
    }
}

/// (x, y) = H·(x, y), for a real H given by rows.
#[derive(Clone, Copy)]
pub(crate) struct Rotate<T: Number> {
    pub(crate) h: [[T::Real; 2]; 2],
    pub(crate) x: Vector<T>,
    pub(crate) y: Vector<T>,
}

impl<T: Number> Step<T> for Rotate<T> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.x.step == 1 && self.y.step == 1
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let (h, x, y) = (self.h, V::load(self.x.at(i)), V::load(self.y.at(i)));
        let new_x = V::splat(h[0][0]).times_plus(x, V::splat(h[0][1]).times(y));
        let new_y = V::splat(h[1][1]).times_plus(y, V::splat(h[1][0]).times(x));
        new_y.canonical_nans().store(self.y.at(i));
        new_x.canonical_nans().store(self.x.at(i));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Swap<T>(pub(crate) Vector<T>, pub(crate) Vector<T>);

impl<T: Number> Step<T> for Swap<T> {
    #[inline(always)]
    fn is_dense(&self) -> bool {
        self.0.step == 1 && self.1.step == 1
    }

    #[inline(always)]
    unsafe fn step<V: Lanes<T>>(&self, i: usize) {
        let (x, y) = (V::load(self.0.at(i)), V::load(self.1.at(i)));
        y.store(self.0.at(i));
        x.store(self.1.at(i));
    }
}
