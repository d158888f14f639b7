//! Messages between pairs of ranks, which can't be mistaken for the program's own.
//!
//! They travel on a duplicate of the communicator, made on first use and kept in an attribute. All
//! users share it, with one tag. So ranks that are out of step get each other's messages, and can
//! tell, where with a duplicate each they would wait for ever.
//!
//! This serves `reproblas`, and is no part of the stable interface.
#![allow(unsafe_code, reason = "calls MPI on raw handles")]

use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use mpi::Rank;
use mpi::ffi::{self, MPI_Comm, MPI_Status};

use crate::handles::{self, SUCCESS, never_copy};

/// Calls an MPI function, and returns from the caller if it fails.
macro_rules! checked {
    ($function:ident($($argument:expr),* $(,)?)) => {
        let code = ffi::$function($($argument),*);
        if code != SUCCESS {
            return Err(format!("{} failed with error code {code}", stringify!($function)));
        }
    };
}

struct Duplicate {
    comm: MPI_Comm,
    /// How many numbers have been given out.
    numbers: AtomicU64,
}

// SAFETY: a handle is a name that is valid in the whole process, and only MPI looks behind it.
unsafe impl Send for Duplicate {}
// SAFETY: as for `Send`.
unsafe impl Sync for Duplicate {}

impl Duplicate {
    /// Collective, if it is the first on `comm`, which must be a valid intra-communicator.
    unsafe fn of(comm: MPI_Comm) -> Result<Arc<Self>, String> {
        static KEY: OnceLock<c_int> = OnceLock::new();

        // SAFETY: the caller's promise, the callbacks have the standard's signatures, and an
        // attribute under this key holds one count of an `Arc<Self>`.
        unsafe {
            let key = *KEY.get_or_init(|| {
                let (mut key, copy, delete) = (0, never_copy as _, Self::release as _);
                ffi::MPI_Comm_create_keyval(Some(copy), Some(delete), &mut key, ptr::null_mut());
                key
            });
            let (mut kept, mut is_there) = (ptr::null::<Self>(), 0);
            checked!(MPI_Comm_get_attr(
                comm,
                key,
                (&raw mut kept).cast(),
                &mut is_there
            ));
            if is_there == 0 {
                let mut duplicate = ffi::RSMPI_COMM_NULL;
                checked!(MPI_Comm_dup(comm, &mut duplicate));
                kept = Arc::into_raw(Arc::new(Self {
                    comm: duplicate,
                    numbers: AtomicU64::new(0),
                }));
                checked!(MPI_Comm_set_attr(comm, key, kept.cast_mut().cast()));
            }
            Arc::increment_strong_count(kept);
            Ok(Arc::from_raw(kept))
        }
    }

    unsafe extern "C" fn release(
        _: MPI_Comm,
        _: c_int,
        kept: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: `of` gave the attribute a count, and MPI deletes an attribute once.
        drop(unsafe { Arc::from_raw(kept.cast::<Self>().cast_const()) });
        SUCCESS
    }
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        // A channel in a program's `main` often outlasts MPI.
        if handles::running().is_ok() && !mpi::is_finalized() {
            // SAFETY: the communicator is ours, and MPI is running.
            unsafe { ffi::MPI_Comm_free(&mut self.comm) };
        }
    }
}

/// One user's end of a communicator's messages. After an error, the job must be ended.
pub struct Channel {
    original: MPI_Comm,
    duplicate: OnceCell<Arc<Duplicate>>,
    inbox: Cell<Vec<u64>>,
}

impl Channel {
    /// A channel that is not yet open. This calls no MPI.
    ///
    /// # Safety
    /// `comm` is an intra-communicator that stays valid until the channel has been opened.
    #[must_use]
    pub unsafe fn new(comm: MPI_Comm) -> Self {
        Self {
            original: comm,
            duplicate: OnceCell::new(),
            inbox: Cell::default(),
        }
    }

    /// Opens the channel, and gives it a number, from 1, that no other of this communicator has.
    /// It is collective, and all ranks get the same.
    ///
    /// # Errors
    /// If MPI fails.
    pub fn open(&self) -> Result<u64, String> {
        // SAFETY: the promise made to `new`.
        let duplicate = unsafe { Duplicate::of(self.original) }?;
        let duplicate = self.duplicate.get_or_init(|| duplicate);
        Ok(duplicate.numbers.fetch_add(1, Relaxed) + 1)
    }

