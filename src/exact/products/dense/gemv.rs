//! A dense matrix that is stored by columns, times a few vectors: one output in each lane.

use super::dots;
use crate::exact::products::real::{RealProduct, first_balls, strip_words};
use crate::exact::quick::lanes::{LANES, UNDERFLOW};
use crate::exact::quick::matvec::{DEPTH, Panel};
use crate::exact::quick::scan;
use crate::exact::sink::{Pass, Wants, climb};
use crate::float::Float;
use crate::simd::dispatch;
use crate::threads::pieces;
use crate::view::{Matrix, as_flags, with_scratch};

/// The fewest and the most rows that are taken at a time.
const HEIGHT: [usize; 2] = [64, 4096];

/// Computes a real product if this method suits it, and says whether it did.
pub(crate) fn multiply(product: &RealProduct<'_>) -> bool {
    let ([m, _, n], transposed) = (product.shape, product.t());
    let product = if m >= n { product } else { &transposed };
    let a = product.pairs[0].a;
    match (a.in_place::<f64>(), a.in_place::<f32>()) {
        _ if m.max(n) < LANES => return false,
        (Some(a), _) => by_strips(product, a),
        (_, Some(a)) => by_strips(product, a),
        _ => return false,
    }
    true
}

fn by_strips<R: Float>(product: &RealProduct<'_>, a: Matrix<'_, R>) {
    let [m, k, n] = product.shape;
    let threads = product.threads((m * n).saturating_mul(8 * k));
    let height = m.div_ceil(m.div_ceil(HEIGHT[1]).next_multiple_of(threads));
    let height = height.max(HEIGHT[0]).next_multiple_of(LANES).min(m);
    // The kernel measures what it loses only while a ball is still exact, which is slow. With `f32`
    // data it would stay exact to the end, though only ties need that. So the first pass starts
    // each ball with a tiny radius, and a second one starts from 0 if many outputs are left.
    let is_rough = R::BITS == 32 && product.sink.wants() != Wants::Tight;
    let first_radii: &[f64] = if is_rough { &[UNDERFLOW, 0.0] } else { &[0.0] };
    let (words, b) = (strip_words(height), product.pairs[0].b);
    let work = |strips: &mut dyn Iterator<Item = usize>, [flags, balls @ ..]: [&mut [f64]; 4]| {
        let (flags, mut balls) = (as_flags(flags, height), balls);
        for (i, j) in strips.map(|strip| (strip / n * height, strip % n)) {
            let rows = i..m.min(i + height);
            let (a, len) = (a.block(rows.clone(), 0..k), rows.len());
            climb(&mut flags[..len], first_radii.len(), |pass, pending| {
                let Pass::Quick(rung) = pass else {
                    let block = [rows.clone(), j..j + 1];
                    return dots::finish(product, (&block, pending), 0, &|_, _| false);
                };
                let starts =
                    first_balls(&mut balls, len)
                        .into_iter()
                        .zip([0.0, 0.0, first_radii[rung]]);
                starts.for_each(|(words, start)| words.fill(start));
                for cols in pieces(0..k, DEPTH) {
                    if cols.start % (32 * DEPTH) == 0 && product.is_stopped() {
                        pending.count = 0;
                        return;
                    }
                    let a = a.block(0..len, cols.clone());
                    let x = &mut [0.0; DEPTH][..cols.len()];
                    b.load([cols.start, j], x);
                    let balls = first_balls(&mut balls, len);
                    dispatch(Panel { a, x, balls });
                }
                let has_huge =
                    |l| scan::has_huge(a.dense_column(l)) || scan::has_huge(&[b.get(l, j)]);
                let trusts_specials =
                    balls[0][..len].iter().any(|high| !high.is_finite()) && !(0..k).any(has_huge);
                pending.count = product.offer([i, j], (&balls, trusts_specials), pending.flags);
            });
        }
    };
    let lens = [height.div_ceil(8), words, words, words];
    let bytes = height.saturating_mul(8 * k + 64);
    product.share(m.div_ceil(height) * n, bytes, &|strips| {
        with_scratch(lens, |scratch| work(strips, scratch));
    });
}
