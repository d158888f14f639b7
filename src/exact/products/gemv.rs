//! A dense matrix that is stored by columns, times a few vectors: one output in each lane.

use super::dots::Pending;
use super::real::RealProduct;
use super::strip::{LANES, LaneBalls, Strip, hidden_one, split_product};
use crate::exact::{scan, split};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch, prefetch};
use crate::threads::pieces;
use crate::view::Matrix;

/// The fewest and the most rows that are taken at a time.
const HEIGHT: [usize; 2] = [64, 4096];

/// The columns that are added for each visit to the balls.
const DEPTH: usize = 8;

/// Computes a real product if this method suits it, and says whether it did.
pub(super) fn multiply(product: &RealProduct<'_>) -> bool {
    let ([m, _, n], transposed) = (product.shape(), product.t());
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
    let [m, k, n] = product.shape();
    let threads = product.threads((m * n).saturating_mul(8 * k));
    let height = m.div_ceil(m.div_ceil(HEIGHT[1]).next_multiple_of(threads));
    let height = height.max(HEIGHT[0]).next_multiple_of(LANES).min(m);
    product.share(
        m.div_ceil(height) * n,
        height.saturating_mul(8 * k + 64),
        &|strips| {
            let mut strip = Strip::new(height);
            for (i, j) in strips.map(|strip| (strip / n * height, strip % n)) {
                let (rows, mut has_tiny) = (i..m.min(i + height), false);
                strip.reset(rows.len());
                for cols in pieces(0..k, DEPTH) {
                    if cols.start % (32 * DEPTH) == 0 && product.is_stopped() {
                        return;
                    }
                    let (a, x) = (
                        a.block(rows.clone(), cols.clone()),
                        &mut [0.0; DEPTH][..cols.len()],
                    );
                    product.pairs[0].b.load([cols.start, j], x);
                    // Underflow matters only to a ball that looks exact, and few do for long.
                    if dispatch(Panel {
                        a,
                        x,
                        balls: strip.balls(),
                    }) && !has_tiny
                    {
                        has_tiny = scan::has_tiny(x)
                            || (0..x.len()).any(|l| scan::has_tiny(a.dense_column(l)));
                    }
                }
                let mut pending = Pending::all(rows, j..j + 1);
                strip.round(&product.target, [i, j], has_tiny);
                pending.count = strip.write(&product.target, [i, j], pending.column(j));
                pending.finish(product, false, &|_, _| false);
            }
        },
    );
}

/// Adds A·x to the balls, and says whether any radius may be 0.
struct Panel<'a, R> {
    a: Matrix<'a, R>,
    x: &'a [f64],
    balls: [&'a mut [f64]; 3],
}

impl<R: Float> Kernel<f64> for Panel<'_, R> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) -> bool {
        let (a, one, mut any_exact) = (self.a, hidden_one::<V>(), false);
        assert!(a.cols() == self.x.len() && a.has_dense_columns());
        let next_panel = (a.strides()[1] as usize).wrapping_mul(DEPTH * size_of::<R>());
        let whole = a.rows() / (2 * V::LEN) * (2 * V::LEN);
        for at in (0..whole).step_by(2 * V::LEN) {
            let mut balls = [
                LaneBalls::<V>::load(&self.balls, at),
                LaneBalls::load(&self.balls, at + V::LEN),
            ];
            let a = a.block(at..at + 2 * V::LEN, 0..a.cols());
            for (j, &x) in self.x.iter().enumerate() {
                let column = a.dense_column(j);
                prefetch(column, next_panel);
                for (set, balls) in balls.iter_mut().enumerate() {
                    balls.add(split_product(split::widen(column, set), V::splat(x)), one);
                }
            }
            for (set, balls) in balls.into_iter().enumerate() {
                balls.store(&mut self.balls, at + set * V::LEN);
                any_exact |= !V::splat(0.0).all_below(balls.0[2]);
            }
        }
        for at in (whole..a.rows()).step_by(V::LEN) {
            let mut balls = LaneBalls::<V>::load(&self.balls, at);
            for (j, &x) in self.x.iter().enumerate() {
                balls.add(
                    split_product(split::widen_partial(&a.dense_column(j)[at..]), V::splat(x)),
                    one,
                );
            }
            balls.store(&mut self.balls, at);
        }
        any_exact || self.balls[2][whole..a.rows()].contains(&0.0)
    }
}
