//! Adding slices block by block, and moving the index or scale when a block is refused.

use super::deposit::{ANY, Deposit, Guard};
use super::survey::Survey;
use super::sweep::Source;
use super::terms::{Abs, Square, Terms};
use crate::float::Float;
use crate::simd::{self, dispatch};
use crate::state::{State, squares};

/// A block that has to be read again should still be in the cache.
const BLOCK_BYTES: usize = 1 << 16;

/// An empty sum of squares takes its first scale from this many words.
const PEEK: usize = 32;

/// The words in a block.
#[inline(always)]
fn block_len<R: Float, T: Terms<R>>() -> usize {
    let endurance = R::ENDURANCE * T::LAYOUT.inputs() * simd::lanes::<R>();
    endurance.min(BLOCK_BYTES / size_of::<R>())
}

#[inline(always)]
fn deposit<R: Float, T: Terms<R>>(
    words: &mut [R],
    block: &Source<'_, R, T>,
    guard: Guard<R>,
) -> bool {
    let parts = T::LAYOUT.parts();
    let in_top_bin = |part| {
        let state = State::part(&*words, parts, part);
        state.has_levels() && state.index() == 0
    };
    match words.len() / (2 * parts) {
        _ if (0..parts).any(in_top_bin) => dispatch(Deposit::<R, T, ANY, 4> {
            words,
            block,
            guard,
        }),
        3 => dispatch(Deposit::<R, T, 3, 2> {
            words,
            block,
            guard,
        }),
        2 => dispatch(Deposit::<R, T, 2, 2> {
            words,
            block,
            guard,
        }),
        4 => dispatch(Deposit::<R, T, 4, 2> {
            words,
            block,
            guard,
        }),
        _ => dispatch(Deposit::<R, T, ANY, 4> {
            words,
            block,
            guard,
        }),
    }
}

/// Adds the terms made from `x` and `y`, which have equal lengths, to a binned state.
#[inline(always)]
pub(super) fn add<R: Float, T: Terms<R>>(words: &mut [R], terms: T, x: &[R], y: &[R]) {
    let mut rest = Source { terms, x, y };
    while !rest.x.is_empty() {
        let block = rest.split_off(block_len::<R, T>());
        if !deposit(words, &block, Guard::Below(R::with_bits(R::EXPONENT))) {
            add_refused(words, &block);
        }
    }
}

#[cold]
#[inline(never)]
fn add_refused<R: Float, T: Terms<R>>(words: &mut [R], block: &Source<'_, R, T>) {
    let parts = T::LAYOUT.parts();
    let found = dispatch(Survey(block));
    let mut any_finite = false;
    for (part, &found) in found[..parts].iter().enumerate() {
        let mut state = State::part(&mut *words, parts, part);
        if !found.finite() || state.is_exceptional() {
            state.add_exceptional(found);
        } else {
            state.update(found);
            any_finite = true;
        }
    }
    if any_finite {
        let added = deposit(words, block, Guard::Surveyed);
        assert!(added);
    }
}

/// Adds the squares of `x` to a scaled sum of squares.
#[inline(always)]
pub(super) fn add_squares<R: Float>(words: &mut [R], x: &[R]) {
    for x in x.chunks(block_len::<R, Square<R>>()) {
        if State::real(&words[1..]).is_empty() {
            survey_squares(words, &x[..x.len().min(PEEK)]);
        }
        if !deposit_squares(words, x, Guard::Below(squares::ceiling(words[0])))
            && survey_squares(words, x)
        {
            let added = deposit_squares(words, x, Guard::Surveyed);
            assert!(added);
        }
        squares::settle(words);
    }
}

#[inline(never)]
fn deposit_squares<R: Float>(words: &mut [R], x: &[R], guard: Guard<R>) -> bool {
    let terms = Square(squares::reciprocal(words[0]));
    deposit(&mut words[1..], &Source { terms, x, y: x }, guard)
}

/// Rescales and updates the state for `x`, and says whether it is still finite.
#[inline(never)]
fn survey_squares<R: Float>(words: &mut [R], x: &[R]) -> bool {
    let [found, _] = dispatch(Survey(&Source {
        terms: Abs,
        x,
        y: x,
    }));
    let finite = found.finite() && !State::real(&words[1..]).is_exceptional();
    if finite {
        // In f64 the low bits of `found` are made up. They can't move its square to another bin,
        // since the limits of f64's bins are even powers of two.
        let largest = squares::admit(words, found);
        State::real(&mut words[1..]).update(largest);
    } else {
        squares::add(words, found);
    }
    finite
}
