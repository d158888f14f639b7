//! What passes between libreproblas and libbinnedmpi for an assembly, as in `bridge.rs`.
//!
//! Both crates compile this file. The MPI library hands a new plan a [`Link`], and the plan calls
//! back through that for its messages. With any change here, or in what it takes from `bridge.rs`,
//! raise the number in the symbol `reproblas_bridge_assembly_1`.

use std::ffi::{c_int, c_void};

use crate::bridge::{Caller, Ranks};

/// The words for one rank.
#[repr(C)]
pub(crate) struct Parcel {
    pub(crate) rank: c_int,
    pub(crate) words: *const u64,
    pub(crate) len: usize,
}

/// A closure that takes a sender's number, and its words.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Deliver {
    pub(crate) context: *mut c_void,
    pub(crate) call: unsafe extern "C" fn(*mut c_void, usize, words: *const u64, len: usize),
}

/// One plan's end of the messages between neighbours. Each function ends the job if it fails.
#[repr(C)]
pub(crate) struct Link {
    /// The MPI library's own.
    pub(crate) channel: *mut c_void,
    /// Opens the channel, and gives the plan's number. It is collective.
    pub(crate) open: unsafe extern "C" fn(&Self, &Caller) -> u64,
    /// Delivers each rank that has this one among its `n` receivers, with no words. It is collective.
    pub(crate) senders: unsafe extern "C" fn(&Self, &Caller, *const c_int, n: usize, Deliver),
    /// Sends `m` parcels, and delivers one from each of `n` ranks, with its position among them.
    pub(crate) exchange: unsafe extern "C" fn(
        &Self,
        &Caller,
        *const Parcel,
        m: usize,
        *const c_int,
        n: usize,
        Deliver,
    ),
    /// Frees the channel.
    pub(crate) close: unsafe extern "C" fn(&Self),
}

/// One rank's nodes and targets, as the user passed them.
#[repr(C)]
pub(crate) struct Mesh {
    pub(crate) nodes: usize,
    /// Null in one process.
    pub(crate) ids: *const i64,
    pub(crate) terms: usize,
    pub(crate) targets: *const c_void,
    /// Whether the targets are `int64_t`, and not `int32_t`.
    pub(crate) is_wide: bool,
    /// The number of the first node.
    pub(crate) first: u8,
    /// The first extent of a Fortran matrix of targets, or 0.
    pub(crate) corners: usize,
}

/// Makes a plan over ranks, which takes the link.
pub(crate) type NewAssembly = unsafe extern "C" fn(&Ranks, Link, &Mesh) -> *mut c_void;
