//! The instruction set of one call, and the way into code that is compiled for it.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use reproblas::__blas::{Fused, FusedKernel, Native, Word, choose_level_or_warn};

use super::{Lanes, Number, Real};

/// A loop that is written once for all lanes. All that it calls must be `#[inline(always)]`.
pub(crate) trait Kernel<T: Number> {
    unsafe fn run<V: Lanes<T>>(&self);
}

/// A CPU's lanes with a fused multiply-add, or else software.
#[derive(Clone, Copy)]
pub(crate) struct Machine(Option<Native>);

impl Machine {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        static IS_CHOSEN: AtomicBool = AtomicBool::new(false);
        if !IS_CHOSEN.load(Relaxed) {
            // The level can change no result, so a mistyped one ends no program.
            choose_level_or_warn();
            IS_CHOSEN.store(true, Relaxed);
        }
        Self(Native::current())
    }

    /// The elements in a vector.
    #[inline(always)]
    pub(crate) fn lanes<T>(self) -> usize {
        self.0.map_or(64, Native::bytes) / size_of::<T>()
    }

    #[inline(always)]
    pub(crate) fn many_registers(self) -> bool {
        self.0.is_none_or(Native::many_registers)
    }

    #[inline(always)]
    pub(crate) unsafe fn run<T: Number, K: Kernel<T>>(self, kernel: &K) {
        match self.0 {
            Some(native) => T::Real::run_on(native, Entered(kernel, PhantomData)),
            None => run_emulated(kernel),
        }
    }
}

#[inline(never)]
unsafe fn run_emulated<T: Number, K: Kernel<T>>(kernel: &K) {
    kernel.run::<<T::Real as Real>::Emulated>();
}

struct Entered<'a, K, T>(&'a K, PhantomData<T>);

impl<T: Number, K: Kernel<T>> FusedKernel<T::Real> for Entered<'_, K, T> {
    #[inline(always)]
    fn run<V: Fused<T::Real>>(self) {
        // SAFETY: only `Machine::run` makes one of these, and its caller keeps the contract.
        unsafe { self.0.run::<V>() }
    }
}
