//! Depositing one block of terms in a single pass.
//!
//! Each lane has its own primaries, which start at the offsets of the state's present index. The
//! pass tracks the largest term as it goes. If that fits the index, the lanes' totals are added
//! to the state. If not, which is rare, nothing is added and the caller tries again.

use core::hint::black_box;
use core::iter::repeat_n;

use super::nudge;
use super::survey::Largest;
use super::sweep::{SHORT_CUT, Sink, Source, Turns};
use super::terms::{AddBits, Layout, Max, Terms};
use crate::float::{Float, MAX_LEVELS};
use crate::simd::{Kernel, Lanes};
use crate::state::{State, bins, steps};
use crate::view::Buffer;

/// The `LEVELS` of the kernel that takes any fold, and bin 0. The others are unrolled for one fold.
pub(super) const ANY: usize = MAX_LEVELS;

/// The maximum is first looked at after this many words, so that a doomed pass ends early, and
/// then ever more rarely.
const FIRST_STRETCH: usize = 256;

/// Each lane's own primaries.
pub(super) struct Primaries<'a, V, const LEVELS: usize> {
    levels: &'a mut [[V; 2]],
    /// The factors of each set for level 0, if any part is in bin 0.
    scales: Option<[[V; 2]; 2]>,
    largest: Largest<V>,
    one: V,
}

impl<V: Lanes, const LEVELS: usize> Sink<V> for Primaries<'_, V, LEVELS> {
    // With two levels, the screen costs as much as it saves.
    const HAS_SHORT_CUT: bool = V::SCREENS && LEVELS > 2;

    #[inline(always)]
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]) {
        self.largest.take(terms);
        self.deposit::<N, false>(terms);
    }

    #[inline(always)]
    fn try_take(&mut self, terms: [[V; 2]; SHORT_CUT]) -> bool {
        let clear = self.largest.screen(terms, nudge::hazard::<V::Lane>());
        if clear {
            self.deposit::<SHORT_CUT, true>(terms);
        }
        clear
    }
}

