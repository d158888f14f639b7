//! Adding one term, as quickly as a loop of such additions allows.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

use crate::float::{Element, Float};
use crate::state::{State, bins, steps};

/// Adds `x`, and leaves the state renormalised.
#[inline(always)]
pub(crate) fn add<R: Float, T: Element<Part = R>>(words: &mut [R], fold: usize, x: T) {
    let fits = |part: usize| bins::fits_below_top(x.part(part), words[part]);
    if !(fits(0) && fits(T::PARTS - 1)) {
        return add_with_update(words, fold, x);
    }
    let mut changed_bits = 0;
    for part in 0..T::PARTS {
        let mut rest = x.part(part);
        for level in 0..fold {
            // Keeps the levels' loads and stores apart. Merged into vectors, they would make each
            // term wait for the last level of the one before, which triples the time.
            compiler_fence(SeqCst);
            let primary = &mut words[level * T::PARTS + part];
            rest = steps::deposit(primary, rest, R::ONE);
            changed_bits |= primary.bits() ^ R::HALF;
        }
    }
    // A primary needs renormalising only if its carry bits differ from the offset's. That is rare,
    // except while a level's total keeps crossing zero.
    if changed_bits & steps::carry_bits::<R>() != 0 {
        renorm::<T>(words, fold);
    }
}

#[cold]
#[inline(never)]
fn add_with_update<T: Element>(words: &mut [T::Part], fold: usize, x: T) {
    for part in 0..T::PARTS {
        State::part(&mut *words, fold, T::PARTS, part).add(x.part(part));
    }
}

#[inline(never)]
fn renorm<T: Element>(words: &mut [T::Part], fold: usize) {
    for part in 0..T::PARTS {
        State::part(&mut *words, fold, T::PARTS, part).renorm();
    }
}
