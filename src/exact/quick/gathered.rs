//! Sums of a few terms each, which lists of their places pick out of one array.
//!
//! Each lane has a sum of its own. The sums of a *group* have equally many terms, so a row of
//! places gives each its next one, and no lane needs a mask. The losses are measured, as in
//! "Measured" of `spec/arrays.md`: such sums are often ties, or cancel to zero, and only a radius of
//! 0 decides those.

use super::lanes::LANES;
use super::split::magnitude;
use crate::exact::ball::two_sum;
use crate::simd::{Kernel, Lanes};

/// A number for each sum of a group.
pub(crate) type Row = [u32; LANES];

/// Gives the balls of some groups, side by side.
pub(crate) struct Gathered<'a, F> {
    /// Gives the term at a place.
    pub(crate) term: F,
    pub(crate) places: &'a [Row],
    /// Where each group's rows start among the places, and where the last one's end.
    pub(crate) starts: &'a [usize],
    /// The highs, the lows and the radii.
    pub(crate) balls: [&'a mut [f64]; 3],
}

impl<F: Fn(u32) -> f64> Kernel<f64> for Gathered<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) {
        let [highs, lows, radii] = self.balls;
        for (group, ends) in self.starts.windows(2).enumerate() {
            for first in (0..LANES).step_by(V::LEN) {
                let [mut high, mut low, mut radius] = [V::splat(0.0); 3];
                let mut rows = self.places[ends[0]..ends[1]].iter();
                // The first two terms lose nothing.
                if let Some(row) = rows.next() {
                    high = gather(&self.term, &row[first..]);
                }
                if let Some(row) = rows.next() {
                    (high, low) = two_sum(high, gather(&self.term, &row[first..]));
                }
                for row in rows {
                    let (carry, lost);
                    (high, carry) = two_sum(high, gather(&self.term, &row[first..]));
                    (low, lost) = two_sum(low, carry);
                    radius = radius.plus(magnitude(lost));
                }
                let at = group * LANES + first;
                high.store(&mut highs[at..]);
                low.store(&mut lows[at..]);
                radius.store(&mut radii[at..]);
            }
        }
    }
}

#[inline(always)]
fn gather<V: Lanes<Lane = f64>>(term: &impl Fn(u32) -> f64, places: &[u32]) -> V {
    let mut lanes = [0.0; LANES];
    for lane in 0..V::LEN {
        lanes[lane] = term(places[lane]);
    }
    V::load(&lanes)
}
