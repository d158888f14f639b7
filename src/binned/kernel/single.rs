//! Adding one term, as quickly as a loop of such additions allows, or a few with no call.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

use crate::binned::state::{State, bins, steps};
use crate::float::{Element, Float};
use crate::simd::{Kernel, Lanes, baseline};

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

/// The most terms that [`add_few`] takes. With more, the bulk kernels are quicker.
pub(crate) const FEW: usize = 16;

/// Adds terms, with one renormalisation, until they end. It returns the first that would move the
/// index, or is one too many.
#[inline(always)]
pub(crate) fn add_few<T: Element, const K: usize>(
    words: &mut [T::Part],
    terms: &mut impl Iterator<Item = T>,
) -> Option<T> {
    let first = terms.next()?;
    for part in 0..T::PARTS {
        let mut state = State::part(&mut *words, K, T::PARTS, part);
        if state.is_empty() {
            state.start_levels(K, bins::index_of_term(first.part(part)));
        }
    }
    let left = baseline(Few::<T, _, K>(words, first, terms));
    super::renorm::<T, false>(words, K);
    left
}

/// Keeps each level in a vector, with the parts in its lanes, for the reason given in `renorm`.
struct Few<'a, T: Element, I, const K: usize>(&'a mut [T::Part], T, &'a mut I);

impl<R: Float, T: Element<Part = R>, I: Iterator<Item = T>, const K: usize> Kernel<R>
    for Few<'_, T, I, K>
{
    type Output = Option<T>;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> Option<T> {
        let (Self(words, first, terms), last) = (self, T::PARTS - 1);
        let (tops, one) = ([words[0], words[last]], V::splat(R::ONE));
        let mut levels = [one; K];
        for (k, level) in levels.iter_mut().enumerate() {
            *level = V::alternate(words[k * T::PARTS], words[k * T::PARTS + last]);
        }
        let (mut next, mut count) = (Some(first), 0);
        while let Some(x) = next
            && count < FEW
            && bins::fits_below_top(x.part(0), tops[0])
            && bins::fits_below_top(x.part(last), tops[1])
        {
            let mut rest = V::alternate(x.part(0), x.part(last));
            for level in &mut levels {
                rest = steps::deposit(level, rest, one);
            }
            (next, count) = (terms.next(), count + 1);
        }
        for (k, level) in levels.iter().enumerate() {
            level.store_partial(&mut words[k * T::PARTS..][..T::PARTS]);
        }
        next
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
