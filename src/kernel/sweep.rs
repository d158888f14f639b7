//! The one loop over terms.

use super::terms::Terms;
use crate::float::Float;
use crate::simd::Lanes;

/// How many vectors of terms each set takes in one turn of the loop.
const UNROLL: usize = 2;

/// What the terms go into.
pub(super) trait Sink<V: Lanes> {
    /// Takes `N` vectors of terms for each of the two sets. Zeros may be padding.
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]);
}

/// Operands of equal length, and how to make terms of them.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, R, T> {
    pub(super) terms: T,
    pub(super) x: &'a [R],
    pub(super) y: &'a [R],
}

impl<R: Float, T: Terms<R>> Source<'_, R, T> {
    /// Takes off the first `len` words, or all if there are fewer.
    #[inline(always)]
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let len = len.min(self.x.len());
        let (x, y);
        (x, self.x) = self.x.split_at(len);
        (y, self.y) = self.y.split_at(len);
        Self { x, y, ..*self }
    }

    /// Feeds every term to `sink`.
    #[inline(always)]
    pub(super) fn sweep<V: Lanes<Lane = R>>(mut self, sink: &mut impl Sink<V>) {
        let step = T::LAYOUT.inputs() * V::LEN;
        self.y = &self.y[..self.x.len()];
        while self.x.len() >= UNROLL * step {
            sink.take(self.split_off(UNROLL * step).vectors::<V, UNROLL, false>());
        }
        while !self.x.is_empty() {
            sink.take(self.split_off(step).vectors::<V, 1, true>());
        }
    }

    #[inline(always)]
    fn vectors<V: Lanes<Lane = R>, const N: usize, const PARTIAL: bool>(self) -> [[V; 2]; N] {
        let mut terms = [[V::splat(R::ZERO); 2]; N];
        let inputs = T::LAYOUT.inputs();
        for (i, sets) in terms.iter_mut().enumerate() {
            for (set, term) in sets.iter_mut().enumerate() {
                let at = ((i * inputs + set % inputs) * V::LEN).min(self.x.len());
                let (x, y) = (&self.x[at..], &self.y[at..]);
                *term = if PARTIAL {
                    self.terms.make(set, V::load_partial(x), V::load_partial(y))
                } else {
                    self.terms.make(set, V::load(x), V::load(y))
                };
            }
        }
        terms
    }
}
