//! A product by blocks, with one output in each lane.
//!
//! This is the usual blocked gemm, except that an output is a binned state of 2·fold words, not a
//! number. The lanes run down a column of the output, in *tiles* (see `tile`). A *panel* is the
//! piece of A that the microkernel reads, small enough to stay in the first-level cache while it
//! meets every column of a block. To *pack* is to copy into dense columns, conjugating and
//! multiplying by alpha on the way if that is asked for.
//!
//! ```text
//! for each `width` columns of C:
//!     for each `height` rows of C:                        # a block, whose states are in scratch
//!         for each `depth` of the inner dimension:        # add_terms
//!             pack B[depth, width], and find the largest magnitude in each column
//!             for each `strip` of the block's rows:
//!                 pack the panel A[strip, depth]
//!                 microkernel: states[strip, width] += the terms of panel * B
//!         states += beta * C[height, width]               # finish
//!         C[height, width] = the values of the states
//! ```
//!
//! An operand that is already in dense columns is not packed, unless it is A and will be reused.
//! B's largest magnitudes bound the terms, so the microkernel can choose each output's bins without
//! first making them all. It renormalises after the last terms, and before a primary gets too full.
//!
//! A complex product is a real one of twice the height and depth. For x = a + bi and y = c + di,
//! A gets the two columns (a, b) and (−b, a), and B the two rows c and d. Row sums are a product
//! with a column of ones.

use core::ops::Range;

use super::operand::{Operand, is_zero};
use super::tile::{self, Microkernel};
use super::values::Values;
use super::{Output, Product, output, pieces};
use crate::binned::state::State;
use crate::float::{Element, Float};
use crate::simd::{Isa, prefetch_far};
use crate::view::{Matrix, with_scratch};

/// With this many columns of outputs, it pays to pack A and to bound the terms.
pub(super) const REUSE: usize = 4;

/// The size of a panel. It is half the first-level cache if a prescan may read it before the
/// deposit does, and larger if bounds usually stop the prescan.
const PANEL_BYTES: [usize; 2] = [1 << 14, 1 << 15];
/// The most columns of a block. Each panel of A is packed once for this many.
const BLOCK_COLUMNS: usize = 512;
/// The size of a block's states. They fit the first-level cache if one panel has all their terms,
/// and the second-level cache if A is streamed a few columns at a time. Otherwise they are visited
/// so seldom that it matters more to pack B for many rows at once.
const STATE_BYTES: [usize; 3] = [1 << 13, 1 << 17, 1 << 21];
/// How many columns of A are streamed at a time when it is read once. The CPU prefetches so many.
const STREAMS: usize = 8;

/// How a product is cut up. All sizes count elements.
#[derive(Clone, Copy)]
struct Blocking {
    isa: Isa,
    /// The rows of a tile.
    tile: usize,
    /// The rows and columns of outputs that have states at one time.
    height: usize,
    width: usize,
    /// The rows and columns of a panel.
    strip: usize,
    depth: usize,
    /// Whether whole tiles read A where it is.
    in_place: bool,
}

impl Blocking {
    fn new<T: Element>(isa: Isa, product: &Product<'_, T>) -> Self {
        let ([m, n, k], terms) = (product.shape(), product.terms());
        let tile = tile::width::<T::Part>(isa) / T::PARTS;
        let whole_tiles = |rows: usize| (rows & !(tile - 1)).clamp(tile, m.next_multiple_of(tile));
        let (width, reused) = (n.min(BLOCK_COLUMNS), n >= REUSE);
        let in_place = product.a.is_ready() && terms == 1 && !reused;
        let row_bytes = width * product.words() * size_of::<T::Part>();
        let panel = PANEL_BYTES[usize::from(reused)] / (terms * size_of::<T>());
        let longest = (T::Part::ENDURANCE / terms).min(panel / tile);

        let (height, depth);
        if reused || !product.a.view.leans_to_columns() || k <= STREAMS {
            depth = k.min(longest);
            height = whole_tiles(STATE_BYTES[if depth == k { 0 } else { 2 }] / row_bytes);
        } else {
            height = whole_tiles(STATE_BYTES[1] / row_bytes);
            depth = (panel / height).clamp(STREAMS, longest).min(k);
        }
        let strip = if in_place {
            height
        } else {
            whole_tiles(panel / depth).min(height)
        };
        Self {
            isa,
            tile,
            height,
            width,
            strip,
            depth,
            in_place,
        }
    }
}

