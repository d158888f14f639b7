//! Depositing one block of terms in a single pass.
//!
//! Each lane has its own primaries, which start at the offsets of the state's present index. The
//! pass tracks the largest term as it goes. If that fits the index, the lanes' totals are added
//! to the state. If not, which is rare, nothing is added and the caller tries again.

use core::hint::black_box;

use super::survey::Largest;
use super::sweep::{Sink, Source};
use super::terms::{AddBits, Max, Terms};
use crate::float::{Float, MAX_LEVELS};
use crate::simd::{Kernel, Lanes};
use crate::state::{State, bins, steps};

/// The `LEVELS` of the kernel that takes any fold, and bin 0. The others are unrolled for one fold.
pub(super) const ANY: usize = MAX_LEVELS;

/// An empty state takes its first index from this many words.
pub(super) const PEEK: usize = 32;

/// How many words go by between looks at the maximum, so that a doomed pass ends early.
const STRETCH: usize = 1024;

struct Primaries<V, const LEVELS: usize> {
    levels: [[V; 2]; LEVELS],
    fold: usize,
    /// The factors of each set for level 0, if any part is in bin 0.
    scales: Option<[[V; 2]; 2]>,
    largest: Largest<V>,
    one: V,
}

impl<V: Lanes, const LEVELS: usize> Sink<V> for Primaries<V, LEVELS> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, mut terms: [[V; 2]; N]) {
        self.largest.take(terms);
        let fold = if LEVELS == ANY { self.fold } else { LEVELS };
        let mut first = 0;
        if let (ANY, Some(scales)) = (LEVELS, self.scales) {
            for sets in &mut terms {
                for set in 0..2 {
                    sets[set] =
                        steps::deposit_scaled(&mut self.levels[0][set], sets[set], scales[set]);
                }
            }
            first = 1;
        }
        // Level by level, so that neighbouring instructions don't wait for each other.
        for level in &mut self.levels[first..fold - 1] {
            *level = deposit_level(*level, &mut terms, self.one);
        }
        self.levels[fold - 1] = deposit_level(self.levels[fold - 1], &mut terms, self.one);
    }
}

#[inline(always)]
fn deposit_level<V: Lanes>(mut primaries: [V; 2], terms: &mut [[V; 2]], one: V) -> [V; 2] {
    for sets in terms {
        for set in 0..2 {
            sets[set] = steps::deposit(&mut primaries[set], sets[set], one);
        }
    }
    primaries
}

/// Whether a pass must check its terms.
#[derive(Clone, Copy)]
pub(super) enum Guard<R> {
    /// Refuse the block if a part is exceptional, or a term doesn't fit or isn't below this.
    Below(R),
    /// The state has been updated for the block. Skip the parts that are exceptional.
    Surveyed,
}

/// Adds a block, which no lane's endurance may exceed, and says whether it did.
///
/// A refused block leaves the state's terms as they were, though it may start an empty state.
pub(super) struct Deposit<'a, 'b, R, T, const LEVELS: usize> {
    pub(super) words: &'a mut [R],
    pub(super) block: &'a Source<'b, R, T>,
    pub(super) guard: Guard<R>,
}

impl<R: Float, T: Terms<R>, const LEVELS: usize> Kernel<R> for Deposit<'_, '_, R, T, LEVELS> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        let (layout, parts) = (T::LAYOUT, T::LAYOUT.parts());
        let fold = if LEVELS == ANY {
            self.words.len() / (2 * parts)
        } else {
            LEVELS
        };
        let words = &mut self.words[..2 * parts * fold];
        let mut block = *self.block;

        // A part that can't take part gets an ordinary index, and its lanes are thrown away.
        let mut index = [1; 2];
        let mut limit = [u64::MAX; 2];
        let mut first = [R::ZERO; 2];
        if words[..parts].contains(&R::ZERO) {
            let mut largest = Largest::<V>::new();
            { block }.split_off(PEEK).sweep(&mut largest);
            first = layout.collect::<V, Max>(largest.0);
        }
        for part in 0..parts {
            let mut state = State::part(&mut *words, parts, part);
            if state.has_levels() {
                index[part] = state.index();
            } else if state.is_empty() {
                index[part] = bins::index_of_term(first[part]);
                state.start_levels(fold, index[part]);
            } else if let Guard::Below(_) = self.guard {
                return false;
            }
            if let Guard::Below(ceiling) = self.guard {
                limit[part] = bins::limit::<R>(index[part]).bits().min(ceiling.bits());
            }
        }
        let top = index.contains(&0);
        if top && LEVELS != ANY {
            return false;
        }

        let mut lanes = Primaries::<V, LEVELS> {
            levels: [[V::splat(R::ZERO); 2]; LEVELS],
            fold,
            scales: None,
            largest: Largest::new(),
            one: V::splat(black_box(R::ONE)),
        };
        for (k, level) in lanes.levels[..fold].iter_mut().enumerate() {
            *level = layout.spread([bins::offset(index[0] + k), bins::offset(index[1] + k)]);
        }
        if top {
            let (re, im) = (steps::scales(index[0]), steps::scales(index[1]));
            let (down, up) = (layout.spread([re[0], im[0]]), layout.spread([re[1], im[1]]));
            lanes.scales = Some([[down[0], up[0]], [down[1], up[1]]]);
        }

        while !block.x.is_empty() {
            block.split_off(STRETCH).sweep(&mut lanes);
            // The maximum may have dropped a NaN, but then a primary holds one: count it as Inf.
            let mut largest = lanes.largest.0;
            for (largest, primary) in largest.iter_mut().zip(lanes.levels[0]) {
                *largest = largest.max_abs(primary.minus(primary).and(V::splat_bits(R::EXPONENT)));
            }
            let largest = layout.collect::<V, Max>(largest);
            if (0..parts).any(|part| largest[part].bits() >= limit[part]) {
                return false;
            }
        }

        // Within a binade, a primary's bits count its units. So integer sums collect the lanes.
        let signs = block.terms.signs::<V>();
        let lanes_per_part = (2 * V::LEN / parts) as u64;
        let mut ordinary = [false; 2];
        for (part, ordinary) in ordinary[..parts].iter_mut().enumerate() {
            *ordinary = State::part(&*words, parts, part).has_levels();
        }
        for (k, &level) in lanes.levels[..fold].iter().enumerate() {
            let mut level = level;
            for (primary, sign) in level.iter_mut().zip(signs.into_iter().flatten()) {
                let offset = steps::offset_of(*primary);
                *primary = primary.minus(offset).times(sign).plus(offset);
            }
            let sums = layout.collect::<V, AddBits>(level);
            for part in 0..parts {
                if ordinary[part] {
                    let offsets = bins::offset::<R>(index[part] + k)
                        .bits()
                        .wrapping_mul(lanes_per_part);
                    let spare = 64 - R::BITS;
                    let units = (sums[part].bits().wrapping_sub(offsets) << spare) as i64 >> spare;
                    State::part(&mut *words, parts, part).add_units(k, units);
                }
            }
        }
        for part in 0..parts {
            State::part(&mut *words, parts, part).check_carries();
        }
        true
    }
}
