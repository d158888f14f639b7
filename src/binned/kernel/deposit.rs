//! The deposit loop: adding one block of terms to a binned state, in a single pass.
//!
//! All bit positions are cut into fixed *bins*, of 40 for `f64`, and a state has a *level* for each
//! of `fold` neighbouring bins. A level's *primary* starts at its bin's *offset*, a float so large
//! that its last bit is the bin's lowest. Adding a term to it rounds the term to that unit. The
//! primary's change is the term's *slice*, exactly, and what is left goes on to the next level.
//! Slices don't depend on what a primary already holds, so their totals are the same in any order.
//!
//! Which bins the levels have, the state's *index*, depends on the largest term. Finding that first
//! would mean reading the block twice. So the pass assumes that the index stays as it is, works
//! on private primaries, one for each lane and level, and checks the assumption as it goes:
//!
//! ```text
//! if the state is empty: start it at the index of the largest of a few terms
//! primary[k] = offset(index + k) in every lane, for each level k
//! for each vector x of terms:
//!     largest = max(largest, |x|)
//!     for each level k:
//!         old = primary[k]
//!         primary[k] = old + (x with its last bit set)    # the bit sends ties away from zero
//!         x += old - primary[k]                           # what the slice leaves
//!     now and then, and at the end:
//!         if largest is too large for the index, or a primary is NaN:
//!             refuse the block                            # the state has gained nothing
//! for each level k:
//!     state.level[k] += sum over the lanes of (primary[k] - offset)    # in integers
//! ```
//!
//! A guessed index is safe: it comes from a real term, so the state would have moved that far anyway.
//! `blocks` handles a refusal by moving the index and running the pass again. It also keeps a block
//! short enough that no primary leaves its binade, which would change the worth of its last bit.
//!
//! A block may be several columns of a matrix, which the pass reads one after another, in place.
//!
//! The fast path is the same loop with the cheaper step of `nudge`. That step is wrong for rare
//! terms, which the instructions that track `largest` also detect, and leave to the usual step.

use core::hint::black_box;
use core::iter::repeat_n;

use super::chunks::{Chunks, FAST_UNROLL, Sink, Source};
use super::nudge;
use super::prescan::Largest;
use super::terms::{Combine, LaneMap, Terms};
use crate::binned::state::{State, bins, steps};
use crate::float::{Float, MAX_LEVELS};
use crate::simd::{Kernel, Lanes};
use crate::view::Buffer;

/// The `LEVELS` of the kernel that takes any fold, and bin 0. The others are unrolled for one fold.
pub(super) const ANY_FOLD: usize = MAX_LEVELS;

/// The maximum is first checked after this many words, so that a pass that will be refused ends
/// early. Each later check comes after four times as many.
const FIRST_CHECK: usize = 256;

/// Each lane's own primaries.
pub(super) struct Primaries<'a, V, const LEVELS: usize> {
    levels: &'a mut [[V; 2]],
    /// The factors of each set for level 0, if any part is in bin 0.
    scales: Option<[[V; 2]; 2]>,
    largest: Largest<V>,
    one: V,
}

impl<V: Lanes, const LEVELS: usize> Sink<V> for Primaries<'_, V, LEVELS> {
    // With two levels, testing the terms costs as much as the nudge saves.
    const HAS_FAST_PATH: bool = V::FUSED && V::FAST_I16 && LEVELS > 2;

    #[inline(always)]
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]) {
        self.largest.take(terms);
        self.deposit::<N, false>(terms);
    }

    #[inline(always)]
    fn try_fast_path(&mut self, terms: [[V; 2]; FAST_UNROLL]) -> bool {
        let clear = self.largest.max_and_test(terms);
        if clear {
            self.deposit::<FAST_UNROLL, true>(terms);
        }
        clear
    }
}

impl<V: Lanes, const LEVELS: usize> Primaries<'_, V, LEVELS> {
    #[inline(always)]
    fn deposit<const N: usize, const NUDGED: bool>(&mut self, mut terms: [[V; 2]; N]) {
        let fold = self.levels.len();
        let mut first = 0;
        if const { LEVELS == ANY_FOLD }
            && let Some(scales) = self.scales
        {
            let [a, b] = &mut self.levels[0];
            for [x, y] in &mut terms {
                *x = step_scaled::<V, NUDGED>(a, *x, scales[0]);
                *y = step_scaled::<V, NUDGED>(b, *y, scales[1]);
            }
            first = 1;
        }
        // Level by level, so that neighbouring instructions don't wait for each other.
        for level in &mut self.levels[first..fold - 1] {
            deposit_level::<V, N, NUDGED>(level, &mut terms, self.one);
        }
        deposit_level::<V, N, NUDGED>(&mut self.levels[fold - 1], &mut terms, self.one);
    }
}

