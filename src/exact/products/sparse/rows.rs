//! A matrix in compressed rows times a dense one.
//!
//! ```text
//! for each strip of rows, and each column x of B:
//!     gather the two factors of each entry, whatever their formats
//!     slice their products on one grid, and write the rows that this decides (`segments`)
//!     if many are left, as when rows differ in scale: give each a measured ball of its own
//!     add up the terms of the last few exactly
//! ```

use core::ops::Range;

use crate::exact::products::real::{Pair, RealProduct, first_balls, strip_words};
use crate::exact::quick::lanes::LANES;
use crate::exact::quick::scan;
use crate::exact::quick::segments::{ENTRIES, Measure, RunningSums, Segments, Slice};
use crate::exact::sink::{Pass, climb};
use crate::exact::total::Total;
use crate::simd::dispatch;
use crate::threads::pieces;
use crate::view::{Pattern, with_indices, with_scratch};

/// The most rows in a strip.
const ROWS: usize = 256;

/// Threads claim rows of about this many entries in all.
const CLAIM: usize = 1 << 14;

/// The pieces of a range of entries, which end early on a stop.
fn until_stopped<'a>(
    product: &'a RealProduct<'_>,
    entries: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_short = entries.len() <= CLAIM;
    pieces(entries, ENTRIES).take_while(move |_| is_short || !product.is_stopped())
}

pub(crate) fn multiply(product: &RealProduct<'_>, pattern: &Pattern<'_>) {
    let [m, _, n] = product.shape;
    let entries = pattern.entries(0..m).len();
    let height = (CLAIM / (entries / m + 1)).max(1).next_multiple_of(LANES);
    let work = |worker: &mut Worker<'_>, claim: usize| {
        let (mut start, end) = (claim * height, m.min((claim + 1) * height));
        while start < end {
            let rows = start..start + strip_len(pattern, start..end);
            start = rows.end;
            let is_short = pattern.entries(rows.clone()).len() <= ENTRIES;
            for j in (0..n).take_while(|j| (is_short && j % 256 < 255) || !product.is_stopped()) {
                worker.run(rows.clone(), j);
            }
        }
    };
    // A strip's arrays also have room for the start of each row, and the end of the last.
    let each_entry = entries.min(ENTRIES) + RunningSums::SPARE;
    let each_row = strip_words(m.min(ROWS));
    let lens = core::array::from_fn(|array| if array < 4 { each_entry } else { each_row });
    let bytes = (64 * CLAIM.min(entries + m)).saturating_mul(n);
    product.share(m.div_ceil(height), bytes, &|claims| {
        with_scratch::<_, _, 9>(lens, |[a, x, upper, lower, uppers, lowers, balls @ ..]| {
            let sums = RunningSums::new([upper, lower], [uppers, lowers]);
            let mut worker = Worker {
                product,
                pattern,
                factors: [a, x],
                sums,
                balls,
            };
            claims.for_each(|claim| work(&mut worker, claim));
        });
    });
}

/// How many of these rows make the next strip: the most whole vectors of rows that have no more
/// than `ENTRIES` entries together, and at least one vector.
fn strip_len(pattern: &Pattern<'_>, rows: Range<usize>) -> usize {
    let (mut len, mut step) = (LANES, ROWS / 2);
    while step >= LANES {
        let end = rows.end.min(rows.start + len + step);
        let fits = pattern.entries(rows.start..end).len() <= ENTRIES;
        (len, step) = (len + usize::from(fits) * step, step / 2);
    }
    len.min(rows.len())
}

/// What one thread keeps from strip to strip.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    pattern: &'a Pattern<'a>,
    /// Space for the values, and for the elements of x that they meet.
    factors: [&'a mut [f64]; 2],
    sums: RunningSums<'a>,
    balls: [&'a mut [f64]; 3],
}

impl Worker<'_> {
    fn run(&mut self, rows: Range<usize>, j: usize) {
        let flags = &mut [true; ROWS][..rows.len()];
        climb(flags, 2, |pass, pending| match pass {
            Pass::Quick(rung) => {
                let trusts_specials = self.enclose(rows.clone(), j, rung == 1);
                let balls = (&self.balls, trusts_specials);
                pending.count = self.product.offer([rows.start, j], balls, pending.flags);
            }
            Pass::Exact => pending.iter().for_each(|i| self.finish(rows.start + i, j)),
        });
    }

    /// Finds the balls of these rows, by slices unless they are to be measured. Says whether
    /// their Infs and NaNs can be trusted.
    fn enclose(&mut self, rows: Range<usize>, j: usize, is_measured: bool) -> bool {
        let (product, pattern, len) = (self.product, self.pattern, rows.len());
        let (entries, mut has_huge) = (pattern.entries(rows.clone()), false);
        let is_whole = product.pairs.len() == 1 && (1..=ENTRIES).contains(&entries.len());
        if is_measured || !is_whole {
            first_balls(&mut self.balls, len)
                .into_iter()
                .for_each(|words| words.fill(0.0));
        }
        for pair in product.pairs {
            for entries in until_stopped(product, entries.clone()) {
                // The slicing kernel gathers for itself from a vector of `f64`.
                let source = pair.b.in_place().filter(|_| !is_measured);
                let source = source.map(|b| b.dense_column(j));
                let (a, x) = factors(pair, entries.clone(), &mut self.factors);
                if source.is_none() {
                    gather(pattern, pair, entries.clone(), j, x);
                }
                has_huge |= is_measured && (scan::has_huge(a) || scan::has_huge(x));
                let (rows, first) = (rows.clone(), entries.start);
                let balls = first_balls(&mut self.balls, len);
                let segments = Segments {
                    a,
                    x,
                    pattern,
                    rows,
                    first,
                    balls,
                };
                match is_measured {
                    true => dispatch(Measure(segments)),
                    false => dispatch(Slice {
                        segments,
                        source,
                        is_whole,
                        values: &pair.a,
                        sums: &mut self.sums,
                    }),
                }
            }
        }
        is_measured && !has_huge
    }

    /// The exact pass for output (i, j).
    fn finish(&mut self, i: usize, j: usize) {
        let (product, pattern, mut total) = (self.product, self.pattern, Total::ZERO);
        for pair in product.pairs {
            for entries in until_stopped(product, pattern.entries(i..i + 1)) {
                let (a, x) = factors(pair, entries.clone(), &mut self.factors);
                gather(pattern, pair, entries, j, x);
                total.add_all(a, Some(x));
            }
        }
        product.finish([i, j], total);
    }
}

/// The values of these entries, and space for the elements that they meet.
fn factors<'a>(
    pair: &Pair<'a>,
    entries: Range<usize>,
    [a, x]: &'a mut [&mut [f64]; 2],
) -> (&'a [f64], &'a mut [f64]) {
    let (a, x) = (&mut a[..entries.len()], &mut x[..entries.len()]);
    if let Some(values) = pair.a.in_place() {
        return (&values.dense_column(0)[entries], x);
    }
    pair.a.load([entries.start, 0], a);
    (a, x)
}

/// Copies the elements of column j of B that these entries meet.
#[inline(never)]
fn gather(pattern: &Pattern<'_>, pair: &Pair<'_>, entries: Range<usize>, j: usize, x: &mut [f64]) {
    with_indices!(pattern.indices, |indices| pair.b.specialised(
        #[inline(always)]
        |b| {
            for (slot, &index) in x.iter_mut().zip(&indices[entries.clone()]) {
                *slot = b.get(index as usize, j);
            }
        }
    ));
}
