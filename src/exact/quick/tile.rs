//! The inner loop of a dense product: a tile of outputs, kept in registers.
//!
//! By Cauchy and Schwarz, no partial sum of an output passes N, the product of the norms of its
//! row and its column. So a *primary* that starts at 6·N stays in one binade, and adding a product
//! to it keeps exactly the product's upper bits, its *slice*. What that leaves is tiny, and a plain
//! sum of it is good enough:
//!
//! ```text
//! new = fma(a, b, primary);  rest += fma(a, b, primary - new);  primary = new
//! ```
//!
//! That is two *levels*, and ordinary data needs no more. One level is a plain sum, which suits
//! `f32`. With four, each takes a slice of what the one before left, for data that cancels.

#![expect(
    clippy::needless_range_loop,
    reason = "the loops are to be unrolled into registers"
)]

use super::lanes::split_product;
use super::split::hidden_one;
use crate::float::Float;
use crate::simd::{Kernel, Lanes};

/// A tile has two vectors of rows, and this many columns.
pub(crate) const COLS: usize = 6;

/// The most terms of each output that one call adds.
pub(crate) const DEPTH: usize = 256;

/// The ratio of each level's bound to the one before it, for outputs of `terms` terms.
pub(crate) fn level_ratio(terms: usize) -> f64 {
    f64::pow2(terms.next_power_of_two().ilog2() as i32 - 50)
}

/// Adds the product of packed blocks to each level of the sums of their outputs.
pub(crate) struct Tiles<'a, const LEVELS: usize> {
    /// Panels of two vectors of rows, and of `COLS` columns.
    pub(crate) a: &'a [f64],
    pub(crate) b: &'a [f64],
    pub(crate) depth: usize,
    /// Those of the rows and of the columns.
    pub(crate) norms: [&'a [f64]; 2],
    pub(crate) ratio: f64,
    /// Level l of output (i, j) is at `(j * LEVELS + l) * stride + i`.
    pub(crate) sums: &'a mut [f64],
    pub(crate) stride: usize,
}

impl<const LEVELS: usize> Kernel<f64> for Tiles<'_, LEVELS> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let (height, depth, one) = (2 * V::LEN, self.depth, hidden_one::<V>());
        for (j, b) in self.b.chunks_exact(COLS * depth).enumerate() {
            for (i, a) in self.a.chunks_exact(height * depth).enumerate() {
                let at = [i * height, j * COLS];
                // Each part of the tile has twelve vectors of sums, or eight.
                match LEVELS {
                    1 => self.part::<V, 6>(a, b, at, 0, one),
                    2 => {
                        for col in [0, 3] {
                            self.part::<V, 3>(a, b, at, col, one);
                        }
                    }
                    _ => {
                        for col in 0..COLS {
                            self.part::<V, 1>(a, b, at, col, one);
                        }
                    }
                }
            }
        }
    }
}

impl<const LEVELS: usize> Tiles<'_, LEVELS> {
    /// `WIDTH` columns of the tile at (i, j), from its column `first` on.
    #[inline(always)]
    fn part<V: Lanes<Lane = f64>, const WIDTH: usize>(
        &mut self,
        a: &[f64],
        b: &[f64],
        [i, j]: [usize; 2],
        first: usize,
        one: V,
    ) {
        assert!(first <= COLS - WIDTH);
        let mut levels = [[[V::splat(0.0); LEVELS]; 2]; WIDTH];
        for col in 0..WIDTH {
            for row in 0..2 {
                levels[col][row] = self.offsets(i + row * V::LEN, j + first + col);
            }
        }
        for (a, b) in a.chunks_exact(2 * V::LEN).zip(b.as_chunks::<COLS>().0) {
            let a = [V::load(a), V::load(&a[V::LEN..])];
            for col in 0..WIDTH {
                for row in 0..2 {
                    add(&mut levels[col][row], a[row], V::splat(b[first + col]), one);
                }
            }
        }
        // Going through memory frees the loop above from keeping the offsets in registers.
        let this = core::hint::black_box(self);
        for col in 0..WIDTH {
            for row in 0..2 {
                let (i, j) = (i + row * V::LEN, j + first + col);
                let offsets = this.offsets::<V>(i, j);
                for level in 0..LEVELS {
                    let sums = &mut this.sums[(j * LEVELS + level) * this.stride + i..];
                    V::load(sums)
                        .plus(levels[col][row][level].minus(offsets[level]))
                        .store(sums);
                }
            }
        }
    }

    /// What the levels of a vector of outputs start at. The last is a plain sum.
    #[inline(always)]
    fn offsets<V: Lanes<Lane = f64>>(&self, i: usize, j: usize) -> [V; LEVELS] {
        let (mut offsets, mut scale) = ([V::splat(0.0); LEVELS], 6.0);
        for offset in &mut offsets[..LEVELS - 1] {
            *offset = V::load(&self.norms[0][i..]).times(V::splat(scale * self.norms[1][j]));
            scale *= self.ratio;
        }
        offsets
    }
}

#[inline(always)]
fn add<V: Lanes<Lane = f64>, const LEVELS: usize>(levels: &mut [V; LEVELS], a: V, b: V, one: V) {
    let last = LEVELS - 1;
    if LEVELS == 1 {
        levels[0] = a.times_plus(b, levels[0]);
    } else if LEVELS == 2 && V::FUSED {
        let old = levels[0];
        levels[0] = a.times_plus(b, old);
        levels[last] = levels[last].plus(a.times_plus(b, old.minus(levels[0])));
    } else {
        let (mut product, mut error) = split_product(a, b);
        for level in 0..last {
            product = slice_off(&mut levels[level], product, one);
            if level > 0 {
                error = slice_off(&mut levels[level], error, one);
            }
        }
        levels[last] = levels[last].plus_fused(product.plus_fused(error, one), one);
    }
}

/// Adds a slice of x to the primary, and returns what is left.
#[inline(always)]
fn slice_off<V: Lanes<Lane = f64>>(primary: &mut V, x: V, one: V) -> V {
    let old = *primary;
    *primary = old.plus(x);
    x.plus_fused(old.minus(*primary), one)
}