#[inline(always)]
fn deposit_level<V: Lanes, const N: usize, const NUDGED: bool>(
    level: &mut [V; 2],
    terms: &mut [[V; 2]; N],
    one: V,
) {
    let [mut a, mut b] = *level;
    for [x, y] in terms {
        *x = step::<V, NUDGED>(&mut a, *x, one);
        *y = step::<V, NUDGED>(&mut b, *y, one);
    }
    *level = [a, b];
}

#[inline(always)]
fn step<V: Lanes, const NUDGED: bool>(primary: &mut V, x: V, one: V) -> V {
    match NUDGED {
        true => nudge::deposit(primary, x),
        false => steps::deposit(primary, x, one),
    }
}

#[inline(always)]
fn step_scaled<V: Lanes, const NUDGED: bool>(primary: &mut V, x: V, scales: [V; 2]) -> V {
    match NUDGED {
        true => nudge::deposit_scaled(primary, x, scales),
        false => steps::deposit_scaled(primary, x, scales),
    }
}

impl<'a, R: Float, V: Lanes<Lane = R>, const LEVELS: usize> Primaries<'a, V, LEVELS> {
    /// Starts the levels at the offsets of each part's index.
    ///
    /// `one` is 1. If the caller hides that from the compiler, some subtractions become FMAs with
    /// it, which run beside the additions on other units of the CPU: more throughput, more latency.
    #[inline(always)]
    pub(super) fn new(
        levels: &'a mut [[V; 2]],
        map: LaneMap,
        [re, im]: [usize; 2],
        one: R,
    ) -> Self {
        for (k, level) in levels.iter_mut().enumerate() {
            *level = map.spread([bins::offset(re + k), bins::offset(im + k)]);
        }
        let mut scales = None;
        if const { LEVELS == ANY_FOLD } && (re == 0 || im == 0) {
            let (re, im) = (steps::scales(re), steps::scales(im));
            let (down, up) = (map.spread([re[0], im[0]]), map.spread([re[1], im[1]]));
            scales = Some([[down[0], up[0]], [down[1], up[1]]]);
        }
        Self {
            levels,
            scales,
            largest: Largest::new(map),
            one: V::splat(one),
        }
    }

    /// The largest magnitude in each part so far, with a NaN counted as Inf.
    #[inline(always)]
    fn largest(&self, map: LaneMap) -> [R; 2] {
        // The maximum may have lost a NaN, but then a primary p holds one. The exponent bits of
        // p − p are Inf in that lane, and zero in the others.
        let ([a, b], [p, q]) = (self.largest.sets, self.levels[0]);
        let exponent = V::splat_bits(R::EXPONENT);
        map.collect(
            Combine::Max,
            [
                a.max_abs(p.minus(p).and(exponent)),
                b.max_abs(q.minus(q).and(exponent)),
            ],
        )
    }

    #[inline(always)]
    pub(super) fn has_nan(&self) -> bool {
        let [a, b] = self.levels[0];
        !a.minus(a).or(b.minus(b)).all_below(V::splat(R::ONE))
    }

    /// Adds what the lanes hold to each part of a state that has these indices, or is skipped.
    #[inline(always)]
    pub(super) fn add_to<T: Terms<R>>(
        &self,
        words: &mut [R],
        terms: T,
        [re, im]: [usize; 2],
        skip: [bool; 2],
    ) {
        let (parts, signs) = (T::LANE_MAP.parts(), terms.signs::<V>());
        let fold = self.levels.len();
        for level in 0..fold {
            let offsets = [bins::offset(re + level), bins::offset(im + level)];
            let units = self.units(T::LANE_MAP, level, signs, offsets);
            for part in 0..parts {
                if !skip[part] {
                    State::part(&mut *words, fold, parts, part).add_units(level, units[part]);
                }
            }
        }
        for part in 0..parts {
            State::part(&mut *words, fold, parts, part).check_carries();
        }
    }

