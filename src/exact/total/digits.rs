//! The exact state, as `spec/exact.md` defines it: a status word, then the digits of one integer.
//!
//! Digits are in base 2^64 and signed. That is as unique as two's complement, but a total that
//! changes sign doesn't borrow from every digit above it.

use crate::error::Error;
use crate::float::{Float, round_scaled};

// A status is the union of its terms' flags. Those of the zeros are part of the stored format, but
// change no value.
const NOT_MINUS_ZERO: i64 = 1;
const NOT_PLUS_ZERO: i64 = 2;
pub(crate) const ORDINARY: i64 = NOT_MINUS_ZERO | NOT_PLUS_ZERO;
const PLUS_INF: i64 = 4 | ORDINARY;
const MINUS_INF: i64 = 8 | ORDINARY;
const NAN: i64 = PLUS_INF | MINUS_INF;

/// The status of one term.
#[inline(always)]
pub(crate) fn status_of(x: f64) -> i64 {
    let by_sign = |plus, minus| if x.is_sign_positive() { plus } else { minus };
    if x == 0.0 {
        by_sign(NOT_MINUS_ZERO, NOT_PLUS_ZERO)
    } else if x.is_finite() {
        ORDINARY
    } else if x.is_nan() {
        NAN
    } else {
        by_sign(PLUS_INF, MINUS_INF)
    }
}

/// The status of the exact product, which can neither overflow nor underflow.
#[inline(always)]
pub(crate) fn status_of_product(x: f64, y: f64) -> i64 {
    let tame = |x: f64| match status_of(x) {
        ORDINARY => x.signum(),
        _ => x,
    };
    status_of(tame(x) * tame(y))
}

/// A finite `x` as an integer below 2^53 in magnitude, and the power of two that it counts.
#[inline(always)]
pub(crate) fn decompose(x: f64) -> (i64, i32) {
    let scale = x.biased_exponent().max(1) - 1;
    let magnitude = (x.magnitude().bits() - (u64::from(scale) << 52)) as i64;
    let sign = x.bits() as i64 >> 63;
    ((magnitude ^ sign) - sign, scale as i32 + f64::LEAST)
}

/// The product of two finite numbers as two such integers and powers.
#[inline(always)]
pub(crate) fn decompose_product(x: f64, y: f64) -> [(i64, i32); 2] {
    let ((x, x_exponent), (y, y_exponent)) = (decompose(x), decompose(y));
    let (product, exponent) = (i128::from(x) * i128::from(y), x_exponent + y_exponent);
    [
        (product as i64 & ((1 << 53) - 1), exponent),
        ((product >> 53) as i64, exponent + 53),
    ]
}

/// The digit that `count`·2^`exponent` begins in, and its worth there. It must be a multiple of
/// the state's unit, the least product of two `R`.
#[inline(always)]
pub(crate) fn place<R: Float>(count: i64, exponent: i32) -> (usize, i128) {
    let bit = exponent - 2 * R::LEAST;
    // Only a number that was widened to f64 has zeros below the unit.
    if R::BITS < 64 && bit < 0 {
        return (0, i128::from(count >> (-bit).min(63)));
    }
    (bit as usize / 64, i128::from(count) << (bit & 63))
}

/// Leaves the part of `total` that fits in `digit`, and returns the carry.
#[inline(always)]
pub(crate) fn split_carry(digit: &mut i64, total: i128) -> i128 {
    *digit = total as i64;
    (total - i128::from(*digit)) >> 64
}

#[inline(always)]
fn is_exceptional(status: i64) -> bool {
    status & !ORDINARY != 0
}

pub(crate) fn is_nan(words: &[i64]) -> bool {
    words[0] == NAN
}

/// Joins `status` to the state's, and says whether the state is still finite.
#[inline(always)]
pub(crate) fn mark(words: &mut [i64], status: i64) -> bool {
    words[0] |= status;
    let finite = !is_exceptional(words[0]);
    if !finite {
        make_exceptional(words);
    }
    finite
}

#[cold]
fn make_exceptional(words: &mut [i64]) {
    // Damaged words may hold any status.
    if !matches!(words[0], PLUS_INF | MINUS_INF) {
        words[0] = NAN;
    }
    words[1..].fill(0);
}

/// Notes the signs of any zeros among `terms`, without adding them.
pub(crate) fn mark_zeros(words: &mut [i64], terms: &[f64]) {
    if words[0] & ORDINARY == ORDINARY {
        return;
    }
    let any_other_than = |zero: f64| {
        let differences = |run: &[f64]| run.iter().fold(0, |all, x| all | x.bits() ^ zero.bits());
        terms.chunks(32).any(|run| differences(run) != 0)
    };
    for (zero, flag) in [(-0.0, NOT_MINUS_ZERO), (0.0, NOT_PLUS_ZERO)] {
        if any_other_than(zero) {
            words[0] |= flag;
        }
    }
}