/// The working memory.
struct Scratch<'a, T: Element> {
    /// Column after column of tiles.
    tiles: &'a mut [T::Part],
    /// An element for each output of a block, in the same order.
    values: &'a mut [T],
    a: &'a mut [T],
    b: &'a mut [T],
    b_largest: &'a mut [T::Part],
}

pub(super) fn run<T: Element>(isa: Isa, product: &Product<'_, T>, mut output: Output<'_, T>) {
    let ([m, n, _], blocking) = (product.shape(), Blocking::new(isa, product));
    let (height, width, depth) = (blocking.height, blocking.width, blocking.depth);
    let packed_rows = match blocking.in_place {
        true if m % blocking.tile == 0 => 0,
        true => blocking.tile,
        false => blocking.strip,
    };
    let b_is_ready = product.b.is_some_and(|b| b.is_ready());
    let packed_cols = if b_is_ready { 0 } else { width };
    let lens = [
        height * width * 2 * product.fold,
        height * width,
        packed_rows * depth * product.terms(),
        packed_cols * depth,
        width,
    ];
    with_scratch(lens, |[tiles, values, a, b, b_largest]: [&mut [T]; 5]| {
        if product.b.is_none() {
            T::flatten_mut(b).fill(T::Part::ONE);
        }
        let (tiles, b_largest) = (T::flatten_mut(tiles), T::flatten_mut(b_largest));
        let mut scratch = Scratch {
            tiles,
            values,
            a,
            b,
            b_largest,
        };
        for cols in pieces(n, width) {
            for rows in pieces(m, height) {
                let block = product.outer(rows.clone(), cols.clone());
                add_terms(&blocking, &block, &mut scratch, rows.start > 0);
                let output = output.block(rows, cols.clone());
                finish(isa, &block, scratch.tiles, scratch.values, output);
            }
        }
    });
}

/// Sets the tiles to the terms of a block. `same_b` says that the last block had the same B.
fn add_terms<T: Element>(
    blocking: &Blocking,
    block: &Product<'_, T>,
    scratch: &mut Scratch<'_, T>,
    same_b: bool,
) {
    let (tile, depth, in_place) = (blocking.tile, blocking.depth, blocking.in_place);
    let ([m, n, k], terms, words) = (block.shape(), block.terms(), block.words());
    let b_is_kept = same_b && depth == k;
    let bounded = n >= REUSE && depth > 2 * STREAMS;
    // The rows of A that are read in place. A last tile that isn't whole is packed, to pad it.
    let unpacked = if in_place { m & !(tile - 1) } else { 0 };
    let strip = if unpacked > 0 {
        unpacked
    } else {
        blocking.strip
    };
    // The deposits into each primary since it was renormalised.
    let mut pending = 0;
    for inner in pieces(k, depth) {
        let len = inner.len() * terms;
        let b = match block.b.map(|b| b.block(inner.clone(), 0..n)) {
            Some(b) if b.is_ready() || !b_is_kept => b.columns(scratch.b).flatten(),
            _ => Matrix::col_major(T::flatten(scratch.b), len, n),
        };
        if bounded && !b_is_kept {
            for (j, largest) in scratch.b_largest[..n].iter_mut().enumerate() {
                // The columns are short and far apart, so the CPU wouldn't fetch ahead by itself.
                let ahead = b.dense_column((j + 2).min(n - 1));
                for line in (0..size_of_val(ahead)).step_by(64) {
                    prefetch_far(ahead, line);
                }
                *largest = largest_in(b.dense_column(j));
            }
        }
        pending += len;
        let renorm = inner.end == k || pending + depth * terms > T::Part::ENDURANCE;
        if renorm {
            pending = 0;
        }
        for rows in pieces(m, strip) {
            let a = block.a.block(rows.clone(), inner.clone());
            let a = match rows.end <= unpacked {
                true => a.view.flatten(),
                false => pack(&a, scratch.a, rows.len().next_multiple_of(tile), terms),
            };
            Microkernel {
                fold: block.fold,
                a,
                b,
                b_largest: bounded.then_some(&*scratch.b_largest),
                tiles: &mut scratch.tiles[rows.start * words..],
                spacing: m.next_multiple_of(tile) * words,
                first: inner.start == 0,
                renorm,
            }
            .run(blocking.isa);
        }
    }
}

