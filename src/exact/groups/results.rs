//! Results by groups: the ladder of passes over the rows.
//!
//! 1. Terms on the grid are added exactly, and a group's others go into a ball. Nearly every result
//!    is decided by that, or has all its terms on the grid, and so has exact totals at hand.
//! 2. If that leaves many variances of small groups, the rows are read again, each less the first
//!    term of its group. Nothing cancels about that centre.
//! 3. The rows are read once more for any entries that are still open, and only theirs are added.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

use super::parts::{Failure, Needs, Part};
use super::rows::{BLOCK, KeyedBlock, Rows, gather};
use crate::exact::quick::centred::deviation;
use crate::exact::request::{Factors, MAX_TOTALS};
use crate::exact::sink::{EXACT_COST, Output, Run, Sink, Strip, offer};
use crate::memory;
use crate::threads::pieces;
use crate::view::Disjoint;
use crate::walk::Block;

/// The entries that are finished at a time.
const TILE: usize = 256;

/// An exact variance costs about as much as reading this many terms again.
const EXACT_TERMS: usize = 64;

/// Offers a tile of a part's entries, and counts those that are still `open`.
fn offer_tile(part: &Part, tile: Range<usize>, output: &Output<'_>, open: &mut [bool]) -> usize {
    let run = Run::new(part.entries.start + tile.start, 1);
    let totals = part.sums.iter().take_while(|sums| sums.len() > 0).count();
    if !(1..=2).contains(&totals) || part.sums[totals..].iter().any(|sums| sums.len() > 0) {
        return offer(open, |i| {
            output.quick(run.index(i), &part.balls(tile.start + i))
        });
    }
    let mut words = [[[0.0; TILE]; 3]; 2];
    for (words, sums) in zip(&mut words, &part.sums[..totals]) {
        for (i, entry) in tile.clone().enumerate() {
            let ball = sums.ball(entry);
            (words[0][i], words[1][i], words[2][i]) = (ball.high, ball.low, ball.radius);
        }
    }
    let strips = words[..totals].iter().map(|[highs, lows, radii]| Strip {
        counts: part.counts.get(tile.clone()).unwrap_or_default(),
        ..Strip::of([highs, lows, radii], false)
    });
    output.quick_strips(run, &SmallVec::<[_; MAX_TOTALS]>::from_iter(strips), open)
}

/// Writes the `open` results of a range of a part's entries that it can, and counts the others.
/// Where many are undecided and it `may_wait`, they are left for a cheaper pass than the exact one.
fn finish(
    part: &Part,
    entries: Range<usize>,
    output: &Output<'_>,
    open: &mut [bool],
    may_wait: bool,
) -> usize {
    let finish_tile = |(tile, open): (Range<usize>, &mut [bool])| {
        let left = offer_tile(part, tile.clone(), output, open);
        if left == 0 || (may_wait && left > tile.len() / EXACT_COST) {
            return left;
        }
        offer(open, |i| {
            let entry = tile.start + i;
            (part.is_exact(entry))
                .then(|| output.exact(part.entries.start + entry, &part.totals(entry)))
                .is_some()
        })
    };
    zip(pieces(entries, TILE), open.chunks_mut(TILE))
        .map(finish_tile)
        .sum()
}

/// Some of a range of entries, numbered in order.
struct Chosen {
    /// For each 64 entries: a bit for each, and how many are chosen before them.
    words: Vec<(u64, usize)>,
    count: usize,
}

impl Chosen {
    fn of(flags: &[bool]) -> Self {
        let (mut words, mut count) = (Vec::new(), 0);
        memory::reserve(&mut words, flags.len().div_ceil(64));
        for flags in flags.chunks(64) {
            let bits = (flags.iter().rev()).fold(0, |bits, &flag| bits << 1 | u64::from(flag));
            words.push((bits, count));
            count += bits.count_ones() as usize;
        }
        Self { words, count }
    }

    #[inline(always)]
    fn has(&self, entry: usize) -> bool {
        self.words[entry / 64].0 >> (entry % 64) & 1 == 1
    }

    fn number(&self, entry: usize) -> usize {
        let (bits, before) = self.words[entry / 64];
        before + (bits & !(u64::MAX << (entry % 64))).count_ones() as usize
    }
}

