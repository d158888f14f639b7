//! Numbers of any length, for rounding a quotient or a root that a ball doesn't decide.
//!
//! There is no long division. The leading bits give an estimate that is good to 60 bits, and one
//! exact comparison tells on which side of the nearest 57-bit number the true result lies.

use smallvec::{SmallVec, smallvec};

use super::Total;
use crate::float::{Float, Format};

/// ±Σ `digits[i]`·2^(64·i + `exponent`). The last digit is not zero.
#[derive(Clone)]
pub(crate) struct Big {
    negative: bool,
    digits: SmallVec<[u64; 12]>,
    exponent: i32,
}

impl From<&Total> for Big {
    fn from(total: &Total) -> Self {
        let (first, digits) = total.digits();
        let exponent = 64 * first as i32 + 2 * f64::LEAST;
        Self::from_signed(digits.iter().map(|&digit| digit.into()), exponent)
    }
}

impl Big {
    /// `count`·2^`exponent`.
    pub(crate) fn scaled(count: i128, exponent: i32) -> Self {
        let digits = [i128::from(count as u64), count >> 64];
        Self::from_signed(digits.into_iter(), exponent)
    }

    /// From signed digits, each below 2^66 in magnitude.
    fn from_signed(signed: impl Iterator<Item = i128>, exponent: i32) -> Self {
        let (mut digits, mut carry) = (SmallVec::<[u64; 12]>::new(), 0);
        for digit in signed.chain([0]) {
            carry += digit;
            digits.push(carry as u64);
            carry >>= 64;
        }
        // That was two's complement, whose sign the last carry holds.
        let negative = carry < 0;
        if negative {
            let mut borrow = true;
            for digit in &mut digits {
                (*digit, borrow) = (!*digit).overflowing_add(borrow.into());
            }
        }
        Self::trimmed(negative, digits, exponent)
    }

    fn trimmed(negative: bool, mut digits: SmallVec<[u64; 12]>, exponent: i32) -> Self {
        while digits.last() == Some(&0) {
            digits.pop();
        }
        Self {
            negative,
            digits,
            exponent,
        }
    }

    pub(crate) fn sign(&self) -> i8 {
        i8::from(!self.digits.is_empty()) * if self.negative { -1 } else { 1 }
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        let mut digits: SmallVec<_> = smallvec![0; self.digits.len() + other.digits.len()];
        for (i, &a) in self.digits.iter().enumerate() {
            let mut carry = 0;
            for (digit, &b) in digits[i..].iter_mut().zip(&other.digits) {
                carry += u128::from(a) * u128::from(b) + u128::from(*digit);
                (*digit, carry) = (carry as u64, carry >> 64);
            }
            digits[i + other.digits.len()] = carry as u64;
        }
        let negative = self.negative != other.negative;
        let exponent = self.exponent + other.exponent;
        Self::trimmed(negative, digits, exponent)
    }

    /// The exponent just above the top digit.
    fn end(&self) -> i32 {
        self.exponent + 64 * self.digits.len() as i32
    }

    /// The 64 bits of the magnitude from that of 2^`exponent` up.
    #[inline(always)]
    fn bits_from(&self, exponent: i32) -> u64 {
        let at = exponent - self.exponent;
        let digit = |i: i32| u128::from(*self.digits.get(i as usize).unwrap_or(&0));
        ((digit((at >> 6) + 1) << 64 | digit(at >> 6)) >> (at & 63)) as u64
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        if other.sign() == 0 {
            return self.clone();
        }
        let exponents = self.exponent.min(other.exponent)..self.end().max(other.end());
        let digit = |x: &Self, at| i128::from(x.bits_from(at)) * i128::from(x.sign());
        let differences = exponents
            .clone()
            .step_by(64)
            .map(|at| digit(self, at) - digit(other, at));
        Self::from_signed(differences, exponents.start)
    }

    /// The top `count` bits, at most 128, of a number that is not zero, and their unit's exponent.
    fn leading(&self, count: i32) -> (u128, i32) {
        let unit = self.end() - self.digits[self.digits.len() - 1].leading_zeros() as i32 - count;
        (
            u128::from(self.bits_from(unit + 64)) << 64 | u128::from(self.bits_from(unit)),
            unit,
        )
    }

    /// The quotient by a divisor that is not zero, or with `root` its square root, rounded once.
    pub(crate) fn round_quotient(mut self, mut divisor: Self, root: bool, format: Format) -> f64 {
        let negative = self.negative != divisor.negative;
        if self.sign() == 0 || (root && negative) {
            return if self.sign() == 0 { 0.0 } else { f64::NAN };
        }
        (self.negative, divisor.negative) = (false, false);
        let ((above, high), (below, low)) = (self.leading(127), divisor.leading(64));
        let (mut estimate, mut exponent) = (above / below, high - low);
        if root {
            let shift = 62 + (exponent & 1);
            (estimate, exponent) = ((estimate << shift).isqrt(), (exponent - shift) / 2);
        }
        // The estimate has 62 bits or more, and is off by less than 8.
        let nearest = ((estimate + 32) >> 6) as i128;
        let candidate = Self::scaled(nearest, exponent + 6);
        let power = if root {
            candidate.times(&candidate)
        } else {
            candidate
        };
        let side = self.minus(&power.times(&divisor)).sign();
        let magnitude = (2 * nearest + i128::from(side)) as u128;
        format.round_scaled(negative, magnitude, exponent + 5)
    }
}
