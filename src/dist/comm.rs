//! The MPI collectives that a `Reducer` uses, on slices whose lengths are checked.
//!
//! The `mpi` crate's own drop return codes, and have no uneven reduce-scatter. Results arrive in a
//! second buffer, since MPI's in-place marker is out of that crate's reach.
#![allow(unsafe_code, reason = "calls MPI")]

use alloc::vec::Vec;
use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request};
use mpi::raw::AsRaw;
use mpi::{Count, Rank};
use mpi_ext::attendance::{Attendance, Manner};
use mpi_ext::handles::{self, Running};

use super::Error;
use super::merge::{self, count};
use crate::Scalar;
use crate::protocol::{AllToAll, Item, Message, Transport, bytes};

/// Calls an MPI function, and turns its return code into a `Result`.
macro_rules! checked {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match ffi::$function($($argument),*) {
            code if code == ffi::MPI_SUCCESS as c_int => Ok(()),
            code => Err(Error::Mpi { function: stringify!($function), code }),
        }
    };
}

/// Which ranks' accumulators each rank gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    All,
    Root(Rank),
    Scan,
    ExclusiveScan,
}

/// An intra-communicator, while MPI is running. Made anew for each call.
pub(super) struct Comm {
    pub(super) raw: MPI_Comm,
    running: Running,
    pub(super) attendance: Attendance,
}

impl Transport for Comm {
    type Error = Error;

    fn rank(&self) -> Rank {
        let mut rank = 0;
        // SAFETY: `open` has found the communicator valid.
        unsafe { ffi::MPI_Comm_rank(self.raw, &mut rank) };
        rank
    }

    fn ranks(&self) -> usize {
        let mut ranks = 0;
        // SAFETY: as in `rank`.
        unsafe { ffi::MPI_Comm_size(self.raw, &mut ranks) };
        ranks as usize
    }

    #[inline(always)]
    fn all_reduce(&self, message: &mut Message) -> Result<(), Error> {
        self.reduce(Pattern::All, message)
    }
}

impl AllToAll for Comm {
    fn all_to_all(&self, parcels: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
        assert_eq!(parcels.len(), self.ranks());
        // A byte more keeps each buffer's address real: Open MPI takes 1 for `MPI_IN_PLACE`.
        let mut send = parcels.concat();
        send.push(0);
        let send = Partition::of_bytes(&mut send, parcels.iter().map(Vec::len));
        let mut lengths: Vec<Count> = alloc::vec![0; parcels.len()];
        let (from, to) = (send.lengths.as_ptr().cast(), lengths.as_mut_ptr().cast());
        // SAFETY: each buffer has an `int` for each rank.
        unsafe {
            let int = ffi::RSMPI_INT32_T;
            checked!(MPI_Alltoall(from, 1, int, to, 1, int, self.raw))?;
        }
        let lengths = lengths.iter().map(|&length| length as usize);
        let mut receive = alloc::vec![0; lengths.clone().sum::<usize>() + 1];
        self.all_to_all(send, Partition::of_bytes(&mut receive, lengths))?;
        receive.pop();
        Ok(receive)
    }
}