    fn comm(&self) -> Result<MPI_Comm, String> {
        handles::running().map_err(|_| "MPI has been finalised")?;
        Ok(self.duplicate.get().ok_or("the channel is not open")?.comm)
    }

    /// The ranks that have this one among their `receivers`. It is collective.
    ///
    /// # Errors
    /// If MPI fails, or isn't running.
    ///
    /// # Panics
    /// If a receiver is no rank.
    pub fn senders(&self, receivers: &[Rank]) -> Result<Vec<Rank>, String> {
        let (comm, mut ranks) = (self.comm()?, 0);
        // SAFETY: the communicator is valid, and each buffer has a byte for each rank.
        unsafe {
            checked!(MPI_Comm_size(comm, &mut ranks));
            let [mut to, mut from] = [0; 2].map(|_| vec![0u8; ranks as usize]);
            receivers.iter().for_each(|&rank| to[rank as usize] = 1);
            let (send, receive) = (to.as_ptr().cast(), from.as_mut_ptr().cast());
            let byte = ffi::RSMPI_UINT8_T;
            checked!(MPI_Alltoall(send, 1, byte, receive, 1, byte, comm));
            Ok((0..ranks)
                .filter(|&rank| from[rank as usize] != 0)
                .collect())
        }
    }

    /// Sends each parcel to its rank, and gives `deliver` the next one from each of `senders`, with
    /// that rank's position among them, in the order in which they arrive.
    ///
    /// # Errors
    /// If MPI fails or isn't running, or a parcel has 2^31 words.
    ///
    /// # Safety
    /// After an error or a panic MPI may still be reading the parcels, so the job must end first.
    pub unsafe fn exchange<'a>(
        &self,
        parcels: impl Iterator<Item = (Rank, &'a [u64])>,
        senders: &[Rank],
        deliver: &mut dyn FnMut(usize, &[u64]),
    ) -> Result<(), String> {
        let (comm, mut inbox, mut sends) = (self.comm()?, self.inbox.take(), Vec::new());
        // SAFETY: the communicator is valid, each buffer holds its count, and a status is integers.
        // The parcels are borrowed until their sends have been waited for.
        unsafe {
            let (word, ignore) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_STATUS_IGNORE);
            for (rank, words) in parcels {
                let too_long = |_| format!("the message for rank {rank} would be 16 GiB or more");
                let len = c_int::try_from(words.len()).map_err(too_long)?;
                let (words, mut request) = (words.as_ptr().cast(), ffi::RSMPI_REQUEST_NULL);
                checked!(MPI_Isend(words, len, word, rank, 0, comm, &mut request));
                sends.push(request);
            }
            // A probe tells the length, which a rank that is out of step may have wrong. It must
            // not block, or a sender that never writes would hide the one that shows the fault.
            let (mut awaited, mut turn) = (Vec::from_iter(0..senders.len()), 0);
            while !awaited.is_empty() {
                turn = (turn + 1) % awaited.len();
                let (rank, mut has_come, mut len) = (senders[awaited[turn]], 0, 0);
                let mut status = MaybeUninit::<MPI_Status>::zeroed();
                checked!(MPI_Iprobe(
                    rank,
                    0,
                    comm,
                    &mut has_come,
                    status.as_mut_ptr()
                ));
                if has_come != 0 {
                    checked!(MPI_Get_count(status.as_ptr(), word, &mut len));
                    inbox.resize(inbox.len().max(len as usize), 0);
                    checked!(MPI_Recv(
                        inbox.as_mut_ptr().cast(),
                        len,
                        word,
                        rank,
                        0,
                        comm,
                        ignore
                    ));
                    deliver(awaited.swap_remove(turn), &inbox[..len as usize]);
                }
            }
            for request in &mut sends {
                checked!(MPI_Wait(request, ignore));
            }
        }
        // The long messages that make a plan would hold their memory for good.
        if inbox.len() <= 1 << 17 {
            self.inbox.set(inbox);
        }
        Ok(())
    }
}
