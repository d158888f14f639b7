//! The passes over one tile of windows.

use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::Job;
use super::series::{STREAMS, Slider, infinite_sum};
use super::span::{Marks, Safe, Span, add_squares, centred};
use crate::exact::ball::{Ball, probe, two_sum};
use crate::exact::quick::moments::{Divide, Means, Root, Spread};
use crate::exact::quick::windows::{Balls, Layers, RangeSums, Ranges, Room};
use crate::exact::request::Statistic;
use crate::exact::sink::{Pass, Run, Sink, climb};
use crate::float::{Float, Format};
use crate::simd::{dispatch, widened};
use crate::walk::OUT;

/// The bits of a result that no pass has decided yet, and of one that only the exact pass can.
const OPEN: u64 = u64::MAX;
const UNSAFE: u64 = OPEN - 1;

/// The most centres that a variance is tried about.
const CENTRES: usize = 4;

/// An exact variance costs as much as so many of the exact totals that `climb` reckons with.
const EXACT_WEIGHT: usize = 4;

/// Looking for flat windows costs about as much as the exact pass for one output in so many.
const FLAT_SHARE: usize = 128;

/// What a thread keeps of one line from tile to tile.
#[derive(Default)]
pub(super) struct Sliders {
    core: Slider,
    window: Slider,
}

/// A thread's working memory.
#[derive(Default)]
pub(super) struct Tile {
    span: Span,
    /// The windows, as ranges of the span.
    ranges: Ranges,
    /// The highs are the windows' counts of terms.
    counts: Balls,
    /// The balls of each part's sums, and of the squares. The results' balls take their place.
    sums: [Balls; 2],
    squares: Balls,
    terms: [Layers; 2],
    scratch: Room,
    results: [Room; 2],
    /// Whether each result is known to round as the midpoint of its ball does.
    are_sharp: bool,
    flags: Vec<bool>,
    turns: Vec<[u16; 2]>,
}

impl Tile {
    /// Writes the outputs of a tile.
    pub(super) fn write(&mut self, job: &Job<'_>, outputs: Range<usize>, sliders: &mut Sliders) {
        let (reads, core) = job.lay_out(outputs.clone(), &mut self.ranges);
        sliders.core.slide(&job.series, core);
        let (core, has_squares) = (&sliders.core, job.ddof().is_some());
        let safe = Safe::new(has_squares);
        self.span.load(&job.series, reads, safe);
        self.count(core);
        self.settle(job, core);
        // The lanes need each n − ddof to be a short float.
        let ddof = job.ddof().unwrap_or(0.0) * 1024.0;
        let passes = match core.finite.count >> 39 == 0 && f64::from(ddof as i32) == ddof {
            true if has_squares => CENTRES,
            true => 1,
            false => 0,
        };
        let mut flags = core::mem::take(&mut self.flags);
        flags.resize(outputs.len(), true);
        let (mut centres, mut is_hopeless, mut is_put) = ([0.0; 2], false, false);
        let centres = &mut centres[..job.series.request.parts().0];
        climb(&mut flags, passes, |pass, pending| match pass {
            Pass::Quick(_) if is_hopeless => {}
            Pass::Quick(rung) => {
                let found = match has_squares {
                    true => (self.choose(centres, rung, safe))
                        .and_then(|()| self.spreads(job, core, centres, safe)),
                    false => self.sums(job, core, safe),
                };
                let before = pending.count;
                if found.is_some() {
                    let mut left = self.round(job, outputs.start);
                    let may_be_flat = has_squares && rung == 0 && core.finite.count == 0;
                    if may_be_flat && left > outputs.len() / FLAT_SHARE {
                        left -= self.decide_flat(job);
                    }
                    pending.count = EXACT_WEIGHT * left;
                }
                is_hopeless = found.is_none() || (rung > 0 && pending.count >= before);
            }
            Pass::Exact => {
                self.put(job, outputs.clone());
                is_put = true;
                pending.flags.fill(false);
                for results in &self.results[..job.parts()] {
                    zip(&mut *pending.flags, &results[..])
                        .for_each(|(f, x)| *f |= x.bits() >= UNSAFE);
                }
                let left = pending.iter().map(|i| outputs.start + i);
                for output in left {
                    let (slider, index) = (&mut sliders.window, job.index(output));
                    slider.slide(&job.series, job.window(output));
                    slider.totals(&job.series, |totals| job.out.exact(index, totals));
                }
            }
        });
        if !is_put {
            self.put(job, outputs);
        }
        self.flags = flags;
    }

    fn count(&mut self, core: &Slider) {
        let (ranges, common) = (&self.ranges, core.finite.count as f64);
        let [counts, ..] = self.counts.words(ranges.count);
        if !self.span.kept.is_empty() {
            let terms = &mut self.terms[0];
            terms.clear(Layers::padded(self.span.len));
            let [kept] = terms.push();
            widened(
                #[inline(always)]
                || self.span.write_kept(kept),
            );
            // Such small whole numbers take one round.
            dispatch(RangeSums {
                terms,
                common: &mut [common],
                ranges,
                scratch: &mut self.scratch,
                balls: &mut self.counts,
            });
        } else if let Some(width) = ranges.width {
            counts.fill(width as f64 + common);
        } else {
            for (count, (start, end)) in zip(counts, zip(&ranges.starts, &ranges.ends)) {
                *count = f64::from(end.wrapping_sub(*start)) + common;
            }
        }
    }

