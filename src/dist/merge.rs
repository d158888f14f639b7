//! The accumulators as MPI datatypes, and the operation that merges them.
#![allow(unsafe_code, reason = "MPI calls back with raw buffers")]

use std::ffi::{c_int, c_void};
use std::{eprintln, slice};

use mpi::collective::Operation;
use mpi::datatype::{DatatypeRef, Equivalence, UserDatatype};
use mpi::ffi::{MPI_Datatype, MPI_Op};
use mpi::raw::AsRaw;
use mpi_ext::handles::Handles;

use super::comm::count;
use super::error::Error;
use super::{abort, envelope};
use crate::float::with_default_float_env;
use crate::state::form::{Form, Kind};
use crate::{Accumulator, Binned, Exact, Real, Scalar, SumSquares};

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
/// finalised.
#[derive(Clone, Copy, Debug, Default)]
pub struct Merge;

// SAFETY: the handle is a valid operation until Finalize.
unsafe impl AsRaw for Merge {
    type Raw = MPI_Op;

    fn as_raw(&self) -> MPI_Op {
        operation().unwrap_or_else(|error| panic!("can't use `Merge`: {error}"))
    }
}

impl Operation for Merge {}

macro_rules! datatypes {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: an accumulator is exactly the words of its datatype, and any bits are safe.
        unsafe impl<$($generics)*> Equivalence for $type {
            type Out = DatatypeRef<'static>;

            fn equivalent_datatype() -> Self::Out {
                datatype_of::<Self>()
            }
        }
    )*};
}

datatypes! {
    [T: Scalar, const K: usize] Binned<T, K>;
    [R: Real, const K: usize] SumSquares<R, K>;
    [R: Real] Exact<R>;
}

fn datatype_of<A: Accumulator>() -> DatatypeRef<'static> {
    let datatype = Unit::Accumulator(A::FORM).datatype();
    datatype.unwrap_or_else(|error| panic!("can't make an accumulator's MPI datatype: {error}"))
}

/// What MPI sees as one element, and so never splits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Accumulator(Form),
    /// An envelope of so many bytes.
    Envelope(usize),
}

impl Unit {
    #[inline]
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Accumulator(form) => form.size(),
            Self::Envelope(bytes) => bytes,
        }
    }

    #[inline]
    pub(super) fn datatype(self) -> Result<DatatypeRef<'static>, Error> {
        HANDLES
            .datatype(self, || self.describe())
            .map_err(Error::not_running)
    }

    fn describe(self) -> UserDatatype {
        let (word, word_bytes) = match self {
            Self::Accumulator(form) if form.kind == Kind::Exact => (i64::equivalent_datatype(), 8),
            Self::Accumulator(form) if form.word_size() == 4 => (f32::equivalent_datatype(), 4),
            Self::Accumulator(_) => (f64::equivalent_datatype(), 8),
            Self::Envelope(_) => (u64::equivalent_datatype(), 8),
        };
        UserDatatype::contiguous(count(self.bytes() / word_bytes), &word)
    }
}

static HANDLES: Handles<Unit> = Handles::new(merge);

#[inline]
pub(super) fn operation() -> Result<MPI_Op, Error> {
    HANDLES.operation().map_err(Error::not_running)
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
    let Some(unit) = HANDLES.key_of(datatype) else {
        eprintln!(
            "reproblas: the merge operation was given a datatype that is not an accumulator's. \
             Reduce accumulators, with the datatypes that this library made; \
             for plain numbers, use all_sum."
        );
        abort::abort();
    };
    // The buffers of an empty reduction may be null.
    let Ok(len @ 1..) = usize::try_from(len) else {
        return;
    };
    let size = len * unit.bytes();
    // SAFETY: MPI passes two separate buffers of `len` units.
    let (into, from) = unsafe {
        (
            slice::from_raw_parts_mut(into.cast(), size),
            slice::from_raw_parts(from.cast(), size),
        )
    };
    // C and Fortran programs may have turned on flush-to-zero, or another rounding mode.
    with_default_float_env(|| match unit {
        Unit::Accumulator(form) => form.merge_all(into, from),
        // Envelopes travel one at a time.
        Unit::Envelope(_) => envelope::merge(into, from),
    });
}
