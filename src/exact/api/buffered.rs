//! `Accumulator`: an exact sum behind a buffer, for terms that come one at a time.
//!
//! C, C++ and Fortran programs hold the same bytes, fill the buffer in their own code, and write it
//! all to restart files. So the layout is fixed for good. Its first word says what the buffer holds:
//!
//! | `pending` | The buffer |
//! |---|---|
//! | n, up to 128 | n terms |
//! | 256 + n, for n up to 64 | n first factors at its start, and their partners from its middle on |
//!
//! A term that comes among products is stored as its product with 1.

use core::fmt;
use core::ops::{AddAssign, SubAssign};

use super::accumulator::Exact;
use crate::accumulator::Stored;
use crate::exact::total::buffer::{self, BUFFER};
use crate::exact::total::digits;

/// How many products the buffer holds.
const PAIRS: usize = BUFFER / 2;

/// What is added to `pending` while it counts products. The Fortran module needs it below 4096.
const PRODUCTS: u64 = 256;

/// An [`Exact<f64>`] that takes single terms and products several times as quickly. It only stores
/// them, and adds a hundred at a time with vector instructions.
///
/// For arrays that can be read again, [`Pieces`](crate::exact::Pieces) is quicker still.
///
/// ```
/// use reproblas::exact::Accumulator;
///
/// let mut sum = Accumulator::ZERO;
/// for _ in 0..1000 {
///     sum += 0.1;
///     sum.add_product(0.1, -0.5);
/// }
/// assert_eq!(sum.value(), 50.0);
/// ```
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Accumulator {
    pending: u64,
    sum: Exact<f64>,
    buffer: [f64; BUFFER],
}

impl Accumulator {
    /// The sum of no terms.
    pub const ZERO: Self = Self {
        pending: 0,
        sum: Exact::ZERO,
        buffer: [0.0; BUFFER],
    };

    /// Adds the exact product x·y.
    #[inline]
    pub fn add_product(&mut self, x: f64, y: f64) {
        if !self.__store_product(x, y) {
            self.make_room_for_product();
            self.__store_product(x, y);
        }
    }

    /// Not part of the API: stores a product if there is room, which takes no arithmetic.
    #[doc(hidden)]
    #[inline(always)]
    pub fn __store_product(&mut self, x: f64, y: f64) -> bool {
        let at = self.pending.wrapping_sub(PRODUCTS);
        let has_room = at < PAIRS as u64;
        if has_room {
            (self.buffer[at as usize], self.buffer[PAIRS + at as usize]) = (x, y);
            self.pending += 1;
        }
        has_room
    }

    #[inline(never)]
    fn make_room_for_product(&mut self) {
        if self.pending > (PAIRS / 2) as u64 {
            self.flush();
        }
        self.buffer[PAIRS..][..self.pending as usize].fill(1.0);
        self.pending += PRODUCTS;
    }

    /// Not part of the API: whether these bytes, from another language, are an accumulator's.
    #[doc(hidden)]
    #[inline]
    #[must_use]
    pub fn __is_valid(&self) -> bool {
        (self.pending <= BUFFER as u64 || self.pending.wrapping_sub(PRODUCTS) <= PAIRS as u64)
            && digits::check(self.sum.as_words()).is_ok()
    }

    /// Adds what waits in the buffer, and gives the sum of all the terms to work on.
    pub fn flush(&mut self) -> &mut Exact<f64> {
        add_waiting(&mut self.sum, self.pending, &self.buffer);
        self.pending = 0;
        &mut self.sum
    }

    /// The sum of all the terms, to send to other ranks or to keep as a checkpoint.
    #[must_use]
    pub fn total(&self) -> Exact<f64> {
        let mut sum = self.sum;
        add_waiting(&mut sum, self.pending, &self.buffer);
        sum
    }

    /// The sum, rounded once, as by [`Exact::value`].
    #[must_use]
    pub fn value(&self) -> f64 {
        self.total().value()
    }
}

/// The terms that wait, or their two factors.
#[inline(always)]
fn waiting(pending: u64, buffer: &[f64; BUFFER]) -> (&[f64], Option<&[f64]>) {
    match pending.checked_sub(PRODUCTS) {
        None => (&buffer[..pending as usize], None),
        Some(n) => (&buffer[..n as usize], Some(&buffer[PAIRS..][..n as usize])),
    }
}

#[inline(never)]
fn add_waiting(sum: &mut Exact<f64>, pending: u64, buffer: &[f64; BUFFER]) {
    match waiting(pending, buffer) {
        ([], _) => {}
        (x, None) => buffer::add_terms(sum.words_mut(), x),
        (x, Some(y)) => buffer::add_products(sum.words_mut(), x, y),
    }
}

impl AddAssign<f64> for Accumulator {
    #[inline]
    fn add_assign(&mut self, x: f64) {
        if self.pending >= BUFFER as u64 {
            if self.__store_product(x, 1.0) {
                return;
            }
            self.flush();
        }
        let at = self.pending;
        self.buffer[at as usize] = x;
        self.pending = at + 1;
    }
}

impl SubAssign<f64> for Accumulator {
    #[inline]
    fn sub_assign(&mut self, x: f64) {
        *self += -x;
    }
}

impl AddAssign<&Self> for Accumulator {
    fn add_assign(&mut self, other: &Self) {
        match waiting(other.pending, &other.buffer) {
            (x, None) => x.iter().for_each(|&x| *self += x),
            (x, Some(y)) => x.iter().zip(y).for_each(|(&x, &y)| self.add_product(x, y)),
        }
        // The first word is 0 until a term is flushed. In C++'s `std::reduce` most accumulators
        // hold only a few terms, so this saves most of the slow merges.
        if other.sum.as_words()[0] != 0 {
            self.sum += &other.sum;
        }
    }
}

impl Default for Accumulator {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<Exact<f64>> for Accumulator {
    fn from(sum: Exact<f64>) -> Self {
        Self { sum, ..Self::ZERO }
    }
}

impl From<&Accumulator> for Exact<f64> {
    fn from(accumulator: &Accumulator) -> Self {
        accumulator.total()
    }
}

impl fmt::Debug for Accumulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Accumulator").field(&self.value()).finish()
    }
}
