//! Many small products of one shape, with one in each lane: a stack of matrices, or the rows of a
//! tall matrix that each meet the same small one.
//!
//! ```text
//! for each strip of the products, on any thread:
//!     copy their elements, so that those with the same place lie side by side
//!     for each place in the output:
//!         sum by sizes, and offer the balls (`short`)
//!         sum what is left tightly, then look for Inf and NaN, then add up the last few exactly
//! ```

use core::ops::Range;

use crate::exact::products::real::{RealProduct, first_balls, strip_words};
use crate::exact::quick::short::{GRAIN, ShortDots};
use crate::exact::request::Totals;
use crate::exact::sink::{Pass, Pending, Run, Sink, Strip, Wants, climb, offer};
use crate::exact::total::Total;
use crate::view::{as_flags, with_scratch};

/// The longest inner dimension that is worth taking so.
pub(crate) const DEPTH: usize = 48;

/// The most products in a strip, and about how many of their elements are copied at a time.
const HEIGHT: usize = 256;
const COPIED: usize = 1 << 13;

/// After so many strips, the quickest rule is tried again where it had failed.
const SLOW_STRIPS: usize = 32;

/// With more terms than this, a few vectors are quicker to multiply by a matrix where it is.
const SHALLOW: usize = 16;

/// Fills a slice with element l of one row of A (side 0) or column of B (side 1) of each of some
/// products. Its arguments are the side, the line, l and the first of the products.
pub(crate) type Load<'a> = &'a (dyn Fn(usize, usize, usize, usize, &mut [f64]) + Sync);

/// Products of an m×k matrix and a k×n one, and where they go.
pub(crate) struct Batch<'a> {
    pub(crate) count: usize,
    pub(crate) shape: [usize; 3],
    pub(crate) load: Load<'a>,
    /// Whether all have the same A, and the same B.
    pub(crate) is_shared: [bool; 2],
    /// As for [`RealProduct::is_plain`].
    pub(crate) is_plain: bool,
    pub(crate) sink: &'a dyn Sink,
    /// The sink's index of the first output, and how it moves to the next product, row and column.
    pub(crate) first: usize,
    pub(crate) strides: [usize; 3],
}

/// Computes a product whose outputs have few terms and lie in a few lines, if it is one, and says
/// whether it was.
pub(crate) fn multiply(product: &RealProduct<'_>) -> bool {
    let ([m, k, n], transposed, pairs) = (product.shape, product.t(), product.pairs.len());
    if !(1..=SHALLOW).contains(&k) || m.min(n) > 5 {
        return false;
    }
    let product = if m >= n { product } else { &transposed };
    let load = |side, j, l: usize, first, into: &mut [f64]| {
        let (pair, l) = (product.pairs[usize::from(l >= k)], l % k);
        match side {
            0 => pair.a.load([first, l], into),
            _ => into.fill(pair.b.get(l, j)),
        }
    };
    let batch = Batch {
        count: m.max(n),
        shape: [1, k * pairs, m.min(n)],
        load: &load,
        is_shared: [false, true],
        is_plain: product.is_plain(),
        sink: product.sink,
        first: 0,
        strides: [product.strides[0], 0, product.strides[1]],
    };
    let (strips, bytes) = batch.strips();
    product.share(strips, bytes, &|strips| batch.run(strips));
    true
}

