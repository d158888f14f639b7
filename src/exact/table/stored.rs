//! The stored form of `Sums` and `Moments`, as `spec/checkpoint.md` defines it.

use alloc::vec::Vec;

use super::{Table, until};
use crate::accumulator::checkpoint::{self, HEADER};
use crate::accumulator::form::{MOMENTS, SUMS};
use crate::error::Error;
use crate::exact::request::{Name, Stop};
use crate::exact::total::big::Big;
use crate::exact::total::{DIGITS, Total};
use crate::float::Type;
use crate::memory;
use crate::view::element_count;

/// In place of a count of digits: +Inf, −Inf and NaN.
const SPECIALS: [(u8, f64); 3] = [
    (253, f64::INFINITY),
    (254, f64::NEG_INFINITY),
    (255, f64::NAN),
];

/// The order of an entry's totals.
const STORED: [Name; 3] = [Name::Real, Name::Imaginary, Name::Squares];

impl Total {
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
        self.store(&mut |more| bytes.extend_from_slice(more));
    }

    #[inline]
    fn store(&self, put: &mut impl FnMut(&[u8])) {
        let ((first, digits), special) = (self.digits(), self.special());
        let code = SPECIALS
            .iter()
            .find(|(_, x)| *x == special || (x.is_nan() && special.is_nan()));
        put(&[code.map_or(digits.len() as u8, |&(code, _)| code)]);
        if !digits.is_empty() {
            put(&[first as u8]);
            digits.iter().for_each(|digit| put(&digit.to_le_bytes()));
        }
    }
}

/// Bytes that are being read.
pub(crate) struct Cursor<'a> {
    all: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(all: &'a [u8], at: usize) -> Self {
        Self { all, at }
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.at >= self.all.len()
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let taken = self.all.get(self.at..).and_then(<[u8]>::first_chunk);
        self.at += N;
        taken.copied().ok_or(Error::ByteCount {
            expected: self.at,
            found: self.all.len(),
        })
    }

    pub(crate) fn number(&mut self) -> Result<u64, Error> {
        self.take().map(u64::from_le_bytes)
    }

    pub(crate) fn total(&mut self) -> Result<Total, Error> {
        let (mut total, [len]) = (Total::ZERO, self.take()?);
        if let Some(&(_, special)) = SPECIALS.iter().find(|&&(code, _)| code == len) {
            total.add(special);
        } else if len > 0 {
            let first = usize::from(self.take::<1>()?[0]);
            let end = first + usize::from(len);
            require(end <= DIGITS, "a total has digits past the last")?;
            for at in first..end {
                let digit = i64::from_le_bytes(self.take()?);
                require(
                    digit != 0 || (first < at && at + 1 < end),
                    "a total begins or ends with a zero digit",
                )?;
                total.add_at(at, digit.into());
            }
        }
        Ok(total)
    }
}

fn require(holds: bool, reason: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::InvalidState { reason })
}

/// Refuses moments that no terms can have, which would give a variance that means nothing.
fn check_moments(count: u64, sums: &[Total; 3]) -> Result<(), Error> {
    let is_zero = |total: &Total| total.digits().1.is_empty() && total.special() == 0.0;
    require(
        count > 0 || sums.iter().all(is_zero),
        "an entry has totals but no terms",
    )?;
    let [parts @ .., squares] = sums;
    if squares.special() != 0.0 {
        return require(
            squares.special() != f64::NEG_INFINITY,
            "a variance is negative",
        );
    }
    let mut spread = Big::scaled(count.into(), 0).times(&squares.into());
    for sum in parts {
        require(
            sum.special() == 0.0,
            "a sum is not finite, but the squares are",
        )?;
        let sum = Big::from(sum);
        spread = spread.minus(&sum.times(&sum));
    }
    require(spread.sign() >= 0, "a variance is negative")
}

