//! Checked, reproducible collectives on one communicator.

use std::fmt;
use std::marker::PhantomData;

use mpi::Rank;
use mpi::ffi::MPI_Comm;
use mpi::topology::Communicator;
use mpi_ext::Blocks;
use mpi_ext::attendance::Manner;

use super::comm::{Comm, Pattern};
use super::{all_sum, collectives};
use crate::accumulator::Stored;
use crate::protocol::{self, Arguments, Batch, Error, Method, Part, Parts, Payload, bytes};
use crate::walk::{Operation, Reduction};
use crate::{Accumulator, AsVector, Binned, DEFAULT_FOLD, Scalar, SumSquares};

/// Reproducible reductions over the ranks of a communicator, at the fold `K`.
///
/// Every rank of the communicator makes the same calls in the same order, as with any collective.
/// Each passes its own part of the data, which may be empty. Results have the bits of the serial
/// functions on all the data, however it is split.
///
/// ```
/// use reproblas::{Binned, SumSquares, dist::Reducer};
///
/// let universe = mpi::initialize().unwrap();
/// let world = universe.world();
/// let reducer = Reducer::new(&world);
///
/// let (p, q) = ([3.0, 4.0], [0.5, 0.25]);
/// let pq = reducer.dot(&p, &q)?;
///
/// // A dot product and a norm in one message.
/// let mut fused = (Binned::<f64>::ZERO, SumSquares::<f64>::ZERO);
/// fused.0.add_dot(&p, &q);
/// fused.1.add_squares(&p);
/// reducer.all_reduce(&mut fused)?;
/// assert_eq!((fused.0.value(), fused.1.norm()), (pq, reducer.nrm2(&p)?));
/// # Ok::<(), reproblas::dist::Error>(())
/// ```
///
/// # Errors
/// Each collective fails on every rank, with the same [`Error`] and nothing changed:
/// - if ranks disagree on the method, or on a type, fold, count or root;
/// - if any rank's own arguments don't fit together;
/// - on an inter-communicator, and while MPI isn't running.
#[derive(Clone, Copy)]
pub struct Reducer<'c, const K: usize = DEFAULT_FOLD> {
    comm: MPI_Comm,
    pub(super) parallel: bool,
    /// The pointer keeps this from being `Send` on MPICH alone, whose handles are integers.
    borrow: PhantomData<(&'c (), *const ())>,
}

impl<'c> Reducer<'c> {
    /// A reducer on `comm` at the default fold. It is free to make, and doesn't call MPI.
    pub fn new(comm: &'c (impl Communicator + ?Sized)) -> Self {
        Self {
            comm: comm.as_raw(),
            parallel: false,
            borrow: PhantomData,
        }
    }
}

