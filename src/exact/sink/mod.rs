//! Where the totals go, and the ladder of passes that brings them there.
//!
//! Kernels only find totals. A [`Sink`] makes something of them: rounded [`Output`]s, the entries
//! of a table, or balls for other ranks. It is first offered a ball around each total, and says
//! whether that was enough. [`climb`] repeats this with ever slower passes, and last of all gives
//! the sink the exact totals of the outputs that are left.

mod output;
mod spreads;

use super::ball::Ball;
use super::request::{Statistic, Totals};
use super::total::Total;
use crate::float::Format;
pub(crate) use output::Output;
pub use output::{NumbersMut, Update};

/// An exact total costs about as much as this many outputs' share of a quick pass.
pub(crate) const EXACT_COST: usize = 12;

/// How tight a sink's balls must be. That tells a kernel which pass to begin with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wants {
    /// Enough to round a sum to `f32` or a narrower format.
    Single,
    /// Enough for most results.
    Double,
    /// As tight as a quick pass can make them, since there will be no second chance.
    Tight,
    /// Only exact ones are of use.
    Exact,
}

impl Wants {
    /// What it takes to round this result. `parts` are those of x and of y, or 0 without y.
    #[inline]
    pub(crate) fn to_round(statistic: Statistic, parts: (usize, usize), format: Format) -> Self {
        match format != Format::F64 && statistic.is_linear(parts.1 > 0) {
            true => Self::Single,
            false => Self::Double,
        }
    }
}

/// Outputs whose indices are evenly spaced.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) first: usize,
    pub(crate) stride: isize,
}

impl Run {
    #[inline(always)]
    pub(crate) fn new(first: usize, stride: isize) -> Self {
        Self { first, stride }
    }

    /// The index of its output number `i`.
    #[inline(always)]
    pub(crate) fn index(self, i: usize) -> usize {
        self.first.wrapping_add_signed(self.stride * i as isize)
    }
}

/// The balls of one total of a run of outputs, side by side as lanes read them.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    /// The highs, the lows and the radii.
    pub(crate) balls: [&'a [f64]; 3],
    /// The number of terms in each output. If it is empty, each has `count`.
    pub(crate) counts: &'a [u64],
    pub(crate) count: u64,
    /// Whether a high that is Inf or NaN is the IEEE sum of the terms that are, whatever its radius.
    /// That is so if the highs are plain sums, and nothing finite was large enough to overflow.
    pub(crate) trusts_specials: bool,
}

impl<'a> Strip<'a> {
    /// Balls of sums, which need no count.
    #[inline(always)]
    pub(crate) fn of(balls: [&'a [f64]; 3], trusts_specials: bool) -> Self {
        Self {
            balls,
            counts: &[],
            count: 0,
            trusts_specials,
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, i: usize) -> Totals<Ball> {
        let [high, low, radius] = [self.balls[0][i], self.balls[1][i], self.balls[2][i]];
        let is_special = self.trusts_specials && !high.is_finite();
        let ball = if is_special {
            Ball::exactly(high)
        } else {
            Ball { high, low, radius }
        };
        Totals {
            count: *self.counts.get(i).unwrap_or(&self.count),
            ..Totals::of(ball)
        }
    }
}

/// The totals of output `i`, of which each strip has one.
#[inline(always)]
fn totals_of(strips: &[Strip<'_>], i: usize) -> Totals<Ball> {
    let mut totals = strips[0].get(i);
    for (sum, strip) in totals.sums.iter_mut().zip(strips).skip(1) {
        *sum = strip.get(i).sums[0];
    }
    totals
}

/// What becomes of the outputs, each known by its row-major index. Threads may share it, but each
/// output stays with one of them, and is never offered again once it is finished.
pub(crate) trait Sink: Sync {
    fn wants(&self) -> Wants;

    /// Finishes an output if its balls allow that, and says whether they did.
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool;

    /// [`offer`] for a strip.
    fn quick_strip(&self, run: Run, strip: Strip<'_>, pending: &mut [bool]) -> usize {
        offer(
            pending,
            #[inline(always)]
            |i| self.quick(run.index(i), &strip.get(i)),
        )
    }

    /// The same with a strip for each total.
    fn quick_strips(&self, run: Run, strips: &[Strip<'_>], pending: &mut [bool]) -> usize {
        offer(
            pending,
            #[inline(always)]
            |i| self.quick(run.index(i), &totals_of(strips, i)),
        )
    }

    fn exact(&self, index: usize, totals: &Totals<Total>);

    /// Itself, if it only rounds results. Any totals that have the same results will then do.
    fn as_output(&self) -> Option<&Output<'_>> {
        None
    }
}

/// Calls `finishes` with the number of each output that is `pending`. Clears the flags of those
/// that it finishes, and counts the others.
#[inline(always)]
pub(crate) fn offer(pending: &mut [bool], finishes: impl Fn(usize) -> bool) -> usize {
    let mut left = 0;
    for (i, flag) in pending.iter_mut().enumerate() {
        *flag = *flag && !finishes(i);
        left += usize::from(*flag);
    }
    left
}

/// A rung of the ladder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    /// The kernel's quick pass of this number. Each is slower and tighter than the one before.
    Quick(usize),
    Exact,
}

/// The outputs of a tile that are not finished.
pub(crate) struct Pending<'a> {
    pub(crate) flags: &'a mut [bool],
    pub(crate) count: usize,
}

impl Pending<'_> {
    /// Their numbers in the tile.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.flags.len()).filter(|&i| self.flags[i])
    }
}

/// The one ladder. It finishes a tile that has an output for each flag, through a kernel's `pass`.
///
/// A quick pass redoes the whole tile, so the next is made only while many outputs are left. It
/// must update what is pending, or may leave it as it is. The exact pass takes just those that are left.
#[inline(always)]
pub(crate) fn climb(
    flags: &mut [bool],
    quick_passes: usize,
    mut pass: impl FnMut(Pass, &mut Pending<'_>),
) {
    flags.fill(true);
    let (count, few) = (flags.len(), flags.len() / EXACT_COST);
    let mut pending = Pending { flags, count };
    for rung in 0..quick_passes {
        if pending.count > few {
            pass(Pass::Quick(rung), &mut pending);
        }
    }
    if pending.count > 0 {
        pass(Pass::Exact, &mut pending);
    }
}
