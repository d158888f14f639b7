//! The MPI collectives that a `Reducer` uses, on slices whose lengths are checked.
//!
//! The `mpi` crate's own drop return codes, and have no uneven reduce-scatter.
#![allow(unsafe_code, reason = "calls MPI")]

use alloc::vec::Vec;
use std::ffi::c_int;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request};
use mpi::raw::AsRaw;
use mpi::{Count, Rank};

use super::error::Error;
use super::merge::{self, Unit};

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

/// One reduction: the merged units arrive in `receive`, which is as long as `send`.
pub(super) struct Message<'a> {
    pub(super) unit: Unit,
    pub(super) send: &'a [u8],
    pub(super) receive: &'a mut [u8],
}

impl Message<'_> {
    #[inline(always)]
    fn count_and_datatype(&self) -> Result<(Count, MPI_Datatype), Error> {
        assert_eq!(self.send.len(), self.receive.len());
        let units = count(self.send.len() / self.unit.bytes());
        Ok((units, self.unit.datatype()?.as_raw()))
    }
}

/// An intra-communicator, while MPI is running. Made anew for each call.
pub(super) struct Comm {
    raw: MPI_Comm,
    merge: MPI_Op,
}

impl Comm {
    /// # Safety
    /// If MPI is running, `raw` stays a valid communicator for as long as the result is used.
    #[inline]
    pub(super) unsafe fn open(raw: MPI_Comm) -> Result<Self, Error> {
        let merge = merge::operation()?;
        let mut inter = 0;
        // SAFETY: MPI is running, or there would be no operation.
        unsafe { checked!(MPI_Comm_test_inter(raw, &mut inter))? };
        match inter {
            0 => Ok(Self { raw, merge }),
            _ => Err(Error::InterCommunicator),
        }
    }

    pub(super) fn rank(&self) -> Rank {
        let mut rank = 0;
        // SAFETY: `open` has found the communicator valid.
        unsafe { ffi::MPI_Comm_rank(self.raw, &mut rank) };
        rank
    }

    pub(super) fn ranks(&self) -> usize {
        let mut ranks = 0;
        // SAFETY: as in `rank`.
        unsafe { ffi::MPI_Comm_size(self.raw, &mut ranks) };
        ranks as usize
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
    pub(super) fn reduce(&self, pattern: Pattern, message: Message) -> Result<(), Error> {
        let (n, unit) = message.count_and_datatype()?;
        let (from, to) = (
            message.send.as_ptr().cast(),
            message.receive.as_mut_ptr().cast(),
        );
        let (op, comm) = (self.merge, self.raw);
        // SAFETY: each buffer holds `n` units.
        unsafe {
            match pattern {
                Pattern::All => checked!(MPI_Allreduce(from, to, n, unit, op, comm)),
                Pattern::Root(root) => checked!(MPI_Reduce(from, to, n, unit, op, root, comm)),
                Pattern::Scan => checked!(MPI_Scan(from, to, n, unit, op, comm)),
                Pattern::ExclusiveScan => checked!(MPI_Exscan(from, to, n, unit, op, comm)),
            }
        }
    }

    /// Starts an all-reduce of each message, runs `work`, and waits for them all.
    pub(super) fn all_reduce_during<'a>(
        &self,
        messages: impl IntoIterator<Item = Message<'a>>,
        work: &mut dyn FnMut(),
    ) -> Result<(), Error> {
        let mut pending = Pending(Vec::new());
        for message in messages {
            let (n, unit) = message.count_and_datatype()?;
            let (from, to) = (
                message.send.as_ptr().cast(),
                message.receive.as_mut_ptr().cast(),
            );
            // SAFETY: each buffer holds `n` units and is borrowed until we return. By then
            // `pending` has waited for the request, even if `work` panics.
            unsafe {
                let mut request = ffi::RSMPI_REQUEST_NULL;
                checked!(MPI_Iallreduce(
                    from,
                    to,
                    n,
                    unit,
                    self.merge,
                    self.raw,
                    &mut request
                ))?;
                pending.0.push(request);
            }
        }
        work();
        pending.wait()
    }