impl Batch<'_> {
    fn height(&self) -> usize {
        let [m, k, n] = self.shape;
        let most = (COPIED / ((m + n) * k)).clamp(2 * GRAIN, HEIGHT);
        self.count.min(most).next_multiple_of(GRAIN)
    }

    /// How many strips there are, and how many bytes take as long to sum as one does.
    pub(crate) fn strips(&self) -> (usize, usize) {
        let ([m, k, n], height) = (self.shape, self.height());
        (self.count.div_ceil(height), height * m * n * (8 * k + 64))
    }

    /// Finishes the outputs of these strips.
    pub(crate) fn run(&self, strips: &mut dyn Iterator<Item = usize>) {
        let ([m, k, n], height) = (self.shape, self.height());
        let stride = strip_words(height);
        // A bit for each place in the output, set if the last strip had many ties or zeros there.
        let mut hard = 0u64;
        let line = k * stride;
        let lens = [m * line, n * line, height / 8, stride, stride, stride];
        with_scratch(lens, |[a, b, flags, balls @ ..]| {
            let (flags, mut balls) = (as_flags(flags, height), balls);
            for (done, first) in strips.map(|strip| strip * height).enumerate() {
                let products = first..self.count.min(first + height);
                for (side, copies) in [&mut *a, &mut *b].into_iter().enumerate() {
                    match self.is_shared[side] {
                        false => self.copy(side, products.clone(), copies, stride),
                        true if done == 0 => {
                            self.copy(side, 0..self.count.min(height), copies, stride)
                        }
                        true => {}
                    }
                }
                if done % SLOW_STRIPS == 0 {
                    hard = 0;
                }
                let [along, down, across] = self.strides;
                for (i, a) in a.chunks_exact(line).enumerate() {
                    for (j, b) in b.chunks_exact(line).enumerate() {
                        let index = self.first + first * along + i * down + j * across;
                        let mut outputs = Outputs {
                            factors: [a, b],
                            stride,
                            sink: self.sink,
                            run: Run::new(index, along as isize),
                            balls: first_balls(&mut balls, height),
                        };
                        let (flags, place) = (&mut flags[..products.len()], (i * n + j) % 64);
                        let is_hard = outputs.finish(flags, self.is_plain, hard >> place & 1 == 1);
                        hard |= u64::from(is_hard && m * n <= 64) << place;
                    }
                }
            }
        });
    }

    fn copy(&self, side: usize, products: Range<usize>, copies: &mut [f64], stride: usize) {
        for (line, copies) in copies.chunks_exact_mut(self.shape[1] * stride).enumerate() {
            for (l, copy) in copies.chunks_exact_mut(stride).enumerate() {
                (self.load)(side, line, l, products.start, &mut copy[..products.len()]);
            }
        }
    }
}

/// The outputs that have one place in each product of a strip.
struct Outputs<'a> {
    factors: [&'a [f64]; 2],
    stride: usize,
    sink: &'a dyn Sink,
    run: Run,
    balls: [&'a mut [f64]; 3],
}

impl Outputs<'_> {
    fn dots<'a>(&'a mut self, pending: &'a Pending<'_>) -> ShortDots<'a> {
        ShortDots {
            a: self.factors[0],
            b: self.factors[1],
            stride: self.stride,
            pending: pending.flags,
            balls: self.balls.each_mut().map(|words| &mut **words),
        }
    }

    fn strip(&self) -> Strip<'_> {
        Strip::of([self.balls[0], self.balls[1], self.balls[2]], false)
    }

    /// Goes by sizes first unless it `is_hard`, and says whether that left many.
    fn finish(&mut self, flags: &mut [bool], is_plain: bool, mut is_hard: bool) -> bool {
        let (sink, run) = (self.sink, self.run);
        // The slower rules take just the vectors that are left, so they are worth trying for any.
        climb(flags, 1, |pass, pending| {
            if pass == Pass::Exact {
                return pending.iter().for_each(|i| self.add_exactly(i));
            }
            if !is_hard && sink.wants() != Wants::Tight {
                self.dots(pending).enclose(is_plain);
                pending.count = sink.quick_strip(run, self.strip(), pending.flags);
                is_hard = pending.count > pending.flags.len() / 8;
            }
            if pending.count > 0 {
                self.dots(pending).enclose_tightly();
                pending.count = sink.quick_strip(run, self.strip(), pending.flags);
            }
            if pending.count > 0 && pending.iter().any(|i| !self.balls[2][i].is_finite()) {
                self.dots(pending).add_specials();
                let strip = self.strip();
                pending.count = offer(pending.flags, |i| {
                    !strip.balls[0][i].is_finite() && sink.quick(run.index(i), &strip.get(i))
                });
            }
        });
        is_hard
    }

    fn add_exactly(&self, i: usize) {
        let ([a, b], mut total) = (self.factors, Total::ZERO);
        for at in (i..a.len()).step_by(self.stride) {
            total.add_product(a[at], b[at]);
        }
        self.sink.exact(self.run.index(i), &Totals::of(total));
    }
}
