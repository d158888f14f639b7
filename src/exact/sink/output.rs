//! The sink that rounds each result and writes it to the caller's memory.

#![allow(unsafe_code)]

use core::iter::zip;

use super::spreads::Spreads;
use super::{Run, Sink, Strip, Wants, offer, totals_of};
use crate::exact::ball::{Ball, probe};
use crate::exact::request::Numbers;
use crate::exact::request::statistic::{Statistic, Sum, Totals};
use crate::exact::total::Total;
use crate::float::{Float, Format};
use crate::simd::{Kernel, Lanes, dispatch};
use crate::view::with_scratch;
use crate::walk::Plane;

/// Fewer outputs than this are quicker to round one by one.
const SHORTEST_STRIP: usize = 4;

/// What becomes of the old output. Unless it is overwritten, it is one more term of each sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Update {
    /// C ← A·B.
    #[default]
    Overwrite,
    /// C ← C + A·B.
    Add,
    /// C ← C − A·B.
    Subtract,
}

impl Update {
    /// A ball around the new output, given one around A·B.
    #[inline(always)]
    fn apply(self, product: Ball, old: f64, plus: impl Fn(Ball, Ball) -> Ball) -> Ball {
        let product = if self == Self::Subtract {
            product.negated()
        } else {
            product
        };
        plus(product, Ball::exactly(old))
    }
}

/// A matrix or a vector of numbers that can be written.
#[derive(Debug)]
pub struct NumbersMut<'a>(pub(crate) Numbers<'a>);

impl<'a> NumbersMut<'a> {
    /// # Safety
    ///
    /// The numbers must be writable and must not overlap, and nothing else may use them during
    /// `'a`. If they are to be overwritten, they need not be initialised.
    #[inline]
    #[must_use]
    pub unsafe fn new(numbers: Numbers<'a>) -> Self {
        Self(numbers)
    }
}

/// A vector or a matrix of results, and the formula that makes each from its totals. Its memory
/// is written through pointers, and is read only for an [`Update`].
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    /// The real parts, and any imaginary ones.
    planes: [Plane<'a>; 2],
    /// As [`Statistic::parts`] gives them.
    parts: usize,
    statistic: Statistic,
    weighted: bool,
    update: Update,
}

impl<'a> Output<'a> {
    /// A row-major array of results, for operands with so many parts.
    #[inline(always)]
    pub(crate) fn of_bytes(
        bytes: &'a mut [u8],
        statistic: Statistic,
        format: Format,
        (x_parts, y_parts): (usize, usize),
    ) -> Self {
        let parts = statistic.parts(x_parts, y_parts);
        // A count takes the place of an `f64`.
        let format = if parts == 0 { Format::F64 } else { format };
        Self {
            planes: Plane::of_bytes(bytes, format, parts == 2),
            parts,
            statistic,
            weighted: y_parts > 0,
            update: Update::Overwrite,
        }
    }

    /// The output of a matrix product, whose shape must have been checked.
    pub(crate) fn of_product(out: &'a mut NumbersMut<'_>, update: Update) -> Self {
        let parts = out.0.parts;
        Self {
            planes: [0, parts - 1].map(|part| Plane::new(out.0.operand(), part)),
            parts,
            statistic: Statistic::Dot,
            weighted: true,
            update,
        }
    }

    /// One part of each sum, as a real output of its own.
    pub(crate) fn part(&self, part: usize) -> Self {
        let planes = [self.planes[part]; 2];
        Self {
            planes,
            parts: 1,
            ..*self
        }
    }

    /// The same memory, for balls that hold the real results themselves.
    pub(crate) fn of_results(&self) -> Self {
        Self {
            statistic: Statistic::Sum,
            ..*self
        }
    }

    pub(crate) fn format(&self) -> Format {
        self.planes[0].format
    }

