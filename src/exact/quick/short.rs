//! The kernel of many short dot products, with one in each lane.

use super::lanes::LaneBalls;
use super::rules::{Add, Specials, Tight};
use super::sized::{self, Terms};
use super::split::hidden_one;
use crate::simd::{Kernel, Lanes, dispatch};

/// The outputs of a strip are padded to a multiple of this, which is two vectors at any level.
pub(crate) const GRAIN: usize = 16;

/// A strip of dot products. Factor l of output i is at `l * stride + i`, in `a` and in `b`.
pub(crate) struct ShortDots<'a> {
    pub(crate) a: &'a [f64],
    pub(crate) b: &'a [f64],
    pub(crate) stride: usize,
    /// The outputs that need balls. The others may be given any.
    pub(crate) pending: &'a [bool],
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl ShortDots<'_> {
    /// Gives every output a ball by its [size](sized).
    pub(crate) fn enclose(self, is_plain: bool) {
        dispatch(BySizes(self, is_plain));
    }

    /// Gives balls that also decide ties, zeros and sums that cancel.
    pub(crate) fn enclose_tightly(self) {
        dispatch(ByRule(self, Tight));
    }

    /// Gives the sums of the terms that are Inf or NaN. A ball of 0 means nothing.
    pub(crate) fn add_specials(self) {
        dispatch(ByRule(self, Specials));
    }

    #[inline(always)]
    fn vectors<const N: usize>(&self, at: usize) -> Vectors<'_, N> {
        Vectors { dots: self, at }
    }
}

/// `N` vectors of a strip's outputs.
#[derive(Clone, Copy)]
struct Vectors<'a, const N: usize> {
    dots: &'a ShortDots<'a>,
    at: usize,
}

impl<V: Lanes<Lane = f64>, const N: usize> Terms<V> for Vectors<'_, N> {
    #[inline(always)]
    fn count(self) -> usize {
        self.dots.a.len() / self.dots.stride
    }

    #[inline(always)]
    fn each(self, _: bool, mut take: impl FnMut(usize, V, V)) {
        let ShortDots { a, b, stride, .. } = *self.dots;
        let (b, mut at) = (&b[..a.len()], self.at);
        while at + N * V::LEN <= a.len() {
            let (a, b) = (&a[at..][..N * V::LEN], &b[at..][..N * V::LEN]);
            for set in 0..N {
                take(
                    set,
                    V::load(&a[set * V::LEN..]),
                    V::load(&b[set * V::LEN..]),
                );
            }
            at += stride;
        }
    }
}

struct BySizes<'a>(ShortDots<'a>, bool);

impl Kernel<f64> for BySizes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        match V::LEN {
            8 => self.by::<V, 2>(),
            _ => self.by::<V, 4>(),
        }
    }
}

impl BySizes<'_> {
    #[inline(always)]
    fn by<V: Lanes<Lane = f64>, const N: usize>(self) {
        let Self(mut dots, is_plain) = self;
        for at in (0..dots.pending.len()).step_by(N * V::LEN) {
            let balls = sized::enclose::<V, _, N>(dots.vectors::<N>(at), is_plain);
            for (set, balls) in balls.into_iter().enumerate() {
                balls.store(&mut dots.balls, at + set * V::LEN);
            }
        }
    }
}

struct ByRule<'a, R>(ShortDots<'a>, R);

impl<R: Add> Kernel<f64> for ByRule<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let (mut dots, one) = (self.0, hidden_one::<V>());
        for (vector, flags) in dots.pending.chunks(V::LEN).enumerate() {
            if flags.iter().any(|&flag| flag) {
                let (at, mut sums) = (vector * V::LEN, R::start(V::splat(0.0)));
                dots.vectors::<1>(at).each(
                    true,
                    #[inline(always)]
                    |_, a, b| R::add(&mut sums, [a, b], one),
                );
                LaneBalls(R::ball(sums)).store(&mut dots.balls, at);
            }
        }
    }
}
