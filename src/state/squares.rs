//! The scaled sum of squares: a scale, then the state of the squares of x / scale.

use super::check::require;
use super::{State, bins};
use crate::error::Error;
use crate::float::Float;

/// The scale for elements whose largest magnitude is the finite `max_abs`.
#[inline(always)]
pub(crate) fn scale_for<R: Float>(max_abs: R) -> R {
    let width = R::BIN_WIDTH as i32;
    R::pow2(log2(max_abs).max(width + 1 - R::EMAX) / width * width)
}

/// floor(log2 |x|) for a normal `x`.
#[inline(always)]
fn log2<R: Float>(x: R) -> i32 {
    x.biased_exponent() as i32 - (R::EMAX - 1)
}

/// 1 / `scale`. Multiplying by it rounds as dividing would, since it is a power of two.
#[inline(always)]
pub(crate) fn reciprocal<R: Float>(scale: R) -> R {
    R::pow2(-log2(scale))
}

/// Scaled squares below this come from elements that need no larger scale.
#[inline(always)]
pub(crate) fn ceiling<R: Float>(scale: R) -> R {
    // The scale's exponent is truncated toward zero, so small scales lie above their elements.
    R::pow2(if scale < R::ONE {
        2
    } else {
        2 * R::BIN_WIDTH as i32
    })
}

/// The index that `state` has once its scale has risen from `old` to `new`.
#[inline(always)]
fn rescaled_index<R: Float>(state: &[R], old: R, new: R) -> usize {
    let steps = (log2(new) - log2(old)).max(0) as u32 / R::BIN_WIDTH;
    (State::real(state).index() + 2 * steps as usize).min(R::LAST_BIN)
}

/// Raises the scale to `scale`, unless it is as high already or the state is exceptional.
#[inline(always)]
pub(crate) fn rescale<R: Float>(words: &mut [R], scale: R) {
    let (old, state) = (words[0], &mut words[1..]);
    if scale <= old || State::real(&*state).is_exceptional() {
        return;
    }
    let index = rescaled_index(state, old, scale);
    let mut state = State::real(state);
    if !state.is_empty() {
        for level in 0..state.fold {
            let binade = bins::offset::<R>(index + level).bits() & R::EXPONENT;
            let fraction = state.primary(level).bits() & R::FRACTION;
            *state.primary_mut(level) = R::with_bits(binade | fraction);
        }
    }
    words[0] = scale;
}

/// Rescales for finite elements up to `max_abs`, and returns the largest scaled square.
#[inline(always)]
pub(crate) fn admit<R: Float>(words: &mut [R], max_abs: R) -> R {
    rescale(words, scale_for(max_abs));
    let scaled = max_abs * reciprocal(words[0]);
    scaled * scaled
}

/// Adds the square of one element.
#[inline(always)]
pub(crate) fn add<R: Float>(words: &mut [R], x: R) {
    let term = if x.finite() {
        admit(words, x)
    } else {
        x.magnitude()
    };
    State::real(&mut words[1..]).add(term);
    settle(words);
}

/// Adds the elements of `other`, a sum of squares of the same fold.
#[inline(always)]
pub(crate) fn merge<R: Float>(words: &mut [R], other: &[R]) {
    let theirs = State::real(&other[1..]);
    if theirs.has_levels() {
        rescale(words, other[0]);
    }
    let index = rescaled_index(&other[1..], other[0], words[0]);
    State::real(&mut words[1..]).merge_at(theirs, index);
    settle(words);
}

/// Gives an exceptional state its scale of 1.
#[inline(always)]
pub(crate) fn settle<R: Float>(words: &mut [R]) {
    if State::real(&words[1..]).is_exceptional() {
        words[0] = R::ONE;
    }
}

#[inline(always)]
pub(crate) fn norm<R: Float>(words: &[R]) -> R {
    let root = libm::sqrt(State::real(&words[1..]).value().widen());
    R::narrow(words[0].widen() * root).canonical()
}

/// Checks words from outside and makes them canonical, as [`State::adopt`] does.
pub(crate) fn adopt<R: Float>(words: &mut [R]) -> Result<(), Error> {
    let (scale, mut state) = (words[0], State::real(&mut words[1..]));
    state.adopt()?;
    let value = state.value();
    require(
        value >= R::ZERO || value.bits() == R::nan().bits(),
        "the sum of squares is negative",
    )?;
    if state.is_empty() {
        words[0] = R::ZERO;
    } else if state.has_levels() {
        require(
            scale.finite() && scale_for(scale) == scale,
            "the scale is not one of the scales",
        )?;
        let largest = R::with_bits(ceiling(scale).bits() - 1);
        require(
            state.index() >= bins::index_of_term(largest),
            "the squares are too large for the scale",
        )?;
    }
    settle(words);
    Ok(())
}