impl<V: Lanes, const LEVELS: usize> Primaries<'_, V, LEVELS> {
    #[inline(always)]
    fn deposit<const N: usize, const NUDGED: bool>(&mut self, mut terms: [[V; 2]; N]) {
        let fold = self.levels.len();
        let mut first = 0;
        if const { LEVELS == ANY }
            && let Some(scales) = self.scales
        {
            let [a, b] = &mut self.levels[0];
            for [x, y] in &mut terms {
                [*x, *y] = if NUDGED {
                    [
                        nudge::deposit_scaled(a, *x, scales[0]),
                        nudge::deposit_scaled(b, *y, scales[1]),
                    ]
                } else {
                    [
                        steps::deposit_scaled(a, *x, scales[0]),
                        steps::deposit_scaled(b, *y, scales[1]),
                    ]
                };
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
        [*x, *y] = if NUDGED {
            [nudge::deposit(&mut a, *x), nudge::deposit(&mut b, *y)]
        } else {
            [
                steps::deposit(&mut a, *x, one),
                steps::deposit(&mut b, *y, one),
            ]
        };
    }
    *level = [a, b];
}

impl<'a, R: Float, V: Lanes<Lane = R>, const LEVELS: usize> Primaries<'a, V, LEVELS> {
    /// If the compiler can't see that `one` is 1, some steps go to the multiply pipes. More then
    /// run at a time, but each takes longer.
    #[inline(always)]
    pub(super) fn new(
        levels: &'a mut [[V; 2]],
        layout: Layout,
        [re, im]: [usize; 2],
        one: R,
    ) -> Self {
        for (k, level) in levels.iter_mut().enumerate() {
            *level = layout.spread([bins::offset(re + k), bins::offset(im + k)]);
        }
        let mut scales = None;
        if const { LEVELS == ANY } && (re == 0 || im == 0) {
            let (re, im) = (steps::scales(re), steps::scales(im));
            let (down, up) = (layout.spread([re[0], im[0]]), layout.spread([re[1], im[1]]));
            scales = Some([[down[0], up[0]], [down[1], up[1]]]);
        }
        Self {
            levels,
            scales,
            largest: Largest::new(layout),
            one: V::splat(one),
        }
    }

    /// The largest magnitude in each part so far, with a NaN counted as Inf.
    #[inline(always)]
    fn largest(&self, layout: Layout) -> [R; 2] {
        // The maximum may have dropped a NaN, but then a primary holds one.
        let ([a, b], [p, q]) = (self.largest.sets, self.levels[0]);
        let exponent = V::splat_bits(R::EXPONENT);
        layout.collect::<V, Max>([
            a.max_abs(p.minus(p).and(exponent)),
            b.max_abs(q.minus(q).and(exponent)),
        ])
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
        index: [usize; 2],
        skip: [bool; 2],
    ) {
        let (parts, signs) = (T::LAYOUT.parts(), terms.signs::<V>());
        for level in 0..self.levels.len() {
            let offsets = [
                bins::offset(index[0] + level),
                bins::offset(index[1] + level),
            ];
            let units = self.units(T::LAYOUT, level, signs, offsets);
            for part in 0..parts {
                if !skip[part] {
                    State::part(&mut *words, parts, part).add_units(level, units[part]);
                }
            }
        }
        for part in 0..parts {
            State::part(&mut *words, parts, part).check_carries();
        }
    }

    /// What each part's lanes hold at a level above `offsets`, in units.
    #[inline(always)]
    fn units(
        &self,
        layout: Layout,
        level: usize,
        signs: Option<[V; 2]>,
        offsets: [R; 2],
    ) -> [i64; 2] {
        let mut primaries = self.levels[level];
        if let Some(signs) = signs {
            let offsets = layout.spread::<V>(offsets);
            for set in 0..2 {
                primaries[set] = primaries[set]
                    .minus(offsets[set])
                    .times(signs[set])
                    .plus(offsets[set]);
            }
        }
        // Within a binade a primary's bits count its units, so an integer sum is exact.
        let [re, im] = layout.collect::<V, AddBits>(primaries);
        let lanes = (2 * V::LEN / layout.parts()) as u64;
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
    Surveyed,
}

impl<R: Float> Guard<R> {
    #[inline(always)]
    pub(super) fn finite() -> Self {
        Self::Below(R::with_bits(R::EXPONENT))
    }
}

/// For a refused block, the largest magnitude that was seen in each part, with a NaN as Inf.
pub(super) type Outcome<R> = Result<(), [R; 2]>;

/// Adds a block, `N` vectors a set at a time, or refuses it. The block must not be empty, nor pass
/// any lane's endurance.
///
/// A refused block leaves the state's terms as they were, though it may start an empty state.
pub(super) struct Deposit<'a, 'b, R, T, const LEVELS: usize, const N: usize> {
    pub(super) words: &'a mut [R],
    pub(super) block: &'a Source<'b, R, T>,
    pub(super) guard: Guard<R>,
}

impl<R: Float, T: Terms<R>, const LEVELS: usize, const N: usize> Kernel<R>
    for Deposit<'_, '_, R, T, LEVELS, N>
{
    type Output = Outcome<R>;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> Outcome<R> {
        let (layout, parts) = (T::LAYOUT, T::LAYOUT.parts());
        let fold = if const { LEVELS == ANY } {
            self.words.len() / (2 * parts)
        } else {
            LEVELS
        };
        let words = &mut self.words[..2 * parts * fold];
        let mut padding = None;
        let mut turns = Turns::<V, T, N>::new(*self.block, &mut padding);

        let mut guess = [R::ZERO; 2];
        if words[0] == R::ZERO || words[parts - 1] == R::ZERO {
            let mut largest = Largest::new(layout);
            turns.sample(&mut largest);
            guess = largest.parts();
        }
        // A part that is skipped gets an ordinary index, and its lanes are thrown away.
        let (mut index, mut limit, mut skip) = ([1; 2], [u64::MAX; 2], [false; 2]);
        for part in 0..parts {
            let mut state = State::part(&mut *words, parts, part);
            if state.is_empty() {
                index[part] = bins::index_of_term(guess[part]);
                state.start_levels(fold, index[part]);
            } else if state.has_levels() {
                index[part] = state.index();
            } else {
                skip[part] = true;
            }
            if let Guard::Below(ceiling) = self.guard {
                if skip[part] || (LEVELS != ANY && index[part] == 0) {
                    return Err(guess);
                }
                limit[part] = bins::limit::<R>(index[part]).bits().min(ceiling.bits());
            }
        }

        // An array can live in registers. One for any fold would take long to clear.
        let (mut array, mut buffer);
        let zeros = [V::splat(R::ZERO); 2];
        let levels: &mut [_] = if const { LEVELS == ANY } {
            buffer = Buffer::new();
            buffer.fill(&mut repeat_n(zeros, fold))
        } else {
            array = [zeros; LEVELS];
            &mut array
        };
        let mut lanes = Primaries::<V, LEVELS>::new(levels, layout, index, black_box(R::ONE));
        let mut stretch = FIRST_STRETCH;
        loop {
            let more = turns.sweep(stretch, &mut lanes);
            let [re, im] = lanes.largest(layout);
            if re.bits() >= limit[0] || im.bits() >= limit[parts - 1] {
                return Err([re, im]);
            }
            if !more {
                break;
            }
            stretch *= 4;
        }

        lanes.add_to(words, self.block.terms, index, skip);
        Ok(())
    }
}
