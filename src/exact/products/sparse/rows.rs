//! A matrix in compressed rows times a dense one.
//!
//! ```text
//! for each strip of rows, and each column x of B:
//!     unless the operands are plain `f64`, gather the two factors of each entry
//!     sum each row roughly, in a lane of its own, and write those that this decides (`segments`)
//!     if any ball is unknown, look for Inf and NaN in the others
//!     sum what is left tightly: ties, zeros, and rows that cancel
//!     add up the terms of the last few exactly
//! ```
//!
//! Where a rule leaves many rows, the next strips begin with a slower one. A long row is a strip by itself, and is cut into segments. An update's old output is the first
//! term of its row, since a ball around A·x alone would be too wide to round a small b − A·x.

use core::iter::zip;
use core::ops::Range;

use super::factors::Factors;
use crate::exact::ball::Ball;
use crate::exact::products::real::{RealProduct, strip_words};
use crate::exact::quick::rules::Rule;
use crate::exact::quick::segments::{Products, Segments, WIDTH};
use crate::exact::request::Totals;
use crate::exact::sink::{Pass, Pending, Update, climb};
use crate::exact::total::Total;
use crate::simd::{Kernel, Lanes, dispatch_narrow, prefetch_far};
use crate::threads::pieces;
use crate::view::{Indices, Pattern, with_indices, with_scratch};
use crate::walk::Plane;

/// The most rows in a strip.
const ROWS: usize = 256;

/// The most entries that are taken at a time.
const ENTRIES: usize = 2048;

/// A row with more entries than this is long.
const SHORT: usize = 512;

/// Threads claim rows of about this many entries in all.
const CLAIM: usize = 1 << 14;

/// If a rule leaves more than one row in so many, the next strips begin with the next rule.
const FEW: usize = 24;

/// How many strips do, before the quickest is tried again.
const SLOW_STRIPS: u32 = 100;

/// The sink must overwrite its outputs. Any `update` is made here, from their `old` values.
pub(crate) fn multiply(
    product: &RealProduct<'_>,
    pattern: &Pattern<'_>,
    update: Update,
    old: Plane<'_>,
) {
    let [m, _, n] = product.shape;
    let entries = pattern.entries(0..m).len();
    let height = (CLAIM / (entries / m + 1)).max(1).next_multiple_of(WIDTH);
    let is_plain = Factors::are_plain(product, entries);
    // The exact pass gathers even from plain operands, a few entries at a time.
    let gathered = entries.min(if is_plain { SHORT } else { ENTRIES }) * product.pairs.len();
    let each_row = strip_words(m.min(ROWS));
    let lens = core::array::from_fn(|array| if array < 2 { gathered } else { each_row });
    let bytes = (64 * CLAIM.min(entries + m)).saturating_mul(n);
    product.share(m.div_ceil(height), bytes, &|claims| {
        with_scratch::<_, _, 12>(lens, |[a, x, olds, firsts, starts, chosen, balls @ ..]| {
            let [h, l, r, spare @ ..] = balls;
            let negates = update == Update::Subtract;
            let mut worker = Worker {
                factors: Factors::new(product, pattern, is_plain, [a, x]),
                old: (update != Update::Overwrite).then(|| old.negated(negates)),
                negates,
                starts: bytemuck::cast_slice_mut(starts),
                olds,
                chosen: bytemuck::cast_slice_mut(chosen),
                firsts,
                balls: [h, l, r],
                spare,
                is_uneven: false,
                first_rule: (Rule::Rough, 0),
            };
            claims.for_each(|claim| worker.take(claim * height..m.min((claim + 1) * height)));
        });
    });
}

/// The pieces of a range of entries, which end early on a stop.
fn until_stopped<'a>(
    product: &'a RealProduct<'_>,
    entries: Range<usize>,
    len: usize,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_short = entries.len() <= CLAIM;
    pieces(entries, len).take_while(move |_| is_short || !product.is_stopped())
}

