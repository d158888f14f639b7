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
//! `f32`. With three or four, each takes a slice of what the one before left, for data that cancels.
//! Where the norms say too little, N is found for each output, from the sizes of its terms.

#![expect(
    clippy::needless_range_loop,
    reason = "the loops are to be unrolled into registers"
)]

use core::hint::black_box;

use super::lanes::split_product;
use super::split::hidden_one;
use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes};

/// A tile has two vectors of rows, and this many columns.
pub(crate) const COLS: usize = 6;

/// The most terms of each output that one call adds.
pub(crate) const DEPTH: usize = 256;

/// The ratio of each level's bound to the one before it, for outputs of `terms` terms.
pub(crate) fn level_ratio(terms: usize) -> f64 {
    f64::pow2(terms.next_power_of_two().ilog2() as i32 - 50)
}

/// Adds the product of packed blocks to each level of the sums of a column of tiles.
pub(crate) struct Tiles<'a> {
    /// Panels of two vectors of rows, and one of `COLS` columns.
    pub(crate) a: &'a [f64],
    pub(crate) b: &'a [f64],
    /// Those of the rows and of the columns.
    pub(crate) norms: [&'a [f64]; 2],
    /// What stands for their products, with that of output (i, j) at `j * stride + i`.
    pub(crate) bounds: Option<&'a [f64]>,
    pub(crate) ratio: f64,
    /// Level l of output (i, j) is at `(j * levels + l) * stride + i`.
    pub(crate) sums: &'a mut [f64],
    pub(crate) stride: usize,
    /// Whether these are the first terms, so that the sums are to be overwritten.
    pub(crate) is_first: bool,
}

impl Tiles<'_> {
    /// Adds it, with from one to four levels. A tile is taken in parts, each of which has twelve
    /// vectors of sums or fewer.
    #[inline(always)]
    pub(crate) fn add(self, isa: Isa, levels: usize) {
        match levels {
            1 => isa.run(Parts::<1, 6>(self)),
            2 => isa.run(Parts::<2, 3>(self)),
            3 => isa.run(Parts::<3, 1>(self)),
            _ => isa.run(Parts::<4, 1>(self)),
        }
    }
}

struct Parts<'a, const LEVELS: usize, const WIDTH: usize>(Tiles<'a>);

/// The levels of the two vectors of rows of each column of a part.
type Part<V, const LEVELS: usize, const WIDTH: usize> = [[[V; LEVELS]; 2]; WIDTH];

impl<const LEVELS: usize, const WIDTH: usize> Kernel<f64> for Parts<'_, LEVELS, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let (b, height, one) = (
            self.0.b.as_chunks::<COLS>().0,
            2 * V::LEN,
            hidden_one::<V>(),
        );
        for (i, a) in (0..)
            .step_by(height)
            .zip(self.0.a.chunks_exact(height * b.len()))
        {
            for first in (0..COLS / WIDTH).map(|part| part * WIDTH) {
                let offsets = self.offsets::<V>(i, first);
                let mut levels = offsets;
                // Going through memory frees the loop from keeping the offsets in registers.
                let offsets = if LEVELS > 1 {
                    black_box(&offsets)
                } else {
                    &offsets
                };
                for (a, b) in a.chunks_exact(height).zip(b) {
                    step(&mut levels, a, &b[first..], one);
                }
                self.store(&levels, offsets, i, first);
            }
        }
    }
}

