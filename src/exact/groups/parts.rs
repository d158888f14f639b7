//! Gathering the totals of all groups, on one thread or several.
//!
//! Threads share the work in one of two ways. Each may take some of the rows into a copy of the
//! totals, but only a few copies of large totals are made. Or, if the rows are long, each may take a
//! range of the groups, read every key, and add only the rows of its own groups. Then each total
//! exists once. For short rows, picking them out would cost about as much as adding them.

use alloc::vec::Vec;
use core::ops::Range;

use super::rows::{KeyedBlock, Rows, SHORT_ROW};
use super::totals::{Indexed, IndexedTotals, SharedGrid};
use crate::exact::ball::Ball;
use crate::exact::reduce::job::digest::digest_of;
use crate::exact::request::{Factors, MAX_TOTALS, Statistic, Summand, Totals};
use crate::exact::total::Total;
use crate::float::with_default_float_env;
use crate::memory;
use crate::simd::overrides::{Overrides, Split};
use crate::simd::prefetch;
use crate::threads::{self, Claims, Plan};

/// The threads' copies have no more totals than this in all, which is 16 MiB, unless there are two.
const MOST_COPIED: usize = 1 << 19;

/// A copy must get this many rows for each group, to repay clearing and merging it.
const ROWS_A_COPY: usize = 4;

/// Each thread that takes a range of groups reads every key, so more of them would only wait for
/// memory. Long rows have fewer keys, and allow more.
const MOST_RANGES: usize = 4;

/// A term costs about as much as summing this many bytes.
const TERM_BYTES: usize = 32;

/// The arrays of a part: one for each total, and one more for the first total's errors of squares,
/// which are too small for its grid.
const ARRAYS: usize = MAX_TOTALS + 1;

fn array_of(summand: &Summand) -> usize {
    match summand.triple {
        Some(triple) if triple.is_error && !triple.is_outlier => MAX_TOTALS,
        _ => summand.total,
    }
}

/// Why the totals could not be gathered.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    Key,
    Memory,
}

/// What a caller needs of the totals.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    pub(crate) counts: bool,
    /// Otherwise some may be known only as balls.
    pub(crate) exact_totals: bool,
}

/// The totals of a range of entries. Those that the statistic doesn't need are empty.
pub(crate) struct Part {
    pub(crate) entries: Range<usize>,
    /// Array i belongs to the total i modulo [`MAX_TOTALS`].
    pub(crate) sums: [IndexedTotals; ARRAYS],
    /// For a digest, these are the digests.
    pub(crate) counts: Vec<u64>,
}

impl KeyedBlock<'_> {
    /// Gives `take` what they add to each summand.
    #[inline(always)]
    pub(crate) fn each(
        &self,
        recipe: &[Summand],
        factors: &mut Factors,
        mut take: impl FnMut(&Summand, Indexed<'_>),
    ) {
        factors.each(recipe, &self.block.streams, |summand, x, y| {
            let terms = Indexed {
                offset: self.offset,
                indices: self.indices,
                x,
                y,
                negated: summand.negated,
            };
            take(summand, terms);
        });
    }

    /// 1 if term `i` is kept, and otherwise 0.
    #[inline(always)]
    pub(crate) fn kept(&self, i: usize) -> u64 {
        self.block.kept.map_or(1, |kept| kept[i].into())
    }
}

/// Adds `worth(i)` to the count that `indices[i]` names.
#[inline(always)]
fn tally(counts: &mut [u64], indices: &[usize], worth: impl Fn(usize) -> u64) {
    let mut add = |i: usize, index: usize| counts[index] = counts[index].wrapping_add(worth(i));
    let (lines, rest) = indices.as_chunks::<8>();
    for (i, line) in lines.iter().enumerate() {
        prefetch(line, 4096);
        (0..8).for_each(|j| add(8 * i + j, line[j]));
    }
    for (j, &index) in rest.iter().enumerate() {
        add(8 * lines.len() + j, index);
    }
}

