//! The microkernel's fast path for one column of outputs and a shallow panel, as in gemv.
//!
//! A tile then gets so few terms that choosing among the microkernel's ways costs a third of the
//! time. This loop knows one way: deposit with the nudge, and keep the result if no index had to
//! move and no term was near a tie.

use super::extremes::is_ordinary;
use super::indices::fit;
use super::vectors::{TileTerms, VECTORS, load, load_levels, renormalise, store_levels};
use crate::binned::kernel::nudge::{self, WATCHED_FOLD as FOLD};
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// Adds terms to tiles that have some, and says how many it did before one refused.
pub(super) struct Sweep<'a, R> {
    /// Those of all the tiles.
    pub(super) terms: TileTerms<'a, R>,
    pub(super) tiles: &'a mut [R],
    pub(super) renorm: bool,
}

impl<R: Float> Kernel<R> for Sweep<'_, R> {
    type Output = usize;

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) -> usize {
        let (TileTerms { panel, column }, width) = (self.terms, VECTORS * V::LEN);
        let count = panel.rows() / width;
        assert!(panel.has_dense_columns() && panel.cols() == column.len());
        for t in 0..count {
            let words = &mut self.tiles[t * 2 * FOLD * width..][..2 * FOLD * width];
            if !is_ordinary::<V>(words) {
                return t;
            }
            let panel = panel.block(t * width..(t + 1) * width, 0..column.len());
            let terms = TileTerms { panel, column };
            let mut levels = load_levels::<V, FOLD>(words);
            let mut most = [V::splat(R::ZERO); VECTORS];
            for p in 0..column.len() {
                terms.prefetch::<V>(p);
                nudge::deposit_watched(&mut levels, &mut most, terms.at(p));
            }
            if !(nudge::is_clear(most[0].max_i16(most[1])) & fit(most, load(words))) {
                return t;
            }
            store_levels(levels, words);
            if self.renorm {
                let (primaries, carries) = words.split_at_mut(FOLD * width);
                renormalise::<V>(primaries, carries);
            }
        }
        count
    }
}
