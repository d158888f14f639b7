//! Short dot products in lanes, each split against its own *size*: the sum of its |a·b|.
//!
//! A first pass finds the size S. A primary that starts at 4·S then stays within a factor of two of
//! itself, so the difference of any two of its values is exact:
//!
//! ```text
//! new = fma(a, b, primary);  rest += fma(a, b, primary - new);  primary = new
//! ```
//!
//! That is six operations for a term, with no guess and no prescan, and the radius follows each
//! output's own scale. For `f32` a plain sum is enough, and one pass finds it with its size.
//! `spec/products.md` proves the radii.

use super::lanes::{LaneBalls, split_product};
use super::split::magnitude;
use crate::float::Float;
use crate::simd::Lanes;

/// The terms of some vectors of sums.
pub(super) trait Terms<V>: Copy {
    /// Whether the lanes of a vector are parts of one sum. Each lane then gets the ball of it all.
    const ARE_PARTS: bool = false;

    /// How many terms each sum has: from 1 to 2^12.
    fn count(self) -> usize;

    /// Gives `take` the factors of each vector of terms, with the number of its vector of sums.
    /// The last pass over them is the time to prefetch.
    fn each(self, is_last_pass: bool, take: impl FnMut(usize, V, V));
}

/// The balls of `N` vectors of sums. If the sum `is_plain`, no factor may be wider than `f32`.
#[inline(always)]
pub(super) fn enclose<V: Lanes<Lane = f64>, T: Terms<V>, const N: usize>(
    terms: T,
    is_plain: bool,
) -> [LaneBalls<V>; N] {
    let (zero, count) = (V::splat(0.0), terms.count() as f64);
    let mut balls = [LaneBalls([zero; 3]); N];
    if is_plain {
        let (mut sums, mut sizes) = ([zero; N], [zero; N]);
        terms.each(
            true,
            #[inline(always)]
            |set, a, b| {
                sums[set] = a.times_plus(b, sums[set]);
                sizes[set] = magnitude(a).times_plus(magnitude(b), sizes[set]);
            },
        );
        let share = V::splat((count - 1.0) * (f64::EPSILON / 2.0));
        for set in 0..N {
            let radius = whole::<V, T>(sizes[set]).times(share);
            balls[set] = LaneBalls([whole::<V, T>(sums[set]), zero, radius]);
        }
        return balls;
    }
    // With this much, the radius covers underflow.
    let mut sizes = [V::splat(f64::pow2(-900)); N];
    terms.each(
        false,
        #[inline(always)]
        |set, a, b| sizes[set] = magnitude(a).times_plus(magnitude(b), sizes[set]),
    );
    let (mut offsets, mut rests) = ([zero; N], [zero; N]);
    for set in 0..N {
        offsets[set] = whole::<V, T>(sizes[set]).times(V::splat(4.0));
    }
    let mut primaries = offsets;
    terms.each(
        true,
        #[inline(always)]
        |set, a, b| {
            let old = primaries[set].copied();
            primaries[set] = a.times_plus(b, primaries[set]);
            let minus_slice = old.minus(primaries[set]);
            rests[set] = rests[set].plus(if V::FUSED {
                a.times_plus(b, minus_slice)
            } else {
                let (product, error) = split_product(a, b);
                product.plus(minus_slice).plus(error)
            });
        },
    );
    let share = V::splat(count * (count + 1.0) * (f64::EPSILON * f64::EPSILON / 4.0));
    for set in 0..N {
        let high = whole::<V, T>(primaries[set].minus(offsets[set]));
        let low = whole::<V, T>(rests[set]);
        // Any overflow, Inf or NaN reaches the low, and from there the radius.
        let radius = offsets[set].times_plus(share, low.minus(low));
        balls[set] = LaneBalls([high, low, radius]);
    }
    balls
}

/// Each lane's sum, with those of the others if they are its parts.
#[inline(always)]
fn whole<V: Lanes<Lane = f64>, T: Terms<V>>(sums: V) -> V {
    if T::ARE_PARTS { add_lanes(sums) } else { sums }
}

/// The sum of the lanes, with the same bits in each.
#[inline(always)]
pub(super) fn add_lanes<V: Lanes<Lane = f64>>(mut sums: V) -> V {
    for distance in [4, 2, 1] {
        if distance < V::LEN {
            sums = sums.plus(sums.swap(distance));
        }
    }
    sums
}
