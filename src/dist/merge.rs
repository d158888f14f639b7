//! The accumulators as MPI datatypes, and the operation that merges them.
#![allow(unsafe_code, reason = "MPI calls back with raw buffers")]

use std::ffi::{c_int, c_void};
use std::slice;

use mpi::Count;
use mpi::collective::Operation;
use mpi::datatype::{DatatypeRef, Equivalence, UserDatatype};
use mpi::ffi::{MPI_Datatype, MPI_Op};
use mpi::raw::AsRaw;
use mpi_ext::handles::{self, Handles, NotRunning, Running};

use super::Error;
use super::job;
use crate::accumulator::Stored;
use crate::protocol::{Item, Payload};
use crate::{Binned, Exact, Real, Scalar, SumSquares};

/// The MPI operation that merges accumulators, of any type and fold.
///
/// It is for the `mpi` crate's own collectives, blocking or immediate. Those check nothing: every
/// rank must pass the same type, fold and count, and both buffers must have that type and count.
/// [`Reducer`](super::Reducer) checks all that. Given a buffer of anything but accumulators,
/// `Merge` ends the job with a message.
///
/// ```
/// use mpi::traits::*;
/// use reproblas::{Binned, dist::Merge};
///
/// let universe = mpi::initialize().unwrap();
/// let world = universe.world();
///
/// let local = Binned::<f64>::from(0.5);
/// let mut total = Binned::<f64>::ZERO;
/// world.all_reduce_into(&local, &mut total, Merge);
/// assert_eq!(total.value(), 0.5 * f64::from(world.size()));
/// ```
///
/// # Panics
/// Using it, or an accumulator's datatype, panics before MPI is initialised and after it is
/// finalised. Under MPI Sessions, first call [`use_sessions`](super::raw::use_sessions).
#[derive(Clone, Copy, Debug, Default)]
pub struct Merge;

// SAFETY: the handle is a valid operation until Finalize.
unsafe impl AsRaw for Merge {
    type Raw = MPI_Op;

    fn as_raw(&self) -> MPI_Op {
        operation(running().unwrap_or_else(|error| panic!("can't use `Merge`: {error}")))
    }
}

impl Operation for Merge {}

macro_rules! datatypes {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: an accumulator is exactly the words of its datatype, and any bits are safe.
        unsafe impl<$($generics)*> Equivalence for $type {
            type Out = DatatypeRef<'static>;

            fn equivalent_datatype() -> Self::Out {
                let running = running()
                    .unwrap_or_else(|error| panic!("can't make an MPI datatype: {error}"));
                datatype(running, Payload::Accumulator(Self::FORM).item())
            }
        }
    )*};
}

datatypes! {
    [T: Scalar, const K: usize] Binned<T, K>;
    [R: Real, const K: usize] SumSquares<R, K>;
    [R: Real] Exact<R>;
}

static HANDLES: Handles<Item> = Handles::new(merge);

pub(super) fn running() -> Result<Running, Error> {
    handles::running().map_err(not_running)
}

pub(super) fn not_running(cause: NotRunning) -> Error {
    match cause {
        NotRunning::BeforeInit => Error::NotInitialized,
        NotRunning::AfterFinalize => Error::Finalized,
    }
}

#[inline]
pub(super) fn operation(running: Running) -> MPI_Op {
    HANDLES.operation(running)
}

/// A datatype of one item, which MPI therefore never splits.
#[inline]
pub(super) fn datatype(running: Running, item: Item) -> DatatypeRef<'static> {
    HANDLES.datatype(running, item, || {
        let (word, size) = match item.float_size() {
            Some(4) => (f32::equivalent_datatype(), 4),
            Some(_) => (f64::equivalent_datatype(), 8),
            None => (i64::equivalent_datatype(), 8),
        };
        UserDatatype::contiguous(count(item.size() / size), &word)
    })
}

#[inline]
pub(super) fn count(n: usize) -> Count {
    Count::try_from(n).expect("long arrays are sent in pieces")
}

/// MPI ties no operation to a type, so the routine is picked by the datatype's handle.
unsafe extern "C" fn merge(
    from: *mut c_void,
    into: *mut c_void,
    len: *mut c_int,
    datatype: *mut MPI_Datatype,
) {
    // SAFETY: MPI passes the addresses of a count and a handle.
    let (len, datatype) = unsafe { (*len, *datatype) };
    let Some(item) = HANDLES.key_of(datatype) else {
        let mistake = "gave the merge operation of reproblas a datatype that is not an accumulator's. \
             Reduce accumulators, with the datatypes that this library made; \
             for plain numbers, use all_sum.";
        job::abort(mistake, job::PANICKED);
    };
    // The buffers of an empty reduction may be null.
    let Ok(len @ 1..) = usize::try_from(len) else {
        return;
    };
    let size = len * item.size();
    // SAFETY: MPI passes two separate buffers of `len` items.
    unsafe {
        let into = slice::from_raw_parts_mut(into.cast(), size);
        item.merge(into, slice::from_raw_parts(from.cast(), size));
    }
}
