//! Emptying an accumulator's buffer: so few terms that `extract` would take longer to set up.
//!
//! One pass finds the largest term. A second takes two slices off each, as `extract` explains, and
//! for a product two off its error. That is all there is unless the terms span more than about 30
//! binades. If anything is left, the slices are thrown away and the terms are added singly.

use super::{digits, singly};
use crate::exact::quick::lanes::split_product;
use crate::exact::quick::scan;
use crate::exact::quick::split::{self, HIGHEST_LIMIT, LANE_TERMS, SETS, WIDTH, limit_of};
use crate::simd::{Isa, Kernel, Lanes};

/// The most terms, or factors, in a buffer. Compiled programs and restart files hold this number.
pub(crate) const BUFFER: usize = 128;

const _: () = assert!(BUFFER <= LANE_TERMS);

/// Fewer terms than this are quicker to add one at a time.
const FEW: usize = 8;

/// The bits between the limits of two slices.
const STEP: i32 = WIDTH + 1;

/// Above this limit no product that the slices take whole has an error that underflows.
const LOWEST_LIMIT: i32 = -800;

/// Adds at most [`BUFFER`] terms to the words of an `Exact<f64>`.
pub(crate) fn add_terms(words: &mut [i64], x: &[f64]) {
    if x.len() < FEW {
        x.iter().for_each(|&x| digits::add::<f64>(words, x));
    } else if !add_slices::<false>(words, x, x) {
        digits::mark_zeros(words, x);
        singly::add_terms::<f64>(words, x);
    }
}

/// The same for half as many exact products.
pub(crate) fn add_products(words: &mut [i64], x: &[f64], y: &[f64]) {
    if x.len() < FEW || !add_slices::<true>(words, x, y) {
        singly::add_products(words, x, y);
    }
}

/// Adds all the terms and returns true, or none.
#[inline(always)]
fn add_slices<const DOT: bool>(words: &mut [i64], x: &[f64], y: &[f64]) -> bool {
    let Some((limit, units)) = Isa::current().run(Slices::<DOT> { x, y }) else {
        return false;
    };
    digits::mark(words, digits::ORDINARY);
    for (level, &units) in (0..).zip(&units[..2 + usize::from(DOT)]) {
        digits::add_scaled::<f64>(words, units, limit - level * STEP - WIDTH);
    }
    true
}

/// Gives the terms' limit and the total of each level's slices, if those leave nothing.
struct Slices<'a, const DOT: bool> {
    x: &'a [f64],
    y: &'a [f64],
}

impl<const DOT: bool> Kernel<f64> for Slices<'_, DOT> {
    type Output = Option<(i32, [i64; 3])>;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Self::Output {
        if DOT && !V::FUSED {
            return None;
        }
        let (Self { x, y }, zero) = (self, V::splat(0.0));
        let (mut largest, mut has_zero) = ([zero; 2], false);
        split::for_chunks::<f64, V>(
            x,
            y,
            #[inline(always)]
            |x, y| {
                for set in 0..SETS {
                    let (x, y) = (split::widen::<f64, V>(x, set), split::widen(y, set));
                    let term = if DOT { x.times(y) } else { x };
                    largest[set % 2] = largest[set % 2].max_abs(term);
                    has_zero |= DOT && !zero.all_below(split::magnitude(term));
                }
            },
        );
        let limit = split::limit_of_lanes(largest[0].max_abs(largest[1]));
        // A solver's terms rise or fall steadily, so their ends tell of most that span too much.
        let is_far = |i: usize| {
            let term = if DOT { x[i] * y[i] } else { x[i] };
            term != 0.0 && limit_of(term) < limit - 2 * STEP
        };
        if !(LOWEST_LIMIT..=HIGHEST_LIMIT).contains(&limit)
            || is_far(0)
            || is_far(x.len() - 1)
            // A product that is 0 may have underflowed.
            || (has_zero && (scan::has_tiny(x) || scan::has_tiny(y)))
        {
            return None;
        }

        let limits = [limit, limit - STEP, limit - 2 * STEP];
        let mut upper = [V::splat(split::offset(limits[0])); SETS];
        let mut middle = [V::splat(split::offset(limits[1])); SETS];
        let mut lower = [V::splat(split::offset(limits[2])); SETS];
        let (mut left, one) = (zero, split::hidden_one::<V>());
        split::for_chunks::<f64, V>(
            x,
            y,
            #[inline(always)]
            |x, y| {
                for set in 0..SETS {
                    let (x, y) = (split::widen::<f64, V>(x, set), split::widen(y, set));
                    let (term, error) = if DOT { split_product(x, y) } else { (x, zero) };
                    left = left.or(slice_off(
                        slice_off(term, &mut upper[set], one),
                        &mut middle[set],
                        one,
                    ));
                    if DOT {
                        left = left.or(slice_off(
                            slice_off(error, &mut middle[set], one),
                            &mut lower[set],
                            one,
                        ));
                    }
                }
            },
        );
        // A NaN is left too.
        if !left.is_zero() {
            return None;
        }
        let units = [
            split::units(upper, limits[0]),
            split::units(middle, limits[1]),
            split::units(lower, limits[2]),
        ];
        Some((limit, units))
    }
}

/// Adds a slice of `x` to the primary, and returns what is left.
#[inline(always)]
fn slice_off<V: Lanes>(x: V, primary: &mut V, one: V) -> V {
    let old = *primary;
    *primary = old.plus(x);
    x.plus_fused(old.minus(*primary), one)
}