impl Part {
    pub(super) fn zeros(rows: &Rows<'_>, entries: Range<usize>, needs: Needs) -> Option<Self> {
        let mut sums: [IndexedTotals; ARRAYS] = Default::default();
        for (i, totals) in sums.iter_mut().enumerate() {
            if rows.recipe.iter().any(|summand| array_of(summand) == i) {
                *totals = IndexedTotals::zeros(entries.len(), !needs.exact_totals)?;
            }
        }
        let (mut counts, len) = (Vec::new(), if needs.counts { entries.len() } else { 0 });
        memory::try_reserve(&mut counts, len)?;
        counts.resize(len, 0);
        Some(Self {
            entries,
            sums,
            counts,
        })
    }

    pub(super) fn add(
        &mut self,
        rows: &Rows<'_>,
        terms: &KeyedBlock<'_>,
        factors: &mut Factors,
        grids: &[SharedGrid; ARRAYS],
    ) {
        if let Some(counts @ [_, ..]) = self.counts.get_mut(terms.offset..) {
            let ([re, im, ..], indices) = (terms.block.streams, terms.indices);
            match (rows.statistic, terms.block.kept) {
                (Statistic::Digest, _) => tally(counts, indices, |i| {
                    digest_of(re[i], im.get(i).copied()) * terms.kept(i)
                }),
                (_, Some(kept)) => tally(counts, indices, |i| kept[i].into()),
                (_, None) => tally(counts, indices, |_| 1),
            }
        }
        terms.each(&rows.recipe, factors, |summand, terms| {
            let array = array_of(summand);
            self.sums[array].share_grid(&grids[array], terms);
            self.sums[array].add(terms);
        });
    }

    fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.sums.iter_mut().zip(&other.sums) {
            ours.merge(theirs);
        }
        for (ours, &theirs) in self.counts.iter_mut().zip(&other.counts) {
            *ours = ours.wrapping_add(theirs);
        }
    }

    /// The count of its `i`th entry, or 0 if it keeps none.
    #[inline(always)]
    pub(crate) fn count(&self, i: usize) -> u64 {
        self.counts.get(i).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn balls(&self, i: usize) -> Totals<Ball> {
        let mut sums = [Ball::ZERO; MAX_TOTALS];
        for (ball, totals) in sums.iter_mut().zip(&self.sums) {
            if i < totals.len() {
                *ball = totals.ball(i);
            }
        }
        if i < self.sums[MAX_TOTALS].len() {
            sums[0] = sums[0].plus(self.sums[MAX_TOTALS].ball(i));
        }
        let count = self.count(i);
        Totals { sums, count }
    }

    pub(crate) fn is_exact(&self, i: usize) -> bool {
        self.sums.iter().all(|totals| totals.is_exact(i))
    }

    /// Those of an entry that [is exact](Self::is_exact).
    pub(crate) fn totals(&self, i: usize) -> Totals<Total> {
        let mut sums = [Total::ZERO; MAX_TOTALS];
        for (array, totals) in self.sums.iter().enumerate() {
            if i < totals.len() {
                totals.add_into(i, &mut sums[array % MAX_TOTALS]);
            }
        }
        let count = self.count(i);
        Totals { sums, count }
    }
}