    /// Starts the results, with those that too few terms or an infinite one settle.
    fn settle(&mut self, job: &Job<'_>, core: &Slider) {
        let (count, least) = (self.ranges.count, job.least_count());
        let in_core = zip(0.., core.infinities.as_flattened());
        let in_core: Marks = in_core.map(|(i, &n)| Marks::from(n > 0) << (16 * i)).sum();
        let is_marked = !self.span.marks.is_empty() || in_core != 0;
        for (part, results) in self.results[..job.parts()].iter_mut().enumerate() {
            let (results, counts) = (results.first(count), &self.counts.0[0][..]);
            widened(
                #[inline(always)]
                || {
                    for (result, &count) in zip(&mut *results, counts) {
                        *result = if count < least {
                            f64::nan()
                        } else {
                            f64::with_bits(OPEN)
                        };
                    }
                },
            );
            let open = results.iter_mut().enumerate().take_while(|_| is_marked);
            for (i, result) in open.filter(|(_, result)| result.bits() == OPEN) {
                let ([start, end], marks) = (self.ranges.get(i), &self.span.marks);
                let marks = in_core | marks.get(end).map_or(0, |all| all - marks[start]);
                if marks == 0 {
                    continue;
                }
                let has = |kind: usize| (marks >> (16 * kind)) as u16 != 0;
                let special = |stream: usize| infinite_sum([has(2 * stream), has(2 * stream + 1)]);
                if job.ddof().is_some() && (special(0) != 0.0 || special(1) != 0.0) {
                    *result = f64::nan();
                } else if special(part) != 0.0 {
                    *result = special(part);
                } else if has(2 * STREAMS) {
                    *result = f64::with_bits(UNSAFE);
                }
            }
        }
    }

    /// Finds the balls of the sums or the means.
    fn sums(&mut self, job: &Job<'_>, core: &Slider, safe: Safe) -> Option<()> {
        self.are_sharp = true;
        for (part, balls) in self.sums[..job.parts()].iter_mut().enumerate() {
            let mut terms = &mut self.terms[0];
            match job.parts() {
                1 => terms = &mut self.span.streams,
                _ => self.span.deviations(job.streams_of(part), 0.0, terms),
            }
            self.are_sharp &= dispatch(RangeSums {
                terms,
                common: &mut safe.words(core.finite.sums[part].clone())?,
                ranges: &self.ranges,
                scratch: &mut self.scratch,
                balls,
            });
            if job.statistic == Statistic::Mean {
                let [counts, ..] = self.counts.words(self.ranges.count);
                self.are_sharp &= dispatch(Means(balls, counts));
            }
        }
        Some(())
    }

    /// A variance is the same about any centre, but less of it cancels about one that is near. The
    /// first is a guess, and each later one is the mean of a window that is still open.
    fn choose(&self, centres: &mut [f64], rung: usize, safe: Safe) -> Option<()> {
        let results = &self.results[0][..self.ranges.count];
        let open = (0..results.len()).filter(|&i| results[i].bits() == OPEN);
        let middle = match rung {
            0 => None,
            _ => Some(open.clone().nth(open.count() / 2)?),
        };
        for (part, centre) in centres.iter_mut().enumerate() {
            let next = middle.map_or_else(
                || self.span.level(part),
                |i| {
                    let mean = (self.sums[part].get(i)).over(Ball::exactly(self.counts.0[0][i]));
                    let mean = mean.plus(Ball::exactly(*centre));
                    mean.high + mean.low
                },
            );
            *centre = if safe.holds(next) { next } else { 0.0 };
        }
        Some(())
    }

    /// Finds the balls of the variances or their roots.
    fn spreads(&mut self, job: &Job<'_>, core: &Slider, centres: &[f64], safe: Safe) -> Option<()> {
        let (mut common_sums, mut common_squares) = centred(core, centres, safe)?;
        let ([terms, squares], ranges) = (&mut self.terms, &self.ranges);
        let mut add_up = |terms: &mut Layers, common: &mut [f64], balls: &mut Balls| {
            dispatch(RangeSums {
                terms,
                common,
                ranges,
                scratch: &mut self.scratch,
                balls,
            });
        };
        squares.clear(Layers::padded(self.span.len));
        for (part, &centre) in centres.iter().enumerate() {
            self.span.deviations(job.streams_of(part), centre, terms);
            add_squares(terms, squares);
            add_up(terms, &mut common_sums[part], &mut self.sums[part]);
        }
        add_up(squares, &mut common_squares, &mut self.squares);
        let ([counts, ..], balls) = (self.counts.words(ranges.count), &mut self.squares);
        dispatch(Spread {
            squares: balls,
            sums: &mut self.sums[..centres.len()],
            counts,
        });
        for ddof in [0.0, job.ddof()?] {
            dispatch(Divide {
                balls,
                counts,
                ddof,
            });
        }
        if matches!(job.statistic, Statistic::Std(_)) {
            dispatch(Root(balls, counts));
        }
        Some(())
    }

