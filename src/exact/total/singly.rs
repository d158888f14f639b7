//! Adding terms of any range one by one, each to a total that its exponent picks.

use core::mem::take;

use super::digits::{self, decompose, place, status_of, status_of_product};
use crate::accumulator::form::Wide;
use crate::float::Float;

/// How many numbers below 2^53, shifted by up to 63 bits, a column takes.
pub(crate) const COLUMN_TERMS: usize = 2048;

/// A wide total for each digit of either type.
type DigitTotals = [i128; size_of::<<f64 as Wide>::Words>() / size_of::<i64>()];

#[inline(always)]
fn add_to<R: Float>(columns: &mut DigitTotals, count: i64, exponent: i32) {
    let (column, worth) = place::<R>(count, exponent);
    columns[column] += worth;
}

/// Adds at most `COLUMN_TERMS` multiples of the state's unit. The caller marks any zeros.
#[inline(never)]
pub(crate) fn add_terms<R: Float>(words: &mut [i64], terms: &[f64]) {
    let mut columns: DigitTotals = [0; _];
    let mut status = 0;
    for &x in terms {
        if x.is_finite() {
            let (count, exponent) = decompose(x);
            add_to::<R>(&mut columns, count, exponent);
        } else {
            status |= status_of(x);
        }
    }
    add_columns(words, status, &columns);
}

/// Adds terms that, times 2^`shift`, are multiples of the state's unit. It skips zeros.
#[inline(never)]
pub(crate) fn add_shifted<R: Float>(words: &mut [i64], terms: &[f64], shift: i32) {
    for &x in terms.iter().filter(|&&x| x != 0.0) {
        if digits::mark(words, status_of(x)) {
            let (count, exponent) = decompose(x);
            let zeros = count.trailing_zeros() as i32;
            digits::add_scaled::<R>(words, count >> zeros, exponent + zeros + shift);
        }
    }
}

/// Adds at most `COLUMN_TERMS / 2` products.
#[inline(never)]
pub(crate) fn add_products<R: Float>(words: &mut [i64], x: &[R], y: &[R]) {
    let mut columns: DigitTotals = [0; _];
    let mut status = 0;
    for (x, y) in x.iter().zip(y) {
        let (x, y) = (x.widen(), y.widen());
        if R::BITS == 64 && add_normal_product(&mut columns, x, y) {
            status |= digits::ORDINARY;
        } else if x.is_finite() && y.is_finite() && x != 0.0 && y != 0.0 {
            for (count, exponent) in digits::decompose_product(x, y) {
                add_to::<R>(&mut columns, count, exponent);
            }
            status |= status_of(1.0);
        } else {
            status |= status_of_product(x, y);
        }
    }
    add_columns(words, status, &columns);
}

/// Adds x·y to the columns of an `f64` state, if both are normal, and says whether they are.
///
/// Multiplying is quicker than a wide shift. So x is multiplied into its place as two signed
/// digits, and each of those by y, which gives a column at most 2^116.
#[inline(always)]
fn add_normal_product(columns: &mut DigitTotals, x: f64, y: f64) -> bool {
    const POWERS: [u64; 64] = {
        let (mut powers, mut i) = ([1; 64], 1);
        while i < 64 {
            powers[i] = 1 << i;
            i += 1;
        }
        powers
    };
    // The position of each one's unit, above that of the least subnormal.
    let [x_unit, y_unit] = [x, y].map(|x| x.biased_exponent().wrapping_sub(1) as usize);
    if x_unit >= 0x7fe || y_unit >= 0x7fe {
        return false;
    }
    let significand = |x: f64| x.bits() & f64::FRACTION | 1 << 52;
    let (bit, sign) = (x_unit + y_unit, (x.bits() ^ y.bits()) as i64 >> 63);
    let placed = u128::from(significand(x)) * u128::from(POWERS[bit % 64]);
    let low = placed as i64;
    let high = (placed >> 64) as i64 + i64::from(low < 0);
    let factor = i128::from((significand(y) as i64 ^ sign) - sign);
    columns[bit / 64] += i128::from(low) * factor;
    columns[bit / 64 + 1] += i128::from(high) * factor;
    true
}

/// A total of significands for each sign and exponent, as in the large accumulator of Neal's
/// *Fast exact summation using small and large superaccumulators* (2015). It needs no shifts.
pub(crate) struct Superaccumulator([u64; 1 << 12]);

impl Superaccumulator {
    /// For fewer terms, it takes too long to clear and to empty.
    pub(crate) const WORTHWHILE: usize = 1 << 13;

    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self([0; _])
    }

    /// The sign, and the exponent of the unit, of an entry.
    fn scale(index: usize) -> (i64, i32) {
        let (count, exponent) = decompose(f64::with_bits((index as u64) << 52 | 1));
        (count.signum(), exponent)
    }

    /// As [`add_terms`], but the state is complete only after [`empty_into`](Self::empty_into).
    #[inline(never)]
    pub(crate) fn add_terms<R: Float>(&mut self, words: &mut [i64], terms: &[f64]) {
        #[cold]
        fn carry<R: Float>(words: &mut [i64], index: usize) {
            let (sign, exponent) = Superaccumulator::scale(index);
            digits::add_scaled::<R>(words, sign, exponent + 64);
        }

        for bits in terms.iter().map(|x| x.bits()) {
            let (index, hidden) = ((bits >> 52) as usize, u64::from(bits & f64::EXPONENT != 0));
            let (total, wrapped) =
                self.0[index].overflowing_add(bits & f64::FRACTION | hidden << 52);
            self.0[index] = total;
            if wrapped {
                carry::<R>(words, index);
            }
        }
        // Inf and NaN have entries of their own, which one block can't fill.
        if take(&mut self.0[0x7ff]) | take(&mut self.0[0xfff]) != 0 {
            digits::mark(words, terms.iter().fold(0, |all, &x| all | status_of(x)));
        }
    }

    #[inline(never)]
    pub(crate) fn empty_into<R: Float>(&self, words: &mut [i64]) {
        let mut columns: DigitTotals = [0; _];
        for (index, &total) in self.0.iter().enumerate().filter(|&(_, &total)| total != 0) {
            let (sign, exponent) = Self::scale(index);
            add_to::<R>(&mut columns, sign * i64::from(total as u32), exponent);
            add_to::<R>(&mut columns, sign * (total >> 32) as i64, exponent + 32);
        }
        add_columns(words, 0, &columns);
    }
}

/// Marks `status`, and adds the columns unless the state is then Inf or NaN.
fn add_columns(words: &mut [i64], status: i64, columns: &DigitTotals) {
    let columns = &columns[..words.len() - 1];
    // Most columns are empty, and a carry through them all would cost as much as 50 terms.
    if digits::mark(words, status)
        && let Some(first) = columns.iter().position(|&column| column != 0)
        && let Some(last) = columns.iter().rposition(|&column| column != 0)
    {
        let mut carry = 0;
        for (digit, column) in words[1 + first..].iter_mut().zip(&columns[first..=last]) {
            carry = digits::split_carry(digit, column + i128::from(*digit) + carry);
        }
        if carry != 0 {
            digits::add_at(words, last + 1, carry);
        }
    }
}