    /// One part of what the output holds, for a kernel that makes an update itself.
    pub(crate) fn plane(&self, part: usize) -> Plane<'a> {
        self.planes[part]
    }

    /// Whether neighbours in a column lie closer than neighbours in a row.
    pub(crate) fn leans_to_columns(&self) -> bool {
        self.planes[0].leans_to_columns()
    }

    #[inline(always)]
    fn place(&self, index: usize) -> [usize; 2] {
        match self.planes[0].shape[1] {
            1 => [index, 0],
            cols => [index / cols, index % cols],
        }
    }

    /// The real parts of a run as a column, if they are evenly spaced in memory.
    #[inline(always)]
    fn line(&self, run: Run, len: usize) -> Option<Plane<'a>> {
        let ([i, j], cols) = (self.place(run.first), self.planes[0].shape[1]);
        let step = match run.stride {
            rows if cols == 1 => [rows, 0],
            1 if j + len <= cols => [0, 1],
            stride if stride == cols as isize => [1, 0],
            _ => return None,
        };
        Some(self.planes[0].line([i, j], step, len))
    }

    /// Writes the results of a run of a real vector, which have been rounded.
    pub(crate) fn put(&self, run: Run, results: &[f64]) {
        let line = self.line(run, results.len()).expect("it is a vector");
        // SAFETY: the memory is the output's own, and each element is given to one thread.
        unsafe { line.store(results) };
    }

    /// Gives a ball to any test that is probing this thread, and says whether one is.
    #[inline(always)]
    pub(crate) fn is_probed(&self, index: usize, ball: Ball) -> bool {
        probe::is_on() && {
            let [i, j] = self.place(index);
            probe::record(Some((self.planes[0].address(i, j).addr(), ball)))
        }
    }

    /// Whether each result is one real total, rounded.
    #[inline(always)]
    fn is_real_sum(&self) -> bool {
        self.parts == 1 && self.statistic.is_linear(true)
    }

    /// [`Sink::quick`] for a [real sum](Self::is_real_sum). Short sums notice any more than this.
    #[inline(always)]
    fn quick_sum(&self, index: usize, mut ball: Ball) -> bool {
        let ([i, j], plane) = (self.place(index), &self.planes[0]);
        if self.update != Update::Overwrite {
            ball = self.update.apply(ball, plane.get(i, j), Ball::plus);
        }
        if self.is_probed(index, ball) {
            return false;
        }
        let rounded = Sum::round(ball, plane.format);
        // SAFETY: as in `put`.
        rounded.map(|x| unsafe { plane.set(i, j, x) }).is_some()
    }

    /// Overwrites an output if the totals decide it, and says whether they did.
    #[inline(always)]
    pub(crate) fn write<N: Sum>(&self, index: usize, totals: &Totals<N>) -> bool {
        let [i, j] = self.place(index);
        if self.parts == 0 {
            // SAFETY: as in `put`.
            unsafe { self.planes[0].set_integer(i, j, totals.count) };
        }
        // An update's exact pass needs both old parts, so neither is written until both are decided.
        let (mut results, format) = ([0.0; 2], self.planes[0].format);
        for (part, result) in results.iter_mut().enumerate().take(self.parts) {
            match self.statistic.finish(totals, part, self.weighted, format) {
                Some(x) => *result = x,
                None => return false,
            }
        }
        for (plane, x) in zip(&self.planes, results).take(self.parts) {
            // SAFETY: as in `put`.
            unsafe { plane.set(i, j, x) };
        }
        true
    }

    /// The old parts of an output.
    fn old(&self, index: usize) -> impl Iterator<Item = f64> {
        let [i, j] = self.place(index);
        self.planes[..self.parts]
            .iter()
            .map(move |plane| plane.get(i, j))
    }
}

impl Sink for Output<'_> {
    #[inline(always)]
    fn wants(&self) -> Wants {
        let parts = (self.parts, self.weighted.into());
        Wants::to_round(self.statistic, parts, self.planes[0].format)
    }

    #[inline(always)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        if self.is_real_sum() {
            return self.quick_sum(index, totals.sums[0]);
        }
        let (mut totals, mut updated) = (totals, None);
        if self.update != Update::Overwrite {
            let updated = updated.insert(*totals);
            for (sum, old) in zip(&mut updated.sums, self.old(index)) {
                *sum = self.update.apply(*sum, old, Ball::plus);
            }
            totals = updated;
        }
        self.write(index, totals)
    }

    #[inline(never)]
    fn quick_strip(&self, run: Run, strip: Strip<'_>, pending: &mut [bool]) -> usize {
        let (len, format) = (pending.len(), self.planes[0].format);
        let quick = |i| self.quick(run.index(i), &strip.get(i));
        let suits = self.parts == 1 && self.statistic.is_linear(self.weighted) && format.size() > 2;
        let suits = suits && len >= SHORTEST_STRIP && !probe::is_on();
        let Some(line) = suits.then(|| self.line(run, len)).flatten() else {
            return offer(pending, quick);
        };
        let (is_mean, update) = (self.statistic == Statistic::Mean, self.update);
        with_scratch([len], |[results]| {
            if update != Update::Overwrite {
                line.load([0, 0], results);
            }
            let is_decided = dispatch(Round {
                strip,
                results,
                format,
                is_mean,
                update,
            });
            let is_fresh = pending.iter().fold(true, |all, &one| all & one);
            // Storing them all is quickest. The undecided will be overwritten, unless the old value is needed.
            let stores_all = is_fresh && (is_decided || update == Update::Overwrite);
            // SAFETY: as in `put`.
            unsafe {
                if stores_all {
                    line.store(results);
                } else {
                    let decided = (0..len).filter(|&i| pending[i] && results[i].is_finite());
                    decided.for_each(|i| line.set(i, 0, results[i]));
                }
            }
            if is_decided {
                pending.fill(false);
                return 0;
            }
            // The lanes leave Inf and NaN, and a mean that is tiny or a tie, to the scalar code.
            offer(
                pending,
                #[inline(always)]
                |i| {
                    let old = || {
                        if update == Update::Overwrite {
                            0.0
                        } else {
                            line.get(i, 0)
                        }
                    };
                    results[i].is_finite()
                        || match is_mean {
                            true => quick(i),
                            false => {
                                !(strip.balls[0][i] + old()).is_finite()
                                    && self.quick_sum(run.index(i), strip.get(i).sums[0])
                            }
                        }
                },
            )
        })
    }

    #[inline(never)]
    fn quick_strips(&self, run: Run, strips: &[Strip<'_>], pending: &mut [bool]) -> usize {
        let (len, quick) = (pending.len(), |i| {
            self.quick(run.index(i), &totals_of(strips, i))
        });
        let suits = !self.weighted && len >= SHORTEST_STRIP;
        let Some(spreads) = Spreads::new(self.statistic, strips).filter(|_| suits) else {
            return match strips {
                &[strip] => self.quick_strip(run, strip, pending),
                _ => offer(pending, quick),
            };
        };
        let mut balls = spreads.balls(len);
        let strip = Strip::of(balls.words(len).map(|words| &words[..len]), false);
        let results = self.of_results();
        match results.quick_strip(run, strip, pending) {
            0 => 0,
            _ => offer(pending, |i| match spreads.is_ordinary(i) {
                // The lanes leave a result that overflows a narrow format.
                true => self.format() != Format::F64 && results.quick(run.index(i), &strip.get(i)),
                false => quick(i),
            }),
        }
    }

    fn as_output(&self) -> Option<&Output<'_>> {
        Some(self)
    }

    #[inline(never)]
    fn exact(&self, index: usize, totals: &Totals<Total>) {
        probe::count_exact_output();
        if self.update == Update::Overwrite {
            self.write(index, &totals.as_ref());
            return;
        }
        let mut updated = Totals::<Total>::default();
        for ((sum, product), old) in zip(zip(&mut updated.sums, &totals.sums), self.old(index)) {
            sum.merge(product, self.update == Update::Subtract);
            sum.add(old);
        }
        self.write(index, &updated.as_ref());
    }
}

