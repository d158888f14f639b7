//! Adding states to states.

use std::ffi::c_int;
use std::slice;

use reproblas::raw::{self, Fold};

use super::storage::copy;
use crate::call::{count, export, export_in_any_mode};
use crate::element::{C32, C64, Element, Word};
use crate::state::{Buffer, Packed, State};

/// Arrays are merged this many states at a time, so that those just checked are still in cache.
const CHUNK: usize = 64;

#[inline(always)]
fn has_empty_part<T: Element, const P: bool>(state: State<T, P>) -> bool {
    (0..T::WORDS).any(|part| state.first().word(part).is_nought())
}

/// Whether no part is empty, and each primary is as `renorm` leaves it, which `merge_all` needs.
#[inline(always)]
fn is_renormalised<T: Element>(state: Packed<T>) -> bool {
    // A renormalised primary is from 1.5 to below 1.75 times a power of two.
    let half = 1 << (T::Real::DIGITS - 2);
    let mut strayed = 0;
    for level in 0..state.fold.get() {
        let [primary, _] = state.level(level);
        for part in 0..T::WORDS {
            strayed |= primary.word(part).unsigned_bits() ^ half;
        }
    }
    strayed & (half | half >> 1) == 0
}

/// Adds `from` to `into`, which may be the same state.
#[inline(always)]
pub(crate) fn merge<T: Element, const P: bool, const Q: bool>(
    from: State<T, P>,
    into: State<T, Q>,
) {
    if has_empty_part(from) || has_empty_part(into) {
        return merge_with_empty(from, into);
    }
    into.vectorised_step(
        #[inline(always)]
        move |into| {
            let mut buffer = Buffer::new();
            let other = from.with_same_fold(into.fold).load(None, &mut buffer);
            into.edit(
                #[inline(always)]
                |fold, words| raw::merge(fold, words, other),
            );
        },
    );
}

/// Where one side is empty, ReproBLAS keeps the other's words without renormalising them. That
/// can show in the last bit of a conversion, so it is done here too.
#[inline(always)]
fn merge_with_empty<T: Element, const P: bool, const Q: bool>(
    from: State<T, P>,
    into: State<T, Q>,
) {
    for part in 0..T::WORDS {
        let (from, into) = (from.part(part), into.part(part));
        match (has_empty_part(from), has_empty_part(into)) {
            (true, _) => {}
            (false, true) => copy(from, into),
            (false, false) => merge_part(from, into),
        }
    }
}

#[inline(never)]
fn merge_part<R: Word>(from: State<R>, into: State<R>) {
    merge(from, into);
}

/// Adds `n` packed states, `inc_x` states apart, to as many that are `inc_y` apart, in order.
unsafe fn merge_arrays<T: Element>(
    fold: Fold<T>,
    n: usize,
    (x, inc_x): (*const T::Real, isize),
    (y, inc_y): (*mut T::Real, isize),
) {
    let size = fold.words();
    let pair = |i: usize| {
        let offset = (i * size) as isize;
        // SAFETY: the caller vouches for the first `n` states of each array.
        unsafe {
            (
                State::packed(fold, x.offset(offset * inc_x)),
                State::packed(fold, y.offset(offset * inc_y)),
            )
        }
    };
    let apart = x.addr().abs_diff(y.addr()) >= n * size * size_of::<T::Real>();
    for start in (0..n).step_by(CHUNK) {
        let chunk = start..n.min(start + CHUNK);
        let pairs = chunk.clone().map(pair);
        if (inc_x, inc_y) == (1, 1)
            && apart
            && chunk.len() >= 4
            && pairs
                .clone()
                .all(|(x, y)| x.unrolled(is_renormalised) && y.unrolled(is_renormalised))
        {
            let (start, len) = (start * size, chunk.len() * size);
            // SAFETY: the arrays have no gaps, and don't overlap.
            let (others, states) = unsafe {
                (
                    slice::from_raw_parts(x.add(start), len),
                    slice::from_raw_parts_mut(y.add(start), len),
                )
            };
            raw::merge_all(fold, states, others);
        } else {
            for (from, into) in pairs {
                merge(from, into);
            }
        }
    }
}

export_in_any_mode! {
    [binned_dbdbadd: f64, binned_zbzbadd: C64, binned_sbsbadd: f32, binned_cbcbadd: C32]
    fn(fold: c_int, x: *const R, y: *mut R) {
        merge::<T, _, _>(CALL.packed(fold, "X", x), CALL.packed(fold, "Y", y));
    }

    [binned_dmdmadd: f64, binned_zmzmadd: C64, binned_smsmadd: f32, binned_cmcmadd: C32]
    fn(
        fold: c_int,
        pri_x: *const R, inc_pri_x: c_int, car_x: *const R, inc_car_x: c_int,
        pri_y: *mut R, inc_pri_y: c_int, car_y: *mut R, inc_car_y: c_int,
    ) {
        merge::<T, _, _>(
            CALL.strided(fold, ("priX", pri_x, inc_pri_x), ("carX", car_x, inc_car_x)),
            CALL.strided(fold, ("priY", pri_y, inc_pri_y), ("carY", car_y, inc_car_y)),
        );
    }
}

export! {
    [binned_dbdbaddv: f64, binned_zbzbaddv: C64, binned_sbsbaddv: f32, binned_cbcbaddv: C32]
    fn(fold: c_int, n: c_int, x: *const R, inc_x: c_int, y: *mut R, inc_y: c_int) {
        let fold = CALL.fold::<T>(fold);
        if n > 0 {
            let (x, y) = (CALL.pointer("X", x), CALL.pointer("Y", y));
            merge_arrays(fold, count(n), (x, inc_x as isize), (y, inc_y as isize));
        }
    }
}
