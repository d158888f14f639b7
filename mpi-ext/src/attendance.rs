//! Finding a rank that has finished while others wait for it in a collective.
//!
//! Those that wait are inside MPI, and can't look for anything. The one that has finished can, but
//! it doesn't know on which communicator they wait, and may have freed it. So they tell it first:
//!
//! ```text
//! before each collective: send an empty message to the communicator's next rank
//! after it:               receive that of the previous rank, which sent it on its way in
//! at the end:             until all ranks have finished, watch for one more message
//! ```
//!
//! The ranks of a communicator form a ring, so if some wait and some have finished, one that waits
//! has written to one that has finished. The messages travel beside the collective, on a duplicate
//! of the world that nothing else uses. Without a [`Register`] none is sent.
//!
//! This serves `reproblas`, and is no part of the stable interface.
#![allow(unsafe_code, reason = "calls MPI on raw handles")]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;
use std::{ptr, thread};

use mpi::Rank;
use mpi::environment::Universe;
use mpi::ffi::{self, MPI_Comm, MPI_Request, MPI_Status};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

use crate::handles::{SUCCESS, never_copy};

/// How long a rank that has finished sleeps between looks.
const PAUSE: Duration = Duration::from_micros(500);

thread_local! {
    /// The open register's communicator, and the key under which others keep their [`Neighbours`].
    static OPEN: Cell<Option<(MPI_Comm, c_int)>> = const { Cell::new(None) };
}

/// While it lasts, the collectives of this thread are announced.
pub struct Register {
    comm: SimpleCommunicator,
    key: c_int,
}

impl Register {
    /// Collective over the world.
    #[must_use]
    pub fn open(universe: &Universe) -> Self {
        let (comm, mut key) = (universe.world().duplicate(), 0);
        let (copy, delete) = (Some(never_copy as _), Some(Neighbours::free as _));
        // SAFETY: MPI is running, and the callbacks have the standard's signatures.
        unsafe { ffi::MPI_Comm_create_keyval(copy, delete, &mut key, ptr::null_mut()) };
        OPEN.set(Some((comm.as_raw(), key)));
        Self { comm, key }
    }

    /// Waits until every rank has finished. After an error, the job must be ended.
    ///
    /// # Errors
    /// The world rank of one that waits for this one in a collective.
    pub fn close(self) -> Result<(), Rank> {
        let mut barrier = self.comm.immediate_barrier();
        while let Err(unfinished) = barrier.test() {
            if let Some(status) = self.comm.any_process().immediate_probe() {
                // The barrier will never end, and freeing the communicator may wait for it.
                std::mem::forget(unfinished);
                std::mem::forget(self);
                return Err(status.source_rank());
            }
            barrier = unfinished;
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}

impl Drop for Register {
    fn drop(&mut self) {
        OPEN.set(None);
        // SAFETY: the key is ours. The attributes that are left keep it alive.
        unsafe { ffi::MPI_Comm_free_keyval(&mut self.key) };
    }
}

/// How a collective starts. MPI never matches one kind with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// With a blocking call.
    Blocking,
    /// With a non-blocking one.
    Overlapping,
    /// With the longer non-blocking message of `Pieces`.
    Pieces,
}

/// This rank's presence at one collective. Drop it when that is over.
pub struct Attendance(Option<Announcement>);

struct Announcement {
    register: MPI_Comm,
    previous: Rank,
    tag: c_int,
    sent: MPI_Request,
}

impl Attendance {
    /// Announces a collective on `comm`, as each of its ranks must.
    ///
    /// # Safety
    /// MPI is running, and `comm` is a valid intra-communicator.
    #[inline]
    #[must_use]
    pub unsafe fn announce(comm: MPI_Comm, manner: Manner) -> Self {
        // SAFETY: the caller's promise, the register is open, and the message has no bytes.
        Self(OPEN.get().map(|(register, key)| unsafe {
            let Neighbours { previous, next } = Neighbours::of(comm, register, key);
            let (tag, mut sent) = (manner as c_int, ffi::RSMPI_REQUEST_NULL);
            let byte = ffi::RSMPI_UINT8_T;
            ffi::MPI_Isend(ptr::null(), 0, byte, next, tag, register, &mut sent);
            Announcement {
                register,
                previous,
                tag,
                sent,
            }
        }))
    }

