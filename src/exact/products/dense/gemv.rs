//! A dense matrix that is stored by columns, times a few vectors: one output in each lane.

use super::dots::Pending;
use crate::exact::products::real::RealProduct;
use crate::exact::products::strip::Strip;
use crate::exact::quick::lanes::{LANES, LaneBalls, UNDERFLOW};
use crate::exact::quick::scan;
use crate::exact::quick::split::{self, hidden_one, magnitude};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch, prefetch_far};
use crate::threads::pieces;
use crate::view::Matrix;

/// The fewest and the most rows that are taken at a time.
const HEIGHT: [usize; 2] = [64, 4096];

/// The columns that are added for each visit to the balls.
const DEPTH: usize = 8;

/// Computes a real product if this method suits it, and says whether it did.
pub(crate) fn multiply(product: &RealProduct<'_>) -> bool {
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
                let rows = i..m.min(i + height);
                let (a, b) = (a.block(rows.clone(), 0..k), product.pairs[0].b);
                let mut pending = Pending::all(rows.clone(), j..j + 1);
                // Balls of `f32` data would stay exact, and so slow, but seldom need to.
                for radius in [UNDERFLOW, 0.0]
                    .into_iter()
                    .skip(usize::from(R::BITS == 64))
                {
                    if pending.count <= rows.len() / 16 {
                        break;
                    }
                    strip.reset(rows.len());
                    strip.balls()[2].fill(radius);
                    for cols in pieces(0..k, DEPTH) {
                        if cols.start % (32 * DEPTH) == 0 && product.is_stopped() {
                            return;
                        }
                        let (a, x) = (
                            a.block(0..a.rows(), cols.clone()),
                            &mut [0.0; DEPTH][..cols.len()],
                        );
                        b.load([cols.start, j], x);
                        dispatch(Panel {
                            a,
                            x,
                            balls: strip.balls(),
                        });
                    }
                    let has_huge =
                        |l| scan::has_huge(a.dense_column(l)) || scan::has_huge(&[b.get(l, j)]);
                    if strip.has_specials() && !(0..k).any(has_huge) {
                        strip.trust_specials();
                    }
                    pending.count = strip.write(&product.target, [i, j], pending.column(j));
                }
                pending.finish(product, false, &|_, _| false);
            }
        },
    );
}

/// Adds A·x to the balls. What is lost is measured only while that may keep a ball exact.
struct Panel<'a, R> {
    a: Matrix<'a, R>,
    x: &'a [f64],
    balls: [&'a mut [f64]; 3],
}

impl<R: Float> Kernel<f64> for Panel<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(mut self) {
        let (a, x, one, zero) = (self.a, self.x, hidden_one::<V>(), V::splat(0.0));
        assert!(a.cols() == x.len() && a.has_dense_columns());
        let next_panel = (a.strides()[1] as usize).wrapping_mul(DEPTH * size_of::<R>());
        let (whole, is_finite) = (
            a.rows() / (2 * V::LEN) * (2 * V::LEN),
            x.iter().all(|x| x.is_finite()),
        );
        for at in (0..whole).step_by(2 * V::LEN) {
            let mut balls = [
                LaneBalls::<V>::load(&self.balls, at),
                LaneBalls::load(&self.balls, at + V::LEN),
            ];
            let a = a.block(at..at + 2 * V::LEN, 0..x.len());
            let radii = [balls[0].0[2], balls[1].0[2]];
            let is_unknown = || !radii[0].plus(radii[1]).all_below(V::splat(f64::INFINITY));
            if (zero.all_below(radii[0]) && zero.all_below(radii[1])) || is_unknown() {
                let mut lows = [zero; 2];
                for (j, &x) in x.iter().enumerate() {
                    let column = a.dense_column(j);
                    prefetch_far(column, next_panel);
                    for set in 0..2 {
                        balls[set].add_roughly(
                            split::widen(column, set),
                            V::splat(x),
                            &mut lows[set],
                            one,
                        );
                    }
                }
                for set in 0..2 {
                    balls[set].widen_for(lows[set]);
                    balls[set].store(&mut self.balls, at + set * V::LEN);
                }
                continue;
            }
            let mut any = zero;
            for j in 0..x.len() {
                let column = a.dense_column(j);
                prefetch_far(column, next_panel);
                any = any.or(split::widen::<R, V>(column, 0).or(split::widen(column, 1)));
            }
            if !(is_finite && magnitude(any).all_below(V::splat_bits(1))) {
                self.measure::<V>(at);
                self.measure::<V>(at + V::LEN);
            }
        }
        for at in (whole..a.rows()).step_by(V::LEN) {
            self.measure::<V>(at);
        }
    }
}

impl<R: Float> Panel<'_, R> {
    /// Up to a vector of rows.
    #[inline(always)]
    fn measure<V: Lanes<Lane = f64>>(&mut self, at: usize) {
        let mut balls = LaneBalls::<V>::load(&self.balls, at);
        for (j, &x) in self.x.iter().enumerate() {
            balls.add(
                split::widen_partial(&self.a.dense_column(j)[at..]),
                V::splat(x),
            );
        }
        balls.store(&mut self.balls, at);
    }
}
