//! Digests: fingerprints of an output's terms, which add up as counts do.

use core::iter::zip;

use super::Job;
use super::by_rows::Tile;
use crate::exact::request::Totals;
use crate::exact::total::Total;
use crate::float::Float;
use crate::walk::Offsets;

/// The output function of Steele, Lea and Flood's SplitMix64, after one step from `state`.
#[inline(always)]
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// What one element adds to a digest.
#[inline(always)]
pub(crate) fn digest_of(re: f64, im: Option<f64>) -> u64 {
    let real = mix(re.canonical().bits());
    im.map_or(real, |im| mix(real ^ im.canonical().bits()))
}

/// The same for the sum of two halves. One that an `f64` holds counts as that.
fn digest_of_halves(first: f64, second: f64) -> u64 {
    let nearest = first + second;
    // Dekker's Fast2Sum. It gives NaN unless the number is finite.
    let rest = second - (nearest - first);
    digest_of(nearest, (rest.abs() > 0.0).then_some(rest))
}

impl Job<'_> {
    /// The digest of each of these outputs' terms, as `spec/arrays.md` defines it, in the place
    /// of its count.
    // Its buffers must not stay on the stack beneath those of the exact pass.
    #[inline(never)]
    pub(super) fn digests(&self, outputs: &[Offsets], parallel: bool) -> Tile<Total> {
        let add = |digests: &mut Tile<Total>, terms| {
            self.read::<f64>(outputs, terms, |i, block| {
                let [re, im, ..] = block.streams;
                let is_halved = self.request.x.is_halved;
                for (k, re) in re.iter().enumerate() {
                    let mixed = match im.get(k) {
                        Some(&second) if is_halved => digest_of_halves(*re, second),
                        im => digest_of(*re, im.copied()),
                    };
                    let kept = block.kept.map_or(1, |kept| kept[k]);
                    digests[i].count = digests[i].count.wrapping_add(mixed * u64::from(kept));
                }
            });
        };
        let merge = |ours: &mut Tile<Total>, theirs: Tile<Total>| {
            zip(ours, &theirs).for_each(|(a, b)| a.count = a.count.wrapping_add(b.count));
        };
        let empty = || outputs.iter().map(|_| Totals::default()).collect();
        let all = (outputs.len(), 0..self.terms.len());
        self.fold_terms(all, parallel, empty, add, merge)
    }
}
