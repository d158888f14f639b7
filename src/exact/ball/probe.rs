//! Not part of the API: lets this project's tests see the balls that the quick passes give.

#[cfg(feature = "std")]
use alloc::vec::Vec;

use super::Ball;

/// The balls that were offered for outputs, in order, each with its output's address.
#[cfg(feature = "std")]
pub type Offers = Vec<(usize, Ball)>;

#[cfg(feature = "std")]
mod slot {
    use core::cell::{Cell, RefCell};
    use core::sync::atomic::AtomicBool;

    /// Whether any thread has ever been probed. Until then none looks for its own list.
    pub(super) static IN_USE: AtomicBool = AtomicBool::new(false);

    std::thread_local!(pub(super) static OFFERS: RefCell<Option<super::Offers>> = const { RefCell::new(None) });
    std::thread_local!(pub(super) static EXACT_OUTPUTS: Cell<u64> = const { Cell::new(0) });
}

/// Runs `work`, in which no ball of this thread decides its output. So every quick pass is made,
/// and the results come from the exact one.
#[cfg(feature = "std")]
pub fn offers<O>(work: impl FnOnce() -> O) -> (O, Offers) {
    slot::IN_USE.store(true, core::sync::atomic::Ordering::Relaxed);
    slot::OFFERS.set(Some(Vec::new()));
    (work(), slot::OFFERS.take().unwrap_or_default())
}

/// Whether the balls go to a test instead of to their outputs.
#[inline(always)]
pub(crate) fn is_on() -> bool {
    #[cfg(feature = "std")]
    return slot::IN_USE.load(core::sync::atomic::Ordering::Relaxed) && record(None);
    #[cfg(not(feature = "std"))]
    false
}

/// Notes any offer, and says whether this thread is being probed.
#[cold]
pub(crate) fn record(offer: Option<(usize, Ball)>) -> bool {
    #[cfg(feature = "std")]
    return slot::OFFERS.with_borrow_mut(|all| all.as_mut().map(|all| all.extend(offer)).is_some());
    #[cfg(not(feature = "std"))]
    offer.is_some()
}

pub(crate) fn count_exact_output() {
    #[cfg(feature = "std")]
    slot::EXACT_OUTPUTS.set(exact_outputs() + 1);
}

/// How many outputs this thread has had to finish from exact totals.
#[cfg(feature = "std")]
#[must_use]
pub fn exact_outputs() -> u64 {
    slot::EXACT_OUTPUTS.get()
}
