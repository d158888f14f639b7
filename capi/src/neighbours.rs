//! This library's side of the messages between neighbours, over the MPI library's [`Link`].

use std::ffi::{c_int, c_void};
use std::slice;

use reproblas::protocol::assembly::Neighbours;

use crate::bridge::Caller;
use crate::call::Call;
use crate::link::{Deliver, Link, Parcel};

/// A link, during a call that `ranks::enter` has let in.
pub(crate) struct Linked<'a>(pub(crate) &'a Link, pub(crate) &'a Caller);

impl Linked<'_> {
    /// Opens the channel, and gives the plan's number.
    pub(crate) fn open(&self) -> u64 {
        // SAFETY: the link is the MPI library's, and has not been closed.
        unsafe { (self.0.open)(self.0, self.1) }
    }
}

type Closure<'a> = &'a mut dyn FnMut(usize, &[u64]);

/// The result must not be used after the borrow.
fn describe(closure: &mut Closure<'_>) -> Deliver {
    unsafe extern "C" fn call(closure: *mut c_void, from: usize, words: *const u64, len: usize) {
        // SAFETY: the MPI library passes the context that it was given, and a slice's parts.
        unsafe { (*closure.cast::<Closure<'_>>())(from, slice::from_raw_parts(words, len)) }
    }
    let context = std::ptr::from_mut(closure).cast();
    Deliver { context, call }
}

impl Neighbours for Linked<'_> {
    fn senders(&self, receivers: &[c_int]) -> Vec<c_int> {
        let mut senders = Vec::new();
        let mut note: Closure<'_> = &mut |rank, _| senders.push(rank as c_int);
        let (first, n) = (receivers.as_ptr(), receivers.len());
        // SAFETY: as in `open`, and the closure outlasts the call.
        unsafe { (self.0.senders)(self.0, self.1, first, n, describe(&mut note)) };
        senders
    }

    fn exchange(&self, parcels: &[(c_int, &[u64])], senders: &[c_int], mut deliver: Closure<'_>) {
        let parcels = Vec::from_iter(parcels.iter().map(|&(rank, words)| Parcel {
            rank,
            words: words.as_ptr(),
            len: words.len(),
        }));
        let (to, m, from, n) = (
            parcels.as_ptr(),
            parcels.len(),
            senders.as_ptr(),
            senders.len(),
        );
        // SAFETY: as in `senders`.
        unsafe { (self.0.exchange)(self.0, self.1, to, m, from, n, describe(&mut deliver)) };
    }

    fn end_job(&self, reason: &str) -> ! {
        Call(self.1.function.get()).refuse(format_args!("{reason}"))
    }
}
