//! The product of two dense matrices, a block of outputs at a time.
//!
//! ```text
//! for each block, on any thread:
//!     prescan its rows of A and its columns of B (`lines`)
//!     for each piece of the inner dimension: pack both, and add their product (`tile`)
//!     make each output's levels a ball, and offer it to the sink
//!     for the tiles in which many are left:
//!         if their terms are far smaller than the norms allow, find their sizes, and do that again
//!         do it again with one more level, and so on
//!     redo the others one at a time (`dots`)
//! ```

use alloc::vec::Vec;
use core::ops::Range;

use super::dots::{self, Block};
use crate::exact::products::real::{RealProduct, first_balls, strip_words};
use crate::exact::quick::lines::{Enclose, LEAST_BOUND, Lines, PACKED_LINES, bound_of};
use crate::exact::quick::tile::{COLS, DEPTH, Tiles, level_ratio};
use crate::exact::sink::{Pass, Pending, Strip, Wants, climb};
use crate::simd::{Isa, widened};
use crate::threads::pieces;
use crate::view::{as_flags, with_scratch};

/// The most rows and columns in a block. Larger ones need less packing, and more memory.
const BLOCK: [usize; 2] = [512, 264];

/// The sides of blocks are multiples of these, which whole tiles fill at any instruction set.
const GRAIN: [usize; 2] = [16, COLS];

/// The words after each column of sums, which keep the columns from sharing their cache sets.
const PADDING: usize = 8;

/// With no more terms than this, a block's rows stay packed, and each column of tiles is finished
/// while its sums are in the first cache.
const SHALLOW: usize = 128;

/// The operations that a vector of terms takes, with each number of levels.
const OPERATIONS: [usize; 5] = [0, 1, 4, 11, 19];

/// An output that is redone as a dot product takes about so many, and so many more for each term.
const DOT_OPERATIONS: [usize; 2] = [1500, 10];

/// For each column of a block's tiles, a bit for each tile that a pass takes.
type Chosen = [u128; BLOCK[1] / COLS];

/// Whether an m×k matrix times a k×n one is a product for this method.
pub(crate) fn suits([m, k, n]: [usize; 3]) -> bool {
    // The bounds are proved for fewer than 2^40 terms.
    m.min(n) >= 4 && (1..1 << 40).contains(&(k as u64))
}

/// `by_columns` says that the sink is quickest to fill down its columns. If `is_halved`, the product
/// is square, and each of those columns, or else each row, is given to it only up to the diagonal.
pub(crate) fn multiply(product: &RealProduct<'_>, by_columns: bool, is_halved: bool) {
    // The lanes, and the strips, go down the columns.
    let ([m, _, n], transposed) = (product.shape, product.t());
    let is_thin = m.min(n) < GRAIN[0] && m != n;
    let is_kept = if is_thin { m > n } else { by_columns };
    let product = if is_kept { product } else { &transposed };
    let [m, k, n] = product.shape;
    let is_shallow = k <= SHALLOW && product.pairs.len() == 1;
    let packed_lines = PACKED_LINES * DEPTH / k.min(DEPTH) / GRAIN[0] * GRAIN[0];
    let most = BLOCK[0].min(if is_shallow { packed_lines } else { m });
    let threads = product.threads(m.saturating_mul(n).saturating_mul(4 * k));
    let mut counts = [m.div_ceil(most), n.div_ceil(BLOCK[1])];
    let side = |axis: usize, count| [m, n][axis].div_ceil(count).next_multiple_of(GRAIN[axis]);
    let sides = |[down, across]: [usize; 2]| [side(0, down), side(1, across)];
    while threads > 1 && counts[0] * counts[1] < 2 * threads {
        match sides(counts) {
            [rows, cols] if rows > GRAIN[0].max(cols) => counts[0] *= 2,
            [_, cols] if cols > GRAIN[1] => counts[1] *= 2,
            _ => break,
        }
    }
    let [height, width] = sides(counts);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let (isa, depth, strip) = (Isa::current(), k.min(DEPTH), strip_words(height));
    let planes =
        [product.pairs, product.transposes].map(|pairs| [pairs[0].a, pairs[pairs.len() - 1].a]);
    let [rows, cols] = [0, 1].map(|side| &planes[side][..product.pairs.len()]);
    let [a, b] = [height.min(packed_lines) * depth, width * depth];
    let [of_a, of_b] = [height, width].map(Lines::fact_words);
    // Room for the sums of the whole block at the first pass. With more levels, it is taken in parts.
    let levels = if product.is_plain() { 1 } else { 2 };
    let columns = if is_shallow { 0 } else { levels * width };
    let sums = (height + PADDING) * columns.max(4 * COLS);
    let size = height * width;
    let flags = size.div_ceil(8);
    let lens = [a, b, of_a, of_b, sums, flags, strip, strip, strip];
    let bytes = (4 * size).saturating_mul(k + 16);
    product.share(down * across, bytes, &|blocks| {
        with_scratch(lens, |[a, b, of_a, of_b, sums, flags, balls @ ..]| {
            let tall = 2 * isa.lanes::<f64>();
            let flags = as_flags(flags, size);
            let mut worker = Worker {
                product,
                isa,
                tall,
                is_shallow,
                block: [0..0, 0..0],
                lines: [
                    Lines::new(rows, tall, a, of_a),
                    Lines::new(cols, COLS, b, of_b),
                ],
                bounds: None,
                sums,
                balls,
            };
            for block in blocks {
                let (i, j) = (block / across * height, block % across * width);
                worker.block = [i..m.min(i + height), j..n.min(j + width)];
                if !is_halved || i < worker.block[1].end {
                    worker.run(flags, is_halved);
                }
            }
        });
    });
}