/// The largest magnitude, leaving out NaN.
fn largest_in<R: Float>(words: &[R]) -> R {
    let larger = |largest: R, x: R| {
        if x.magnitude() > largest {
            x.magnitude()
        } else {
            largest
        }
    };
    let (chunks, rest) = words.as_chunks::<8>();
    let mut lanes = [R::ZERO; 8];
    for chunk in chunks {
        for (lane, &x) in lanes.iter_mut().zip(chunk) {
            *lane = larger(*lane, x);
        }
    }
    lanes.iter().chain(rest).copied().fold(R::ZERO, larger)
}

/// `a` as a real matrix of `height` elements' rows, with zeros below it. For two `terms`, each
/// column is followed by i times itself.
#[inline(never)]
fn pack<'a, T: Element>(
    a: &Operand<'_, T>,
    scratch: &'a mut [T],
    height: usize,
    terms: usize,
) -> Matrix<'a, T::Part> {
    let cols = a.view.cols() * terms;
    let scratch = &mut scratch[..height * cols];
    if a.view.rows() < height {
        scratch.fill(T::ORIGIN);
    }
    a.pack(scratch, height * terms);
    if T::PARTS == 2 && terms == 2 {
        for pair in scratch.chunks_exact_mut(2 * height) {
            let (column, rotated) = pair.split_at_mut(height);
            for (x, rotated) in column.iter().zip(rotated) {
                *rotated = T::from_parts(|part| if part == 0 { -x.part(1) } else { x.part(0) });
            }
        }
    }
    Matrix::col_major(T::flatten(scratch), height * T::PARTS, cols)
}

/// Takes a block's outputs from the tiles. `values` is space for one in each lane.
pub(super) fn finish<T: Element>(
    isa: Isa,
    block: &Product<'_, T>,
    tiles: &mut [T::Part],
    values: &mut [T],
    mut output: Output<'_, T>,
) {
    let (fold, tile) = (block.fold, tile::width::<T::Part>(isa) / T::PARTS);
    let [m, n, _] = block.shape();
    let height = m.next_multiple_of(tile);
    let values = &mut values[..height * n];
    let mut complete = false;
    if let Output::Values { beta, c } = &mut output {
        if !is_zero(*beta) {
            // β·c is one more term, and the block's tiles lie as one long column would.
            pack(&Operand::scaled(c.shared(), *beta), values, height, 1);
            Microkernel {
                fold,
                a: Matrix::col_major(T::flatten(values), height * n * T::PARTS, 1),
                b: Matrix::col_major(&[T::Part::ONE], 1, 1),
                b_largest: None,
                tiles,
                spacing: 0,
                first: false,
                renorm: true,
            }
            .run(isa);
        }
        complete = isa.run(Values {
            fold,
            tiles,
            values: T::flatten_mut(values),
        });
    }
    for j in 0..n {
        let values = &values[j * height..][..m];
        match &mut output {
            Output::Values { c, .. } if complete => c.set_column(j, values),
            _ => {
                let tiles = &tiles[j * height * block.words()..];
                for rows in pieces(m, tile) {
                    let words = &tiles[rows.start * block.words()..][..tile * block.words()];
                    finish_lanes(block, words, &values[rows.clone()], &mut output, rows, j);
                }
            }
        }
    }
}

/// Takes the outputs of one tile singly. `values` are those from the kernel, if any are wanted.
fn finish_lanes<T: Element>(
    block: &Product<'_, T>,
    words: &[T::Part],
    values: &[T],
    output: &mut Output<'_, T>,
    rows: Range<usize>,
    j: usize,
) {
    let (fold, width) = (block.fold, words.len() / (2 * block.fold));
    for (lane, (i, &value)) in rows.zip(values).enumerate() {
        let state = |part| State::part(words, fold, width, lane * T::PARTS + part);
        match output {
            Output::Values { c, .. } if (0..T::PARTS).all(|part| value.part(part).finite()) => {
                *c.at(i, j) = value
            }
            Output::Values { c, .. } => *c.at(i, j) = T::from_parts(|part| state(part).value()),
            Output::States(states) => {
                output::merge::<T>(states.at(i, j), words, fold, width, lane * T::PARTS)
            }
        }
    }
}
