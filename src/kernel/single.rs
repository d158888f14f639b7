//! Adding one term, with its parts in the lanes of a vector.
//!
//! The scalar steps would do, but the compiler moves their bit operations to integer registers,
//! and the moves there and back triple the time of a loop of additions.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

use crate::float::{Element, Float};
use crate::simd::{Kernel, Lanes, baseline};
use crate::state::{State, bins, steps};

/// Adds `x` to a renormalised state.
#[inline(always)]
pub(crate) fn add<T: Element>(words: &mut [T::Part], x: T) {
    let fits = |part: usize| bins::fits_below_top(x.part(part), words[part]);
    if !(fits(0) && fits(T::PARTS - 1)) {
        add_with_update(words, x);
    } else if !baseline(Add { words, x }) {
        check_carries::<T>(words);
    }
}

/// Deposits and renormalises, and says whether the carries are still in range.
struct Add<'a, T: Element> {
    words: &'a mut [T::Part],
    x: T,
}

impl<R: Float, T: Element<Part = R>> Kernel<R> for Add<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        let mut x = V::load_partial(T::flatten(&[self.x]));
        let (one, mut largest) = (V::splat(R::ONE), V::splat(R::ZERO));
        let (primaries, carries) = self.words.split_at_mut(self.words.len() / 2);
        for (primaries, carries) in primaries
            .chunks_exact_mut(T::PARTS)
            .zip(carries.chunks_exact_mut(T::PARTS))
        {
            // Keeps each level's store apart. Merged, it would make the next term wait for all.
            compiler_fence(SeqCst);
            let mut primary = V::load_partial(primaries);
            x = steps::deposit(&mut primary, x, one);
            let carry = V::load_partial(carries).plus(steps::renorm(&mut primary));
            largest = largest.max_abs(carry);
            primary.store_partial(primaries);
            carry.store_partial(carries);
        }
        let (largest, limit) = (largest.to_array(), bins::carry_limit::<R>());
        largest[0] < limit && largest[T::PARTS - 1] < limit
    }
}

#[cold]
#[inline(never)]
fn add_with_update<T: Element>(words: &mut [T::Part], x: T) {
    for part in 0..T::PARTS {
        State::part(&mut *words, T::PARTS, part).add(x.part(part));
    }
}

#[cold]
#[inline(never)]
fn check_carries<T: Element>(words: &mut [T::Part]) {
    for part in 0..T::PARTS {
        State::part(&mut *words, T::PARTS, part).check_carries();
    }
}
