//! Hints to the optimiser.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use std::arch::asm;

use reproblas::__blas::Fma;

/// The bound of a loop over registers. Software has none, and unrolling it would only slow the build.
#[inline(always)]
pub(super) fn unrolled<V: Fma>(bound: usize) -> usize {
    if const { V::NATIVE } {
        bound
    } else {
        std::hint::black_box(bound)
    }
}

/// A loop of up to eight steps that must be unrolled, however long they are.
#[inline(always)]
pub(super) fn unroll<V: Fma>(bound: usize, mut step: impl FnMut(usize)) {
    macro_rules! steps {
        ($($i:literal)+) => { $(if $i < bound { step($i); })+ };
    }
    if const { V::NATIVE } {
        steps!(0 1 2 3 4 5 6 7);
    } else {
        (0..unrolled::<V>(bound)).for_each(step);
    }
}

/// Stops a loop over odd elements from being vectorised, which would only be more code.
#[inline(always)]
pub(super) fn keep_scalar() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it does nothing.
    unsafe {
        asm!("", options(nomem, nostack, preserves_flags));
    }
}

/// The same address. Those that are made from it then share its register, where the optimiser would
/// give each its own, and run out.
#[inline(always)]
pub(super) fn opaque<T>(address: *mut T) -> *mut T {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it does nothing.
    unsafe {
        let mut bits = address.expose_provenance();
        asm!("/* {} */", inout(reg) bits, options(pure, nomem, nostack, preserves_flags));
        std::ptr::with_exposed_provenance_mut(bits)
    }
    #[cfg(not(target_arch = "x86_64"))]
    address
}