    /// Rounds the balls of the open results, and counts the results that are still undecided.
    fn round(&mut self, job: &Job<'_>, first: usize) -> usize {
        let mut left = 0;
        for (part, results) in self.results[..job.parts()].iter_mut().enumerate() {
            let balls = match job.ddof() {
                Some(_) => &mut self.squares,
                None => &mut self.sums[part],
            };
            let count = self.ranges.count;
            if probe::is_on() {
                for i in (0..count).filter(|&i| results[i].bits() == OPEN) {
                    (job.out.part(part)).is_probed(job.index(first + i), balls.get(i));
                }
                left += count;
                continue;
            }
            let (words, old) = (balls.words(count), &results[..count]);
            left += widened(
                #[inline(always)]
                || match (job.format, self.are_sharp) {
                    (Format::F64, true) => round_all(words, old, Format::F64, true),
                    (Format::F64, _) => round_all(words, old, Format::F64, false),
                    (Format::F32, true) => round_all(words, old, Format::F32, true),
                    (Format::F32, _) => round_all(words, old, Format::F32, false),
                    (format, _) => round_all(words, old, format, false),
                },
            );
            core::mem::swap(results, &mut balls.0[0]);
        }
        left
    }

    /// Decides two kinds of window whose balls can't be made exact, and counts them. If all the
    /// terms are equal the result is 0. And two terms' deviation, half their distance, is often a tie.
    fn decide_flat(&mut self, job: &Job<'_>) -> usize {
        let Span { streams, kept, .. } = &self.span;
        let (x, y) = (
            &streams.run(0)[..self.span.len],
            streams.run(job.series.streams() - 1),
        );
        // For each end: the end of the last term, and that of the last which differs from it.
        let (mut last, mut other, mut value) = (0, 0, [0; 2]);
        self.turns.clear();
        self.turns.push([0; 2]);
        self.turns.extend(zip(x, y).enumerate().map(|(at, (x, y))| {
            let (is_kept, next) = (
                kept.get(at) != Some(&0),
                [x + 0.0, y + 0.0].map(f64::to_bits),
            );
            let turns = is_kept & ((next[0] ^ value[0]) | (next[1] ^ value[1]) != 0);
            other = core::hint::select_unpredictable(turns, last, other);
            (last, value) = if is_kept {
                (at as u16 + 1, next)
            } else {
                (last, value)
            };
            [last, other]
        }));
        let takes_pairs = job.statistic == Statistic::Std(0.0) && job.series.streams() == 1;
        let mut decided = 0;
        for (i, result) in self.results[0]
            .first(self.ranges.count)
            .iter_mut()
            .enumerate()
        {
            if result.bits() != OPEN {
                continue;
            }
            let [start, end] = self.ranges.get(i);
            let [last, other] = self.turns[end].map(usize::from);
            if other <= start {
                *result = 0.0;
            } else if takes_pairs && self.counts.0[0][i] == 2.0 {
                let (high, low) = two_sum(0.5 * x[last - 1], -0.5 * x[other - 1]);
                let half = Ball::new(high, low, 0.0).round(job.format);
                *result = half.expect("an exact ball decides").abs();
            }
            decided += usize::from(result.bits() != OPEN);
        }
        decided
    }

    /// Stores the results. The exact pass overwrites those that are undecided.
    fn put(&self, job: &Job<'_>, outputs: Range<usize>) {
        let stride = job.outputs.axis(0).strides[OUT];
        for (part, results) in self.results[..job.parts()].iter().enumerate() {
            let (out, mut at) = (job.out.part(part), 0);
            for (first, len) in job.outputs.runs(outputs.clone()) {
                out.put(
                    Run::new(first[OUT] as usize, stride),
                    &results[at..at + len],
                );
                at += len;
            }
        }
    }
}

/// Writes the new results over the highs. Over the old ones it would be a masked store, which some
/// CPUs are slow at.
#[inline(always)]
fn round_all(balls: [&mut [f64]; 3], old: &[f64], format: Format, are_sharp: bool) -> usize {
    let ([highs, lows, radii], mut left) = (balls, 0u64);
    for ((high, &old), (&low, &radius)) in zip(zip(highs, old), zip(&*lows, &*radii)) {
        let rounded = Ball::new(*high, low, if are_sharp { 0.0 } else { radius }).round(format);
        let rounded = rounded.unwrap_or(f64::with_bits(OPEN));
        *high = if old.bits() == OPEN { rounded } else { old };
        left = left.wrapping_add(u64::from(high.bits() >= UNSAFE));
    }
    left as usize
}
