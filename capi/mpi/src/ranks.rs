//! A communicator of C or Fortran, as the [`Ranks`] that libreproblas reduces over.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Comm, MPI_Request};
use mpi_ext::handles::{self, Running};

use crate::bridge::{Caller, Item, Name, OpenRanks, Ranks};
use crate::items;

// Handles cross the bridge as integers.
const _: () = assert!(size_of::<MPI_Comm>() <= 8 && size_of::<MPI_Request>() <= 8);

/// Refuses the call unless `comm` is an intra-communicator. It must be null or valid.
#[inline]
pub(crate) unsafe fn open(function: Name, comm: MPI_Comm) -> Ranks {
    let caller = Caller::new(function);
    // SAFETY: this is a constant.
    if comm == unsafe { ffi::RSMPI_COMM_NULL } {
        caller.refuse("comm is MPI_COMM_NULL");
    }
    caller.require(|| handles::running_on(comm));
    let (mut is_inter, mut handle) = (0, 0u64);
    // SAFETY: MPI is running, the caller promises the communicator, and it fits in `handle`.
    unsafe {
        if ffi::MPI_Comm_test_inter(comm, &mut is_inter) != SUCCESS {
            caller.refuse("comm is no communicator");
        } else if is_inter != 0 {
            caller.refuse(
                "can't reduce over an inter-communicator: merge it, or use one group's own",
            );
        }
        (&raw mut handle).cast::<MPI_Comm>().write(comm);
    }
    Ranks {
        caller,
        comm: handle,
        rank_and_size,
        all_reduce,
        start_all_reduce,
        wait,
    }
}

const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

/// The Fortran modules hand this to libreproblas, which can't name it without needing MPI.
#[unsafe(no_mangle)]
extern "C" fn reproblas_fortran_open_ranks(function: Name, handle: c_int) -> Ranks {
    Caller::new(function).require_mpi();
    // SAFETY: MPI is running, and checks the handle.
    unsafe { open(function, ffi::RSMPI_Comm_f2c(handle)) }
}

const _: OpenRanks = reproblas_fortran_open_ranks;

impl Ranks {
    fn handle(&self) -> MPI_Comm {
        // SAFETY: only `open` makes one, and it stored a handle here.
        unsafe { *(&raw const self.comm).cast() }
    }
}

extern "C" fn rank_and_size(ranks: &Ranks, rank: &mut c_int, size: &mut c_int) {
    // SAFETY: `open` found MPI running, and the communicator valid.
    unsafe {
        ffi::MPI_Comm_rank(ranks.handle(), rank);
        ffi::MPI_Comm_size(ranks.handle(), size);
    }
}

unsafe extern "C" fn all_reduce(
    ranks: &Ranks,
    item: Item,
    count: usize,
    send: *const u8,
    receive: *mut u8,
) {
    let count = c_int::try_from(count).expect("long arrays are sent in pieces");
    // SAFETY: as in `rank_and_size`. Each buffer holds `count` items.
    let code = unsafe {
        let (running, comm) = (Running::assume(), ranks.handle());
        let (datatype, operation) = (items::datatype(running, item), items::operation(running));
        ffi::MPI_Allreduce(
            send.cast(),
            receive.cast(),
            count,
            datatype,
            operation,
            comm,
        )
    };
    if code != SUCCESS {
        (ranks.caller).refuse(format_args!("MPI_Allreduce failed with error code {code}"));
    }
}

unsafe extern "C" fn start_all_reduce(
    ranks: &Ranks,
    item: Item,
    count: usize,
    send: *const u8,
    receive: *mut u8,
) -> u64 {
    let count = c_int::try_from(count).expect("long arrays are sent in pieces");
    let (send, receive, mut request) = (send.cast(), receive.cast(), 0u64);
    // SAFETY: as in `all_reduce`. The caller keeps the buffers, and a handle fits in `request`.
    let code = unsafe {
        let (running, comm) = (Running::assume(), ranks.handle());
        let (datatype, operation) = (items::datatype(running, item), items::operation(running));
        let request = (&raw mut request).cast();
        ffi::MPI_Iallreduce(send, receive, count, datatype, operation, comm, request)
    };
    if code != SUCCESS {
        (ranks.caller).refuse(format_args!("MPI_Iallreduce failed with error code {code}"));
    }
    request
}

unsafe extern "C" fn wait(ranks: &Ranks, mut request: u64) {
    ranks.caller.require_mpi();
    // SAFETY: MPI is running, and `start_all_reduce` stored an active request here.
    let code = unsafe { ffi::MPI_Wait((&raw mut request).cast(), ffi::RSMPI_STATUS_IGNORE) };
    if code != SUCCESS {
        (ranks.caller).refuse(format_args!("MPI_Wait failed with error code {code}"));
    }
}
