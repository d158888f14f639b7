//! One dot product with three [levels](super::tile), for terms that cancel, and for ties and zeros.
//! Factors of `f32` get two.

use super::lines::bound_of;
use super::scan::has_tiny;
use super::sized::add_lanes;
use super::split::{SETS, for_chunks, hidden_one, magnitude, widen};
use super::tile::{level_ratio, slice_off, slice_twice};
use crate::exact::ball::{Ball, two_sum};
use crate::float::Float;
use crate::simd::{Kernel, Lanes, dispatch};

/// A sum in three words, and a radius as a [`Ball`] has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Deep {
    words: [f64; 3],
    radius: f64,
}

impl Deep {
    /// Adds up to 2^12 products. If they are near overflow, or not finite, nothing is known.
    pub(crate) fn add<R: Float>(&mut self, x: &[R], y: &[R]) {
        let part = dispatch(Levels { x, y });
        self.radius += part.radius;
        for mut carry in part.words {
            for word in &mut self.words {
                (*word, carry) = two_sum(*word, carry);
            }
            self.radius += carry.abs();
        }
    }

    pub(crate) fn is_known(self) -> bool {
        self.radius < f64::INFINITY
    }

    pub(crate) fn ball(self) -> Ball {
        let [high, middle, low] = self.words;
        (Ball::new(high, middle, self.radius).normalised()).plus_finite(Ball::exactly(low))
    }
}

struct Levels<'a, R> {
    x: &'a [R],
    y: &'a [R],
}

impl<R: Float> Kernel<f64> for Levels<'_, R> {
    type Output = Deep;

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> Deep {
        let (Self { x, y }, zero, one) = (self, V::splat(0.0), hidden_one::<V>());
        let mut sizes = [zero; SETS];
        for_chunks::<R, V>(
            x,
            y,
            #[inline(always)]
            |x, y| {
                for (set, size) in sizes.iter_mut().enumerate() {
                    let [x, y] = [magnitude::<V>(widen(x, set)), magnitude(widen(y, set))];
                    *size = x.times_plus(y, *size);
                }
            },
        );
        let size = sizes[0].plus(sizes[1]).plus(sizes[2].plus(sizes[3]));
        let (bound, ratio) = (bound_of(sum_of(size)), level_ratio(x.len()));
        let offsets = [V::splat(6.0 * bound), V::splat(6.0 * ratio * bound)];
        let (mut primaries, mut rest, mut any) = ([offsets; 2], zero, zero);
        // The chunks from the first to the last that are not all zeros.
        let (mut at, mut start, mut end) = (0, x.len(), 0);
        for_chunks::<R, V>(
            x,
            y,
            #[inline(always)]
            |x, y| {
                let x: [V; SETS] = [widen(x, 0), widen(x, 1), widen(x, 2), widen(x, 3)];
                if !x[0].or(x[1]).or(x[2].or(x[3])).is_zero() {
                    (start, end) = (start.min(at), at + SETS * V::LEN);
                    for (set, x) in x.into_iter().enumerate() {
                        let (primaries, y) = (&mut primaries[set % 2], widen(y, set));
                        let left = match R::BITS {
                            32 => slice_off(&mut primaries[0], x.times(y), one),
                            _ => slice_twice(primaries, x, y, one),
                        };
                        (rest, any) = (rest.plus(left), any.or(left));
                    }
                }
                at += SETS * V::LEN;
            },
        );
        let mut words = [0.0, 0.0, sum_of(rest)];
        for (level, offset) in offsets.into_iter().enumerate() {
            let [first, second] = [primaries[0][level], primaries[1][level]];
            words[level] = sum_of(first.minus(offset).plus(second.minus(offset)));
        }
        // A product that underflows leaves nothing too.
        let terms = start..end.clamp(start, x.len());
        let is_exact = any.is_zero() && !has_tiny(&x[terms.clone()]) && !has_tiny(&y[terms]);
        let additions = if is_exact { 0 } else { x.len() + 2 };
        let last = bound * ratio * if R::BITS == 32 { 1.0 } else { ratio };
        let radius = additions as f64 * f64::EPSILON * last;
        Deep { words, radius }
    }
}

#[inline(always)]
fn sum_of<V: Lanes<Lane = f64>>(lanes: V) -> f64 {
    add_lanes(lanes).to_array()[0]
}