impl Rows<'_> {
    /// Writes every result. Nothing is written if a key is invalid from the start.
    #[expect(unsafe_code)]
    pub(super) fn write(&self, output: &Output<'_>) -> Result<(), Failure> {
        let needs = Needs {
            counts: self.statistic.needs_count(self.request.y.is_some()),
            exact_totals: false,
        };
        let parts = self.gather(needs)?;
        let mut open = Vec::new();
        memory::try_reserve(&mut open, self.entries()).ok_or(Failure::Memory)?;
        open.resize(self.entries(), true);
        let (open, left) = (Disjoint::new(&mut open), AtomicUsize::new(0));
        let may_centre =
            self.request.may_centre(self.statistic) && self.terms() / EXACT_TERMS < self.entries();
        self.for_entries(&parts, &|part, entries| {
            let first = part.entries.start;
            // SAFETY: each thread has entries of its own.
            let open = unsafe { open.get(first + entries.start..first + entries.end) };
            left.fetch_add(finish(part, entries, output, open, may_centre), Relaxed);
        });
        drop(parts);
        let left = left.into_inner();
        if left == 0 || self.request.is_stopped() {
            return Ok(());
        }
        let outcomes = self.for_ranges(&|groups| {
            // SAFETY: each thread has groups of its own.
            let open = unsafe { open.get(self.entries_of(&groups)) };
            if may_centre && left > self.terms() / EXACT_TERMS {
                let part = self.gather_centred(groups.clone(), needs)?;
                for entries in self.until_stopped(0..open.len()) {
                    finish(&part, entries.clone(), output, &mut open[entries], false);
                }
            }
            self.write_exactly(groups, needs, output, open)
        });
        outcomes.into_iter().collect()
    }

    /// The totals of these groups, each about its first term. Those with a difference that was
    /// rounded are unknown.
    fn gather_centred(&self, groups: Range<usize>, needs: Needs) -> Result<Part, Failure> {
        let mut part = Part::zeros(self, self.entries_of(&groups), needs).ok_or(Failure::Memory)?;
        let unset = |_| (memory::filled(f64::NAN, part.entries.len()), [0.0; BLOCK]);
        let mut centres = Vec::from_iter((0..self.request.parts().0).map(unset));
        let (mut factors, grids) = (Factors::default(), Default::default());
        let is_valid = self.read(0..self.keys.len(), groups, &mut |terms| {
            let mut streams = terms.block.streams;
            for (x, (centres, buffer)) in zip(&mut streams, &mut centres) {
                for (i, (&index, &x)) in zip(terms.indices, *x).enumerate() {
                    let (centre, is_kept) =
                        (&mut centres[terms.offset + index], terms.kept(i) == 1);
                    // A first term that is not finite makes the variance NaN about any centre.
                    let is_first = is_kept & centre.is_nan();
                    *centre = core::hint::select_unpredictable(is_first, x, *centre);
                    let is_rounded;
                    (buffer[i], is_rounded) = deviation(x, if is_kept { *centre } else { 0.0 });
                    if is_rounded {
                        // One that overflowed must not pass for a term that is infinite.
                        buffer[i] = 0.0;
                        part.sums[0].forget(terms.offset + index);
                    }
                }
                *x = &buffer[..x.len()];
            }
            let block = Block {
                streams,
                ..terms.block
            };
            part.add(self, &KeyedBlock { block, ..terms }, &mut factors, &grids);
        });
        is_valid.then_some(part).ok_or(Failure::Key)
    }

    /// The exact pass, for the `open` entries of these groups.
    fn write_exactly(
        &self,
        groups: Range<usize>,
        needs: Needs,
        output: &Output<'_>,
        open: &[bool],
    ) -> Result<(), Failure> {
        let (chosen, first) = (Chosen::of(open), self.entries_of(&groups).start);
        if chosen.count == 0 {
            return Ok(());
        }
        let needs = Needs {
            exact_totals: true,
            ..needs
        };
        let mut part = Part::zeros(self, 0..chosen.count, needs).ok_or(Failure::Memory)?;
        let (mut factors, grids) = (Factors::default(), Default::default());
        let (mut places, mut numbers) = ([0; BLOCK], [0; BLOCK]);
        let is_valid = self.read(0..self.keys.len(), groups, &mut |terms| {
            // There is no branch on the entry, which would be mispredicted.
            let mut count = 0;
            for (place, &index) in terms.indices.iter().enumerate() {
                places[count] = place as u16;
                count += usize::from(chosen.has(terms.offset + index));
            }
            for (number, &place) in zip(&mut numbers, &places[..count]) {
                *number = chosen.number(terms.offset + terms.indices[usize::from(place)]);
            }
            if count > 0 {
                gather(&terms.block, &places[..count], &mut |block| {
                    let (offset, indices) = (0, &numbers[..count]);
                    part.add(
                        self,
                        &KeyedBlock {
                            offset,
                            indices,
                            block,
                        },
                        &mut factors,
                        &grids,
                    );
                });
            }
        });
        let entries = self.until_stopped(0..open.len()).flatten();
        for (number, entry) in entries.filter(|&entry| is_valid && open[entry]).enumerate() {
            output.exact(first + entry, &part.totals(number));
        }
        is_valid.then_some(()).ok_or(Failure::Key)
    }
}