impl Table {
    /// The checkpoint.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.store(None, |more| bytes.extend_from_slice(more));
        bytes
    }

    /// The bytes in the checkpoint, unless `stop` says yes.
    #[must_use]
    pub fn stored_size(&self, stop: Option<Stop<'_>>) -> usize {
        let mut size = 0;
        self.store(stop, |more| size += more.len());
        size
    }

    /// Writes the checkpoint, unless `stop` says yes.
    ///
    /// # Panics
    ///
    /// If there are fewer bytes than its [size](Self::stored_size).
    pub fn store_into(&self, mut bytes: &mut [u8], stop: Option<Stop<'_>>) {
        self.store(stop, |more| {
            let next = bytes.split_off_mut(..more.len());
            next.expect("the checkpoint fits").copy_from_slice(more);
        });
    }

    fn store(&self, stop: Option<Stop<'_>>, mut put: impl FnMut(&[u8])) {
        let element = if self.is_complex {
            Type::C64
        } else {
            Type::F64
        };
        let kind = if self.is_moments { MOMENTS } else { SUMS };
        put(&checkpoint::header([kind, element as u8, 0]));
        for &len in [self.shape.len()].iter().chain(&self.shape) {
            put(&(len as u64).to_le_bytes());
        }
        let arrays = STORED.map(|name| self.totals(name));
        for index in until(self.len(), stop).flatten() {
            if let Some(count) = self.counts.get(index) {
                put(&count.to_le_bytes());
            }
            let totals = arrays.iter().filter_map(|totals| totals.get(index));
            totals.for_each(|total| total.store(&mut put));
        }
    }

    /// Reads a checkpoint of sums or of moments. If `stop` ever says yes, the result is fit only
    /// to be dropped.
    ///
    /// # Errors
    ///
    /// If the bytes are no such checkpoint.
    pub fn from_bytes(
        bytes: &[u8],
        is_moments: bool,
        stop: Option<Stop<'_>>,
    ) -> Result<Self, Error> {
        let is_complex = bytes.get(HEADER - 2) == Some(&(Type::C64 as u8));
        let element = if is_complex { Type::C64 } else { Type::F64 };
        let kind = if is_moments { MOMENTS } else { SUMS };
        checkpoint::check_header(bytes, kind, element, 0, HEADER + 8)?;
        let (mut cursor, mut shape) = (Cursor::new(bytes, HEADER), Vec::new());
        let too_large = || Error::InvalidState {
            reason: "the shape is too large",
        };
        for _ in 0..cursor.number()? {
            memory::reserve(&mut shape, 1);
            shape.push(cursor.number()?.try_into().map_err(|_| too_large())?);
        }
        let (len, start) = (element_count(&shape).ok_or_else(too_large)?, cursor.at);
        let read = |take: &mut dyn FnMut(usize, u64, [Total; 3]) -> Result<(), Error>| {
            let mut cursor = Cursor::new(bytes, start);
            for index in until(len, stop).flatten() {
                let count = if is_moments { cursor.number()? } else { 0 };
                let mut sums = [Total::ZERO; 3];
                let kept = [true, is_complex, is_moments];
                for (total, _) in sums.iter_mut().zip(kept).filter(|&(_, kept)| kept) {
                    *total = cursor.total()?;
                }
                take(index, count, sums)?;
            }
            match cursor.at == bytes.len() {
                true => Ok(()),
                false => Err(Error::ByteCount {
                    expected: cursor.at,
                    found: bytes.len(),
                }),
            }
        };
        // Nothing large is allocated until all the bytes are known to be good.
        read(&mut |_, count, sums| match is_moments {
            true => check_moments(count, &sums),
            false => Ok(()),
        })?;
        let mut table = Self::zeros(&shape, is_moments, stop).map_err(|_| Error::OutOfMemory)?;
        table.set_complex(is_complex);
        let places = STORED.map(|name| table.place(name));
        read(&mut |index, count, sums| {
            if is_moments {
                table.counts[index] = count;
            }
            for (place, total) in places.into_iter().zip(sums) {
                if let Some(slot) = place.and_then(|place| table.sums[place].get_mut(index)) {
                    *slot = total;
                }
            }
            Ok(())
        })?;
        Ok(table)
    }
}
