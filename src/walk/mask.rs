//! Putting zeros for the numbers that a mask or a NaN leaves out.
//!
//! These are plain loops, which the compiler widens to the instruction set's vectors.

use core::mem::MaybeUninit;

use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes, prefetch};

/// How many numbers are copied between prefetches.
const CHUNK: usize = 64;

/// How many numbers ahead a copy fetches.
const AHEAD: usize = 1024;

/// Clears the numbers whose flags are clear, after clearing the flags of the NaNs if `FIND_NAN`.
#[inline(never)]
pub(super) fn apply<R: Float, const FIND_NAN: bool>(numbers: &mut [R], kept: &mut [u8]) {
    struct Apply<'a, R, const FIND_NAN: bool>(&'a mut [R], &'a mut [u8]);

    impl<R: Float, const FIND_NAN: bool> Kernel<R> for Apply<'_, R, FIND_NAN> {
        type Output = ();

        #[inline(always)]
        fn run<V: Lanes<Lane = R>>(self) {
            for (x, kept) in self.0.iter_mut().zip(self.1) {
                if FIND_NAN {
                    *kept &= u8::from(!x.widen().is_nan());
                }
                *x = R::with_bits(x.bits() & u64::from(*kept).wrapping_neg());
            }
        }
    }
    Isa::current().run(Apply::<R, FIND_NAN>(numbers, kept));
}

/// Copies `x` with zeros for the numbers that are left out, and writes 1 or 0 in `kept` for each.
///
/// # Safety
///
/// Any `flags` are the address of a readable byte for each number, and their stride: 1, or 4 as in
/// Fortran.
#[inline(never)]
pub(super) unsafe fn copy_kept<R: Float>(
    x: &[R],
    flags: Option<(*const u8, isize)>,
    skips_nan: bool,
    copies: &mut [MaybeUninit<R>],
    kept: &mut [MaybeUninit<u8>],
) {
    assert!(x.len() == copies.len() && x.len() == kept.len());
    Isa::current().run(CopyKept {
        x,
        flags,
        skips_nan,
        copies,
        kept,
    });
}

struct CopyKept<'a, R> {
    x: &'a [R],
    flags: Option<(*const u8, isize)>,
    skips_nan: bool,
    copies: &'a mut [MaybeUninit<R>],
    kept: &'a mut [MaybeUninit<u8>],
}

impl<R: Float> Kernel<R> for CopyKept<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let (flags, stride) = self.flags.unwrap_or((core::ptr::null(), 0));
        for at in (0..self.x.len()).step_by(CHUNK) {
            let x = &self.x[at..self.x.len().min(at + CHUNK)];
            for line in (0..CHUNK * size_of::<R>()).step_by(64) {
                prefetch(x, AHEAD * size_of::<R>() + line);
            }
            let (copies, kept) = (
                &mut self.copies[at..][..x.len()],
                &mut self.kept[at..][..x.len()],
            );
            // SAFETY: the promise to `copy_kept`.
            let flag = |at: usize| unsafe { *flags.add(at) } != 0;
            match stride {
                0 => copy_if(x, copies, kept, |_, x| !x.is_nan()),
                1 if !self.skips_nan => copy_if(x, copies, kept, |i, _| flag(at + i)),
                _ => {
                    // The compiler does better with the flags in a loop of their own.
                    let mut bytes = [false; CHUNK];
                    for (i, byte) in bytes[..x.len()].iter_mut().enumerate() {
                        *byte = flag(if stride == 4 { 4 * (at + i) } else { at + i });
                    }
                    let bytes = &bytes[..x.len()];
                    copy_if(x, copies, kept, |i, x| {
                        bytes[i] & !(self.skips_nan & x.is_nan())
                    });
                }
            }
        }
    }
}

#[inline(always)]
fn copy_if<R: Float>(
    x: &[R],
    copies: &mut [MaybeUninit<R>],
    kept: &mut [MaybeUninit<u8>],
    keeps: impl Fn(usize, f64) -> bool,
) {
    for i in 0..x.len() {
        let is_kept = keeps(i, x[i].widen());
        kept[i].write(is_kept.into());
        copies[i].write(R::with_bits(
            x[i].bits() & u64::from(is_kept).wrapping_neg(),
        ));
    }
}