impl Rows<'_> {
    /// The totals of all entries, in parts.
    pub(crate) fn gather(&self, needs: Needs) -> Result<Vec<Part>, Failure> {
        let (len, all) = (self.keys.len(), 0..self.keys.groups);
        let grids = Default::default();
        let gather = |groups: Range<usize>, claims: Claims<'_>| {
            let mut part =
                Part::zeros(self, self.entries_of(&groups), needs).ok_or(Failure::Memory)?;
            let mut factors = Factors::default();
            for rows in claims.take_while(|_| !self.request.is_stopped()) {
                if !self.read(rows, groups.clone(), &mut |terms| {
                    part.add(self, &terms, &mut factors, &grids)
                }) {
                    return Err(Failure::Key);
                }
            }
            Ok(part)
        };
        let mut parts = Vec::new();
        if let Some(chunk) = self.rows_a_chunk() {
            let bytes = TERM_BYTES.saturating_mul(chunk.saturating_mul(self.width.max(1)));
            let chunks = len / chunk;
            let Some(plan) = Plan::new(self.request.parallel, chunks, bytes) else {
                return Ok(alloc::vec![gather(all, &mut core::iter::once(0..len))?]);
            };
            // The last chunk takes the rows that are left over.
            let row = |at: usize| if at == chunks { len } else { at * chunk };
            plan.fold(
                |claims| {
                    gather(
                        all.clone(),
                        &mut claims.map(|at| row(at.start)..row(at.end)),
                    )
                },
                |part| match (parts.first_mut(), part) {
                    (Some(Ok::<Part, _>(whole)), Ok(part)) => whole.merge(&part),
                    (_, part) => parts.push(part),
                },
            );
        } else {
            parts = self.for_ranges(&|groups| gather(groups, &mut core::iter::once(0..len)));
        }
        parts.into_iter().collect()
    }

    /// The fewest rows for a thread that has a copy of the totals, unless ranges are better.
    fn rows_a_chunk(&self) -> Option<usize> {
        match Overrides::current().split {
            Split::Terms => return Some(1),
            Split::Outputs => return None,
            Split::Auto if !self.request.parallel => return None,
            Split::Auto => {}
        }
        let (len, threads) = (self.keys.len(), threads::available());
        let totals = self.entries().saturating_mul(self.recipe.len().max(1));
        let least = self.keys.groups.saturating_mul(ROWS_A_COPY).max(1);
        let copies = (MOST_COPIED / totals.max(1)).min(len / least);
        if self.width >= SHORT_ROW && copies < threads.min(self.keys.groups) {
            return None;
        }
        // There are never more threads than chunks.
        Some(match copies < threads {
            true => least.max(len / copies.max(2)),
            false => least,
        })
    }

    /// Splits the groups into a range for each thread, and calls `work` with each.
    pub(crate) fn for_ranges<R: Send>(&self, work: &(dyn Fn(Range<usize>) -> R + Sync)) -> Vec<R> {
        let work = |groups| with_default_float_env(|| work(groups));
        let bytes = TERM_BYTES.saturating_mul(self.terms());
        if !self.request.parallel || threads::is_short(2, bytes / 2) {
            return alloc::vec![work(0..self.keys.groups)];
        }
        let bounds =
            self.bounds(threads::available().min(MOST_RANGES * self.width.div_ceil(SHORT_ROW)));
        let count = bounds.len() - 1;
        let work = |claims: Claims<'_>| {
            Vec::from_iter(claims.flatten().map(|i| work(bounds[i]..bounds[i + 1])))
        };
        let Some(plan) = Plan::new(true, count, bytes / count) else {
            return work(&mut core::iter::once(0..count));
        };
        let mut results = Vec::new();
        plan.fold(work, |more| results.extend(more));
        results
    }

    /// The ends of at most `count` ranges of groups that have about as many rows each.
    fn bounds(&self, count: usize) -> Vec<usize> {
        let (len, groups) = (self.keys.len(), self.keys.groups);
        let (samples, mut keys) = ((64 * count).min(len), Vec::new());
        for i in 0..samples {
            // The second term keeps the samples out of step with any period in the keys.
            let (gap, mut buffer) = (len / samples, [0]);
            let at = i * gap + i.wrapping_mul(0x9e37_79b9) % gap;
            let key = self.keys.load(at, &mut buffer).0[0];
            keys.extend((key < groups as u64).then_some(key as usize));
        }
        keys.sort_unstable();
        let mut bounds = alloc::vec![0];
        bounds.extend((1..count).filter_map(|i| keys.get(i * keys.len() / count)));
        bounds.dedup();
        bounds.push(groups);
        bounds
    }

    /// Calls `work` with ranges of the entries of each part, counted from the part's first.
    pub(crate) fn for_entries(&self, parts: &[Part], work: &(dyn Fn(&Part, Range<usize>) + Sync)) {
        let work = |claims: Claims<'_>| {
            let ranges = claims.flat_map(|claim| threads::pieces(claim, 1 << 16));
            for range in ranges.take_while(|_| !self.request.is_stopped()) {
                for part in parts {
                    let Range { start, end } = part.entries;
                    let within = |at: usize| at.clamp(start, end) - start;
                    work(part, within(range.start)..within(range.end));
                }
            }
        };
        // Finishing an entry costs about as much as 8 terms.
        match Plan::new(self.request.parallel, self.entries(), 8 * TERM_BYTES) {
            Some(plan) => plan.fold(work, drop),
            None => with_default_float_env(|| work(&mut core::iter::once(0..self.entries()))),
        }
    }
}
