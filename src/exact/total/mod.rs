//! An exact total that is small while its terms are of like size.
//!
//! It is the integer of an `Exact<f64>`, of which only a window of five digits is kept. The window
//! moves to where the terms are. If they ever span more than it, all the digits go on the heap.

pub(crate) mod digits;

mod singly;

pub(crate) mod buffer;
pub(crate) mod extract;

pub(crate) mod big;

use alloc::boxed::Box;

use super::ball::Ball;
use crate::accumulator::form::Wide;
use crate::float::{Float, Format};
use crate::memory;
use crate::view::Vector;
use crate::walk::{Operation, Reduction, Take};
use digits::{ORDINARY, decompose, place, split_carry};

const WINDOW: usize = 5;

type Words = <f64 as Wide>::Words;

/// The digits of a whole state.
pub(crate) const DIGITS: usize = size_of::<Words>() / 8 - 1;

/// The bytes that a total takes on the heap, once it has been widened.
pub(crate) const WIDE_BYTES: usize = size_of::<Words>();

/// Fewer terms than this are quicker to add one at a time.
const FEW: usize = 32;

/// The exact sum of numbers and of products of two. It doesn't keep the sign of a zero.
#[derive(Clone)]
pub(crate) enum Total {
    /// The digits mean nothing if the status is Inf or NaN.
    Short {
        digits: [i64; WINDOW],
        first: u8,
        status: u8,
    },
    Long(Box<Words>),
}

const _: () = assert!(size_of::<Total>() <= 48);

impl Default for Total {
    #[inline(always)]
    fn default() -> Self {
        Self::ZERO
    }
}

impl Total {
    /// Its window starts around 1, where most terms are.
    pub(crate) const ZERO: Self = Self::Short {
        digits: [0; WINDOW],
        first: 31,
        status: ORDINARY as u8,
    };

    #[inline(always)]
    pub(crate) fn add(&mut self, x: f64) {
        if x.is_finite() {
            let (count, exponent) = decompose(x);
            self.add_scaled(count, exponent);
        } else {
            self.mark(digits::status_of(x));
        }
    }

    #[inline(always)]
    pub(crate) fn add_product(&mut self, x: f64, y: f64) {
        if x.is_finite() && y.is_finite() {
            for (count, exponent) in digits::decompose_product(x, y) {
                self.add_scaled(count, exponent);
            }
        } else {
            self.mark(digits::status_of_product(x, y));
        }
    }

    /// Adds a ball that [is exact](Ball::is_exact).
    #[inline(always)]
    pub(crate) fn add_ball(&mut self, ball: Ball) {
        self.add(ball.high);
        if ball.low != 0.0 {
            self.add(ball.low);
        }
    }

    /// Adds the elements of `x`, or their products with those of `y`. For more than a few it
    /// takes all the digits, so gather them in a total of their own and [`merge`](Self::merge) that.
    pub(crate) fn add_all(&mut self, x: &[f64], y: Option<&[f64]>) {
        let reduction = match y {
            None if x.len() < FEW => return x.iter().for_each(|&x| self.add(x)),
            Some(y) if x.len() < FEW => {
                return x.iter().zip(y).for_each(|(&x, &y)| self.add_product(x, y));
            }
            None => Reduction::unary(Operation::Sum, Vector::new(x)),
            Some(y) => Reduction::binary(Operation::Dot, Vector::new(x), Vector::new(y)),
        };
        extract::add::<f64>(self.words(), &reduction, 0..x.len());
    }

