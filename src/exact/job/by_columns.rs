//! The quick pass by columns: feeding a tile of outputs their terms, a panel at a time.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::{DEPTH, Job};
use crate::exact::ball::Ball;
use crate::exact::columns::Balls;
use crate::exact::statistic::{MAX_TERMS, Totals};
use crate::float::Float;
use crate::threads::pieces;
use crate::walk::{Axis, Reader, step};

/// What the outputs of a tile have gathered.
pub(super) struct Columns {
    /// For each term of the recipe.
    sums: Vec<Balls>,
    /// Empty if no element is left out.
    counts: Vec<u64>,
}

impl Job<'_> {
    pub(super) fn balls_by_columns(&self, outputs: Range<usize>, parallel: bool) -> Columns {
        let (len, is_masked) = (
            outputs.len(),
            self.request.mask.is_some() || self.request.skip_nan,
        );
        let empty = || Columns {
            sums: self.recipe.iter().map(|_| Balls::zeros(len)).collect(),
            counts: vec![0; if is_masked { len } else { 0 }],
        };
        let add = |tile: &mut Columns, terms| match self.is_single {
            true => self.add_columns::<f32>(tile, outputs.clone(), terms),
            false => self.add_columns::<f64>(tile, outputs.clone(), terms),
        };
        let merge = |ours: &mut Columns, theirs: Columns| {
            ours.sums
                .iter_mut()
                .zip(&theirs.sums)
                .for_each(|(ours, theirs)| ours.merge(theirs));
            ours.counts
                .iter_mut()
                .zip(theirs.counts)
                .for_each(|(ours, theirs)| *ours += theirs);
        };
        self.fold_terms((len, 0..self.terms.len()), parallel, empty, add, merge)
    }

    /// The balls of each output of a tile, by its number. `ONE` says that the recipe has one term.
    #[inline(always)]
    pub(super) fn reader_of<'a, const ONE: bool>(
        &'a self,
        tile: &'a Columns,
    ) -> impl Fn(usize) -> Totals<Ball> + 'a {
        let (all, recipe) = (self.terms.len() as u64, &self.recipe[..]);
        #[inline(always)]
        move |i| {
            let mut totals = Totals {
                count: tile.counts.get(i).copied().unwrap_or(all),
                ..Totals::default()
            };
            if ONE {
                totals.sums[0] = tile.sums[0].get(i);
            } else {
                recipe
                    .iter()
                    .zip(&tile.sums)
                    .for_each(|(term, balls)| totals.add(term, balls.get(i)));
            }
            totals
        }
    }

    #[expect(unsafe_code)]
    fn add_columns<R: Float>(
        &self,
        tile: &mut Columns,
        outputs: Range<usize>,
        terms: Range<usize>,
    ) {
        let mut reader = Reader::<R, MAX_TERMS>::new(&self.operands, &self.streams);
        let (down, across, capacity) = (
            self.outputs.axis(0),
            self.terms.axis(0),
            Reader::<R, MAX_TERMS>::CAPACITY,
        );
        let depth = (capacity / down.len.min(outputs.len())).max(DEPTH);
        let height = if reader.is_in_place(down.strides) {
            outputs.len()
        } else {
            capacity / depth.min(across.len)
        };
        for (start, len) in self.terms.runs(terms) {
            for cols in pieces(0..len, depth) {
                let (start, across, mut done) = (
                    step(start, across.strides, cols.start),
                    Axis {
                        len: cols.len(),
                        ..across
                    },
                    0,
                );
                for (at, len) in self.outputs.runs(outputs.clone()) {
                    for rows in pieces(0..len, height) {
                        let origin = step(step(start, at, 1), down.strides, rows.start);
                        // SAFETY: as in `read`.
                        let block = unsafe {
                            reader.panel(
                                origin,
                                Axis {
                                    len: rows.len(),
                                    ..down
                                },
                                across,
                            )
                        };
                        for (balls, term) in tile.sums.iter_mut().zip(&self.recipe) {
                            let (a, b) = term.factors;
                            balls.add(done, block.streams[a], b.map(|b| block.streams[b]));
                        }
                        for column in block
                            .kept
                            .into_iter()
                            .flat_map(|kept| kept.chunks_exact(rows.len()))
                        {
                            tile.counts[done..]
                                .iter_mut()
                                .zip(column)
                                .for_each(|(count, &one)| *count += u64::from(one));
                        }
                        done += rows.len();
                    }
                }
            }
        }
    }
}
