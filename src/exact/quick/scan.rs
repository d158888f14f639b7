//! Looking through a block for numbers whose products or sums may underflow or overflow.
//!
//! In a reduction, these run only when a pass claims to have lost nothing, or has met Inf or NaN.
//! Most are plain loops, which the compiler widens to the instruction set's vectors.

use crate::float::Float;
use crate::simd::{Kernel, Lanes, Pattern, dispatch};

/// Between 2^−400 and 2^400, products and their errors can't underflow, nor their sums overflow.
const SAFE_EXPONENT: i32 = 400;

/// Whether any number but zero is so small that a product's error may underflow.
pub(crate) fn has_tiny<R: Float>(x: &[R]) -> bool {
    R::BITS == 64 && dispatch(Beyond::<R, false>(x))
}

/// Raises each word that is 0 to the least float, if its counterpart in `x` [is tiny](has_tiny).
pub(crate) fn mark_tiny<R: Float>(x: &[R], words: &mut [f64]) {
    if has_tiny(x) {
        for (word, x) in words.iter_mut().zip(x) {
            let is_tiny = (x.widen() != 0.0) & (x.widen().abs() < f64::pow2(-SAFE_EXPONENT));
            *word = f64::with_bits(word.bits() | u64::from(is_tiny & (*word == 0.0)));
        }
    }
}

/// Whether any finite number is so large that a sum or product may overflow.
pub(crate) fn has_huge<R: Float>(x: &[R]) -> bool {
    R::BITS == 64 && dispatch(Beyond::<R, true>(x))
}

/// Whether any number is Inf or NaN.
pub(crate) fn has_nonfinite<R: Float>(x: &[R]) -> bool {
    dispatch(Nonfinite(x))
}

struct Nonfinite<'a, R>(&'a [R]);

impl<R: Float> Kernel<R> for Nonfinite<'_, R> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        // x − x is +0 for a finite number, and NaN for any other.
        let (mut found, pattern) = (V::splat(R::ZERO), Pattern::current());
        let mut chunks = self.0.chunks_exact(256 / size_of::<R>());
        for chunk in &mut chunks {
            pattern.prefetch(chunk, size_of_val(chunk));
            for x in chunk.chunks_exact(V::LEN) {
                found = found.or(V::load(x).minus(V::load(x)));
            }
        }
        for x in chunks.remainder().chunks(V::LEN) {
            found = found.or(V::load_partial(x).minus(V::load_partial(x)));
        }
        !found.is_zero()
    }
}

struct Beyond<'a, R, const HUGE: bool>(&'a [R]);

impl<R: Float, const HUGE: bool> Kernel<f64> for Beyond<'_, R, HUGE> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        let mut found = 0;
        for x in self.0 {
            let x = x.widen().abs();
            let is_beyond = match HUGE {
                true => (x > f64::pow2(SAFE_EXPONENT)) & (x < f64::INFINITY),
                false => x < f64::pow2(-SAFE_EXPONENT),
            };
            found |= x.bits() & u64::from(is_beyond).wrapping_neg();
        }
        found != 0
    }
}

/// The IEEE sum of the elements of `x`, or of the products, that are not finite. 0 if none is.
pub(crate) fn special<R: Float>(x: &[R], y: Option<&[R]>) -> f64 {
    let (mut plus, mut minus) = (false, false);
    // Nothing changes a NaN, and data with one has often many.
    for (x, factors) in x.chunks(64).zip(y.unwrap_or(x).chunks(64)) {
        if plus && minus {
            break;
        } else if !has_nonfinite(x) && y.is_none_or(|_| !has_nonfinite(factors)) {
            continue;
        }
        for (x, factor) in x.iter().zip(factors) {
            let (x, factor) = (x.widen(), if y.is_some() { factor.widen() } else { 1.0 });
            let (term, counts) = (x * factor, !(x.is_finite() & factor.is_finite()));
            plus |= counts & (term != f64::NEG_INFINITY);
            minus |= counts & (term != f64::INFINITY);
        }
    }
    match (plus, minus) {
        (false, false) => 0.0,
        (true, false) => f64::INFINITY,
        (false, true) => f64::NEG_INFINITY,
        (true, true) => f64::NAN,
    }
}