    /// Merges `send` over the ranks, and gives rank `r` the next `counts[r]` units of the result.
    pub(super) fn reduce_scatter(
        &self,
        unit: Unit,
        counts: &[Count],
        send: &[u8],
        receive: &mut [u8],
    ) -> Result<(), Error> {
        let bytes = |&units: &Count| units as usize * unit.bytes();
        assert_eq!(counts.len(), self.ranks());
        assert!(counts.iter().map(bytes).sum::<usize>() <= send.len());
        assert!(bytes(&counts[self.rank() as usize]) <= receive.len());
        let (from, to) = (send.as_ptr().cast(), receive.as_mut_ptr().cast());
        let unit = unit.datatype()?.as_raw();
        // SAFETY: the lengths were checked above.
        unsafe {
            checked!(MPI_Reduce_scatter(
                from,
                to,
                counts.as_ptr(),
                unit,
                self.merge,
                self.raw
            ))
        }
    }

    /// Sends block `r` of `send` to rank `r`, whose own block lands in block `r` of `receive`.
    pub(super) fn all_to_all(
        &self,
        (send, out): (&[u8], &Layout),
        (receive, back): (&mut [u8], &Layout),
    ) -> Result<(), Error> {
        assert!(out.fits(send, self.ranks()) && back.fits(receive, self.ranks()));
        // SAFETY: each layout has a block for each rank, inside its buffer.
        unsafe {
            checked!(MPI_Alltoallv(
                send.as_ptr().cast(),
                out.lengths.as_ptr(),
                out.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                receive.as_mut_ptr().cast(),
                back.lengths.as_ptr(),
                back.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                self.raw,
            ))
        }
    }

    /// Puts rank `r`'s `send` in block `r` of every rank's `receive`.
    pub(super) fn all_gather(
        &self,
        send: &[u8],
        (receive, layout): (&mut [u8], &Layout),
    ) -> Result<(), Error> {
        assert!(layout.fits(receive, self.ranks()));
        assert_eq!(layout.lengths[self.rank() as usize], count(send.len()));
        // SAFETY: the layout has a block for each rank, inside its buffer.
        unsafe {
            checked!(MPI_Allgatherv(
                send.as_ptr().cast(),
                count(send.len()),
                ffi::RSMPI_UINT8_T,
                receive.as_mut_ptr().cast(),
                layout.lengths.as_ptr(),
                layout.starts.as_ptr(),
                ffi::RSMPI_UINT8_T,
                self.raw,
            ))
        }
    }

    pub(super) fn broadcast(&self, root: Rank, words: &mut [u64]) -> Result<(), Error> {
        let (n, buffer) = (count(words.len()), words.as_mut_ptr().cast());
        // SAFETY: the buffer holds `n` words.
        unsafe { checked!(MPI_Bcast(buffer, n, ffi::RSMPI_UINT64_T, root, self.raw)) }
    }

    /// The lowest rank that passes `true`.
    pub(super) fn lowest_rank(&self, volunteers: bool) -> Result<Option<Rank>, Error> {
        let mine = if volunteers { self.rank() } else { Rank::MAX };
        let mut lowest = mine;
        let (from, to) = ((&raw const mine).cast(), (&raw mut lowest).cast());
        // SAFETY: each buffer is one `i32`.
        unsafe {
            checked!(MPI_Allreduce(
                from,
                to,
                1,
                ffi::RSMPI_INT32_T,
                ffi::RSMPI_MIN,
                self.raw
            ))?
        };
        Ok((lowest != Rank::MAX).then_some(lowest))
    }
}

/// Blocks of bytes that follow one another.
pub(super) struct Layout {
    lengths: Vec<Count>,
    starts: Vec<Count>,
    total: usize,
}

impl Layout {
    pub(super) fn new(lengths: impl Iterator<Item = usize>) -> Self {
        let mut total = 0;
        let block = |length| {
            total += length;
            (count(length), count(total - length))
        };
        let (lengths, starts) = lengths.map(block).unzip();
        Self {
            lengths,
            starts,
            total,
        }
    }

    fn fits(&self, buffer: &[u8], ranks: usize) -> bool {
        self.lengths.len() == ranks && self.total <= buffer.len()
    }
}

/// Requests that are waited for on every path, since MPI is using their buffers.
struct Pending(Vec<MPI_Request>);

impl Pending {
    fn wait(&mut self) -> Result<(), Error> {
        // The caller's work may have finalised MPI.
        merge::operation()?;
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

#[inline]
pub(super) fn count(n: usize) -> Count {
    Count::try_from(n).expect("long arrays are sent in pieces")
}
