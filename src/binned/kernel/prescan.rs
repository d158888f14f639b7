//! Finding the largest term, and any Inf or NaN. They tell how a state must change before it can
//! take a block.

use super::chunks::{Chunks, FAST_UNROLL, Sink, Source};
use super::nudge;
use super::terms::{Combine, LaneMap, Terms};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// The largest magnitude in each lane, as [`Lanes::max_abs`] finds it. It may miss a NaN.
pub(super) struct Largest<V> {
    pub(super) sets: [V; 2],
    map: LaneMap,
}

impl<V: Lanes> Largest<V> {
    #[inline(always)]
    pub(super) fn new(map: LaneMap) -> Self {
        Self {
            sets: [V::splat(V::Lane::ZERO); 2],
            map,
        }
    }

    /// Takes the terms, and says whether the nudge is right for all of them. From then on only the
    /// top 16 bits of a maximum are right, which is enough to compare it with any bin's limit.
    #[inline(always)]
    pub(super) fn max_and_test(&mut self, terms: [[V; 2]; FAST_UNROLL]) -> bool {
        let [first, second] = self.sets;
        if let LaneMap::BySet = self.map {
            let [[a, p], [b, q], [c, r], [d, s]] = terms;
            let (re, im) = (max_and_test(&[a, b, c, d]), max_and_test(&[p, q, r, s]));
            self.sets = [first.max_abs(re.0), second.max_abs(im.0)];
            re.1 && im.1
        } else {
            let (most, clear) = max_and_test(terms.as_flattened());
            self.sets = [first.max_abs(most), second];
            clear
        }
    }

    /// The largest magnitude in each part.
    #[inline(always)]
    pub(super) fn parts(&self) -> [V::Lane; 2] {
        self.map.collect(Combine::Max, self.sets)
    }
}

/// The top 16 bits of the largest magnitude in each lane, and whether no term is near a tie.
#[inline(always)]
fn max_and_test<V: Lanes>(terms: &[V]) -> (V, bool) {
    let mut most = nudge::watched(terms[0]);
    for &term in &terms[1..] {
        most = most.max_i16(nudge::watched(term));
    }
    (most, nudge::is_clear(most))
}

impl<V: Lanes> Sink<V> for Largest<V> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]) {
        // Sets that add to the same part can share a maximum, which frees a register.
        let shared = !V::MANY_REGISTERS && !matches!(self.map, LaneMap::BySet);
        for [a, b] in terms {
            let [first, second] = self.sets;
            self.sets = if shared {
                [first.max_abs(a).max_abs(b), second]
            } else {
                [first.max_abs(a), second.max_abs(b)]
            };
        }
    }
}

struct Findings<V> {
    largest: Largest<V>,
    exceptional: [V; 2],
}

impl<V: Lanes> Sink<V> for Findings<V> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, terms: [[V; 2]; N]) {
        self.largest.take(terms);
        // A plain sum, shrunk so that a block of finite terms can't overflow it.
        let shrink = V::splat(V::Lane::pow2(-16));
        for set in 0..2 {
            let mut sum = terms[0][set].times(shrink);
            for sets in &terms[1..] {
                sum = sets[set].times_plus(shrink, sum);
            }
            self.exceptional[set] = self.exceptional[set].plus(sum);
        }
    }
}

/// Finds for each part the IEEE sum of its Inf and NaN terms or, if there are none, a magnitude
/// in the binade of its largest term.
pub(super) struct Prescan<'a, 'b, R, T>(pub(super) &'a Source<'b, R, T>);

impl<R: Float, T: Terms<R>> Kernel<R> for Prescan<'_, '_, R, T> {
    type Output = [R; 2];

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> [R; 2] {
        let mut found = Findings {
            largest: Largest::new(T::LANE_MAP),
            exceptional: [V::splat(R::ZERO); 2],
        };
        let mut padding = None;
        let mut chunks = Chunks::<V, T, 2>::new(*self.0, &mut padding);
        while chunks.feed(usize::MAX, &mut found) {}
        let mut sums = found.exceptional;
        if let Some(signs) = self.0.terms.signs::<V>() {
            sums = [sums[0].times(signs[0]), sums[1].times(signs[1])];
        }
        let sums = T::LANE_MAP.collect(Combine::Plus, sums);
        let largest = found.largest.parts();
        [0, 1].map(|part| {
            if sums[part].finite() {
                largest[part]
            } else {
                sums[part]
            }
        })
    }
}
