//! How words become terms, and which part of the state each term belongs to.
//!
//! A kernel keeps two vectors of everything, called *sets*, so that one's additions can run while
//! the other's are under way. A *part* is the real or the imaginary accumulator of a state.

use crate::binned::state::{State, bins, squares};
use crate::float::Float;
use crate::simd::Lanes;

/// Which part of a state the lanes of the two sets add to.
#[derive(Clone, Copy)]
pub(super) enum LaneMap {
    /// There is only one part. Input vectors alternate between the sets.
    Real,
    /// Even lanes are real and odd lanes imaginary. Input vectors alternate between the sets.
    ByLane,
    /// Set 0 is real and set 1 imaginary. Both take their terms from the same input vector.
    BySet,
}

impl LaneMap {
    #[inline(always)]
    pub(super) const fn parts(self) -> usize {
        if matches!(self, Self::Real) { 1 } else { 2 }
    }

    /// How many input vectors make one vector of terms for each set.
    #[inline(always)]
    pub(super) const fn inputs(self) -> usize {
        if matches!(self, Self::BySet) { 1 } else { 2 }
    }

    /// Gives each lane the value of its part.
    #[inline(always)]
    pub(super) fn spread<V: Lanes>(self, [re, im]: [V::Lane; 2]) -> [V; 2] {
        match self {
            Self::Real => [V::splat(re); 2],
            Self::ByLane => [V::alternate(re, im); 2],
            Self::BySet => [V::splat(re), V::splat(im)],
        }
    }

    /// Combines all the lanes of each part.
    #[inline(always)]
    pub(super) fn collect<V: Lanes>(self, how: Combine, [a, b]: [V; 2]) -> [V::Lane; 2] {
        match self {
            Self::Real => [across(how, how.of(a, b), 1)[0]; 2],
            Self::ByLane => across(how, how.of(a, b), 2),
            Self::BySet => [across(how, a, 1)[0], across(how, b, 1)[0]],
        }
    }
}

/// Combines all the lanes if `spacing` is 1. If it is 2, combines the even and the odd ones apart.
#[inline(always)]
pub(super) fn across<V: Lanes>(how: Combine, mut v: V, spacing: usize) -> [V::Lane; 2] {
    // Not a loop: `swap` needs its distance known at any level of optimisation.
    if const { V::LEN > 8 } {
        v = how.of(v, v.swap(8));
    }
    if const { V::LEN > 4 } {
        v = how.of(v, v.swap(4));
    }
    if const { V::LEN > 2 } {
        v = how.of(v, v.swap(2));
    }
    if spacing == 1 {
        v = how.of(v, v.swap(1));
    }
    let lanes = v.to_array();
    [lanes[0], lanes[1]]
}

/// A way to combine lanes. It is not a function value, since that might not be inlined.
#[derive(Clone, Copy)]
pub(super) enum Combine {
    Max,
    Plus,
    AddBits,
}

impl Combine {
    #[inline(always)]
    fn of<V: Lanes>(self, a: V, b: V) -> V {
        match self {
            Self::Max => a.max_abs(b),
            Self::Plus => a.plus(b),
            Self::AddBits => a.add_bits(b),
        }
    }
}

/// How terms are made from the words of x and y. Those with one operand ignore y.
pub(super) trait Terms<R: Float>: Copy {
    const LANE_MAP: LaneMap = LaneMap::Real;
    const READS_Y: bool = false;

    fn make<V: Lanes<Lane = R>>(self, set: usize, x: V, y: V) -> V;

    /// ±1 in each lane, if some lanes' terms count negated. Slices round symmetrically, so the
    /// sign can wait until the lanes are collected.
    #[inline(always)]
    fn signs<V: Lanes<Lane = R>>(self) -> Option<[V; 2]> {
        None
    }
}

/// x, for real or complex elements.
#[derive(Clone, Copy)]
pub(super) struct Plain<const COMPLEX: bool>;

impl<R: Float, const COMPLEX: bool> Terms<R> for Plain<COMPLEX> {
    const LANE_MAP: LaneMap = if COMPLEX {
        LaneMap::ByLane
    } else {
        LaneMap::Real
    };

    #[inline(always)]
    fn make<V: Lanes<Lane = R>>(self, _: usize, x: V, _: V) -> V {
        x
    }
}

/// |x|
#[derive(Clone, Copy)]
pub(super) struct Abs;

impl<R: Float> Terms<R> for Abs {
    #[inline(always)]
    fn make<V: Lanes<Lane = R>>(self, _: usize, x: V, _: V) -> V {
        x.and(V::splat_bits(R::SIGN - 1))
    }
}

/// x·y
#[derive(Clone, Copy)]
pub(super) struct RealProduct;

impl<R: Float> Terms<R> for RealProduct {
    const READS_Y: bool = true;

    #[inline(always)]
    fn make<V: Lanes<Lane = R>>(self, _: usize, x: V, y: V) -> V {
        x.times(y)
    }
}

/// t·t, where t is x times the reciprocal of a scale.
#[derive(Clone, Copy)]
pub(super) struct Square<R> {
    reciprocal: R,
    /// A tiny number, or 0, that an FMA adds to t at no cost. It keeps t and t·t out of the
    /// subnormals, which are very slow on many CPUs.
    bias: R,
}

impl<R: Float> Square<R> {
    /// The terms for a scaled sum of squares as it stands. If it is empty, one of the terms to
    /// come must be at least `known`.
    #[inline(always)]
    pub(super) fn of(words: &[R], fold: usize, known: R) -> Self {
        let state = State::real(&words[1..], fold);
        let index = if state.has_levels() {
            state.index()
        } else {
            bins::index_of_term(known)
        };
        // The bias is just large enough that its square is not subnormal. Rounding absorbs it in
        // any t of 2^`absorbed` or more, and a smaller t stays at most that. If such a t's square
        // is under half the last level's unit, no level keeps any of it, with or without the bias.
        let exponent = 5 - R::EMAX / 2;
        let absorbed = exponent + R::PRECISION as i32 + 2;
        let harmless = 2 * absorbed + 1 < bins::unit_exponent::<R>(index + fold - 1);
        Self {
            reciprocal: squares::reciprocal(words[0]),
            bias: if harmless { R::pow2(exponent) } else { R::ZERO },
        }
    }
}

impl<R: Float> Terms<R> for Square<R> {
    #[inline(always)]
    fn make<V: Lanes<Lane = R>>(self, _: usize, x: V, _: V) -> V {
        let t = if V::FUSED {
            x.times_plus(V::splat(self.reciprocal), V::splat(self.bias))
        } else {
            x.times(V::splat(self.reciprocal))
        };
        t.times(t)
    }
}

/// For x = a + bi and y = c + di: ac and bd in set 0, ad and bc in set 1.
#[derive(Clone, Copy)]
pub(super) struct ComplexProduct {
    pub(super) conjugate: bool,
}

impl<R: Float> Terms<R> for ComplexProduct {
    const LANE_MAP: LaneMap = LaneMap::BySet;
    const READS_Y: bool = true;

    #[inline(always)]
    fn make<V: Lanes<Lane = R>>(self, set: usize, x: V, y: V) -> V {
        x.times(if set == 0 { y } else { y.swap(1) })
    }

    #[inline(always)]
    fn signs<V: Lanes<Lane = R>>(self) -> Option<[V; 2]> {
        let (same, opposite) = (V::splat(R::ONE), V::alternate(R::ONE, -R::ONE));
        Some(if self.conjugate {
            [same, opposite]
        } else {
            [opposite, same]
        })
    }
}
