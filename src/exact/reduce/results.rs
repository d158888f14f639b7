//! Writing the rounded results of a request.

use alloc::string::String;

use smallvec::{SmallVec, smallvec};

use super::job::{Job, Sink};
use crate::exact::ball::Ball;
use crate::exact::ball::probe;
use crate::exact::request::Request;
use crate::exact::request::statistic::{Statistic, Sum, Totals};
use crate::exact::total::Total;
use crate::float::{Float, Format};
use crate::view::Disjoint;
use crate::walk::{OUT, Offsets};

/// Bytes for a row-major array of results, and how to make each from its totals.
pub(crate) struct Results<'a> {
    bytes: Disjoint<'a, u8>,
    statistic: Statistic,
    format: Format,
    parts: usize,
    weighted: bool,
}

impl<'a> Results<'a> {
    /// For operands with so many parts, as in [`Request::parts`].
    pub(crate) fn new(
        bytes: &'a mut [u8],
        statistic: Statistic,
        format: Format,
        (x_parts, y_parts): (usize, usize),
    ) -> Self {
        let (bytes, parts) = (Disjoint::new(bytes), statistic.parts(x_parts, y_parts));
        Self {
            bytes,
            statistic,
            format,
            parts,
            weighted: y_parts > 0,
        }
    }

    /// Writes an output if the totals decide it, and says whether they did. No two threads may
    /// have the same index.
    #[inline(always)]
    pub(crate) fn write<N: Sum>(&self, index: usize, totals: &Totals<N>) -> bool {
        if self.parts == 0 {
            self.slot(8 * index, 8, |bytes| {
                bytes.copy_from_slice(&totals.count.to_ne_bytes())
            });
        }
        for part in 0..self.parts {
            let Some(x) = self
                .statistic
                .finish(totals, part, self.weighted, self.format)
            else {
                return false;
            };
            let size = self.format.size();
            self.slot(
                (index * self.parts + part) * size,
                size,
                #[inline(always)]
                |bytes| self.format.store(x, bytes),
            );
        }
        true
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn slot(&self, at: usize, size: usize, write: impl FnOnce(&mut [u8])) {
        // SAFETY: the engine gives each output to one thread.
        write(unsafe { self.bytes.get(at..at + size) });
    }
}

impl Sink for Results<'_> {
    fn real_sums(&self) -> Option<(Statistic, Format)> {
        let is_sum = matches!(self.statistic, Statistic::Sum | Statistic::Mean);
        (is_sum && self.parts == 1 && !self.weighted).then_some((self.statistic, self.format))
    }

    fn put(&self, first: usize, stride: isize, values: &[f64]) {
        let size = self.format.size();
        if stride == 1 {
            return self.slot(first * size, size * values.len(), |bytes| {
                self.format.store_all(values, bytes)
            });
        }
        for (i, &x) in values.iter().enumerate() {
            let index = first.wrapping_add_signed(stride * i as isize);
            self.slot(index * size, size, |bytes| self.format.store(x, bytes));
        }
    }

    #[inline(always)]
    fn quick(&self, index: usize, totals: &Totals<Ball>) -> bool {
        if probe::is_on() {
            let size = self.parts * self.format.size();
            self.slot(index * size, size, |bytes| {
                probe::record(Some((bytes.as_ptr().addr(), totals.sums[0])));
            });
            return false;
        }
        self.write(index, totals)
    }

    #[inline(never)]
    fn exact(&self, index: usize, totals: &Totals<Total>) {
        count_exact_output();
        self.write(index, &totals.as_ref());
    }
}

#[cfg(feature = "std")]
std::thread_local!(static EXACT_OUTPUTS: core::cell::Cell<u64> = const { core::cell::Cell::new(0) });

pub(crate) fn count_exact_output() {
    #[cfg(feature = "std")]
    EXACT_OUTPUTS.set(EXACT_OUTPUTS.get() + 1);
}

/// For this project's tests: how many outputs this thread has had to finish from exact totals.
#[cfg(feature = "std")]
#[must_use]
pub fn exact_outputs() -> u64 {
    EXACT_OUTPUTS.get()
}

impl Request<'_> {
    /// Writes the outputs in row-major order, in native byte order.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them. Nothing is then written.
    ///
    /// # Panics
    ///
    /// Unless `out` has [`output_size`](Self::output_size) bytes for each output.
    pub fn run(&self, statistic: Statistic, format: Format, out: &mut [u8]) -> Result<(), String> {
        let job = Job::new(self, statistic, false)?;
        assert_eq!(
            Some(out.len()),
            job.outputs
                .len()
                .checked_mul(self.output_size(statistic, format))
        );
        let results = Results::new(out, statistic, format, self.parts());
        match statistic {
            Statistic::Digest => job.for_tiles(&|outputs, parallel| {
                let outputs: SmallVec<[Offsets; 1]> = job.outputs.each(outputs).collect();
                for (at, count) in outputs.iter().zip(job.digests(&outputs, parallel)) {
                    results.exact(
                        at[OUT] as usize,
                        &Totals {
                            count,
                            ..Totals::default()
                        },
                    );
                }
            }),
            _ => job.run(&results),
        }
        Ok(())
    }
}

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
    /// The digest of each of these outputs' terms, as `spec/arrays.md` defines it.
    pub(crate) fn digests(&self, outputs: &[Offsets], parallel: bool) -> SmallVec<[u64; 1]> {
        let add = |digests: &mut SmallVec<[u64; 1]>, terms| {
            self.read::<f64>(outputs, terms, |i, block| {
                let [re, im, ..] = block.streams;
                let is_halved = self.request.x.is_halved;
                for (k, re) in re.iter().enumerate() {
                    let mixed = match im.get(k) {
                        Some(&second) if is_halved => digest_of_halves(*re, second),
                        im => digest_of(*re, im.copied()),
                    };
                    let kept = block.kept.map_or(1, |kept| kept[k]);
                    digests[i] = digests[i].wrapping_add(mixed * u64::from(kept));
                }
            });
        };
        let merge = |ours: &mut SmallVec<_>, theirs: SmallVec<[u64; 1]>| {
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(ours, theirs): (&mut u64, _)| *ours = ours.wrapping_add(theirs));
        };
        self.fold_terms(
            (outputs.len(), 0..self.terms.len()),
            parallel,
            || smallvec![0; outputs.len()],
            add,
            merge,
        )
    }
}
