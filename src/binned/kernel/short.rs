//! A few terms at a small fold, where starting and finishing cost more than depositing.
//!
//! These are read twice, first for their maximum. So there is no guess, and nothing to undo.

use super::chunks::{Sink, Source};
use super::deposit::Primaries;
use super::prescan::Largest;
use super::terms::Terms;
use crate::binned::state::{State, bins};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// The `LEVELS` of the kernel that takes any fold up to this. The other is unrolled for fold 3.
pub(super) const MAX_FOLD: usize = 8;
pub(super) const MAX_WORDS: usize = 96;

/// `Short(words, fold, block, ceiling)` adds a block that is not empty, and says whether it did. It
/// refuses one that would move the index, reaches bin 0, or has a term that is not below `ceiling`.
pub(super) struct Short<'a, R, T, const LEVELS: usize>(
    pub(super) &'a mut [R],
    pub(super) usize,
    pub(super) Source<'a, R, T>,
    pub(super) R,
);

impl<R: Float, T: Terms<R>, const LEVELS: usize> Kernel<R> for Short<'_, R, T, LEVELS> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> bool {
        let (map, parts) = (T::LANE_MAP, T::LANE_MAP.parts());
        let Self(words, fold, block, ceiling) = self;
        let fold = if LEVELS == MAX_FOLD { fold } else { LEVELS };
        let (words, mut rest) = (&mut words[..2 * parts * fold], block);
        let step = map.inputs() * V::LEN;
        let whole = rest.split_off(rest.x.len() / step * step);
        let last = if rest.x.is_empty() {
            None
        } else {
            Some(rest.partial_terms::<V>())
        };

        let mut largest = Largest::new(map);
        feed(whole, last, &mut largest);
        let largest = largest.parts();
        let mut index = [1; 2];
        for part in 0..parts {
            let primary = words[part];
            let refused = if primary == R::ZERO {
                index[part] = bins::index_of_term(largest[part]);
                index[part] == 0
            } else {
                index[part] = bins::index_of_primary(primary);
                !bins::fits_below_top(largest[part], primary)
            };
            if refused || largest[part].bits() >= ceiling.bits() {
                return false;
            }
        }

        let mut levels = [[V::splat(R::ZERO); 2]; LEVELS];
        let mut lanes = Primaries::<V, LEVELS>::new(&mut levels[..fold], map, index, R::ONE);
        feed(whole, last, &mut lanes);
        if lanes.has_nan() {
            return false;
        }
        for (part, &index) in index[..parts].iter().enumerate() {
            let mut state = State::part(&mut *words, fold, parts, part);
            if state.is_empty() {
                state.start_levels(fold, index);
            }
        }
        lanes.add_to(words, block.terms, index, [false; 2]);
        true
    }
}

#[inline(always)]
fn feed<R: Float, V: Lanes<Lane = R>, T: Terms<R>>(
    whole: Source<'_, R, T>,
    last: Option<[V; 2]>,
    sink: &mut impl Sink<V>,
) {
    let step = T::LANE_MAP.inputs() * V::LEN;
    for (x, y) in whole.chunks(step) {
        sink.take(Source { x, y, ..whole }.terms::<V, 1>());
    }
    if let Some(last) = last {
        sink.take([last]);
    }
}