/// Rounds a strip of finite sums or means to `f64` or `f32`. A result that is not finite means
/// nothing: its ball doesn't decide it, or holds Inf or NaN. Says whether there is none such.
struct Round<'a> {
    strip: Strip<'a>,
    /// For an update, these are at first the old outputs.
    results: &'a mut [f64],
    format: Format,
    is_mean: bool,
    update: Update,
}

impl Round<'_> {
    /// Gives `round` each ball, and what its result holds. The loop has no calls, so the compiler
    /// widens it to the instruction set's vectors.
    #[inline(always)]
    fn each(&mut self, round: impl Fn(Ball, f64) -> Option<f64>) -> bool {
        let ([highs, lows, radii], mut undecided) = (self.strip.balls, 0);
        for (result, ((&high, &low), &radius)) in
            zip(&mut *self.results, zip(zip(highs, lows), radii))
        {
            *result = round(Ball { high, low, radius }, *result).unwrap_or(f64::NAN);
            undecided += u64::from(!result.is_finite());
        }
        undecided == 0
    }

    /// A loop for each case, in which the format is a constant.
    #[inline(always)]
    fn to<R: Float>(mut self) -> bool {
        let (
            format,
            update,
            Strip {
                balls,
                counts,
                count,
                ..
            },
        ) = (Format::of::<R>(), self.update, self.strip);
        let is_exact = |radii: &[f64]| radii.iter().fold(0, |any, radius| any | radius.bits()) == 0;
        if self.is_mean {
            self.results.fill(count as f64);
            zip(&mut *self.results, counts).for_each(|(result, &count)| *result = count as f64);
            self.each(
                #[inline(always)]
                |ball, count| {
                    let mean = match format {
                        Format::F64 => ball.over(Ball::exactly(count)).round(format),
                        _ => ball.round_roughly(Ball::exactly(count), false, format),
                    };
                    mean.filter(|_| (count > 0.0) & (count < f64::pow2(53)))
                },
            )
        } else if update != Update::Overwrite {
            self.each(
                #[inline(always)]
                |ball, old| update.apply(ball, old, Ball::plus_finite).round(format),
            )
        } else if format == Format::F64 && balls[2][..self.results.len()].chunks(16).all(is_exact) {
            // Short sums are nearly always exact. Knowing that leaves one addition for each.
            self.each(
                #[inline(always)]
                |ball, _| {
                    Ball {
                        radius: 0.0,
                        ..ball
                    }
                    .round(format)
                },
            )
        } else {
            self.each(
                #[inline(always)]
                |ball, _| ball.round_quickly(format),
            ) || self.each(
                #[inline(always)]
                |ball, first| Some(first).filter(|x| x.is_finite()).or(ball.round(format)),
            )
        }
    }
}

impl Kernel<f64> for Round<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        match self.format {
            Format::F64 => self.to::<f64>(),
            _ => self.to::<f32>(),
        }
    }
}
