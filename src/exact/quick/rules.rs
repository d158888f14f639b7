//! The ways to add a segment's products, with a segment in each lane. `spec/products.md` proves
//! their radii.
//!
//! Each keeps the plain sum, and finds its errors exactly by TwoProduct and TwoSum. A tie or a zero
//! is decided only by a radius of 0, so two of them also show that adding up those errors lost
//! nothing: all are multiples of the least term's last bit, and no sum had more than 53 bits.

use super::lanes::{LANES, UNDERFLOW, split_product};
use super::split::magnitude;
use crate::float::Float;
use crate::simd::Lanes;

/// From the quickest to the slowest, which takes about twice as long.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    /// In two words. The radius is never 0.
    Rough,
    /// The same, but it counts the factors' bits. If one kind has few, as small integers do, the
    /// ball is nearly always exact.
    Counted,
    /// In three words, which nearly always hold all of the sum, however much of it cancels.
    Tight,
    /// Only the terms that are Inf or NaN. Without any, the ball is 0 and means nothing.
    Specials,
}

/// A [`Rule`]'s arithmetic. `one` is as for `plus_fused`.
pub(super) trait Add {
    type Sums<V>;

    fn start<V: Lanes<Lane = f64>>(first: V) -> Self::Sums<V>;
    /// Adds a product to the plain sum, and gives the errors of both operations.
    fn split<V: Lanes<Lane = f64>>(sums: &mut Self::Sums<V>, factors: [V; 2], one: V) -> [V; 2];
    /// Adds those errors to the other words.
    fn absorb<V: Lanes<Lane = f64>>(sums: &mut Self::Sums<V>, errors: [V; 2], one: V);
    /// The high, the low and the radius.
    fn ball<V: Lanes<Lane = f64>>(sums: Self::Sums<V>) -> [V; 3];

    #[inline(always)]
    fn add<V: Lanes<Lane = f64>>(sums: &mut Self::Sums<V>, factors: [V; 2], one: V) {
        let errors = Self::split(sums, factors, one);
        Self::absorb(sums, errors, one);
    }
}

/// A plain sum, and a last word that is rounded as it grows.
pub(super) struct Ends<V> {
    high: V,
    last: V,
    /// The sum of the sizes that the last word has had.
    sizes: V,
}

impl<V: Lanes<Lane = f64>> Ends<V> {
    #[inline(always)]
    fn new(high: V) -> Self {
        // A first term that is not finite leaves the ball unknown.
        let (last, sizes) = (V::splat(0.0), high.minus(high));
        Self { high, last, sizes }
    }

    #[inline(always)]
    fn split(&mut self, [a, x]: [V; 2], one: V) -> [V; 2] {
        let (product, error) = split_product(a, x);
        let (high, carry) = two_sum(self.high, product, one);
        self.high = high;
        [carry, error]
    }

    #[inline(always)]
    fn absorb(&mut self, [first, second]: [V; 2], one: V) {
        self.last = self.last.plus(first.plus_fused(second, one));
        self.sizes = self.sizes.plus_fused(magnitude(self.last), one);
    }

    /// A bound on what the last word has lost.
    #[inline(always)]
    fn bound(&self) -> V {
        (self.sizes.times(V::splat(2.0 * f64::EPSILON))).plus(V::splat(UNDERFLOW))
    }

    /// The same, but 0 if nothing underflowed and the sizes are at most `share` of the `least` term.
    #[inline(always)]
    fn exact_bound(&self, least: V, share: V) -> V {
        let (sizes, most) = (self.sizes.to_array(), least.times(share).to_array());
        let (least, bound, mut bounds) = (least.to_array(), self.bound().to_array(), [0.0; LANES]);
        for lane in 0..V::LEN {
            let is_exact = (least[lane] >= f64::pow2(-800)) & (sizes[lane] <= most[lane]);
            bounds[lane] = if is_exact { 0.0 } else { bound[lane] };
        }
        V::load(&bounds)
    }
}

pub(super) struct Rough;

impl Add for Rough {
    type Sums<V> = Ends<V>;

    #[inline(always)]
    fn start<V: Lanes<Lane = f64>>(first: V) -> Ends<V> {
        Ends::new(first)
    }

    #[inline(always)]
    fn split<V: Lanes<Lane = f64>>(ends: &mut Ends<V>, factors: [V; 2], one: V) -> [V; 2] {
        ends.split(factors, one)
    }

    #[inline(always)]
    fn absorb<V: Lanes<Lane = f64>>(ends: &mut Ends<V>, errors: [V; 2], one: V) {
        ends.absorb(errors, one);
    }

    #[inline(always)]
    fn ball<V: Lanes<Lane = f64>>(ends: Ends<V>) -> [V; 3] {
        [ends.high, ends.last, ends.bound()]
    }
}

pub(super) struct Counted;

impl Add for Counted {
    /// With the size of the least term, and the bits that are set in any factor of each kind.
    type Sums<V> = (Ends<V>, V, [V; 2]);

    #[inline(always)]
    fn start<V: Lanes<Lane = f64>>(first: V) -> Self::Sums<V> {
        (Ends::new(first), least_of(first), [V::splat(0.0), first])
    }

