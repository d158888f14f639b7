//! Taking a centre off the terms of a variance, and noting any difference that is rounded.

use core::iter::zip;

use crate::simd::{Kernel, Lanes};

/// x − `centre`, and whether that was rounded or overflowed. An x that is Inf or NaN stays so.
///
/// Taking the difference from the larger operand is exact, so one of the two tests sees any error.
#[inline(always)]
pub(crate) fn deviation(x: f64, centre: f64) -> (f64, bool) {
    let (difference, differ) = (x - centre, |a: f64, b: f64| (a - b).abs() > 0.0);
    let is_rounded = differ(difference + centre, x) | differ(x - difference, centre);
    (difference, is_rounded)
}

/// The centres of a run of terms.
pub(crate) enum About<'a> {
    /// The terms are one output's.
    One(f64),
    /// Each is another output's, which has a word that is set if its difference is rounded.
    Each(&'a [f64], &'a mut [u64]),
}

/// Writes the deviation of each term, and says whether any was rounded. Those that are not kept
/// stay zeros.
pub(crate) struct Deviations<'a> {
    pub(crate) x: &'a [f64],
    pub(crate) kept: Option<&'a [u8]>,
    pub(crate) about: About<'a>,
    pub(crate) into: &'a mut [f64],
}

impl Kernel<f64> for Deviations<'_> {
    type Output = bool;

    /// Plain loops, which the compiler widens to the instruction set's vectors.
    #[inline(always)]
    fn run<V: Lanes<Lane = f64>>(self) -> bool {
        let (x, mut any) = (self.x, 0);
        let into = &mut self.into[..x.len()];
        let mut take = |x: f64, centre: f64, kept: u8, slot: &mut f64| {
            let is_rounded;
            (*slot, is_rounded) = deviation(x, if kept != 0 { centre } else { 0.0 });
            any += u64::from(is_rounded);
            u64::from(is_rounded).wrapping_neg()
        };
        match (self.about, self.kept) {
            (About::One(centre), None) => {
                for (slot, &x) in zip(into, x) {
                    take(x, centre, 1, slot);
                }
            }
            (About::One(centre), Some(kept)) => {
                for (slot, (&x, &kept)) in zip(into, zip(x, kept)) {
                    take(x, centre, kept, slot);
                }
            }
            (About::Each(centres, marks), None) => {
                for ((slot, mark), (&x, &centre)) in zip(zip(into, marks), zip(x, centres)) {
                    *mark |= take(x, centre, 1, slot);
                }
            }
            (About::Each(centres, marks), Some(kept)) => {
                let terms = zip(zip(x, centres), kept);
                for ((slot, mark), ((&x, &centre), &kept)) in zip(zip(into, marks), terms) {
                    *mark |= take(x, centre, kept, slot);
                }
            }
        }
        any != 0
    }
}
