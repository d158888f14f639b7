//! Adding terms of any range one by one, each to a wide total for the digit that it begins in.

use super::digits::{self, decompose, place, status_of, status_of_product};
use crate::float::Float;

/// How many numbers below 2^53, shifted by up to 63 bits, a column takes.
pub(super) const ENDURANCE: usize = 2048;

/// For fewer terms, it is quicker to carry after each.
pub(super) const FEW: usize = 32;

/// Enough for the digits of either type.
type Columns = [i128; size_of::<<f64 as Float>::Wide>() / size_of::<i64>()];

#[inline(always)]
fn add_to<R: Float>(columns: &mut Columns, count: i64, exponent: i32) {
    let (column, worth) = place::<R>(count, exponent);
    columns[column] += worth;
}

/// Adds at most `ENDURANCE` multiples of the state's unit. The caller marks any zeros.
#[inline(never)]
pub(super) fn add_terms<R: Float>(words: &mut [i64], terms: &[f64]) {
    let mut columns: Columns = [0; _];
    let mut status = 0;
    for &x in terms {
        if x.is_finite() {
            let (count, exponent) = decompose(x);
            add_to::<R>(&mut columns, count, exponent);
        } else {
            status |= status_of(x);
        }
    }
    if digits::mark(words, status) {
        digits::add_columns(words, columns.iter().copied());
    }
}

/// Adds at most `ENDURANCE / 2` products.
#[inline(never)]
pub(super) fn add_products<R: Float>(words: &mut [i64], x: &[R], y: &[R]) {
    let mut columns: Columns = [0; _];
    let mut status = 0;
    for (x, y) in x.iter().zip(y) {
        let (x, y) = (x.widen(), y.widen());
        if x.is_finite() && y.is_finite() && x != 0.0 && y != 0.0 {
            let ((x, x_exponent), (y, y_exponent)) = (decompose(x), decompose(y));
            let (product, exponent) = (i128::from(x) * i128::from(y), x_exponent + y_exponent);
            // Rounding towards zero keeps both halves below 2^53.
            add_to::<R>(&mut columns, (product % (1 << 53)) as i64, exponent);
            add_to::<R>(&mut columns, (product / (1 << 53)) as i64, exponent + 53);
            status |= status_of(1.0);
        } else {
            status |= status_of_product(x, y);
        }
    }
    if digits::mark(words, status) {
        digits::add_columns(words, columns.iter().copied());
    }
}
