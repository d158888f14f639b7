//! Adding exact totals over the ranks, in about as many bytes as they are stored in.
//!
//! ```text
//! all-reduce, for each total, the lowest and the highest bit that any rank's has
//! cut each rank's total into limbs over that span, so narrow that their sums can't overflow
//! reduce the limbs as plain integers, and carry
//! ```

use alloc::vec::Vec;
use core::iter::zip;

use super::MESSAGE_ROOM;
use super::batch::Parts;
use super::error::Error;
use super::payload::Plain;
use super::transport::{Transport, all_reduce_words};
use crate::exact::table::{SQUARES, Table};
use crate::exact::total::Total;
use crate::float::Float;
use crate::memory;

/// The most outputs whose totals share a message. Each has up to three, of up to 150 words.
pub(super) const OUTPUTS_AT_ONCE: usize = 1 << 10;

/// Adds integers over some of the ranks, in place, and says whether this rank got the sums.
type AddIntegers<'a, E> = &'a dyn Fn(&mut [u64]) -> Result<bool, E>;

/// The bits that a total has on any rank, counted from the unit of an exact state.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    /// Whether it is Inf or NaN on any.
    is_special: bool,
}

/// In place of a span, from a rank that has no room for this round.
const NO_ROOM: u64 = 1 << 48;

impl Span {
    /// One rank's span, as numbers of which the greatest are kept.
    fn encode(total: &Total) -> u64 {
        let (first, digits) = total.digits();
        let (Some(low), Some(high)) = (digits.first(), digits.last()) else {
            return u64::from(total.special() != 0.0) << 32;
        };
        let start = 64 * first as u32 + low.trailing_zeros();
        let end = 64 * (first + digits.len()) as u32 - high.unsigned_abs().leading_zeros();
        u64::from(!(start as u16)) | u64::from(end) << 16
    }

    fn decode(word: u64) -> Self {
        Self {
            start: (!(word as u16)).into(),
            end: ((word >> 16) as u16).into(),
            is_special: (word >> 32) & 1 == 1,
        }
    }

    /// Two more words count the ranks with +Inf and with −Inf. A NaN is both.
    fn words(self, width: u32) -> usize {
        self.end.saturating_sub(self.start).div_ceil(width) as usize
            + 2 * usize::from(self.is_special)
    }

    fn write(self, total: &Total, width: u32, mut limbs: &mut [u64]) {
        if self.is_special {
            let special = total.special();
            limbs[0] = (special > 0.0 || special.is_nan()).into();
            limbs[1] = (special < 0.0 || special.is_nan()).into();
            limbs = &mut limbs[2..];
        }
        let (first, digits) = total.digits();
        for (position, &digit) in zip((64 * first as u32..).step_by(64), digits) {
            // Only zeros lie below the span.
            let digit = digit >> self.start.saturating_sub(position);
            let position = position.saturating_sub(self.start);
            let mut rest = i128::from(digit) << (position % width);
            let mut at = (position / width) as usize;
            while rest != 0 {
                let spare = if at + 1 < limbs.len() { 64 - width } else { 0 };
                let limb = (rest as i64) << spare >> spare;
                limbs[at] = limbs[at].wrapping_add_signed(limb);
                (rest, at) = ((rest - i128::from(limb)) >> width, at + 1);
            }
        }
    }

    fn read(self, width: u32, limbs: &[u64]) -> Total {
        let mut total = Total::ZERO;
        let (signs, limbs) = limbs.split_at(2 * usize::from(self.is_special));
        for (i, &limb) in limbs.iter().enumerate().rev() {
            let position = self.start + i as u32 * width;
            total.add_scaled(limb.cast_signed(), position as i32 + 2 * f64::LEAST);
        }
        for (&ranks, infinity) in zip(signs, [f64::INFINITY, f64::NEG_INFINITY]) {
            if ranks > 0 {
                total.add(infinity);
            }
        }
        total
    }
}

/// Adds each of `totals` and of `integers` over the ranks, which all pass as many.
pub(super) fn add<T: Transport>(
    transport: &T,
    add_integers: AddIntegers<'_, T::Error>,
    totals: &mut [&mut Total],
    integers: &mut Vec<u64>,
) -> Result<(), T::Error> {
    let mut spans: Vec<_> = totals.iter().map(|total| Span::encode(total)).collect();
    spans.push(NO_ROOM * u64::from(!memory::has_room(MESSAGE_ROOM)));
    all_reduce_words(transport, Plain::Maxima, &mut spans)?;
    if spans.pop() != Some(0) {
        return Err(Error::OutOfMemory.into());
    }
    let width = 61 - transport.ranks().next_power_of_two().ilog2();
    let (spans, kept) = (spans.iter().map(|&word| Span::decode(word)), integers.len());
    for (span, total) in zip(spans.clone(), &*totals) {
        let at = integers.len();
        integers.resize(at + span.words(width), 0);
        span.write(total, width, &mut integers[at..]);
    }
    if !integers.is_empty() && add_integers(integers)? {
        let mut rest = &integers[kept..];
        for (span, total) in zip(spans, totals) {
            let limbs;
            (limbs, rest) = rest.split_at(span.words(width));
            **total = span.read(width, limbs);
        }
    }
    integers.truncate(kept);
    Ok(())
}