    #[inline(always)]
    fn split<V: Lanes<Lane = f64>>(
        (ends, least, bits): &mut Self::Sums<V>,
        [a, x]: [V; 2],
        one: V,
    ) -> [V; 2] {
        (*least, *bits) = (least_with(*least, [a, x]), [bits[0].or(a), bits[1].or(x)]);
        ends.split([a, x], one)
    }

    #[inline(always)]
    fn absorb<V: Lanes<Lane = f64>>(sums: &mut Self::Sums<V>, errors: [V; 2], one: V) {
        sums.0.absorb(errors, one);
    }

    #[inline(always)]
    fn ball<V: Lanes<Lane = f64>>((ends, least, [a, x]): Self::Sums<V>) -> [V; 3] {
        // Overflow here would pass sizes that are Inf.
        let least = lesser(least, V::splat(f64::pow2(970)));
        let share = last_place(a)
            .times(last_place(x))
            .times(V::splat(f64::pow2(48)));
        [ends.high, ends.last, ends.exact_bound(least, share)]
    }
}

pub(super) struct Tight;

impl Add for Tight {
    /// With the size of the least term, and the middle word.
    type Sums<V> = (Ends<V>, V, V);

    #[inline(always)]
    fn start<V: Lanes<Lane = f64>>(first: V) -> Self::Sums<V> {
        (Ends::new(first), least_of(first), V::splat(0.0))
    }

    #[inline(always)]
    fn split<V: Lanes<Lane = f64>>(
        (ends, least, _): &mut Self::Sums<V>,
        factors: [V; 2],
        one: V,
    ) -> [V; 2] {
        *least = least_with(*least, factors);
        ends.split(factors, one)
    }

    #[inline(always)]
    fn absorb<V: Lanes<Lane = f64>>(
        (ends, _, low): &mut Self::Sums<V>,
        [carry, error]: [V; 2],
        one: V,
    ) {
        let (carry, first) = two_sum(carry, error, one);
        let (sum, second) = two_sum(*low, carry, one);
        *low = sum;
        ends.absorb([first, second], one);
    }

    #[inline(always)]
    fn ball<V: Lanes<Lane = f64>>((ends, least, low): Self::Sums<V>) -> [V; 3] {
        let (high, low) = two_sum(ends.high, low, V::splat(1.0));
        let (low, lost) = two_sum(low, ends.last, V::splat(1.0));
        let bound = ends.exact_bound(least, V::splat(f64::pow2(-56)));
        [high, low, magnitude(lost).plus(bound)]
    }
}

pub(super) struct Specials;

impl Add for Specials {
    type Sums<V> = V;

    #[inline(always)]
    fn start<V: Lanes<Lane = f64>>(first: V) -> V {
        first.and(first.minus(first).unordered(first))
    }

    #[inline(always)]
    fn split<V: Lanes<Lane = f64>>(sum: &mut V, [a, x]: [V; 2], _: V) -> [V; 2] {
        *sum = sum.plus(a.times(x).and(a.minus(a).unordered(x.minus(x))));
        [V::splat(0.0); 2]
    }

    #[inline(always)]
    fn absorb<V: Lanes<Lane = f64>>(_: &mut V, _: [V; 2], _: V) {}

    #[inline(always)]
    fn ball<V: Lanes<Lane = f64>>(sum: V) -> [V; 3] {
        [sum, V::splat(0.0), V::splat(0.0)]
    }
}

/// TwoSum, with some of it on the multiply pipes.
#[inline(always)]
pub(super) fn two_sum<V: Lanes<Lane = f64>>(a: V, b: V, one: V) -> (V, V) {
    let sum = a.plus(b);
    let kept = sum.minus(a);
    let of_a = a.minus_fused(sum.minus(kept), one);
    (sum, of_a.plus(b.minus_fused(kept, one)))
}

/// The next float towards zero, or NaN for a zero.
#[inline(always)]
fn shrunk<V: Lanes<Lane = f64>>(x: V) -> V {
    x.add_bits(V::splat_bits(u64::MAX))
}

/// At most the size of a first term, unless that is zero.
#[inline(always)]
fn least_of<V: Lanes<Lane = f64>>(first: V) -> V {
    lesser(magnitude(shrunk(first)), V::splat(f64::MAX))
}

/// Lowers `least` to the size of a product, even one that underflows, unless a factor is zero.
#[inline(always)]
fn least_with<V: Lanes<Lane = f64>>(least: V, [a, x]: [V; 2]) -> V {
    lesser(magnitude(shrunk(a).times(shrunk(x))), least)
}

/// The lesser of each two lanes, or `least` where `x` is NaN. The compiler makes it one instruction.
#[inline(always)]
fn lesser<V: Lanes<Lane = f64>>(x: V, least: V) -> V {
    let (x, mut least) = (x.to_array(), least.to_array());
    for (least, &x) in least.iter_mut().zip(&x).take(V::LEN) {
        *least = if x < *least { x } else { *least };
    }
    V::load(&least)
}

/// The worth of the lowest bit that is set in a significand from 1 to 2 with this fraction.
#[inline(always)]
fn last_place<V: Lanes<Lane = f64>>(bits: V) -> V {
    // A fraction of 0 loses the bits of its exponent instead, and so a half.
    let significand = bits.and(V::splat_bits(f64::FRACTION)).or(V::splat(1.0));
    significand.minus(significand.and(shrunk(significand)))
}