    /// What each part's lanes hold at a level above `offsets`, in units.
    #[inline(always)]
    fn units(
        &self,
        map: LaneMap,
        level: usize,
        signs: Option<[V; 2]>,
        offsets: [R; 2],
    ) -> [i64; 2] {
        let mut primaries = self.levels[level];
        if let Some(signs) = signs {
            let offsets = map.spread::<V>(offsets);
            for set in 0..2 {
                primaries[set] = primaries[set]
                    .minus(offsets[set])
                    .times(signs[set])
                    .plus(offsets[set]);
            }
        }
        // Within a binade a primary's bits count its units, so an integer sum is exact.
        let [re, im] = map.collect(Combine::AddBits, primaries);
        let lanes = (2 * V::LEN / map.parts()) as u64;
        let above = |sum: R, offset: R| {
            let spare = u64::BITS - R::BITS;
            (sum.bits().wrapping_sub(offset.bits().wrapping_mul(lanes)) << spare) as i64 >> spare
        };
        [above(re, offsets[0]), above(im, offsets[1])]
    }
}

/// Whether a pass must check its terms.
#[derive(Clone, Copy)]
pub(super) enum Guard<R> {
    /// Refuse the block if a part is exceptional, or a term doesn't fit or isn't below this.
    Below(R),
    /// The state has been updated for the block. Skip the parts that are exceptional.
    Prescanned,
}

impl<R: Float> Guard<R> {
    #[inline(always)]
    pub(super) fn finite() -> Self {
        Self::Below(R::with_bits(R::EXPONENT))
    }
}

/// For a refused block, the largest magnitude that was seen in each part, with a NaN as Inf.
pub(super) type Outcome<R> = Result<(), [R; 2]>;

/// `Deposit(words, fold, block, guard)` adds a block, `N` vectors a set at a time, or refuses it.
/// The block must not be empty, nor pass any lane's endurance.
///
/// A refused block leaves the state's terms as they were, though it may start an empty state.
pub(super) struct Deposit<'a, 'b, R, T, const LEVELS: usize, const N: usize>(
    pub(super) &'a mut [R],
    pub(super) usize,
    pub(super) &'a Source<'b, R, T>,
    pub(super) Guard<R>,
);

impl<R: Float, T: Terms<R>, const LEVELS: usize, const N: usize> Kernel<R>
    for Deposit<'_, '_, R, T, LEVELS, N>
{
    type Output = Outcome<R>;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> Outcome<R> {
        let (map, parts) = (T::LANE_MAP, T::LANE_MAP.parts());
        let Self(words, fold, block, guard) = self;
        let fold = if LEVELS == ANY_FOLD { fold } else { LEVELS };
        let words = &mut words[..2 * parts * fold];
        let mut padding = None;
        let mut chunks = Chunks::<V, T, N>::new(*block, &mut padding);

        let mut guess = [R::ZERO; 2];
        if words[0] == R::ZERO || words[parts - 1] == R::ZERO {
            let mut largest = Largest::new(map);
            chunks.sample(&mut largest);
            guess = largest.parts();
        }
        // A part that is skipped gets an ordinary index, and its lanes are thrown away.
        let (mut index, mut limit, mut skip) = ([1; 2], [u64::MAX; 2], [false; 2]);
        for part in 0..parts {
            let mut state = State::part(&mut *words, fold, parts, part);
            if state.is_empty() {
                index[part] = bins::index_of_term(guess[part]);
                state.start_levels(fold, index[part]);
            } else if state.has_levels() {
                index[part] = state.index();
            } else {
                skip[part] = true;
            }
            if let Guard::Below(ceiling) = guard {
                if skip[part] || (LEVELS != ANY_FOLD && index[part] == 0) {
                    return Err(guess);
                }
                limit[part] = bins::limit::<R>(index[part]).bits().min(ceiling.bits());
            }
        }

        // An array can live in registers. One for any fold would take long to clear.
        let (mut array, mut buffer);
        let zeros = [V::splat(R::ZERO); 2];
        let levels: &mut [_] = if const { LEVELS == ANY_FOLD } {
            buffer = Buffer::new();
            buffer.fill(&mut repeat_n(zeros, fold))
        } else {
            array = [zeros; LEVELS];
            &mut array
        };
        let mut lanes = Primaries::<V, LEVELS>::new(levels, map, index, black_box(R::ONE));
        let (mut until_check, mut column) = (FIRST_CHECK, 1);
        loop {
            let more = chunks.feed(until_check, &mut lanes);
            if !more && let Some(next) = block.column(column) {
                (chunks, column) = (Chunks::new(next, &mut padding), column + 1);
                continue;
            }
            let [re, im] = lanes.largest(map);
            if re.bits() >= limit[0] || im.bits() >= limit[parts - 1] {
                return Err([re, im]);
            }
            if !more {
                break;
            }
            until_check = until_check.saturating_mul(4);
        }

        lanes.add_to(words, block.terms, index, skip);
        Ok(())
    }
}
