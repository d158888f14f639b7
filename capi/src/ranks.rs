//! This library's side of a collective: the protocol's transport, over the MPI library's [`Ranks`].

use std::ffi::c_int;
use std::slice;

use reproblas::protocol::{self, Arguments, Batch, Message, Transport};
use reproblas::raw::with_default_float_env;

use crate::bridge::{Caller, Item, Ranks};
use crate::call::{Call, END_JOB};
use crate::element::for_element;

/// Runs `work` in the default floating-point mode. If it refuses the call, the whole job ends.
#[inline]
pub(crate) fn enter<V>(caller: &Caller, work: impl FnOnce(Call) -> V) -> V {
    END_JOB.with(|end_job| {
        let outer = end_job.replace(Some(caller.end_job));
        let value = with_default_float_env(|| work(Call(caller.function.get())));
        end_job.set(outer);
        value
    })
}

impl Call {
    /// Checks that the ranks agree, and merges each rank's batch with all the others'.
    pub(crate) fn all_reduce(self, ranks: &Ranks, arguments: &Arguments, batch: &mut impl Batch) {
        self.or_refuse(protocol::all_reduce(ranks, arguments, batch));
    }
}

impl Ranks {
    fn place(&self) -> (c_int, c_int) {
        let (mut rank, mut size) = (0, 0);
        (self.rank_and_size)(self, &mut rank, &mut size);
        (rank, size)
    }

    /// Starts an all-reduce, and gives the request for `wait`. Until then the buffers are MPI's.
    pub(crate) unsafe fn start(&self, message: &mut Message) -> u64 {
        let (send, receive) = (message.send, &mut *message.receive);
        assert_eq!(send.len(), receive.len());
        let (item, count) = (describe(message.item), send.len() / message.item.size());
        // SAFETY: each buffer holds so many items, and the caller keeps them.
        unsafe { (self.start_all_reduce)(self, item, count, send.as_ptr(), receive.as_mut_ptr()) }
    }
}

impl Transport for Ranks {
    type Error = protocol::Error;

    fn rank(&self) -> c_int {
        self.place().0
    }

    fn ranks(&self) -> usize {
        self.place().1 as usize
    }

    #[inline]
    fn all_reduce(&self, message: &mut Message) -> Result<(), Self::Error> {
        let (send, receive) = (message.send, &mut *message.receive);
        assert_eq!(send.len(), receive.len());
        let (item, count) = (describe(message.item), send.len() / message.item.size());
        // SAFETY: each buffer holds so many items.
        unsafe { (self.all_reduce)(self, item, count, send.as_ptr(), receive.as_mut_ptr()) };
        Ok(())
    }
}

#[inline]
fn describe(item: protocol::Item) -> Item {
    Item {
        code: item.code(),
        size: item.size() as u32,
        float_size: item.float_size().unwrap_or(0) as u32,
    }
}

pub(crate) extern "C" fn binned_item(
    caller: &Caller,
    element: u8,
    is_scaled: bool,
    fold: c_int,
) -> Item {
    enter(caller, |call| {
        describe(
            for_element!(element, T => protocol::Item::binned::<T>(call.fold(fold), is_scaled)),
        )
    })
}

/// MPI may call this on any thread, so `Item::merge` sets the mode itself, in every language.
pub(crate) unsafe extern "C" fn merge(item: Item, count: usize, from: *const u8, into: *mut u8) {
    let item = protocol::Item::from_code(item.code).expect("`describe` gave the code");
    let len = count * item.size();
    // SAFETY: the MPI library passes two separate arrays of so many items.
    unsafe {
        let into = slice::from_raw_parts_mut(into, len);
        item.merge(into, slice::from_raw_parts(from, len));
    }
}