impl Comm {
    /// # Safety
    /// If MPI is running, `raw` stays a valid communicator for as long as the result is used.
    #[inline]
    pub(super) unsafe fn open(raw: MPI_Comm) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::open_for(raw, Manner::Blocking) }
    }

    /// # Safety
    /// As for [`open`](Self::open).
    #[inline]
    pub(super) unsafe fn open_for(raw: MPI_Comm, manner: Manner) -> Result<Self, Error> {
        let running = handles::running_on(raw).map_err(merge::not_running)?;
        let mut inter = 0;
        // SAFETY: MPI is running.
        unsafe { checked!(MPI_Comm_test_inter(raw, &mut inter))? };
        match inter {
            0 => Ok(Self {
                raw,
                running,
                // SAFETY: it is a valid intra-communicator.
                attendance: unsafe { Attendance::announce(raw, manner) },
            }),
            _ => Err(Error::InterCommunicator),
        }
    }

    /// The first four arguments of every MPI reduction.
    #[inline(always)]
    fn buffers(&self, message: &mut Message) -> (*const c_void, *mut c_void, Count, MPI_Datatype) {
        let (item, len) = (message.item, message.send.len());
        assert_eq!(len, message.receive.len());
        let (from, to) = (message.send.as_ptr(), message.receive.as_mut_ptr());
        let datatype = merge::datatype(self.running, item).as_raw();
        (from.cast(), to.cast(), count(len / item.size()), datatype)
    }

    /// Whether this rank gets a result.
    #[inline]
    pub(super) fn receives(&self, pattern: Pattern) -> bool {
        match pattern {
            Pattern::All | Pattern::Scan => true,
            Pattern::Root(root) => self.rank() == root,
            Pattern::ExclusiveScan => self.rank() > 0,
        }
    }

    #[inline(always)]
    pub(super) fn reduce(&self, pattern: Pattern, message: &mut Message) -> Result<(), Error> {
        let (from, to, n, item) = self.buffers(message);
        let (op, comm) = (merge::operation(self.running), self.raw);
        // SAFETY: each buffer holds `n` items.
        unsafe {
            match pattern {
                Pattern::All => checked!(MPI_Allreduce(from, to, n, item, op, comm)),
                Pattern::Root(root) => checked!(MPI_Reduce(from, to, n, item, op, root, comm)),
                Pattern::Scan => checked!(MPI_Scan(from, to, n, item, op, comm)),
                Pattern::ExclusiveScan => checked!(MPI_Exscan(from, to, n, item, op, comm)),
            }
        }
    }

    /// Starts an all-reduce of each message, runs `work`, and waits for them all.
    pub(super) fn all_reduce_during(
        &self,
        messages: &mut [Message],
        work: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let (op, comm) = (merge::operation(self.running), self.raw);
        let mut pending = Pending(Vec::new());
        for message in messages {
            let (from, to, n, item) = self.buffers(message);
            // SAFETY: each buffer holds `n` items and is borrowed until we return. By then
            // `pending` has waited for the request, even if `work` panics.
            unsafe {
                let mut request = ffi::RSMPI_REQUEST_NULL;
                checked!(MPI_Iallreduce(from, to, n, item, op, comm, &mut request))?;
                pending.0.push(request);
            }
        }
        work();
        pending.wait()
    }

    /// The same for one short message, by an all-gather. On a few ranks that takes one step, where
    /// MPI's non-blocking all-reduce takes two or more.
    pub(super) fn gather_during(
        &self,
        message: Message,
        work: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let (len, mut scratch) = (message.send.len(), bytes::Scratch::default());
        let all = scratch.take(len * self.ranks());
        let (from, to) = (message.send.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: `all` holds `len` bytes for each rank, and outlives `pending`, which waits.
        let mut pending = unsafe {
            let (mut id, n, byte) = (ffi::RSMPI_REQUEST_NULL, count(len), ffi::RSMPI_UINT8_T);
            checked!(MPI_Iallgather(
                from, n, byte, to, n, byte, self.raw, &mut id
            ))?;
            Pending(alloc::vec![id])
        };
        work();
        pending.wait()?;
        message.receive.copy_from_slice(&all[..len]);
        (all[len..].chunks(len)).for_each(|theirs| message.item.merge(message.receive, theirs));
        Ok(())
    }

    /// Merges `send` over the ranks, and gives rank `r` the next `counts[r]` items of the result.
    pub(super) fn reduce_scatter(
        &self,
        item: Item,
        counts: &[Count],
        send: &[u8],
        receive: &mut [u8],
    ) -> Result<(), Error> {
        let bytes = |&items: &Count| items as usize * item.size();
        assert_eq!(counts.len(), self.ranks());
        assert!(counts.iter().map(bytes).sum::<usize>() <= send.len());
        assert!(bytes(&counts[self.rank() as usize]) <= receive.len());
        let (from, to) = (send.as_ptr().cast(), receive.as_mut_ptr().cast());
        let item = merge::datatype(self.running, item).as_raw();
        let (op, comm) = (merge::operation(self.running), self.raw);
        // SAFETY: the lengths were checked above.
        unsafe {
            checked!(MPI_Reduce_scatter(
                from,
                to,
                counts.as_ptr(),
                item,
                op,
                comm
            ))
        }
    }

    /// Sends block `r` of `send` to rank `r`, whose own block lands in block `r` of `receive`.
    pub(super) fn all_to_all(&self, send: Partition, receive: Partition) -> Result<(), Error> {
        assert!(send.lengths.len() == self.ranks() && receive.lengths.len() == self.ranks());
        // SAFETY: each partition has a block for each rank, inside its buffer.
        unsafe {
            checked!(MPI_Alltoallv(
                send.bytes.as_ptr().cast(),
                send.lengths.as_ptr(),
                send.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                receive.bytes.as_mut_ptr().cast(),
                receive.lengths.as_ptr(),
                receive.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                self.raw,
            ))
        }
    }

    /// Puts rank `r`'s `send` in block `r` of every rank's `receive`.
    pub(super) fn all_gather(&self, send: &[u8], receive: Partition) -> Result<(), Error> {
        assert_eq!(receive.lengths.len(), self.ranks());
        assert_eq!(receive.lengths[self.rank() as usize], count(send.len()));
        // SAFETY: the partition has a block for each rank, inside its buffer.
        unsafe {
            checked!(MPI_Allgatherv(
                send.as_ptr().cast(),
                count(send.len()),
                ffi::RSMPI_UINT8_T,
                receive.bytes.as_mut_ptr().cast(),
                receive.lengths.as_ptr(),
                receive.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                self.raw,
            ))
        }
    }
}

/// A buffer, cut into blocks that follow one another.
pub(super) struct Partition<'a> {
    bytes: &'a mut [u8],
    lengths: Vec<Count>,
    starts: Vec<Count>,
}

impl<'a> Partition<'a> {
    pub(super) fn new<T: Scalar>(x: &'a mut [T], lengths: impl Iterator<Item = usize>) -> Self {
        Self::of_bytes(bytes::of_numbers(x), lengths.map(|n| n * size_of::<T>()))
    }

    fn of_bytes(bytes: &'a mut [u8], lengths: impl Iterator<Item = usize>) -> Self {
        let mut end = 0;
        let block = |length| {
            end += length;
            (count(length), count(end - length))
        };
        let (lengths, starts) = lengths.map(block).unzip();
        let bytes = &mut bytes[..end];
        Self {
            bytes,
            lengths,
            starts,
        }
    }
}

/// Requests that are waited for on every path, since MPI is using their buffers.
struct Pending(Vec<MPI_Request>);

impl Pending {
    fn wait(&mut self) -> Result<(), Error> {
        // The caller's work may have finalised MPI.
        merge::running()?;
        let finish = |mut request| {
            // SAFETY: the request is active, and MPI is running.
            unsafe { checked!(MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE)) }
        };
        self.0.drain(..).map(finish).fold(Ok(()), Result::and)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // Anything left here is on its way out with a panic or an earlier error.
        let _ = self.wait();
    }
}