    /// Waits for the previous rank to start a collective, and gives its world rank if that has
    /// another [`Manner`].
    #[must_use]
    pub fn one_that_differs(&self) -> Option<Rank> {
        let (it, mut status) = (self.0.as_ref()?, MaybeUninit::<MPI_Status>::zeroed());
        // SAFETY: the register outlasts the collectives that it takes, and a status is integers.
        let status = unsafe {
            let (any, status) = (ffi::RSMPI_ANY_TAG, status.as_mut_ptr());
            ffi::MPI_Probe(it.previous, any, it.register, status);
            *status
        };
        (status.MPI_TAG != it.tag).then_some(it.previous)
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        // SAFETY: the register outlasts the collectives that it takes, and the request is active.
        unsafe {
            let (byte, ignore) = (ffi::RSMPI_UINT8_T, ffi::RSMPI_STATUS_IGNORE);
            let (from, tag) = (self.previous, self.tag);
            ffi::MPI_Recv(ptr::null_mut(), 0, byte, from, tag, self.register, ignore);
            ffi::MPI_Wait(&mut self.sent, ignore);
        }
    }
}

/// The world ranks on either side of this one, in a communicator's ring. One that belongs to
/// another job is `MPI_PROC_NULL`.
#[derive(Clone, Copy)]
struct Neighbours {
    previous: Rank,
    next: Rank,
}

impl Neighbours {
    /// They are kept in an attribute, since finding them may take a step for each rank.
    unsafe fn of(comm: MPI_Comm, world: MPI_Comm, key: c_int) -> Self {
        let (mut kept, mut is_there) = (ptr::null_mut::<Self>(), 0);
        // SAFETY: the handles are valid, and an attribute under this key is a boxed `Self`.
        unsafe {
            ffi::MPI_Comm_get_attr(comm, key, (&raw mut kept).cast(), &mut is_there);
            if is_there == 0 {
                kept = Box::into_raw(Box::new(Self::find(comm, world)));
                ffi::MPI_Comm_set_attr(comm, key, kept.cast());
            }
            *kept
        }
    }

    #[cold]
    unsafe fn find(comm: MPI_Comm, world: MPI_Comm) -> Self {
        let (mut rank, mut ranks, mut found) = (0, 0, [0; 2]);
        // SAFETY: the communicators are valid, and each list has two ranks.
        unsafe {
            let [mut own, mut all] = [ffi::RSMPI_GROUP_NULL; 2];
            ffi::MPI_Comm_rank(comm, &mut rank);
            ffi::MPI_Comm_size(comm, &mut ranks);
            ffi::MPI_Comm_group(comm, &mut own);
            ffi::MPI_Comm_group(world, &mut all);
            let sides = [rank - 1, rank + 1].map(|side| side.rem_euclid(ranks));
            ffi::MPI_Group_translate_ranks(own, 2, sides.as_ptr(), all, found.as_mut_ptr());
            ffi::MPI_Group_free(&mut own);
            ffi::MPI_Group_free(&mut all);
            let [previous, next] = found.map(|side| match side == ffi::RSMPI_UNDEFINED {
                true => ffi::RSMPI_PROC_NULL,
                false => side,
            });
            Self { previous, next }
        }
    }

    unsafe extern "C" fn free(_: MPI_Comm, _: c_int, kept: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: `of` boxed it, and MPI deletes an attribute once.
        drop(unsafe { Box::from_raw(kept.cast::<Self>()) });
        SUCCESS
    }
}