/// What one thread keeps from strip to strip.
struct Worker<'a> {
    factors: Factors<'a>,
    /// The old outputs of an update. For C − A·B they are negated, and so are the sums.
    old: Option<Plane<'a>>,
    negates: bool,
    /// Where the products of each row of the strip start, and then where the last row's end.
    starts: &'a mut [u32],
    /// Each row's old output, or 0.
    olds: &'a mut [f64],
    /// The starts and then the ends of the rows that are left, and their old outputs.
    chosen: &'a mut [u32],
    firsts: &'a mut [f64],
    balls: [&'a mut [f64]; 3],
    /// The balls of rows that were taken in another order, put back in their own.
    spare: [&'a mut [f64]; 3],
    /// Whether the strip's rows differ so much in length that they are worth sorting.
    is_uneven: bool,
    /// The rule that strips begin with, and for how many more.
    first_rule: (Rule, u32),
}

impl Worker<'_> {
    /// Finishes these rows.
    fn take(&mut self, mut rows: Range<usize>) {
        let (product, pattern) = (self.factors.product, self.factors.pattern);
        while !rows.is_empty() {
            let strip = rows.start..rows.start + self.plan(rows.clone());
            rows.start = strip.end;
            let is_short = pattern.entries(strip.clone()).len() <= ENTRIES;
            let goes_on = |j: &usize| (is_short && j % 256 < 255) || !product.is_stopped();
            for j in (0..product.shape[2]).take_while(goes_on) {
                self.run(strip.clone(), j);
            }
        }
    }

    /// How many of these rows make the next strip: one that is long, or else as many short ones
    /// as have no more than `ENTRIES` entries together, in whole vectors. It finds their starts.
    fn plan(&mut self, rows: Range<usize>) -> usize {
        let (pattern, pairs) = (self.factors.pattern, self.factors.product.pairs.len());
        let fits = |len| pattern.entries(rows.start..rows.start + len).len() <= ENTRIES;
        let mut len = rows.len().min(ROWS);
        while len > 1 && !fits(len) {
            len = (len * 3 / 4 / WIDTH * WIDTH).max(len / 2);
        }
        let starts = &mut self.starts[..=len];
        let pointers = pattern.pointers.slice(rows.start..rows.start + len + 1);
        let (longest, short) = (
            dispatch_narrow(Starts {
                pointers,
                pairs,
                starts,
            }),
            (SHORT * pairs) as u32,
        );
        if longest > short {
            let is_short = |ends: &&[u32]| ends[1].wrapping_sub(ends[0]) <= short;
            len = starts.windows(2).take_while(is_short).count().max(1);
        }
        self.is_uneven = len > 2 * WIDTH && longest as usize * len > 2 * starts[len] as usize;
        if self.is_uneven {
            // The CPU can't foresee the indices of rows that are taken out of order.
            let next = pattern.entries(rows.start..rows.start + len).end;
            with_indices!(pattern.indices, |all| {
                let bytes = size_of_val(&all[next..all.len().min(next + starts[len] as usize)]);
                (0..bytes)
                    .step_by(64)
                    .for_each(|at| prefetch_far(&all[next..], at));
            });
        }
        let end = starts[len];
        self.starts[len..=len.next_multiple_of(WIDTH)].fill(end);
        len
    }

    fn run(&mut self, rows: Range<usize>, j: usize) {
        if let Some(old) = &self.old {
            old.load([rows.start, j], &mut self.olds[..rows.len()]);
        }
        let flags = &mut [true; ROWS][..rows.len()];
        // Each rule takes just the rows that are left, so it is worth trying however few those are.
        climb(flags, 1, |pass, pending| match pass {
            Pass::Quick(_) => {
                let first = self.first_rule.0;
                let is_unknown = self.offer(first, rows.clone(), j, pending);
                self.first_rule = match self.first_rule {
                    (rule, _)
                        if rule != Rule::Tight
                            && !is_unknown
                            && pending.count > (rows.len() / FEW).max(1) =>
                    {
                        (
                            if rule == Rule::Rough {
                                Rule::Counted
                            } else {
                                Rule::Tight
                            },
                            SLOW_STRIPS,
                        )
                    }
                    (_, 0) => (Rule::Rough, 0),
                    (rule, strips) => (rule, strips - 1),
                };
                if is_unknown {
                    self.offer(Rule::Specials, rows.clone(), j, pending);
                }
                if first != Rule::Tight && pending.count > 0 {
                    self.offer(Rule::Tight, rows.clone(), j, pending);
                }
            }
            Pass::Exact => (pending.iter()).for_each(|i| self.finish([rows.start + i, j], i)),
        });
    }

    /// Offers the ball that a rule gives each row that is pending. Says whether any was unknown.
    fn offer(
        &mut self,
        rule: Rule,
        rows: Range<usize>,
        j: usize,
        pending: &mut Pending<'_>,
    ) -> bool {
        let (product, entries) = (
            self.factors.product,
            self.factors.pattern.entries(rows.clone()),
        );
        let offer_one = |pending: &mut Pending<'_>, i: usize, ball: Ball| {
            let index = product.index([rows.start + i, j]);
            let means_nothing = rule == Rule::Specials && ball.high.is_finite();
            if !means_nothing && product.sink.quick(index, &Totals::of(ball)) {
                (pending.flags[i], pending.count) = (false, pending.count - 1);
            }
        };
        if rows.len() == 1 && entries.len() > SHORT {
            let ball = self.enclose_long(rule, entries, j);
            offer_one(pending, 0, ball);
            return !ball.is_known();
        }
        let (count, mut numbers) = (pending.count, [0; ROWS + 1]);
        let len = count.next_multiple_of(WIDTH);
        let is_strip = count == rows.len() && rule != Rule::Specials;
        let (starts, ends, firsts) = if is_strip && !self.is_uneven {
            (&self.starts[..len], &self.starts[1..=len], &*self.olds)
        } else {
            match is_strip {
                true => sort_by_length(&self.starts[..=count], &mut numbers),
                false => list(pending.flags, &mut numbers),
            }
            // The spare lanes repeat the last row.
            let last = numbers[count - 1];
            numbers[count..len].fill(last);
            let (starts, ends) = self.chosen[..2 * len].split_at_mut(len);
            for (at, i) in numbers[..len].iter().map(|&i| usize::from(i)).enumerate() {
                (starts[at], ends[at]) = (self.starts[i], self.starts[i + 1]);
                self.firsts[at] = self.olds[i];
            }
            (&*starts, &*ends, &*self.firsts)
        };
        let segments = Segments {
            products: self.factors.products(entries, j),
            starts,
            ends,
            firsts,
            negates: self.negates,
            balls: self.balls.each_mut().map(|words| &mut **words),
        };
        segments.enclose(rule);
        let (numbers, [highs, lows, radii]) = (&numbers[..count], &self.balls);
        if !is_strip {
            for (at, &i) in numbers.iter().enumerate() {
                offer_one(pending, i.into(), Ball::new(highs[at], lows[at], radii[at]));
            }
        } else if self.is_uneven {
            for (into, from) in zip(&mut self.spare, &self.balls) {
                zip(numbers, &**from).for_each(|(&i, &word)| into[usize::from(i)] = word);
            }
            pending.count = product.offer([rows.start, j], (&self.spare, false), pending.flags);
        } else {
            pending.count = product.offer([rows.start, j], (&self.balls, false), pending.flags);
        }
        pending.count > 0
            && !radii[..count]
                .iter()
                .fold(true, |all, radius| all & radius.is_finite())
    }

    /// The ball of one row, from a vector of segments of each of its pieces.
    fn enclose_long(&mut self, rule: Rule, entries: Range<usize>, j: usize) -> Ball {
        let (mut sum, mut firsts) = (Ball::ZERO, [0.0; WIDTH]);
        firsts[0] = self.olds[0];
        for entries in until_stopped(self.factors.product, entries, ENTRIES) {
            let (products, mut balls) = (self.factors.products(entries, j), [[0.0; WIDTH]; 3]);
            let cuts: [_; WIDTH + 1] =
                core::array::from_fn(|i| (products.a.len() * i / WIDTH) as u32);
            let segments = Segments {
                products,
                starts: &cuts[..WIDTH],
                ends: &cuts[1..],
                firsts: &core::mem::take(&mut firsts),
                negates: self.negates,
                balls: balls.each_mut().map(|words| &mut words[..]),
            };
            segments.enclose(rule);
            let ball = |i: usize| Ball::new(balls[0][i], balls[1][i], balls[2][i]);
            sum = (0..WIDTH).map(ball).fold(sum, Ball::plus);
        }
        sum
    }

    /// The exact pass for output (i, j), whose row has this number in the strip.
    fn finish(&mut self, [i, j]: [usize; 2], number: usize) {
        let (product, mut total) = (self.factors.product, Total::ZERO);
        let len = if self.factors.is_plain {
            SHORT
        } else {
            ENTRIES
        };
        for entries in until_stopped(product, self.factors.pattern.entries(i..i + 1), len) {
            let Products { a, x, .. } = self.factors.gather(entries, j);
            total.add_all(a, Some(x));
        }
        total.add(self.olds[number]);
        if self.negates {
            let sum = core::mem::take(&mut total);
            total.merge(&sum, true);
        }
        product.finish([i, j], total);
    }
}