impl<'c, const K: usize> Reducer<'c, K> {
    /// The same reducer at the fold `FOLD`, for the methods that take plain numbers. A batch has
    /// its own folds.
    #[must_use]
    pub fn with_fold<const FOLD: usize>(self) -> Reducer<'c, FOLD> {
        Reducer {
            comm: self.comm,
            parallel: self.parallel,
            borrow: self.borrow,
        }
    }

    /// Whether this rank's own terms are summed on rayon's threads, which changes no bits.
    ///
    /// It is off at first, since ranks usually fill the cores. Only the calling thread calls MPI,
    /// which must have been initialised at `Threading::Funneled` or above, as [`run`](super::run) does.
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// The sum of every rank's `x`.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn sum<T: Scalar>(&self, x: &(impl AsVector<Elem = T> + ?Sized)) -> Result<T, Error> {
        self.total(Operation::Sum, x, x, Binned::<T, K>::value)
    }

    /// The sum of the magnitudes of every rank's `x`; for complex numbers, of both parts.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn asum<T: Scalar>(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) -> Result<T::Real, Error> {
        self.total(Operation::Asum, x, x, Binned::<T::Real, K>::value)
    }

    /// The Euclidean norm of all the ranks' `x` together.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn nrm2<T: Scalar>(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
    ) -> Result<T::Real, Error> {
        self.total(Operation::Squares, x, x, SumSquares::<T::Real, K>::norm)
    }

    /// The sum of every rank's products `x[i] * y[i]`.
    ///
    /// # Errors
    /// If `x` and `y` differ in length on any rank, and as for [any collective](Self#errors).
    pub fn dot<T: Scalar>(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) -> Result<T, Error> {
        self.total(Operation::Dot, x, y, Binned::<T, K>::value)
    }

    /// The sum of every rank's products `conj(x[i]) * y[i]`.
    ///
    /// # Errors
    /// If `x` and `y` differ in length on any rank, and as for [any collective](Self#errors).
    pub fn dotc<T: Scalar>(
        &self,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
    ) -> Result<T, Error> {
        self.total(Operation::Dotc, x, y, Binned::<T, K>::value)
    }

    /// Merges each accumulator with its counterparts on all the other ranks.
    ///
    /// Up to 192 bytes of accumulators cost one collective, the check included.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn all_reduce(&self, mut batch: &mut (impl Batch + ?Sized)) -> Result<(), Error> {
        let arguments = Arguments::new(Method::AllReduce);
        protocol::all_reduce(&self.open()?, &arguments, &mut batch)
    }

    /// Like [`all_reduce`](Self::all_reduce), but only the batch on `root` changes.
    ///
    /// # Errors
    /// If there is no rank `root`, and as for [any collective](Self#errors).
    pub fn reduce(&self, root: Rank, mut batch: &mut (impl Batch + ?Sized)) -> Result<(), Error> {
        collectives::reduce(&self.open()?, Pattern::Root(root), &mut batch)
    }

    /// Merges into each accumulator its counterparts on the lower ranks.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn scan(&self, mut batch: &mut (impl Batch + ?Sized)) -> Result<(), Error> {
        collectives::reduce(&self.open()?, Pattern::Scan, &mut batch)
    }

    /// Replaces each accumulator by the merge of its counterparts on the lower ranks. Those of
    /// rank 0 become empty.
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn exclusive_scan(&self, mut batch: &mut (impl Batch + ?Sized)) -> Result<(), Error> {
        collectives::reduce(&self.open()?, Pattern::ExclusiveScan, &mut batch)
    }

    /// Like [`all_reduce`](Self::all_reduce), but on each rank only its own range of `blocks`
    /// gets the results. The other accumulators stay as they were.
    ///
    /// # Errors
    /// If `blocks` hasn't an item for each accumulator and a part for each rank, and as for
    /// [any collective](Self#errors).
    pub fn reduce_scatter<A: Accumulator>(
        &self,
        accumulators: &mut [A],
        blocks: &Blocks,
    ) -> Result<(), Error> {
        let bytes = bytes::of_accumulators(accumulators);
        let array = Part(Payload::Accumulator(A::FORM), bytes);
        collectives::reduce_scatter(&self.open()?, array, blocks)
    }

    /// An [`all_reduce`](Self::all_reduce) that runs `work` while the messages travel, and
    /// returns what it returns.
    ///
    /// `work` runs exactly once, even if the call fails, so it may communicate too. A batch of
    /// over 192 bytes waits for all ranks to arrive before `work` starts, and `Sums` and
    /// `Moments` travel only after it.
    ///
    /// **All ranks must call `overlap` together.** MPI never matches a non-blocking collective
    /// with a blocking one, so a rank that calls another method instead can't be given an error.
    /// Under [`run`](super::run) the job ends with a message, and elsewhere it hangs.
    ///
    /// ```
    /// # let universe = mpi::initialize().unwrap();
    /// # let world = universe.world();
    /// use reproblas::{Binned, dist::Reducer};
    ///
    /// let x = [1.0, 2.0];
    /// let mut total: Binned<f64> = x.iter().sum();
    /// let doubled = Reducer::new(&world).overlap(&mut total, || x.map(|v| 2.0 * v))?;
    /// assert_eq!(doubled, [2.0, 4.0]);
    /// # Ok::<(), reproblas::dist::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn overlap<R>(
        &self,
        mut batch: &mut (impl Batch + ?Sized),
        work: impl FnOnce() -> R,
    ) -> Result<R, Error> {
        let (mut work, mut output) = (Some(work), None);
        let mut work_once = || {
            if let Some(work) = work.take() {
                output = Some(work());
            }
        };
        let comm = self.open_for(Manner::Overlapping);
        let outcome = comm.and_then(|comm| collectives::overlap(&comm, &mut batch, &mut work_once));
        work_once();
        outcome.map(|()| output.unwrap_or_else(|| unreachable!("the work has run")))
    }

    /// Replaces each element by its sum over the ranks: `MPI_Allreduce` with `MPI_SUM`, in place
    /// and reproducible.
    ///
    /// Each gets the bits of [`sum`](crate::sum) over the ranks' values, whatever algorithm MPI
    /// picks. Extra memory is at most twice the size of `x`, plus 128 KiB, on any number of ranks.
    ///
    /// Values that are rounded partial sums already depend on the number of ranks. To be free of
    /// that too, keep them in accumulators and use [`all_reduce`](Self::all_reduce).
    ///
    /// # Errors
    /// As for [any collective](Self#errors).
    pub fn all_sum<T: Scalar>(&self, x: &mut [T]) -> Result<(), Error> {
        all_sum::all_sum::<T, K>(&self.open()?, x)
    }

    /// The `value` of the accumulator of every rank's terms. An operation of one operand has it twice.
    #[inline(always)]
    fn total<T: Scalar, A: Stored<Word = T::Real> + Default + Parts, V>(
        &self,
        operation: Operation,
        x: &(impl AsVector<Elem = T> + ?Sized),
        y: &(impl AsVector<Elem = T> + ?Sized),
        value: impl FnOnce(&A) -> V,
    ) -> Result<V, Error> {
        let (x, y, mut total) = (x.as_vector(), y.as_vector(), A::default());
        // Lengths that differ mustn't panic: the other ranks are waiting to hear of it.
        if x.len() == y.len() {
            let terms = Reduction::binary(operation, x, y);
            total.state().add::<T>(terms, self.parallel);
        }
        let mut arguments = Arguments::new(match operation {
            Operation::Sum => Method::Sum,
            Operation::Asum => Method::Asum,
            Operation::Squares => Method::Nrm2,
            Operation::Dot => Method::Dot,
            Operation::Dotc => Method::Dotc,
        });
        arguments.complex = T::TYPE != A::FORM.element;
        arguments.local = [x.len(), y.len()];
        protocol::all_reduce(&self.open()?, &arguments, &mut total)?;
        Ok(value(&total))
    }

    #[expect(unsafe_code)]
    #[inline]
    pub(super) fn open(&self) -> Result<Comm, Error> {
        // SAFETY: the communicator is borrowed for `'c`, and each `Comm` lasts for one method.
        unsafe { Comm::open(self.comm) }
    }

    #[expect(unsafe_code)]
    pub(super) fn open_for(&self, manner: Manner) -> Result<Comm, Error> {
        // SAFETY: as in `open`.
        unsafe { Comm::open_for(self.comm, manner) }
    }
}

impl<const K: usize> fmt::Debug for Reducer<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Reducer")
            .field("fold", &K)
            .field("parallel", &self.parallel))
        .finish_non_exhaustive()
    }
}
