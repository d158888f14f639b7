//! A datatype for each kind of item, and the one operation that merges them all.

use std::ffi::{c_int, c_void};

use mpi::datatype::{Equivalence, UserDatatype};
use mpi::ffi::{MPI_Datatype, MPI_Op};
use mpi::raw::AsRaw;
use mpi_ext::handles::{Handles, Running};

use crate::BRIDGE;
use crate::bridge::{Caller, Item, Name};

static HANDLES: Handles<Item> = Handles::new(merge);

#[inline]
pub(crate) fn operation(running: Running) -> MPI_Op {
    HANDLES.operation(running)
}

/// A datatype of one item, which MPI therefore never splits.
#[inline]
pub(crate) fn datatype(running: Running, item: Item) -> MPI_Datatype {
    let make = || {
        let (word, size) = match item.float_size {
            4 => (f32::equivalent_datatype(), 4),
            8 => (f64::equivalent_datatype(), 8),
            _ => (i64::equivalent_datatype(), 8),
        };
        UserDatatype::contiguous((item.size / size).cast_signed(), &word)
    };
    HANDLES.datatype(running, item, make).as_raw()
}

/// MPI ties no operation to a type, so the datatype's handle tells what the items are.
unsafe extern "C" fn merge(
    from: *mut c_void,
    into: *mut c_void,
    count: *mut c_int,
    datatype: *mut MPI_Datatype,
) {
    // SAFETY: MPI passes the addresses of a count and a handle.
    let (count, datatype) = unsafe { (*count, *datatype) };
    let Some(item) = HANDLES.key_of(datatype) else {
        Caller::new(Name::new("an operation of binnedMPI.h")).refuse(
            "the datatype is not an accumulator's. Use one that binnedMPI.h gives, and not a copy.",
        )
    };
    // The buffers of an empty reduction may be null.
    if let Ok(count @ 1..) = usize::try_from(count) {
        // SAFETY: MPI passes two separate buffers of so many items.
        unsafe { (BRIDGE.merge)(item, count, from.cast(), into.cast()) };
    }
}
