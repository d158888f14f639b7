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

/// The index of a state with this primary 0, once its scale has risen from `old` to `new`.
#[inline(always)]
fn rescaled_index<R: Float>(primary: R, old: R, new: R) -> usize {
    let steps = (log2(new) - log2(old)).max(0) as u32 / R::BIN_WIDTH;
    (bins::index_of_primary(primary) + 2 * steps as usize).min(R::LAST_BIN)
}

/// Raises the scale to `scale`, unless it is as high already or the state is exceptional.
#[inline(always)]
pub(crate) fn rescale<R: Float>(words: &mut [R], fold: usize, scale: R) {
    let (old, state) = (words[0], &mut words[1..]);
    if scale <= old || State::real(&*state, fold).is_exceptional() {
        return;
    }
    let index = rescaled_index(state[0], old, scale);
    let mut state = State::real(state, fold);
    if !state.is_empty() {
        for level in 0..fold {
            let binade = bins::offset::<R>(index + level).bits() & R::EXPONENT;
            let fraction = state.primary(level).bits() & R::FRACTION;
            *state.primary_mut(level) = R::with_bits(binade | fraction);
        }
    }
    words[0] = scale;
}

/// Rescales for finite elements up to `max_abs`, and returns the largest scaled square.
#[inline(always)]
pub(crate) fn rescale_for<R: Float>(words: &mut [R], fold: usize, max_abs: R) -> R {
    rescale(words, fold, scale_for(max_abs));
    let scaled = max_abs * reciprocal(words[0]);
    scaled * scaled
}

/// Adds the square of one element.
#[inline(always)]
pub(crate) fn add<R: Float>(words: &mut [R], fold: usize, x: R) {
    let term = if x.finite() {
        rescale_for(words, fold, x)
    } else {
        x.magnitude()
    };
    State::real(&mut words[1..], fold).add(term);
    normalise_scale(words);
}

/// Adds the elements of `other`, a sum of squares of the same fold.
#[inline(always)]
pub(crate) fn merge<R: Float>(words: &mut [R], fold: usize, other: &[R]) {
    let theirs = State::real(&other[1..], fold);
    if theirs.has_levels() {
        rescale(words, fold, other[0]);
    }
    let index = rescaled_index(other[1], other[0], words[0]);
    State::real(&mut words[1..], fold).merge_at(theirs, index);
    normalise_scale(words);
}

/// Gives an exceptional state its scale of 1.
#[inline(always)]
pub(crate) fn normalise_scale<R: Float>(words: &mut [R]) {
    if !words[1].finite() {
        words[0] = R::ONE;
    }
}

#[inline(always)]
pub(crate) fn norm<R: Float>(words: &[R], fold: usize) -> R {
    let root = libm::sqrt(State::real(&words[1..], fold).value().widen());
    R::narrow(words[0].widen() * root).canonical()
}

/// Checks words from outside and makes them canonical, as [`State::validate`] does.
pub(crate) fn validate<R: Float>(words: &mut [R], fold: usize) -> Result<(), Error> {
    let (scale, mut state) = (words[0], State::real(&mut words[1..], fold));
    state.validate()?;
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
    normalise_scale(words);
    Ok(())
}
