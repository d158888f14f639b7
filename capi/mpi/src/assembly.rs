//! `reproblas_exact_assembly_mpi.h`: a plan over ranks, and the messages between its neighbours.

use std::ffi::{c_int, c_void};
use std::{ptr, slice};

use mpi::ffi::{self, MPI_Comm};
use mpi_ext::channel::Channel;

use crate::bridge::{Caller, Name};
use crate::link::{Deliver, Link, Mesh, NewAssembly, Parcel};
use crate::ranks;

unsafe extern "C" {
    #[link_name = "reproblas_bridge_assembly_1"]
    safe static NEW_ASSEMBLY: NewAssembly;
}

/// `comm` must be null or valid, and the mesh as the header says.
unsafe fn new(function: Name, mesh: &Mesh, comm: MPI_Comm) -> *mut c_void {
    // SAFETY: the caller's promise. The plan opens the channel before this returns.
    unsafe {
        let ranks = ranks::open(function, comm);
        let link = Link {
            channel: Box::into_raw(Box::new(Channel::new(comm))).cast(),
            open,
            senders,
            exchange,
            close,
        };
        NEW_ASSEMBLY(&ranks, link, mesh)
    }
}

macro_rules! constructors {
    ($($name:ident: $target:ty;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            nodes: usize,
            ids: *const i64,
            terms: usize,
            targets: *const $target,
            comm: MPI_Comm,
        ) -> *mut c_void {
            let (targets, is_wide) = (targets.cast(), size_of::<$target>() == 8);
            let mesh = Mesh { nodes, ids, terms, targets, is_wide, first: 0, corners: 0 };
            // SAFETY: the header says what each argument must be.
            unsafe { new(Name::new(stringify!($name)), &mesh, comm) }
        }
    )+};
}

constructors! {
    reproblas_exact_global_assembly_new: i32;
    reproblas_exact_global_assembly_new_64: i64;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_global_assembly_new(
    mesh: &Mesh,
    comm: c_int,
) -> *mut c_void {
    let function = Name::new("exact_global_assembly");
    Caller::new(function).require_mpi();
    // SAFETY: MPI is running, and checks the handle. The module has described its own arrays.
    unsafe { new(function, mesh, ffi::RSMPI_Comm_f2c(comm)) }
}

/// `link` must be from [`new`], and not closed.
unsafe fn channel(link: &Link) -> &Channel {
    // SAFETY: the caller's promise.
    unsafe { &*link.channel.cast() }
}

unsafe extern "C" fn open(link: &Link, caller: &Caller) -> u64 {
    // SAFETY: libreproblas passes the link that it was given.
    let number = unsafe { channel(link) }.open();
    number.unwrap_or_else(|reason| caller.refuse(reason))
}

unsafe extern "C" fn senders(
    link: &Link,
    caller: &Caller,
    receivers: *const c_int,
    n: usize,
    deliver: Deliver,
) {
    // SAFETY: libreproblas passes the link that it was given, a slice's parts and a closure's.
    unsafe {
        let senders = channel(link).senders(slice::from_raw_parts(receivers, n));
        for rank in senders.unwrap_or_else(|reason| caller.refuse(reason)) {
            (deliver.call)(deliver.context, rank as usize, ptr::dangling(), 0);
        }
    }
}

unsafe extern "C" fn exchange(
    link: &Link,
    caller: &Caller,
    parcels: *const Parcel,
    m: usize,
    senders: *const c_int,
    n: usize,
    deliver: Deliver,
) {
    // SAFETY: as in `senders`. An error ends the job, and so does a panic in an `extern` function.
    let outcome = unsafe {
        let words = |it: &Parcel| (it.rank, slice::from_raw_parts(it.words, it.len));
        channel(link).exchange(
            slice::from_raw_parts(parcels, m).iter().map(words),
            slice::from_raw_parts(senders, n),
            &mut |from, words| (deliver.call)(deliver.context, from, words.as_ptr(), words.len()),
        )
    };
    outcome.unwrap_or_else(|reason| caller.refuse(reason));
}

unsafe extern "C" fn close(link: &Link) {
    // SAFETY: `new` boxed it, and libreproblas closes a link once.
    drop(unsafe { Box::from_raw(link.channel.cast::<Channel>()) });
}