/// Takes a step whose memory grows with its `outputs`. If any rank runs out, all fail. That takes a
/// message, unless they are so few that every rank has found room for them.
pub(super) fn grow<T: Transport, V>(
    transport: &T,
    outputs: usize,
    step: impl FnOnce() -> V,
) -> Result<V, T::Error> {
    if outputs <= OUTPUTS_AT_ONCE {
        return Ok(step());
    }
    let outcome = memory::attempt(|| (step(), memory::require_room(MESSAGE_ROOM)).0);
    let mut has_failed = [outcome.is_err().into()];
    all_reduce_words(transport, Plain::Maximum, &mut has_failed)?;
    (outcome.ok().filter(|_| has_failed == [0])).ok_or_else(|| Error::OutOfMemory.into())
}

/// The integer sums of an all-reduce.
pub(crate) fn to_all<T: Transport>(transport: &T) -> impl Fn(&mut [u64]) -> Result<bool, T::Error> {
    |integers| all_reduce_words(transport, Plain::Sum, integers).map(|()| true)
}

/// Reduces the `Sums` and `Moments` of a batch, whose kinds and shapes are known to agree.
pub(crate) fn reduce_tables<T: Transport>(
    transport: &T,
    add_integers: AddIntegers<'_, T::Error>,
    batch: &mut dyn Parts,
) -> Result<(), T::Error> {
    let mut tables = Vec::new();
    batch.each_table(&mut |table| tables.push(table));
    if tables.is_empty() {
        return Ok(());
    }
    // A rank with no terms can't know that the others' are complex.
    let mut complex: Vec<u64> = tables.iter().map(|t| t.is_complex.into()).collect();
    let mut on_any = complex.clone();
    all_reduce_words(transport, Plain::Maximum, &mut on_any)?;
    if on_any.contains(&1) {
        add_integers(&mut complex)?;
        let entries = tables.iter().map(|table| table.len()).sum();
        grow(transport, entries, || {
            (zip(&mut tables, on_any).filter(|&(_, on_any)| on_any == 1))
                .for_each(|(table, _)| table.set_complex(true));
        })?;
    }
    let outcome = reduce_entries(transport, add_integers, &mut tables);
    // In a scan or a reduction to a root, not every rank's terms reach this one.
    for (table, _) in zip(tables, complex).filter(|&(_, complex)| complex == 0) {
        table.set_complex(false);
    }
    outcome
}

/// Any number of tables share their messages.
fn reduce_entries<T: Transport>(
    transport: &T,
    add_integers: AddIntegers<'_, T::Error>,
    tables: &mut [&mut Table],
) -> Result<(), T::Error> {
    let mut entries = tables.iter_mut().flat_map(|table| {
        let mut sums = table.sums.each_mut().map(|totals| totals.iter_mut());
        let mut counts = table.counts.iter_mut();
        core::iter::from_fn(move || {
            let sums = sums.each_mut().map(Iterator::next);
            sums[0].is_some().then(|| (sums, counts.next()))
        })
    });
    loop {
        let (mut totals, mut counts, mut halves) = (Vec::new(), Vec::new(), Vec::new());
        for (sums, count) in entries.by_ref().take(OUTPUTS_AT_ONCE) {
            let squares = totals.len() + SQUARES;
            totals.extend(sums.into_iter().flatten());
            if let Some(count) = count {
                halves.extend([*count & u64::from(u32::MAX), *count >> 32]);
                counts.push((count, squares));
            }
        }
        if totals.is_empty() {
            return Ok(());
        }
        add(transport, add_integers, &mut totals, &mut halves)?;
        for ((count, squares), &[low, high]) in zip(counts, halves.as_chunks().0) {
            // As in `add_count`, one that would wrap stays at its largest.
            *count =
                u64::try_from(u128::from(low) + (u128::from(high) << 32)).unwrap_or_else(|_| {
                    totals[squares].add(f64::NAN);
                    u64::MAX
                });
        }
    }
}