/// Writes where the products of rows start, and gives the most that one has.
struct Starts<'a> {
    pointers: Indices<'a>,
    /// The products of an entry: 1 or 2.
    pairs: usize,
    starts: &'a mut [u32],
}

impl Kernel<f64> for Starts<'_> {
    type Output = u32;

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> u32 {
        let (starts, shift, mut longest) = (self.starts, self.pairs as u32 - 1, 0);
        with_indices!(self.pointers, |pointers| {
            let first = pointers[0];
            for (start, pointer) in zip(&mut *starts, pointers) {
                *start = (pointer.wrapping_sub(first) as u32) << shift;
            }
        });
        for (start, end) in zip(&*starts, &starts[1..]) {
            longest = end.wrapping_sub(*start).max(longest);
        }
        longest
    }
}

/// Writes the numbers of the flags that are set.
fn list(flags: &[bool], numbers: &mut [u8; ROWS + 1]) {
    let mut at = 0;
    for (i, &flag) in flags.iter().enumerate() {
        (numbers[at], at) = (i as u8, at + usize::from(flag));
    }
}

/// Writes the numbers of short rows with these starts, roughly from the shortest to the longest.
/// The lanes of a vector then end together.
fn sort_by_length(starts: &[u32], numbers: &mut [u8; ROWS + 1]) {
    let class = |ends: &[u32]| {
        (ends[1] - ends[0])
            .min(30 + (ends[1] - ends[0]) / 8)
            .min(63) as usize
    };
    let mut places = [0u16; 64];
    starts.windows(2).for_each(|ends| places[class(ends)] += 1);
    places.iter_mut().fold(0, |before, place| {
        before + core::mem::replace(place, before)
    });
    for (i, ends) in starts.windows(2).enumerate() {
        numbers[usize::from(places[class(ends)])] = i as u8;
        places[class(ends)] += 1;
    }
}
