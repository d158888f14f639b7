//! One call: tiles of groups, the ladder for each, and the threads that share them.
#![allow(unsafe_code, reason = "raw views, and outputs that threads share")]

use core::iter::once;

use bytemuck::{cast_slice, cast_slice_mut};

use super::components::{Column, Columns, Sums};
use super::lists::Lists;
use crate::exact::quick::gathered::Gathered;
use crate::exact::quick::lanes::LANES;
use crate::exact::request::{Statistic, Totals};
use crate::exact::sink::{Output, Pass, Run, Sink, Strip, climb};
use crate::exact::total::Total;
use crate::float::{Float, Format, with_default_float_env};
use crate::simd::dispatch;
use crate::threads::{Claims, Plan};
use crate::view::{as_flags, with_scratch};

/// The groups in a tile. Its places, and the terms of interleaved components, stay in the cache.
const GROUPS: usize = 32;
const TILE: usize = GROUPS * LANES;

/// A term takes as long as this many bytes of a long sum.
const TERM_COST: usize = 32;

/// Who shares a call.
#[derive(Clone, Copy)]
pub enum Threads<'a> {
    /// Nobody.
    One,
    /// The threads of every other parallel call.
    Pool,
    /// The caller's own. The function runs its argument on each of them, and waits for them all.
    #[cfg(feature = "std")]
    Team(&'a dyn Fn(&(dyn Fn() + Sync))),
    /// There is no such team without `std`.
    #[cfg(not(feature = "std"))]
    Team(&'a core::convert::Infallible),
}

impl Threads<'_> {
    pub(crate) fn of(parallel: bool) -> Self {
        if parallel { Self::Pool } else { Self::One }
    }
}

impl Lists {
    /// Writes the sums of these lists' nodes, and no others.
    pub(crate) fn sum(&self, terms: &Columns<'_>, sums: &Sums<'_>, threads: Threads<'_>) {
        // Every read and write below rests on this.
        assert!(self.reach <= terms.rows && self.nodes <= sums.rows && terms.count == sums.count);
        // A piece of work is a tile, or a node that is in no group.
        let pieces = self.groups.len().div_ceil(GROUPS) + self.long.len();
        let work = |claims: Claims<'_>| match (terms.format, sums.format) {
            (Format::F32, _) => self.sum_pieces::<f32, f32>(terms, sums, claims),
            (_, Format::F32) => self.sum_pieces::<f64, f32>(terms, sums, claims),
            _ => self.sum_pieces::<f64, f64>(terms, sums, claims),
        };
        let size = (self.places.len() + self.groups.len()) * LANES + self.long_places.len();
        let cost = size.saturating_mul(terms.count).saturating_mul(TERM_COST);

        // A team is seldom asleep, so less is worth sharing than with a pool.
        #[cfg(feature = "std")]
        if let Threads::Team(team) = threads
            && cost >= 1 << 19
        {
            use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

            let (next, claim) = (AtomicUsize::new(0), pieces.div_ceil(1024));
            let claim = || {
                let start = next.fetch_add(claim, Relaxed);
                (start < pieces).then(|| start..pieces.min(start + claim))
            };
            let join_in = || with_default_float_env(|| work(&mut core::iter::from_fn(claim)));
            team(&join_in);
            // That finds nothing left, unless the team had no threads.
            return join_in();
        }
        let each = cost.div_ceil(pieces.max(1));
        with_default_float_env(|| {
            match Plan::new(matches!(threads, Threads::Pool), pieces, each) {
                Some(plan) => plan.fold(work, |()| ()),
                None => work(&mut once(0..pieces)),
            }
        });
    }

    /// The terms are `T`s, and the sums `S`s.
    fn sum_pieces<T: Float, S: Float>(
        &self,
        terms: &Columns<'_>,
        sums: &Sums<'_>,
        claims: Claims<'_>,
    ) {
        let tiles = self.groups.len().div_ceil(GROUPS);
        with_scratch([TILE, TILE, TILE, TILE, TILE / 8], |mut scratch| {
            for piece in claims.flatten() {
                for index in 0..terms.count {
                    let columns = (terms.column::<T>(index), sums.column::<S>(index));
                    match piece.checked_sub(tiles) {
                        None => self.sum_tile(piece, columns, &mut scratch),
                        Some(long) => self.sum_long(long, columns, scratch[0]),
                    }
                }
            }
        });
    }

    fn sum_tile<T: Float, S: Float>(
        &self,
        tile: usize,
        (terms, sums): (Column<'_, T>, Column<'_, S>),
        [highs, lows, radii, results, flags]: &mut [&mut [f64]; 5],
    ) {
        let groups = tile * GROUPS..self.groups.len().min((tile + 1) * GROUPS);
        let starts = &self.starts[groups.start..=groups.end];
        let nodes = self.groups[groups].as_flattened();
        let bytes = &mut cast_slice_mut(results)[..nodes.len() * size_of::<S>()];
        let output = Output::of_bytes(bytes, Statistic::Sum, Format::of::<S>(), (1, 0));
        climb(
            as_flags(flags, nodes.len()),
            1,
            |pass, pending| match pass {
                Pass::Quick(_) => {
                    self.find_balls(terms, starts, [highs, lows, radii]);
                    let strip = Strip::of(
                        [&**highs, lows, radii].map(|all| &all[..nodes.len()]),
                        false,
                    );
                    pending.count = output.quick_strip(Run::new(0, 1), strip, pending.flags);
                }
                Pass::Exact => pending.iter().for_each(|i| {
                    let mut total = Total::ZERO;
                    for row in &self.places[starts[i / LANES]..starts[i / LANES + 1]] {
                        // SAFETY: `sum` has checked the places.
                        total.add(unsafe { terms.get(row[i % LANES]) });
                    }
                    output.exact(i, &Totals::of(total));
                }),
            },
        );
        for (&node, &sum) in nodes.iter().zip(cast_slice::<_, S>(results)) {
            // SAFETY: `sum` has checked the nodes. Each is in one piece, which one thread has.
            unsafe { sums.set(node, sum) };
        }
    }

    /// Apart, so that the kernel is compiled once for each type of term.
    fn find_balls<T: Float>(&self, terms: Column<'_, T>, starts: &[usize], balls: [&mut [f64]; 3]) {
        dispatch(Gathered {
            // SAFETY: `sum` has checked the places.
            term: move |place| unsafe { terms.get(place) },
            places: &self.places,
            starts,
            balls,
        });
    }

    fn sum_long<T: Float, S: Float>(
        &self,
        index: usize,
        (terms, sums): (Column<'_, T>, Column<'_, S>),
        block: &mut [f64],
    ) {
        let ((node, places), mut total) = (&self.long[index], Total::ZERO);
        for places in self.long_places[places.clone()].chunks(block.len()) {
            for (term, &place) in block.iter_mut().zip(places) {
                // SAFETY: `sum` has checked the places.
                *term = unsafe { terms.get(place) };
            }
            total.add_all(&block[..places.len()], None);
        }
        let sum = S::narrow(total.round(Format::of::<S>())).canonical();
        // SAFETY: as in `sum_tile`.
        unsafe { sums.set(*node, sum) };
    }
}