    /// The same for all the blocks that `read` gives, which have `len` elements in all.
    pub(crate) fn add_blocks(
        &mut self,
        operation: Operation,
        len: usize,
        read: &mut dyn FnMut(Take<'_, f64>),
    ) {
        extract::add_blocks(self.words(), operation, len, read);
    }

    /// Adds `count`·2^`exponent`, where the exponent is that of a product of two `f64` or above.
    #[inline(always)]
    pub(crate) fn add_scaled(&mut self, count: i64, exponent: i32) {
        let (at, worth) = place::<f64>(count, exponent);
        if let Self::Short { digits, first, .. } = self
            && let k @ ..=3 = at.wrapping_sub(usize::from(*first))
        {
            let (low, high) = (i128::from(digits[k]), i128::from(digits[k + 1]));
            let carry = split_carry(&mut digits[k], worth + low);
            let carry = split_carry(&mut digits[k + 1], carry + high);
            if carry != 0 {
                self.add_at(at + 2, carry);
            }
        } else if count != 0 {
            self.add_at(at, worth);
        }
    }

    /// Adds `carry` to digit `at`, wherever that is.
    #[inline(never)]
    pub(crate) fn add_at(&mut self, mut at: usize, mut carry: i128) {
        while carry != 0 {
            let Self::Short { digits, first, .. } = self else {
                return digits::add_at(self.words(), at, carry);
            };
            match digits.get_mut(at.wrapping_sub(usize::from(*first))) {
                Some(digit) => {
                    (carry, at) = (split_carry(digit, carry + i128::from(*digit)), at + 1)
                }
                None => self.reach(at),
            }
        }
    }

    /// Moves the window over digit `at`, or gives it up.
    fn reach(&mut self, at: usize) {
        let (first, held) = self.digits();
        let (low, end) = if held.is_empty() {
            (at, at + 1)
        } else {
            (first.min(at), (first + held.len()).max(at + 1))
        };
        if end - low > WINDOW || end > DIGITS {
            self.words();
            return;
        }
        let start = low
            .saturating_sub((WINDOW - (end - low)) / 2)
            .min(DIGITS - WINDOW);
        let mut digits = [0; WINDOW];
        digits[first.saturating_sub(start).min(WINDOW)..][..held.len()].copy_from_slice(held);
        *self = Self::Short {
            digits,
            first: start as u8,
            status: self.status() as u8,
        };
    }

    /// The whole state, which from now on is how the total is kept.
    fn words(&mut self) -> &mut [i64] {
        if let Self::Short {
            digits,
            first,
            status,
        } = *self
        {
            memory::check();
            let mut words = Box::new(f64::EMPTY);
            words[1 + usize::from(first)..][..WINDOW].copy_from_slice(&digits);
            digits::mark(&mut *words, status.into());
            *self = Self::Long(words);
        }
        match self {
            Self::Long(words) => &mut **words,
            Self::Short { .. } => unreachable!("it was just made long"),
        }
    }

    pub(crate) fn is_wide(&self) -> bool {
        matches!(self, Self::Long(_))
    }

    fn status(&self) -> i64 {
        match self {
            Self::Short { status, .. } => (*status).into(),
            Self::Long(words) => words[0],
        }
    }

    /// Joins a status of Inf or NaN to its own.
    #[cold]
    fn mark(&mut self, status: i64) {
        *self = Self::Short {
            digits: [0; WINDOW],
            first: 31,
            status: (self.status() | status) as u8,
        };
    }

    /// The IEEE sum of the terms that are not finite, or 0 if there are none.
    #[inline(always)]
    pub(crate) fn special(&self) -> f64 {
        digits::special(self.status())
    }

    /// The place of the lowest digit that is not zero, and the digits from there to the highest.
    #[inline(always)]
    pub(crate) fn digits(&self) -> (usize, &[i64]) {
        let (first, digits) = match self {
            _ if self.status() != ORDINARY => return (0, &[]),
            Self::Short { digits, first, .. } => (usize::from(*first), &digits[..]),
            Self::Long(words) => (0, &words[1..]),
        };
        let Some(last) = digits::last_nonzero(digits) else {
            return (0, &[]);
        };
        let skip = digits.iter().take_while(|&&digit| digit == 0).count();
        (first + skip, &digits[skip..=last])
    }

    /// Adds the terms of `other`, or with `negated` takes them off.
    pub(crate) fn merge(&mut self, other: &Self, negated: bool) {
        let (sign, (first, digits)) = (if negated { -1 } else { 1 }, other.digits());
        if other.status() != ORDINARY {
            self.add(other.special() * f64::from(sign));
        }
        for (at, &digit) in (first..).zip(digits) {
            self.add_at(at, i128::from(digit) * i128::from(sign));
        }
    }

    /// The sum of its digits below those that are near 1, and that of the others.
    pub(crate) fn split_at_one(&self) -> (Self, Self) {
        let (mut parts, (first, digits)) = ([Self::ZERO; 2], self.digits());
        for (at, &digit) in (first..).zip(digits) {
            parts[usize::from(at > place::<f64>(1, 0).0)].add_at(at, digit.into());
        }
        parts.into()
    }

    /// The total, rounded once. A true zero is +0.
    #[inline]
    pub(crate) fn round(&self, format: Format) -> f64 {
        let (first, digits) = self.digits();
        digits::leading(digits).map_or(self.special(), |(negative, magnitude, exponent)| {
            let exponent = exponent + 64 * first as i32 + 2 * f64::LEAST;
            format.round_scaled(negative, magnitude, exponent)
        })
    }

    /// The total as a ball, which is exact if two floats can hold it.
    pub(crate) fn ball(&self) -> Ball {
        let high = self.round(Format::F64);
        if !high.is_finite() {
            return if self.status() == ORDINARY {
                Ball::UNKNOWN
            } else {
                Ball::exactly(high)
            };
        }
        let mut rest = self.clone();
        rest.add(-high);
        let low = rest.round(Format::F64);
        rest.add(-low);
        let radius = if rest.digits().1.is_empty() {
            0.0
        } else {
            rest.round(Format::F64).abs().next_up()
        };
        Ball { high, low, radius }
    }
}
