//! Not part of the API: lets this project's tests take a path whatever the CPU and the sizes.

#[cfg(feature = "std")]
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Choices for one thread, and for the workers that it starts. They are never the process's, or
/// they could change during another thread's call. So there are none without `std`.
#[derive(Clone, Copy, Debug)]
pub struct Overrides {
    /// A `Level` that the CPU has, or 0.
    pub(super) level: u8,
    /// How a parallel call shares its work.
    pub split: Split,
    /// How a matrix product is computed.
    pub method: Method,
}

/// Any choice but `Auto` shares work of any size among threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    /// By the sizes.
    Auto,
    /// A product gives each thread some of the outputs.
    Outputs,
    /// A product gives each thread some of the terms of every output.
    Terms,
}

/// A method of `kernel::matrix`. A product that it can't compute goes to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// By the sizes and strides.
    Auto,
    /// A level-1 reduction for each output.
    Dots,
    /// Panels, with the lanes down the output's columns.
    Panels,
    /// Panels, with the lanes along the output's rows.
    TransposedPanels,
}

/// Whether any thread has ever had overrides. Until then no thread looks for its own.
#[cfg(feature = "std")]
static IN_USE: AtomicBool = AtomicBool::new(false);

impl Overrides {
    const NONE: Self = Self {
        level: 0,
        split: Split::Auto,
        method: Method::Auto,
    };

    /// Those of the calling thread.
    #[inline(always)]
    pub fn current() -> Self {
        #[cfg(feature = "std")]
        if IN_USE.load(Relaxed) {
            return get();
        }
        Self::NONE
    }

    /// Runs `work` with these as the calling thread's.
    #[cfg(feature = "std")]
    pub fn run<O>(self, work: impl FnOnce() -> O) -> O {
        struct Restore(Overrides);
        impl Drop for Restore {
            fn drop(&mut self) {
                SLOT.set(self.0);
            }
        }
        if self.level != 0 || self.split != Split::Auto || self.method != Method::Auto {
            IN_USE.store(true, Relaxed);
        }
        let _restore = Restore(SLOT.replace(self));
        work()
    }
}

#[cfg(feature = "std")]
std::thread_local!(static SLOT: core::cell::Cell<Overrides> = const { core::cell::Cell::new(Overrides::NONE) });

#[cfg(feature = "std")]
#[cold]
#[inline(never)]
fn get() -> Overrides {
    SLOT.get()
}