/// Adds `count`·2^`exponent` to the digits of a finite state.
#[inline(always)]
pub(crate) fn add_scaled<R: Float>(words: &mut [i64], count: i64, exponent: i32) {
    let (first, worth) = place::<R>(count, exponent);
    add_at(words, first, worth);
}

/// Adds `carry` to digit `first` of a finite state.
#[inline(always)]
pub(crate) fn add_at(words: &mut [i64], first: usize, mut carry: i128) {
    if is_exceptional(words[0]) {
        return;
    }
    for digit in &mut words[1 + first..] {
        carry = split_carry(digit, carry + i128::from(*digit));
        if carry == 0 {
            return;
        }
    }
    mark(words, NAN);
}

/// Adds one term, a multiple of the state's unit.
#[inline(always)]
pub(crate) fn add<R: Float>(words: &mut [i64], x: f64) {
    if mark(words, status_of(x)) {
        let (count, exponent) = decompose(x);
        add_scaled::<R>(words, count, exponent);
    }
}

/// Adds to each digit of a finite state its column's total, below 2^127 − 2^65 in magnitude.
#[inline(always)]
pub(crate) fn add_columns(words: &mut [i64], columns: impl Iterator<Item = i128>) {
    let mut carry = 0;
    for (digit, column) in words[1..].iter_mut().zip(columns) {
        carry = split_carry(digit, column + i128::from(*digit) + carry);
    }
    if carry != 0 {
        mark(words, NAN);
    }
}

/// Adds the terms of `other`. Whatever the words of either, the result is canonical.
pub(crate) fn merge(words: &mut [i64], other: &[i64]) {
    if mark(words, other[0]) {
        add_columns(words, other[1..].iter().map(|&digit| digit.into()));
        if check(words).is_err() {
            mark(words, NAN);
        }
    }
}

pub(crate) fn negate(words: &mut [i64]) {
    // The flags of the two signs alternate.
    words[0] = (words[0] & 0b0101) << 1 | (words[0] & 0b1010) >> 1;
    let mut carry = 0;
    for digit in &mut words[1..] {
        carry = split_carry(digit, carry - i128::from(*digit));
    }
    if carry != 0 {
        mark(words, NAN);
    }
}

pub(crate) fn check(words: &[i64]) -> Result<(), Error> {
    let reason = match words[0] {
        ORDINARY => return Ok(()),
        0 | NOT_MINUS_ZERO | NOT_PLUS_ZERO | PLUS_INF | MINUS_INF | NAN => {
            if words[1..].iter().all(|&digit| digit == 0) {
                return Ok(());
            }
            "the status allows only zero digits"
        }
        _ => "the status word is unknown",
    };
    Err(Error::InvalidState { reason })
}

/// The IEEE sum of the terms that are not finite, or 0 if there are none.
#[inline(always)]
pub(crate) fn special(status: i64) -> f64 {
    match status {
        0..=ORDINARY => 0.0,
        PLUS_INF => f64::INFINITY,
        MINUS_INF => f64::NEG_INFINITY,
        _ => f64::nan(),
    }
}

/// The total, rounded once. A true zero is +0.
pub(crate) fn value<R: Float>(words: &[i64]) -> R {
    match (words[0], leading(&words[1..])) {
        (ORDINARY, Some((negative, magnitude, exponent))) => {
            round_scaled(negative, magnitude, exponent + 2 * R::LEAST)
        }
        (status, _) => R::narrow(special(status)).canonical(),
    }
}

/// What `round_scaled` needs of a number that is not zero: whether it is negative, its leading
/// bits with the last set for any beyond, and their unit's exponent above the first digit's.
#[inline(always)]
pub(crate) fn leading(digits: &[i64]) -> Option<(bool, u128, i32)> {
    let top = last_nonzero(digits)?;
    // The top two digits hold at least 63 bits. The rest is less than one of their units, and
    // has the sign of its own top digit.
    let sign = digits[top].signum();
    let (&second, rest) = digits[..top].split_last().unwrap_or((&0, &[]));
    let mut magnitude = (u128::from(digits[top].unsigned_abs()) << 64)
        .wrapping_add_signed(i128::from(sign) * i128::from(second));
    if let Some(next) = last_nonzero(rest) {
        magnitude = (magnitude - u128::from(rest[next].signum() != sign)) | 1;
    }
    Some((sign < 0, magnitude, 64 * (top as i32 - 1)))
}

/// Most digits are zero, so this passes over them eight at a time.
#[inline]
pub(crate) fn last_nonzero(mut digits: &[i64]) -> Option<usize> {
    while let Some((rest, run)) = digits.split_last_chunk::<8>()
        && run.iter().fold(0, |all, digit| all | digit) == 0
    {
        digits = rest;
    }
    digits.iter().rposition(|&digit| digit != 0)
}
