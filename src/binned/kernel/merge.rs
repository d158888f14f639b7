//! Merging arrays of states, with the levels of each state across the lanes.

use super::terms::{Combine, across};
use crate::binned::state::{State, bins, squares, steps};
use crate::float::{Element, Float};
use crate::simd::{Kernel, Lanes, baseline, dispatch_narrow};

/// Merges one renormalised binned state of fold `K`, inline.
#[inline(always)]
pub(crate) fn merge<T: Element, const K: usize>(into: &mut [T::Part], from: &[T::Part]) {
    baseline(MergeAll::<T, false, K, false>(into, from, K));
}

/// Merges binned states or, if `SCALED`, sums of squares. They may have had deposits and no
/// `renorm`, as those that C gives to an MPI operation.
pub(super) fn merge_all<T: Element, const SCALED: bool>(
    into: &mut [T::Part],
    from: &[T::Part],
    fold: usize,
) {
    assert_eq!(into.len(), from.len());
    match fold {
        3 => dispatch_narrow(MergeAll::<T, SCALED, 3, true>(into, from, fold)),
        _ => dispatch_narrow(MergeAll::<T, SCALED, 0, true>(into, from, fold)),
    }
}

/// The arguments of [`merge_all`]. `FOLD` is the fold where the loop is unrolled for it, or else 0.
struct MergeAll<'a, T: Element, const SCALED: bool, const FOLD: usize, const DEPOSITED: bool>(
    &'a mut [T::Part],
    &'a [T::Part],
    usize,
);

impl<R: Float, T: Element<Part = R>, const SCALED: bool, const FOLD: usize, const DEPOSITED: bool>
    Kernel<R> for MergeAll<'_, T, SCALED, FOLD, DEPOSITED>
{
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let Self(into, from, fold) = self;
        let fold = if FOLD == 0 { fold } else { FOLD };
        let half = T::PARTS * fold;
        let scale_words = usize::from(SCALED);
        let size = scale_words + 2 * half;
        let mut largest = V::splat(R::ZERO);
        for (ours, theirs) in into.chunks_exact_mut(size).zip(from.chunks_exact(size)) {
            let same_index = |at: usize| {
                bins::has_levels(ours[at])
                    && ours[at].biased_exponent() == theirs[at].biased_exponent()
            };
            let same_scale = !SCALED || ours[0].bits() == theirs[0].bits();
            if !(same_scale && (scale_words..scale_words + T::PARTS).all(same_index)) {
                merge_one::<T, SCALED, FOLD>(ours, theirs, fold);
                continue;
            }
            let (primaries, carries) = ours[scale_words..].split_at_mut(half);
            let (their_primaries, their_carries) = theirs[scale_words..].split_at(half);
            for at in (0..half).step_by(V::LEN) {
                let mut added = V::load_partial(&their_primaries[at..]);
                let mut carry = V::load_partial(&carries[at..]);
                let mut primary = V::load_partial(&primaries[at..]);
                if DEPOSITED {
                    // Otherwise the sum of the two could leave its binade.
                    carry = carry.plus(steps::renorm(&mut primary).plus(steps::renorm(&mut added)));
                }
                primary = primary.plus(added.minus(steps::offset_of(added)));
                let carry = carry.plus(steps::renorm(&mut primary));
                let carry = carry.plus(V::load_partial(&their_carries[at..]));
                largest = largest.max_abs(carry);
                primary.store_partial(&mut primaries[at..]);
                carry.store_partial(&mut carries[at..]);
            }
        }
        if across(Combine::Max, largest, 1)[0].bits() >= bins::carry_limit::<R>().bits() {
            check_carries::<T, SCALED>(into, fold);
        }
    }
}

/// Merges states whose levels don't line up.
#[inline(never)]
fn merge_one<T: Element, const SCALED: bool, const FOLD: usize>(
    ours: &mut [T::Part],
    theirs: &[T::Part],
    fold: usize,
) {
    let fold = if FOLD == 0 { fold } else { FOLD };
    let len = usize::from(SCALED) + 2 * T::PARTS * fold;
    let (ours, theirs) = (&mut ours[..len], &theirs[..len]);
    if SCALED {
        return squares::merge(ours, fold, theirs);
    }
    for part in 0..T::PARTS {
        State::part(&mut *ours, fold, T::PARTS, part).merge(State::part(
            theirs,
            fold,
            T::PARTS,
            part,
        ));
    }
}

#[cold]
fn check_carries<T: Element, const SCALED: bool>(states: &mut [T::Part], fold: usize) {
    for words in states.chunks_exact_mut(usize::from(SCALED) + 2 * T::PARTS * fold) {
        for part in 0..T::PARTS {
            State::part(&mut words[usize::from(SCALED)..], fold, T::PARTS, part).check_carries();
        }
        if SCALED {
            squares::normalise_scale(words);
        }
    }
}