impl<const LEVELS: usize, const WIDTH: usize> Parts<'_, LEVELS, WIDTH> {
    /// What the levels of the part at (i, j) start at. The last is a plain sum.
    #[inline(always)]
    fn offsets<V: Lanes<Lane = f64>>(&self, i: usize, j: usize) -> Part<V, LEVELS, WIDTH> {
        let (tiles, mut offsets) = (&self.0, [[[V::splat(0.0); LEVELS]; 2]; WIDTH]);
        if LEVELS == 1 {
            return offsets;
        }
        let (rows, cols) = (
            &tiles.norms[0][i..][..2 * V::LEN],
            &tiles.norms[1][j..][..WIDTH],
        );
        for col in 0..WIDTH {
            let (bounds, mut scale) = match tiles.bounds {
                Some(bounds) => (&bounds[(j + col) * tiles.stride + i..][..2 * V::LEN], 6.0),
                None => (rows, 6.0 * cols[col]),
            };
            for level in 0..LEVELS - 1 {
                for row in 0..2 {
                    offsets[col][row][level] =
                        V::load(&bounds[row * V::LEN..]).times(V::splat(scale));
                }
                scale *= tiles.ratio;
            }
        }
        offsets
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn store<V: Lanes<Lane = f64>>(
        &mut self,
        levels: &Part<V, LEVELS, WIDTH>,
        offsets: &Part<V, LEVELS, WIDTH>,
        i: usize,
        j: usize,
    ) {
        let Tiles {
            stride, is_first, ..
        } = self.0;
        let len = (WIDTH * LEVELS - 1)
            .saturating_mul(stride)
            .saturating_add(2 * V::LEN);
        let sums = &mut self.0.sums[j * LEVELS * stride + i..][..len];
        for col in 0..WIDTH {
            for level in 0..LEVELS {
                for row in 0..2 {
                    let at = (col * LEVELS + level) * stride + row * V::LEN;
                    // SAFETY: the last vector ends at `len`. With few terms, checking each would
                    // take as long as adding them.
                    let sums = unsafe { sums.get_unchecked_mut(at..at + V::LEN) };
                    let mut sum = levels[col][row][level];
                    if level < LEVELS - 1 {
                        sum = sum.minus(offsets[col][row][level]);
                    }
                    if is_first {
                        sum
                    } else {
                        sum.plus(V::load(sums))
                    }
                    .store(sums);
                }
            }
        }
    }
}

/// Adds one term to each output of a part.
#[inline(always)]
fn step<V: Lanes<Lane = f64>, const LEVELS: usize, const WIDTH: usize>(
    levels: &mut Part<V, LEVELS, WIDTH>,
    a: &[f64],
    b: &[f64],
    one: V,
) {
    let a = [V::load(a), V::load(&a[V::LEN..])];
    for col in 0..WIDTH {
        for row in 0..2 {
            add(&mut levels[col][row], a[row], V::splat(b[col]), one);
        }
    }
}

#[inline(always)]
fn add<V: Lanes<Lane = f64>, const LEVELS: usize>(levels: &mut [V; LEVELS], a: V, b: V, one: V) {
    let last = LEVELS - 1;
    if LEVELS == 1 {
        levels[0] = a.times_plus(b, levels[0]);
    } else if LEVELS == 2 && V::FUSED {
        let old = levels[0].copied();
        levels[0] = a.times_plus(b, levels[0]);
        levels[last] = levels[last].plus(a.times_plus(b, old.minus(levels[0])));
    } else if LEVELS == 3 {
        let left = slice_twice(levels, a, b, one);
        levels[last] = levels[last].plus(left);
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

/// Adds slices of a·b to two primaries, and returns what is left, rounded.
#[inline(always)]
pub(super) fn slice_twice<V: Lanes<Lane = f64>>(primaries: &mut [V], a: V, b: V, one: V) -> V {
    // The second takes one slice of both what the first left and the product's error.
    let (product, error) = split_product(a, b);
    let (left, old) = (slice_off(&mut primaries[0], product, one), primaries[1]);
    primaries[1] = old.plus(left.plus_fused(error, one));
    left.plus(old.minus(primaries[1])).plus_fused(error, one)
}

/// Adds a slice of x to the primary, and returns what is left.
#[inline(always)]
pub(super) fn slice_off<V: Lanes<Lane = f64>>(primary: &mut V, x: V, one: V) -> V {
    let old = *primary;
    *primary = old.plus(x);
    x.plus_fused(old.minus(*primary), one)
}
