//! Renormalising and negating level by level, with the parts in the lanes of a vector.
//!
//! The scalar steps would do, but the compiler moves their bit operations to integer registers,
//! and the moves there and back cost more than the steps.

use crate::binned::state::{State, bins, steps};
use crate::float::{Element, Float};
use crate::simd::{Kernel, Lanes, MAX_LANES, baseline};

/// Renormalises a state, after negating it if `NEGATE`.
#[inline(always)]
pub(crate) fn renorm<T: Element, const NEGATE: bool>(words: &mut [T::Part], fold: usize) {
    if !(bins::has_levels(words[0]) && bins::has_levels(words[T::PARTS - 1])) {
        renorm_parts::<T, NEGATE>(words, fold);
    } else if !baseline(Renorm::<T, NEGATE>(words, fold)) {
        // This finds the carry that is too large.
        renorm_parts::<T, false>(words, fold);
    }
}

/// Its output says whether the carries are still in range.
struct Renorm<'a, T: Element, const NEGATE: bool>(&'a mut [T::Part], usize);

impl<R: Float, T: Element<Part = R>, const NEGATE: bool> Kernel<R> for Renorm<'_, T, NEGATE> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        // The offset of a spare lane's zero would be subnormal, and C callers may trap on that.
        let mut spare = [R::ONE; MAX_LANES];
        spare[..T::PARTS].fill(R::ZERO);
        let Self(words, fold) = self;
        let (primaries, carries) = words.split_at_mut(fold * T::PARTS);
        let mut largest = V::splat(R::ZERO);
        for level in 0..fold {
            let primaries = &mut primaries[level * T::PARTS..][..T::PARTS];
            let carries = &mut carries[level * T::PARTS..][..T::PARTS];
            let (mut primary, carry) = (V::load_partial(primaries), V::load_partial(carries));
            let carry = if NEGATE {
                let offset = steps::offset_of(primary).or(V::load(&spare));
                primary = offset.minus(primary).plus(offset);
                steps::renorm(&mut primary).minus(carry)
            } else {
                steps::renorm(&mut primary).plus(carry)
            };
            largest = largest.max_abs(carry);
            primary.store_partial(primaries);
            carry.store_partial(carries);
        }
        let (largest, limit) = (largest.to_array(), bins::carry_limit::<R>());
        largest[0] < limit && largest[T::PARTS - 1] < limit
    }
}

#[inline(never)]
fn renorm_parts<T: Element, const NEGATE: bool>(words: &mut [T::Part], fold: usize) {
    for part in 0..T::PARTS {
        let mut state = State::part(&mut *words, fold, T::PARTS, part);
        if NEGATE {
            state.negate();
        } else {
            state.renorm();
        }
    }
}
