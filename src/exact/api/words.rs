//! What the accumulator of C and Fortran needs of an `Exact<f64>`, beyond its public methods.

use super::accumulator::Exact;
use crate::accumulator::Stored;
use crate::exact::request::Name;
use crate::exact::table::Table;
use crate::exact::total::DIGITS;
use crate::exact::total::digits::{self, ORDINARY};
use crate::float::{Float, Format};

/// The sum times 2^`power`, unless a bit would fall off either end.
#[must_use]
pub fn scaled(sum: &Exact<f64>, power: i64) -> Option<Exact<f64>> {
    let (mut scaled, status) = (Exact::ZERO, sum.as_words()[0]);
    let words = scaled.words_mut();
    words[0] = status;
    for (at, &digit) in (0..).zip(&sum.as_words()[1..]) {
        let bit = power.saturating_add(64 * at);
        if digit == 0 {
            continue;
        } else if bit < -i64::from(digit.trailing_zeros()) || bit >= 64 * DIGITS as i64 {
            return None;
        }
        let (count, bit) = (digit >> (-bit).max(0), bit.max(0));
        digits::add_at(words, bit as usize / 64, i128::from(count) << (bit % 64));
    }
    (words[0] == status).then_some(scaled)
}

/// The sum, rounded once to the format. A true zero is +0.
#[must_use]
pub fn round(sum: &Exact<f64>, format: Format) -> f64 {
    let words = sum.as_words();
    digits::leading(&words[1..]).map_or(
        digits::special(words[0]),
        |(negative, magnitude, exponent)| {
            format.round_scaled(negative, magnitude, exponent + 2 * f64::LEAST)
        },
    )
}

impl Table {
    /// Adds one part of an entry's sum to `sum`: 0 is the real part, and 1 the imaginary one.
    pub fn add_entry_to(&self, index: usize, part: usize, sum: &mut Exact<f64>) {
        let name = [Name::Real, Name::Imaginary][part];
        let (Some(total), words) = (self.totals(name).get(index), sum.words_mut()) else {
            return;
        };
        let (first, held) = total.digits();
        digits::mark(words, ORDINARY | digits::status_of(total.special()));
        for (at, &digit) in (first..).zip(held) {
            digits::add_at(words, at, digit.into());
        }
    }
}
