//! Putting zeros for the numbers that a mask or a NaN leaves out.
//!
//! These are plain loops, which the compiler widens to the instruction set's vectors.

use core::mem::MaybeUninit;

use crate::float::Float;
use crate::simd::{Isa, Kernel, Lanes, prefetch_far};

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
/// Any `flags` say which those are, and otherwise they are the NaNs.
///
/// # Safety
///
/// Any `flags` are the address of a readable byte for each number, and their stride: 1, or 4 as in
/// Fortran.
#[inline(never)]
pub(super) unsafe fn copy_kept<R: Float>(
    x: &[R],
    flags: Option<(*const u8, isize)>,
    copies: &mut [MaybeUninit<R>],
    kept: &mut [MaybeUninit<u8>],
) {
    Isa::current().run(CopyKept {
        x,
        flags,
        copies,
        kept,
    });
}

struct CopyKept<'a, R> {
    x: &'a [R],
    flags: Option<(*const u8, isize)>,
    copies: &'a mut [MaybeUninit<R>],
    kept: &'a mut [MaybeUninit<u8>],
}

impl<R: Float> Kernel<R> for CopyKept<'_, R> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<Lane = R>>(self) {
        let Self {
            x,
            flags,
            copies,
            kept,
        } = self;
        let kept = &mut kept[..x.len()];
        // SAFETY: the promise to `copy_kept`.
        let flag = |flags: *const u8, at: usize| u8::from(unsafe { *flags.add(at) } != 0);
        match flags {
            None => copy_if(x, copies, kept, |_, x, kept| {
                *kept.write(u8::from(!x.is_nan()))
            }),
            Some((flags, 1)) => copy_if(x, copies, kept, |i, _, kept| *kept.write(flag(flags, i))),
            Some((flags, _)) => {
                // Flags with gaps between them are quicker in a loop of their own.
                for (i, kept) in kept.iter_mut().enumerate() {
                    kept.write(flag(flags, 4 * i));
                }
                // SAFETY: each was just written.
                copy_if(x, copies, kept, |_, _, kept| unsafe { kept.assume_init() });
            }
        }
    }
}

/// Copies the numbers for which `keeps` gives 1, and writes zeros for the others.
#[inline(always)]
fn copy_if<R: Float>(
    x: &[R],
    copies: &mut [MaybeUninit<R>],
    kept: &mut [MaybeUninit<u8>],
    keeps: impl Fn(usize, f64, &mut MaybeUninit<u8>) -> u8,
) {
    for at in (0..x.len()).step_by(CHUNK) {
        let x = &x[at..x.len().min(at + CHUNK)];
        for line in (0..CHUNK * size_of::<R>()).step_by(64) {
            prefetch_far(x, AHEAD * size_of::<R>() + line);
        }
        let (copies, kept) = (&mut copies[at..][..x.len()], &mut kept[at..][..x.len()]);
        for i in 0..x.len() {
            let bits = u64::from(keeps(at + i, x[i].widen(), &mut kept[i])).wrapping_neg();
            copies[i].write(R::with_bits(x[i].bits() & bits));
        }
    }
}
