//! The kernels of sparse rows: the sums of consecutive runs of products.
//!
//! Rows are short and uneven, so the quick kernel ignores them until the end. It cuts every product
//! into two slices on one grid, which are integers, and takes running sums of those. A row's total
//! is then the difference of two running sums:
//!
//! ```text
//! offset = 6 * (a guessed bound on the sum of all |a * x|)
//! for each entry:
//!     upper = fma(a, x, offset);  lower = fma(a, x, offset - upper) + a smaller offset
//!     sums[entry + 1] = sums[entry] + (the bits of each)
//! if the guess was too low, or much too high: do that once more with the right bound
//! for each row:  high, low = sums[end] - sums[start] - (an offset's bits for each entry), as floats
//! ```

use core::ops::Range;

use super::lanes::{LANES, LaneBalls, split_product, unit_of};
use super::split::{limit_of, magnitude};
use super::tile::level_ratio;
use crate::exact::ball::Ball;
use crate::float::Float;
use crate::simd::{Kernel, Lanes, prefetch};
use crate::view::{Pattern, with_indices};
use crate::walk::Plane;

/// The most entries that are taken at a time. They stay in the first cache.
pub(crate) const ENTRIES: usize = 1024;

/// The exponents of the bounds for which nothing overflows, and the grid covers underflow.
const BOUNDS: [i32; 2] = [-800, 900];

/// A guess may be this many bits too high.
const HEADROOM: i32 = 4;

/// The factors of some consecutive entries, and the balls of the rows that they are in.
pub(crate) struct Segments<'a> {
    pub(crate) a: &'a [f64],
    pub(crate) x: &'a mut [f64],
    pub(crate) pattern: &'a Pattern<'a>,
    pub(crate) rows: Range<usize>,
    /// The number of the first entry.
    pub(crate) first: usize,
    pub(crate) balls: [&'a mut [f64]; 3],
}

/// What [`Slice`] keeps from call to call.
pub(crate) struct RunningSums<'a> {
    /// The bits of the running sums of both slices, from word `2 * LANES - 1` on.
    sums: [&'a mut [f64]; 2],
    /// The same at the start of each row, and at the end of the last.
    at_rows: [&'a mut [u64]; 2],
    /// The exponent of the next bound.
    guess: i32,
}

impl<'a> RunningSums<'a> {
    /// How many more words than entries the sums need.
    pub(crate) const SPARE: usize = 3 * LANES;

    pub(crate) fn new(sums: [&'a mut [f64]; 2], at_rows: [&'a mut [f64]; 2]) -> Self {
        Self {
            sums,
            at_rows: at_rows.map(bytemuck::cast_slice_mut),
            guess: 0,
        }
    }
}

/// Adds each row's products to its ball, by slices.
pub(crate) struct Slice<'a, 's> {
    pub(crate) segments: Segments<'a>,
    /// The vector that the elements of x are to be gathered from, unless they have been.
    pub(crate) source: Option<&'a [f64]>,
    /// Whether these are all the rows' terms, so that the balls are to be overwritten.
    pub(crate) is_whole: bool,
    /// All the values. Those that come next are fetched meanwhile.
    pub(crate) values: &'a Plane<'a>,
    pub(crate) sums: &'a mut RunningSums<'s>,
}

impl Kernel<f64> for Slice<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let Segments { a, x, rows, .. } = self.segments;
        let (pattern, first, len) = (self.segments.pattern, self.segments.first, rows.len());
        let ([upper, lower], guess) = (&mut self.sums.sums, &mut self.sums.guess);
        let [highs, lows, radii] = self.segments.balls;
        let (highs, lows, radii) = (&mut highs[..len], &mut lows[..len], &mut radii[..len]);
        let (upper, lower, values) = (&mut **upper, &mut **lower, *self.values);
        let offsets = loop {
            let bound = 6.0 * f64::pow2(*guess);
            let offsets = [bound, bound * level_ratio(ENTRIES)];
            let sums = [&mut *upper, &mut *lower];
            let total = match self.source {
                Some(source) => with_indices!(pattern.indices, |all| {
                    let indices = &all[first..][..a.len()];
                    accumulate::<V, _>(
                        a,
                        indices,
                        offsets,
                        sums,
                        &mut *x,
                        #[inline(always)]
                        |at, indices| {
                            values.prefetch(first + a.len() + at);
                            prefetch(indices, a.len() * size_of_val(&indices[0]));
                        },
                        #[inline(always)]
                        |index| source[index as usize],
                    )
                }),
                None => accumulate::<V, _>(
                    a,
                    x,
                    offsets,
                    sums,
                    &mut [],
                    #[inline(always)]
                    |_, _| {},
                    #[inline(always)]
                    |x| x,
                ),
            };
            let needed = limit_of(total).max(BOUNDS[0]);
            if needed > BOUNDS[1] {
                highs.fill(0.0);
                lows.fill(0.0);
                return radii.fill(f64::INFINITY);
            }
            if (needed..=needed + HEADROOM).contains(guess) {
                break offsets;
            }
            *guess = needed + HEADROOM / 2;
        };

        let unit = f64::pow2(*guess - 50) * level_ratio(ENTRIES);
        let lost = if are_multiples(a, x, unit) { 0.0 } else { unit };
        let upper = &upper[2 * LANES - 1..][..=a.len()];
        let lower = &lower[2 * LANES - 1..][..=a.len()];
        let [uppers, lowers] = &mut self.sums.at_rows;
        let uppers = &mut uppers[..len + 1];
        let lowers = &mut lowers[..len + 1];
        let base = pattern.base + first;
        let total = |offset: f64, [before, after]: [u64; 2], count: u32| {
            // The lower half of an offset's bits is zero.
            let others = (u64::from(count) * (offset.bits() >> 32)) << 32;
            let slices = after.wrapping_sub(before).wrapping_sub(others);
            f64::with_bits(offset.bits().wrapping_add(slices)) - offset
        };
        with_indices!(pattern.pointers, |pointers| {
            let pointers = &pointers[rows.start..][..len + 1];
            let start = |i: usize| (pointers[i] as usize).saturating_sub(base).min(a.len());
            if self.is_whole {
                for i in 0..len + 1 {
                    let start = pointers[i] as usize - base;
                    (uppers[i], lowers[i]) = (upper[start].bits(), lower[start].bits());
                }
                for i in 0..len {
                    let count = (pointers[i + 1] - pointers[i]) as u32;
                    highs[i] = total(offsets[0], [uppers[i], uppers[i + 1]], count);
                    lows[i] = total(offsets[1], [lowers[i], lowers[i + 1]], count);
                    radii[i] = f64::from(count as i32) * lost;
                }
                return;
            }
            for i in 0..len {
                let ends = [start(i), start(i + 1)];
                let count = (ends[1] - ends[0]) as u32;
                let total =
                    |offset, sums: &[f64]| total(offset, ends.map(|at| sums[at].bits()), count);
                let radius = f64::from(count) * lost;
                let part = Ball::new(total(offsets[0], upper), total(offsets[1], lower), radius);
                let ball = part.plus(Ball::new(highs[i], lows[i], radii[i]));
                (highs[i], lows[i], radii[i]) = (ball.high, ball.low, ball.radius);
            }
        });
    }
}

