//! A dense matrix whose rows or columns are dense, times a few vectors, a strip of rows at a time.

use core::ops::Range;

use super::dots;
use crate::exact::products::real::{RealProduct, first_balls, strip_words};
use crate::exact::quick::gemv::{ByColumns, ByRows};
use crate::exact::quick::lanes::LANES;
use crate::exact::quick::matvec::{DEPTH, Panel};
use crate::exact::quick::scan;
use crate::exact::sink::{Pass, Pending, Wants, climb};
use crate::float::Float;
use crate::simd::dispatch;
use crate::threads::pieces;
use crate::view::{Matrix, as_flags, with_scratch};
use crate::walk::Plane;

/// The fewest and the most rows that are taken at a time, if the columns are dense.
const HEIGHT: [usize; 2] = [64, 4096];

/// The most if the rows are dense.
const ROWS: usize = 256;

/// The elements of a vector that are copied at a time, if the columns are dense and if the rows are.
const COPIED: [usize; 2] = [256, 4096];

/// Computes a real product if this method suits it, and says whether it did.
pub(crate) fn multiply(product: &RealProduct<'_>) -> bool {
    let ([m, k, n], transposed) = (product.shape, product.t());
    let product = if m >= n { product } else { &transposed };
    let a = product.pairs[0].a;
    let run = |a: Plane<'_>, by_rows| match (a.in_place::<f64>(), a.in_place::<f32>()) {
        (Some(a), _) => by_strips(product, a, by_rows),
        (_, Some(a)) => by_strips(product, a, by_rows),
        _ => false,
    };
    m.max(n) >= LANES && k > 0 && (run(a, false) || run(a.t(), true))
}

/// `stored` is A, or `by_rows` its transpose.
fn by_strips<R: Float>(product: &RealProduct<'_>, stored: Matrix<'_, R>, by_rows: bool) -> bool {
    let ([m, k, n], is_tight) = (product.shape, product.sink.wants() == Wants::Tight);
    let has_sizes = !is_tight && (R::BITS == 64 || product.is_plain());
    let threads = product.threads((m * n).saturating_mul(8 * k));
    // The engine of reductions shares the terms of a few long rows among the threads.
    if by_rows && (!has_sizes || m < LANES * threads) {
        return false;
    }
    let [least, most] = if by_rows { [LANES, ROWS] } else { HEIGHT };
    let height = m.div_ceil(m.div_ceil(most).next_multiple_of(threads));
    let height = height.max(least).next_multiple_of(LANES).min(m);
    let work = |strips: &mut dyn Iterator<Item = usize>,
                [flags, x, balls @ ..]: [&mut [f64]; 5]| {
        let flags = as_flags(flags, height);
        let mut worker = Worker {
            product,
            stored,
            by_rows,
            x,
            balls,
        };
        for (i, j) in strips.map(|strip| (strip / n * height, strip % n)) {
            let rows = i..m.min(i + height);
            climb(&mut flags[..rows.len()], 2, |pass, pending| match pass {
                Pass::Quick(0) if has_sizes => worker.by_sizes(rows.clone(), j, pending),
                Pass::Quick(1) if !by_rows => worker.measure(rows.clone(), j, pending),
                Pass::Quick(_) => {}
                Pass::Exact => {
                    dots::finish(product, (&[rows.clone(), j..j + 1], pending), &|_| 0..k);
                }
            });
        }
    };
    let (words, copied) = (strip_words(height), k.min(COPIED[usize::from(by_rows)]));
    let lens = [height.div_ceil(8), copied, words, words, words];
    let bytes = height.saturating_mul(8 * k + 64);
    product.share(m.div_ceil(height) * n, bytes, &|strips| {
        with_scratch(lens, |scratch| work(strips, scratch));
    });
    true
}

/// What one thread keeps from strip to strip.
struct Worker<'a, R> {
    product: &'a RealProduct<'a>,
    stored: Matrix<'a, R>,
    by_rows: bool,
    x: &'a mut [f64],
    balls: [&'a mut [f64]; 3],
}

impl<R: Float> Worker<'_, R> {
    /// Clears `len` balls, and lends them to `add` with each piece of column j of B. Says whether
    /// it came to the end, and was not stopped.
    fn sum(
        &mut self,
        len: usize,
        j: usize,
        add: impl Fn(Range<usize>, &[f64], [&mut [f64]; 3]),
    ) -> bool {
        let product = self.product;
        for words in first_balls(&mut self.balls, len) {
            words.fill(0.0);
        }
        pieces(0..product.shape[1], self.x.len()).all(|terms| {
            let x = &mut self.x[..terms.len()];
            product.pairs[0].b.load([terms.start, j], x);
            add(terms, x, first_balls(&mut self.balls, len));
            !product.is_stopped()
        })
    }

    /// The first pass, which leaves ties, zeros, Inf and NaN.
    fn by_sizes(&mut self, rows: Range<usize>, j: usize, pending: &mut Pending<'_>) {
        let (stored, by_rows) = (self.stored, self.by_rows);
        let is_summed = self.sum(rows.len(), j, |terms, x, balls| {
            if by_rows {
                let rows = stored.block(terms, rows.clone());
                dispatch(ByRows { rows, x, balls });
            } else {
                let a = stored.block(rows.clone(), terms);
                dispatch(ByColumns { a, x, balls });
            }
        });
        pending.count = match is_summed {
            true => (self.product).offer([rows.start, j], (&self.balls, false), pending.flags),
            false => 0,
        };
    }

    /// A pass over dense columns that measures what it loses, and so decides those.
    fn measure(&mut self, rows: Range<usize>, j: usize, pending: &mut Pending<'_>) {
        let (product, len, k) = (self.product, rows.len(), self.product.shape[1]);
        let (a, b) = (self.stored.block(rows.clone(), 0..k), product.pairs[0].b);
        let is_summed = self.sum(len, j, |terms, x, mut balls| {
            for (first, x) in terms.step_by(DEPTH).zip(x.chunks(DEPTH)) {
                let a = a.block(0..len, first..first + x.len());
                let balls = first_balls(&mut balls, len);
                dispatch(Panel { a, x, balls });
            }
        });
        let has_huge = |l| scan::has_huge(a.dense_column(l)) || scan::has_huge(&[b.get(l, j)]);
        pending.count = if is_summed {
            let trusts_specials =
                self.balls[0][..len].iter().any(|high| !high.is_finite()) && !(0..k).any(has_huge);
            let balls = (&self.balls, trusts_specials);
            product.offer([rows.start, j], balls, pending.flags)
        } else {
            0
        };
    }
}