/// The ranges of the rows that have these tiles.
fn runs(mut tiles: u128, tall: usize, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let all = core::iter::from_fn(move || {
        let first = (tiles != 0).then(|| tiles.trailing_zeros() as usize)?;
        let end = first + (tiles >> first).trailing_ones() as usize;
        tiles &= tiles.wrapping_add(1 << first);
        Some(rows.start.max(first * tall)..rows.end.min(end * tall))
    });
    all.filter(|run| !run.is_empty())
}

/// What one thread keeps from block to block.
struct Worker<'a> {
    product: &'a RealProduct<'a>,
    isa: Isa,
    /// The rows in a tile.
    tall: usize,
    is_shallow: bool,
    block: Block,
    /// The rows of A, and the columns of B.
    lines: [Lines<'a>; 2],
    /// Any bounds that stand for the products of their norms, a [stride](Self::stride) to a column.
    bounds: Option<Vec<f64>>,
    sums: &'a mut [f64],
    balls: [&'a mut [f64]; 3],
}

impl Worker<'_> {
    fn stride(&self) -> usize {
        self.block[0].len().next_multiple_of(self.tall) + PADDING
    }

    fn scan_units(&mut self) {
        for lines in &mut self.lines {
            lines.scan_units(&|| self.product.is_stopped());
        }
    }

    fn run(&mut self, flags: &mut [bool], is_halved: bool) {
        let (product, block @ [rows, cols]) = (self.product, &self.block.clone());
        for (lines, range) in self.lines.iter_mut().zip(block) {
            lines.scan_norms(range.clone(), &|| product.is_stopped());
        }
        self.bounds = None;
        let levels = match product.sink.wants() {
            _ if product.is_plain() => 1,
            Wants::Tight => 4,
            _ => 2,
        };
        // Each pass takes just the tiles that are worth it, however few those are.
        climb(&mut flags[..rows.len() * cols.len()], 1, |pass, pending| {
            if pass == Pass::Exact {
                let [a, b] = &self.lines;
                let terms =
                    |[i, j]: [usize; 2]| match (a.span(i - rows.start), b.span(j - cols.start)) {
                        (Some(a), Some(b)) => {
                            let end = a.end.min(b.end);
                            a.start.max(b.start).min(end)..end
                        }
                        _ => 0..product.shape[1],
                    };
                return dots::finish(product, (block, pending), &terms);
            }
            let mut chosen = [u128::MAX; _];
            if is_halved {
                for (j, flags) in pending.flags.chunks_mut(rows.len()).enumerate() {
                    let len = rows
                        .len()
                        .min((cols.start + j + 1).saturating_sub(rows.start));
                    flags[len..].fill(false);
                    pending.count -= rows.len() - len;
                    let tiles = len.div_ceil(self.tall) as u32;
                    chosen[j / COLS] = u128::MAX.unbounded_shr(u128::BITS - tiles);
                }
            }
            self.pass(levels, &chosen, pending);
            self.tighten(levels, pending);
        });
    }

    /// The passes after the first, which had so many levels.
    fn tighten(&mut self, mut levels: usize, pending: &mut Pending<'_>) {
        while let Some(chosen) = self.choose(levels, pending) {
            if self.bounds.is_none() && self.are_norms_loose(pending) {
                self.find_bounds(&chosen);
                self.pass(levels, &chosen, pending);
                continue;
            }
            levels += 1;
            let Some(chosen) = self.choose(levels, pending) else {
                return;
            };
            if levels != 3 || self.do_three_levels_serve(&chosen, pending) {
                self.pass(levels, &chosen, pending);
            }
        }
    }

    /// Tries them on one of many tiles. Terms that cancel altogether need four.
    fn do_three_levels_serve(&mut self, chosen: &Chosen, pending: &mut Pending<'_>) -> bool {
        let count: u32 = chosen.iter().map(|tiles| tiles.count_ones()).sum();
        let Some(col) = (chosen.iter().rposition(|&tiles| tiles != 0)).filter(|_| count > 16)
        else {
            return true;
        };
        let (mut one, before) = ([0; _], pending.count);
        one[col] = 1 << chosen[col].trailing_zeros();
        self.pass(3, &one, pending);
        pending.count < before
    }

    /// The tiles that are quicker to redo with so many levels than to leave to dot products, unless
    /// those don't repay their packing.
    fn choose(&self, levels: usize, pending: &Pending<'_>) -> Option<Chosen> {
        let ([rows, cols], stride) = (self.block.each_ref().map(Range::len), self.stride());
        let terms = (self.product.shape[1] * self.product.pairs.len()) as u64;
        let dot = DOT_OPERATIONS[0] as u64 + DOT_OPERATIONS[1] as u64 * terms;
        let tile = 2 * COLS as u64 * (*OPERATIONS.get(levels)? as u64 * terms + 60);
        let packing = 2 * (rows + cols) as u64 * terms;
        if pending.count as u64 * dot <= packing + tile {
            return None;
        }
        // No number of levels decides what is near underflow or overflow.
        let may_decide = |i: usize, j: usize| {
            (self.bounds.as_ref()).is_none_or(|all| all[j * stride + i] > LEAST_BOUND)
        };
        let (mut chosen, mut saved): (Chosen, _) = ([0; _], 0);
        for (tiles, cols) in chosen.iter_mut().zip(pieces(0..cols, COLS)) {
            let mut counts = [0u8; u128::BITS as usize];
            for j in cols {
                let flags = &pending.flags[j * rows..][..rows];
                if flags.iter().fold(false, |any, &one| any | one) {
                    for (at, flags) in flags.chunks(self.tall).enumerate() {
                        let left = (at * self.tall..).zip(flags);
                        counts[at] += left.filter(|&(i, &is)| is && may_decide(i, j)).count() as u8;
                    }
                }
            }
            for (at, &count) in counts[..rows.div_ceil(self.tall)].iter().enumerate() {
                let gain = (u64::from(count) * dot).saturating_sub(tile);
                (*tiles, saved) = (*tiles | u128::from(gain > 0) << at, saved + gain);
            }
        }
        (saved > packing).then_some(chosen)
    }

    /// Whether the terms of a fair share of the outputs that are left are far smaller than their
    /// norms allow. It looks at a few.
    fn are_norms_loose(&self, pending: &Pending<'_>) -> bool {
        let ([rows, cols], [a, b], product) = (&self.block, &self.lines, self.product);
        let is_loose = |&at: &usize| {
            let (i, j, mut size) = (at % rows.len(), at / rows.len(), 0.0);
            for pair in product.pairs {
                for terms in pieces(0..product.shape[1], 1 << 16) {
                    let row = pair.a.t().column(terms.clone(), rows.start + i);
                    let factors = row.zip(pair.b.column(terms, cols.start + j));
                    size += factors.map(|(a, b)| (a * b).abs()).sum::<f64>();
                    if product.is_stopped() {
                        return false;
                    }
                }
            }
            let bound = a.norms[i] * b.norms[j];
            bound.is_nan() || size * 256.0 < bound
        };
        // Stepping by the golden ratio spreads the samples over the rows as well as the columns.
        let (samples, len) = (pending.count.div_ceil(16).min(8), pending.flags.len());
        let starts = (1..=samples).map(|i| i * (len * 618 / 1000 + 1) % len);
        let next = |start| (start..len).chain(0..start).find(|&at| pending.flags[at]);
        4 * starts.filter_map(next).filter(is_loose).count() >= samples
    }

    /// Bounds the outputs of these tiles by the sums of the sizes of their terms.
    fn find_bounds(&mut self, chosen: &Chosen) {
        let ([rows, cols], stride) = (self.block.each_ref().map(Range::len), self.stride());
        let mut bounds = alloc::vec![1.0; stride * cols.next_multiple_of(COLS)];
        self.lines.iter_mut().for_each(|it| it.drop_signs(true));
        for across in pieces(0..cols, self.width(1)) {
            self.sum(1, chosen, across.clone());
            let [a, b] = &self.lines;
            for (col, sizes) in across.zip(self.sums.chunks(stride)) {
                let bounds = &mut bounds[col * stride..][..rows];
                for (bound, norm) in bounds.iter_mut().zip(&*a.norms) {
                    *bound = norm * b.norms[col];
                }
                for run in runs(chosen[col / COLS], self.tall, 0..rows) {
                    for (bound, &size) in bounds[run.clone()].iter_mut().zip(&sizes[run]) {
                        *bound = bound.min(bound_of(size));
                    }
                }
            }
        }
        self.lines.iter_mut().for_each(|it| it.drop_signs(false));
        self.bounds = Some(bounds);
    }

    /// The most columns that are summed at a time.
    fn width(&self, levels: usize) -> usize {
        match self.is_shallow {
            true => COLS,
            false => self.sums.len() / (levels * self.stride() * COLS) * COLS,
        }
    }

    fn ratio(&self) -> f64 {
        level_ratio(self.product.shape[1] * self.product.pairs.len())
    }

    /// Finds the levels (see `tile`) of the chosen tiles in some columns, unless it is stopped.
    fn sum(&mut self, levels: usize, chosen: &Chosen, across: Range<usize>) {
        let (product, [rows, cols]) = (self.product, &self.block);
        let (stride, ratio, tall, k) = (self.stride(), self.ratio(), self.tall, product.shape[1]);
        let chosen = &chosen[across.start / COLS..across.end.div_ceil(COLS)];
        let any = chosen.iter().fold(0, |any, tiles| any | tiles);
        let sums = &mut self.sums[..levels * stride * chosen.len() * COLS];
        if any == 0 {
            return;
        }
        let from = |start: usize, part: &Range<usize>| start + part.start..start + part.end;
        let ([a, b], bounds) = (&mut self.lines, self.bounds.as_deref());
        for (pair, inner) in (0..product.pairs.len())
            .flat_map(|pair| pieces(0..k, DEPTH).map(move |inner| (pair, inner)))
            .take_while(|_| !product.is_stopped())
        {
            let depth = inner.len();
            let packed = if self.is_shallow {
                &(0..cols.len())
            } else {
                &across
            };
            b.pack(pair, from(cols.start, packed), inner.clone());
            for down in pieces(0..rows.len(), a.capacity()) {
                if runs(any, tall, down.clone()).next().is_none() {
                    continue;
                }
                a.pack(pair, from(rows.start, &down), inner.clone());
                for (col, &tiles) in across.clone().step_by(COLS).zip(chosen) {
                    for run in runs(tiles, tall, down.clone()) {
                        let (first, len) =
                            (run.start - down.start, run.len().next_multiple_of(tall));
                        let tiles = Tiles {
                            a: &a.packed[first * depth..][..len * depth],
                            b: &b.packed[(col - packed.start) * depth..][..COLS * depth],
                            norms: [&a.norms[run.start..], &b.norms[col..]],
                            bounds: bounds.map(|all| &all[col * stride + run.start..]),
                            ratio,
                            sums: &mut sums[(col - across.start) * levels * stride + run.start..],
                            stride,
                            is_first: (pair, inner.start) == (0, 0),
                        };
                        tiles.add(self.isa, levels);
                    }
                }
            }
        }
    }

    /// Sums the chosen tiles with so many levels, and offers the sink their balls.
    fn pass(&mut self, levels: usize, chosen: &Chosen, pending: &mut Pending<'_>) {
        let ([rows, cols], stride) = (self.block.each_ref().map(Range::len), self.stride());
        // Units only show which balls are exact, so they wait until more outputs are left than
        // data without ties or zeros would leave.
        let mut spared = if levels == 1 { rows * cols / 1024 } else { 0 };
        if levels > 2 || self.bounds.is_some() {
            self.scan_units();
        }
        self.balls[1].fill(0.0);
        let offer = [
            Self::offer::<1>,
            Self::offer::<2>,
            Self::offer::<3>,
            Self::offer::<4>,
        ][levels - 1];
        for across in pieces(0..cols, self.width(levels)) {
            self.sum(levels, chosen, across.clone());
            if self.product.is_stopped() {
                pending.count = 0;
                return;
            }
            for (at, col) in across.enumerate() {
                for run in runs(chosen[col / COLS], self.tall, 0..rows) {
                    let flags = &mut pending.flags[col * rows..][run.clone()];
                    let before = flags.iter().map(|&flag| u16::from(flag)).sum::<u16>();
                    let Some(last) = (before > 0).then(|| flags.iter().rposition(|&is| is)) else {
                        continue;
                    };
                    let flags = &mut flags[..=last.unwrap_or(0)];
                    let (place, sums) = ([run.start, col], at * levels * stride + run.start);
                    let mut left = offer(self, place, sums, flags);
                    if left > spared && !self.lines.iter().all(Lines::has_units) {
                        self.scan_units();
                        left = offer(self, place, sums, flags);
                    }
                    spared = spared.saturating_sub(left);
                    pending.count -= usize::from(before) - left;
                }
            }
        }
    }

    /// Offers the balls of the outputs from (i, j) of the block down, whose sums start `at` a word,
    /// and counts those left.
    fn offer<const LEVELS: usize>(
        &mut self,
        [i, j]: [usize; 2],
        at: usize,
        flags: &mut [bool],
    ) -> usize {
        let (product, len, stride) = (self.product, flags.len(), self.stride());
        let (k, ratio) = (product.shape[1], self.ratio());
        let unit = (1..LEVELS).fold(f64::EPSILON, |unit, _| unit * ratio);
        let additions = (k.min(DEPTH) + k.div_ceil(DEPTH) * product.pairs.len() + 2) as f64;
        // A plain sum has no underflow to allow for.
        let additions = if LEVELS == 1 {
            additions / 2.0
        } else {
            additions
        };
        let place = [self.block[0].start + i, self.block[1].start + j];
        let (sums, [a, b]) = (&self.sums[at..], &self.lines);
        if a.has_units() && b.has_units() {
            self.isa.run(Enclose::<LEVELS> {
                levels: core::array::from_fn(|level| &sums[level * stride..][..len]),
                lines: &self.lines,
                first: i,
                col: j,
                bounds: self.bounds.as_ref().map(|all| &all[j * stride + i..]),
                unit,
                additions,
                balls: first_balls(&mut self.balls, len),
            });
            return product.offer(place, (&self.balls, false), flags);
        }
        // The one or two levels are the midpoints as they stand.
        let ([_, zeros, radii], scale) = (&mut self.balls, additions * unit * b.norms[j]);
        widened(
            #[inline(always)]
            || {
                let pairs = radii.iter_mut().zip(&a.norms[i..i + len]);
                pairs.for_each(|(radius, norm)| *radius = norm * scale);
            },
        );
        let lows = if LEVELS == 1 { zeros } else { &sums[stride..] };
        product.offer_strip(place, Strip::of([sums, lows, radii], false), flags)
    }
}