/// Writes the running sums of the slices of each a·x, where x is the `element` for its key, and
/// returns the sum of all |a·x|. As many of the x as fit go in `xs`.
#[inline(always)]
fn accumulate<V: Lanes<Lane = f64>, K: Copy>(
    a: &[f64],
    keys: &[K],
    offsets: [f64; 2],
    [uppers, lowers]: [&mut [f64]; 2],
    xs: &mut [f64],
    fetch: impl Fn(usize, &[K]),
    element: impl Fn(K) -> f64,
) -> f64 {
    let zero = V::splat(0.0);
    let mut stages = Stages {
        // If the compiler sees the masks, it makes slower shuffles of them.
        masks: core::hint::black_box(&MASKS),
        offsets,
        factors: [zero; 2],
        slices: [zero; 2],
        before: [zero; 2],
        total: zero,
    };
    let uppers = &mut uppers[2 * (LANES - V::LEN)..];
    let lowers = &mut lowers[2 * (LANES - V::LEN)..];
    let whole = a.len() / V::LEN * V::LEN;
    let (keys, xs_len) = (&keys[..a.len()], xs.len().min(a.len()));
    let sums = uppers
        .chunks_exact_mut(V::LEN)
        .zip(lowers.chunks_exact_mut(V::LEN));
    for (i, ((a, keys), (uppers, lowers))) in
        (a.chunks_exact(V::LEN).zip(keys.chunks_exact(V::LEN)))
            .zip(sums)
            .enumerate()
    {
        fetch(i * V::LEN, keys);
        let mut lanes = [0.0; LANES];
        for lane in 0..V::LEN {
            lanes[lane] = element(keys[lane]);
        }
        let x = V::load(&lanes);
        if let Some(xs) = xs.get_mut(i * V::LEN..(i + 1) * V::LEN) {
            x.store(xs);
        }
        stages.step([V::load(a), x], uppers, lowers);
    }
    let mut lanes = [0.0; LANES];
    lanes
        .iter_mut()
        .zip(&keys[whole..])
        .for_each(|(lane, &key)| *lane = element(key));
    xs[whole.min(xs_len)..xs_len]
        .iter_mut()
        .zip(lanes)
        .for_each(|(slot, x)| *slot = x);
    let mut factors = [V::load_partial(&a[whole..]), V::load(&lanes)];
    for at in [whole, whole + V::LEN, whole + 2 * V::LEN] {
        stages.step(
            core::mem::replace(&mut factors, [zero; 2]),
            &mut uppers[at..],
            &mut lowers[at..],
        );
    }
    stages.total.to_array()[..V::LEN].iter().sum()
}

