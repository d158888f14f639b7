//! The CPU's floating-point control register, which C and Fortran callers may have changed.

#![allow(unsafe_code)]

/// Runs `work` with rounding to nearest, subnormals kept and no floating-point traps, then puts
/// the thread's settings back, also if `work` panics.
///
/// Rust code always assumes those settings, so a Rust program has no use for this. It is for
/// entry points called from C or Fortran, where fast-math turns on flush-to-zero. It covers the
/// calling thread only, on x86-64 and AArch64; elsewhere it only calls `work`.
///
/// ```
/// let tiny = f64::MIN_POSITIVE / 4.0;
/// let total = reproblas::raw::with_default_float_env(|| reproblas::sum(&[tiny, tiny]));
/// assert_eq!(total, 2.0 * tiny);
/// ```
#[inline(always)]
pub fn with_default_float_env<T>(work: impl FnOnce() -> T) -> T {
    let settings = control::read();
    if control::is_default(settings) {
        work()
    } else {
        with_settings_reset(settings, work)
    }
}

#[cold]
#[inline(never)]
fn with_settings_reset<T>(settings: control::Register, work: impl FnOnce() -> T) -> T {
    struct Restore(control::Register);
    impl Drop for Restore {
        fn drop(&mut self) {
            control::write(self.0);
        }
    }

    let _restore = Restore(settings);
    control::write(control::DEFAULT);
    // The compiler takes arithmetic to be pure, and could otherwise move it past either write.
    core::hint::black_box(core::hint::black_box(work)())
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod control {
    use core::arch::asm;

    pub(super) type Register = u32;
    pub(super) const DEFAULT: Register = 0x1f80;
    const STATUS_FLAGS: Register = 0x3f;

    #[inline(always)]
    pub(super) fn is_default(mxcsr: Register) -> bool {
        mxcsr & !STATUS_FLAGS == DEFAULT
    }

    #[inline(always)]
    pub(super) fn read() -> Register {
        let mut mxcsr = 0;
        // SAFETY: this stores four bytes in a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut mxcsr, options(nostack, preserves_flags)) };
        mxcsr
    }

    pub(super) fn write(mxcsr: Register) {
        // SAFETY: the value is the default, or what the register held before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mxcsr, options(nostack)) };
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod control {
    use core::arch::asm;

    pub(super) type Register = u64;
    pub(super) const DEFAULT: Register = 0;

    #[inline(always)]
    pub(super) fn is_default(fpcr: Register) -> bool {
        fpcr == DEFAULT
    }

    #[inline(always)]
    pub(super) fn read() -> Register {
        let fpcr;
        // SAFETY: any program may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack, preserves_flags)) };
        fpcr
    }

    pub(super) fn write(fpcr: Register) {
        // SAFETY: the value is the default, or what the register held before.
        unsafe { asm!("msr fpcr, {}", in(reg) fpcr, options(nostack)) };
    }
}

#[cfg(not(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(target_arch = "aarch64", target_feature = "neon")
)))]
mod control {
    pub(super) type Register = u8;
    pub(super) const DEFAULT: Register = 0;

    pub(super) fn is_default(_: Register) -> bool {
        true
    }

    pub(super) fn read() -> Register {
        DEFAULT
    }

    pub(super) fn write(_: Register) {}
}
