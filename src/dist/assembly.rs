//! Assembly over ranks, with MPI carrying the neighbours' messages.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use std::fmt;

use mpi::Rank;
use mpi_ext::channel::Channel;

use super::job::{FAILED, abort};
use super::{Error, Reducer};
use crate::Real;
use crate::exact::Key;
use crate::exact::assembly::components::Components;
use crate::exact::assembly::sums::Threads;
use crate::protocol::assembly::{self, Neighbours, Part};

/// A plan for adding terms to the nodes of a mesh that is split over ranks, again and again.
///
/// Each rank lists the nodes that it holds, its own and its ghosts alike, by their global ids. A call
/// gives it, for each of them, the correctly rounded sum of every rank's terms. So the sums depend
/// on neither the partition nor the numbering. A call has one message each way between ranks that
/// share nodes, and no collective. A rank's memory follows what it holds, and never the global size.
///
/// ```
/// use mpi::traits::*;
/// use reproblas::dist::{self, Assembly, Reducer};
///
/// dist::run(|world| {
///     // A chain, of which each rank has one link and its two ends.
///     let (rank, last) = (world.rank(), world.size() - 1);
///     let mut assembly = Assembly::new(&[rank, rank + 1], &[0, 1], &Reducer::new(world))?;
///     let mut masses = [0.0; 2];
///     assembly.sum(1, &[0.5, 0.5], &mut masses);
///     assert_eq!(masses, [rank == 0, rank == last].map(|is_end| if is_end { 0.5 } else { 1.0 }));
///     Ok(())
/// });
/// ```
///
/// # Faults in a call
/// Neighbours alone can't return an error on every rank. So [`sum`](Self::sum) prints the cause and
/// **ends the job** if a length doesn't fit the plan, or if a neighbour is using another plan, type
/// or number of components. A rank that leaves the call out keeps its neighbours waiting, as with
/// any message. [`try_sum`](Self::try_sum) pays one all-reduce to return an [`Error`] for all of these.
pub struct Assembly<'c> {
    plan: assembly::Assembly,
    channel: Channel,
    reducer: Reducer<'c>,
}

impl<'c> Assembly<'c> {
    /// The plan for the nodes with these `ids`, and a term for each target, which is a position
    /// among them. Ids may come in any order, with gaps. It is collective. Calls use threads if the
    /// reducer does.
    ///
    /// # Errors
    /// The same on every rank: if on any a target is out of range, or an id is negative or is there
    /// twice; from 2^30 nodes or 2^32 terms on a rank, counting the terms that it is sent; and as
    /// for [any collective](Reducer#errors).
    pub fn new<G: Key + TryInto<i128>, I: Key + TryInto<i128>, const K: usize>(
        ids: &[G],
        targets: &[I],
        reducer: &Reducer<'c, K>,
    ) -> Result<Self, Error> {
        Self::of(Part::new(ids, targets, 0), reducer.with_fold())
    }

    fn of(part: Result<Part, String>, reducer: Reducer<'c>) -> Result<Self, Error> {
        let comm = reducer.open()?;
        #[expect(unsafe_code)]
        // SAFETY: `open` has found an intra-communicator, which is borrowed for `'c`.
        let channel = unsafe { Channel::new(comm.raw) };
        let open = || or_end(&channel, channel.open());
        let plan = assembly::Assembly::new(&comm, &channel, open, part)?;
        Ok(Self {
            plan,
            channel,
            reducer,
        })
    }

    /// The ranks that this one has messages with, in rising order.
    #[must_use]
    pub fn neighbours(&self) -> &[Rank] {
        self.plan.neighbours()
    }

    /// Overwrites each node's sum. Each term, and each sum, is `components` adjacent numbers. A
    /// node with no terms on any rank gets +0. Every rank calls it, and a
    /// [fault](Self#faults-in-a-call) ends the job.
    pub fn sum<T: Real>(&mut self, components: usize, terms: &[T], sums: &mut [T]) {
        let shape = self.plan.shape();
        self.run(Components::interleaved(shape, components, terms, sums));
    }

    /// The same, where each component has an array of terms and one of sums.
    pub fn sum_arrays<T: Real>(&mut self, terms: &[&[T]], sums: &mut [&mut [T]]) {
        self.run(Components::arrays(self.plan.shape(), terms, sums));
    }

    /// [`sum`](Self::sum), after one all-reduce that checks every rank's call. All must use this form.
    ///
    /// # Errors
    /// The same on every rank, with nothing written: for any [fault](Self#faults-in-a-call), and as
    /// for [any collective](Reducer#errors).
    pub fn try_sum<T: Real>(
        &mut self,
        components: usize,
        terms: &[T],
        sums: &mut [T],
    ) -> Result<(), Error> {
        let shape = self.plan.shape();
        self.try_run(Components::interleaved(shape, components, terms, sums))
    }

    /// [`sum_arrays`](Self::sum_arrays), checked likewise.
    ///
    /// # Errors
    /// As for [`try_sum`](Self::try_sum).
    pub fn try_sum_arrays<T: Real>(
        &mut self,
        terms: &[&[T]],
        sums: &mut [&mut [T]],
    ) -> Result<(), Error> {
        self.try_run(Components::arrays(self.plan.shape(), terms, sums))
    }

    fn try_run(&mut self, components: Result<Components<'_>, String>) -> Result<(), Error> {
        let components = self.plan.check(&self.reducer.open()?, components)?;
        self.run(Ok(components));
        Ok(())
    }

    fn run(&mut self, components: Result<Components<'_>, String>) {
        // While it is open, `dist::run` can find a rank that has returned instead.
        let _comm = or_end(&self.channel, self.reducer.open());
        let threads = Threads::of(self.reducer.parallel);
        self.plan.sum(&self.channel, components, threads);
    }
}

fn or_end<V>(channel: &Channel, outcome: Result<V, impl fmt::Display>) -> V {
    outcome.unwrap_or_else(|reason| channel.end_job(&format!("{reason}")))
}

impl Neighbours for Channel {
    fn senders(&self, receivers: &[Rank]) -> Vec<Rank> {
        or_end(self, Channel::senders(self, receivers))
    }

    #[expect(unsafe_code)]
    fn exchange(
        &self,
        parcels: &[(Rank, &[u64])],
        senders: &[Rank],
        deliver: &mut dyn FnMut(usize, &[u64]),
    ) {
        // SAFETY: an error ends the job here, and the protocol's `deliver` ends it at a fault.
        let outcome = unsafe { Channel::exchange(self, parcels.iter().copied(), senders, deliver) };
        or_end(self, outcome);
    }

    fn end_job(&self, reason: &str) -> ! {
        abort(&format!("can't assemble: {reason}"), FAILED)
    }
}

impl fmt::Debug for Assembly<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.plan.shape();
        (f.debug_struct("Assembly"))
            .field("nodes", &shape.nodes)
            .field("terms", &shape.terms)
            .field("neighbours", &self.neighbours())
            .finish_non_exhaustive()
    }
}