/// Each vector is gathered in one step, sliced in the next and summed in a third. Done at once,
/// those make a chain so long that the CPU can't overlap enough of them.
struct Stages<V> {
    masks: &'static Masks,
    offsets: [f64; 2],
    factors: [V; 2],
    slices: [V; 2],
    before: [V; 2],
    total: V,
}

impl<V: Lanes<Lane = f64>> Stages<V> {
    /// Takes new factors, and writes the running sums of those of two steps ago.
    #[inline(always)]
    fn step(&mut self, factors: [V; 2], uppers: &mut [f64], lowers: &mut [f64]) {
        running_sums(self.slices[0], &mut self.before[0], self.masks).store(uppers);
        running_sums(self.slices[1], &mut self.before[1], self.masks).store(lowers);
        let ([a, x], [offset, small_offset]) = (self.factors, self.offsets);
        let upper = a.times_plus(x, V::splat(offset));
        let mut left = a.times_plus(x, V::splat(offset).minus(upper));
        if !V::FUSED {
            // The error is NaN for a factor near overflow, which the total must show.
            let error = split_product(a, x).1;
            (left, self.total) = (left.plus(error), self.total.plus(magnitude(error)));
        }
        self.slices = [upper, left.plus(V::splat(small_offset))];
        (self.total, self.factors) = (self.total.plus(magnitude(a.times(x))), factors);
    }
}

type Masks = [[f64; LANES]; 3];

/// For groups of 1, 2 and 4 lanes: all ones in the second of each two.
static MASKS: Masks = {
    let (o, i) = (0.0, f64::from_bits(u64::MAX));
    [
        [o, i, o, i, o, i, o, i],
        [o, o, i, i, o, o, i, i],
        [o, o, o, o, i, i, i, i],
    ]
};

/// The running sums of the integers in the lanes, after those `before`, which then include them.
#[inline(always)]
fn running_sums<V: Lanes<Lane = f64>>(mut sums: V, before: &mut V, masks: &Masks) -> V {
    // Each step merges neighbouring groups of lanes, and adds the first's total to the second.
    let mut totals = sums;
    for (step, is_second) in masks.iter().enumerate() {
        if 1 << step < V::LEN {
            let other = totals.swap(1 << step);
            (sums, totals) = (
                sums.add_bits(other.and(V::load(is_second))),
                totals.add_bits(other),
            );
        }
    }
    sums = sums.add_bits(*before);
    *before = before.add_bits(totals);
    sums
}

/// Whether all the products are sure to be multiples of `unit`, so that slicing lost nothing. For
/// most data the first chunk shows that they are not.
#[inline(always)]
fn are_multiples(a: &[f64], x: &[f64], unit: f64) -> bool {
    for (a, x) in a.chunks(32).zip(x.chunks(32)) {
        let mut others = 0;
        for (&a, &x) in a.iter().zip(x) {
            others += u64::from(unit_of(a) * unit_of(x) < unit);
        }
        if others > 0 {
            return false;
        }
    }
    true
}

/// Adds each row's products to its ball, with one row in each lane, and measures what is lost.
pub(crate) struct Measure<'a>(pub(crate) Segments<'a>);

impl Kernel<f64> for Measure<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let Segments { a, x, rows, .. } = self.0;
        let (pattern, first, mut balls) = (self.0.pattern, self.0.first, self.0.balls);
        let x = &x[..a.len()];
        for at in (0..rows.len()).step_by(V::LEN) {
            let mut starts = [0; LANES + 1];
            for (lane, start) in starts[..=V::LEN].iter_mut().enumerate() {
                let pointer = pattern.pointers.get(rows.end.min(rows.start + at + lane));
                *start = pointer.saturating_sub(pattern.base + first).min(a.len());
            }
            let longest = (0..V::LEN).fold(0, |longest, lane| {
                (starts[lane + 1] - starts[lane]).max(longest)
            });
            let mut lanes = LaneBalls::<V>::load(&balls, at);
            for step in 0..longest {
                let mut factors = [[0.0; LANES]; 2];
                for lane in 0..V::LEN {
                    if starts[lane] + step < starts[lane + 1] {
                        (factors[0][lane], factors[1][lane]) =
                            (a[starts[lane] + step], x[starts[lane] + step]);
                    }
                }
                lanes.add(V::load(&factors[0]), V::load(&factors[1]));
            }
            lanes.store(&mut balls, at);
        }
    }
}
