//! Sums and dot products whose rounding errors pile up.
//!
//! Random errors cancel, and stay far below any bound. But adding one number again and again errs
//! in the same direction each time, for as long as the sum stays in one binade. So a row here is a
//! few runs of equal terms. The first is large, and sets the kernel's grid. The others lie at any
//! depth below it, and so in turn just under each place at which a kernel cuts its terms.

use reproblas::exact::__engine::Format;

use crate::support::rational::{Dyadic, decode};
use crate::support::{Random, Word};

/// A matrix, and the vector that its rows are multiplied by.
pub struct Rows<R> {
    pub len: usize,
    /// In row-major order.
    pub a: Vec<R>,
    pub y: Vec<R>,
    /// Any outputs that the products are subtracted from.
    pub old: Vec<R>,
    /// The true result of each row.
    pub totals: Vec<Dyadic>,
}

/// Where the terms lie in the range of their format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Ordinary,
    /// Where products, or their errors, underflow.
    Tiny,
    Huge,
}

/// A number from 1 to 2.
fn significand<R: Word>(random: &mut Random, is_short: bool) -> f64 {
    let (bits, last) = (R::P as usize - 1, 0.5f64.powi(R::P as i32 - 1));
    let any = (random.next() >> (65 - R::P)) as f64 * last;
    let one_bit = 0.5f64.powi(1 + random.below(bits) as i32);
    // A fraction just under a half, at any place, is the most that rounding can take.
    let under_half = (one_bit - last).max(0.0);
    1.0 + match is_short {
        true => random.pick(&[0.0, one_bit, 1.0 - one_bit]),
        false => random.pick(&[
            any,
            any,
            any,
            under_half,
            1.0 - last,
            1.0 - one_bit + under_half / 2.0,
        ]),
    }
}

fn scaled<R: Word>(significand: f64, exponent: i32) -> R {
    R::of(significand * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

impl<R: Word> Rows<R> {
    /// Without `products`, y is all ones. Short significands test the claims that a ball is exact.
    pub fn new(
        random: &mut Random,
        [count, len]: [usize; 2],
        scale: Scale,
        products: bool,
    ) -> Self {
        let (least, is_short) = (3 - R::MAX_EXP - R::P as i32, random.below(4) == 0);
        let top = match scale {
            Scale::Ordinary => random.below(40) as i32,
            Scale::Tiny => {
                least - 10 + random.below(2 * R::P as usize + R::MAX_EXP as usize / 4) as i32
            }
            Scale::Huge => R::MAX_EXP - 1 - random.below(R::MAX_EXP as usize / 4) as i32,
        };
        let (factor, share) = match products {
            true => (
                significand::<R>(random, is_short),
                random.pick(&[0, top / 2, top / 2]),
            ),
            false => (1.0, 0),
        };
        let y: R = scaled(random.pick(&[factor, factor, 1.0]), share);
        let (mut a, mut totals) = (Vec::with_capacity(count * len), Vec::new());
        for _ in 0..count {
            let (mut exponent, mut left, mut total) = (top - share, len, Dyadic::default());
            let (runs, sign) = (1 + random.below(4), random.pick(&[1.0, -1.0]));
            for run in (0..runs).rev() {
                let some = 1 + random.below(len);
                let times = if run == 0 {
                    left
                } else {
                    random.pick(&[1, 1, 1, 8, len / 2, len - 1, some]).min(left)
                };
                let sign = sign * random.pick(&[1.0, 1.0, 1.0, 1.0, 1.0, -1.0]);
                let x: R = scaled(sign * significand::<R>(random, is_short), exponent);
                a.extend(std::iter::repeat_n(x, times));
                total = &total + &(&Dyadic::from(x.to_f64()) * &(times as f64).into());
                // The second and third are where slices end, and where sums of `f32` begin to round.
                let depths = [
                    random.below(64),
                    38 + random.below(18),
                    17 + random.below(8),
                ];
                (exponent, left) = (exponent - random.pick(&depths) as i32, left - times);
            }
            totals.push(&total * &y.to_f64().into());
        }
        Self {
            len,
            a,
            y: vec![y; len],
            old: Vec::new(),
            totals,
        }
    }

    /// Makes each result the residual of a solver that has converged: what rounding takes from
    /// the row's product.
    pub fn subtract_from_rounded_totals(&mut self) {
        for total in &mut self.totals {
            let rounded = total.round_quotient(&1.0.into(), false, Format::F64);
            let old = R::of(decode(Format::F64, rounded));
            let old = if old.to_f64().is_finite() {
                old
            } else {
                R::of(0.0)
            };
            *total = &Dyadic::from(old.to_f64()) - total;
            self.old.push(old);
        }
    }

    /// The same matrix in column-major order.
    pub fn by_columns(&self) -> Vec<R> {
        let column = |j| self.a[j..].iter().step_by(self.len).copied();
        (0..self.len).flat_map(column).collect()
    }
}
