//! The MPI handles for a kind of accumulator and a run-time fold, for C code in this process.
//!
//! The datatypes have the layouts of C ReproBLAS. The handles belong to this library, so don't
//! free them. They last through the hooks that `MPI_Finalize` runs, whoever initialised MPI.
//!
//! ```
//! use mpi::traits::*;
//! use reproblas::Binned;
//! use reproblas::dist::raw::{self, Kind};
//!
//! let _universe = mpi::initialize().unwrap();
//! let datatype = raw::datatype(Kind::BinnedF64, 4)?;
//! assert_eq!(datatype, Binned::<f64, 4>::equivalent_datatype().as_raw());
//! assert!(raw::operation(Kind::BinnedF64, 53).is_err());
//! # Ok::<(), reproblas::dist::Error>(())
//! ```

use alloc::string::ToString;
use core::ffi::c_void;
use core::slice;

use mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Op};
use mpi::raw::AsRaw;

use super::Error;
use super::comm::Comm;
use super::merge;
use crate::accumulator::form::{self, Form};
use crate::float::Type;
use crate::protocol::{self, Arguments, Method, Part, Payload, or_refuse};

/// An accumulator, apart from its fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `Binned<f32, K>`: 2K floats.
    BinnedF32,
    /// `Binned<f64, K>`: 2K doubles.
    BinnedF64,
    /// `Binned<Complex<f32>, K>`: 4K floats.
    BinnedComplexF32,
    /// `Binned<Complex<f64>, K>`: 4K doubles.
    BinnedComplexF64,
    /// `SumSquares<f32, K>`: the scale, then 2K floats.
    SumSquaresF32,
    /// `SumSquares<f64, K>`: the scale, then 2K doubles.
    SumSquaresF64,
}

impl Kind {
    fn payload(self, fold: usize) -> Result<Payload, Error> {
        let (kind, element) = match self {
            Self::BinnedF32 => (form::Kind::Binned, Type::F32),
            Self::BinnedF64 => (form::Kind::Binned, Type::F64),
            Self::BinnedComplexF32 => (form::Kind::Binned, Type::C32),
            Self::BinnedComplexF64 => (form::Kind::Binned, Type::C64),
            Self::SumSquaresF32 => (form::Kind::SumSquares, Type::F32),
            Self::SumSquaresF64 => (form::Kind::SumSquares, Type::F64),
        };
        let form = Form::new(kind, element, fold).map_err(Error::IllegalFold)?;
        Ok(Payload::Accumulator(form))
    }
}

/// The committed datatype of one accumulator.
///
/// # Errors
/// If the fold is illegal for the kind, or MPI isn't running.
pub fn datatype(kind: Kind, fold: usize) -> Result<MPI_Datatype, Error> {
    let item = kind.payload(fold)?.item();
    Ok(merge::datatype(merge::running()?, item).as_raw())
}

/// The commutative operation that merges arrays of such accumulators.
///
/// Use it with the very handle that [`datatype`] gives: on any other, even a duplicate, it ends
/// the job with a message. The caller's rounding mode and flush-to-zero don't affect it.
///
/// # Errors
/// If the fold is illegal for the kind, or MPI isn't running.
pub fn operation(kind: Kind, fold: usize) -> Result<MPI_Op, Error> {
    kind.payload(fold)?;
    merge::running().map(merge::operation)
}

/// [`Reducer::all_reduce`](super::Reducer::all_reduce) on `count` accumulators whose kind and fold
/// are known only at run time. Other ranks may make that call, with accumulators of this type.
///
/// # Errors
/// As for [any collective](super::Reducer#errors), where a fold that is illegal for the kind is a
/// bad argument.
///
/// # Safety
/// While MPI runs, `comm` is a valid communicator. `accumulators` is not null, and points to
/// `count` aligned accumulators of this kind and fold, which nothing else uses during the call.
#[expect(unsafe_code)]
pub unsafe fn all_reduce(
    comm: MPI_Comm,
    kind: Kind,
    fold: usize,
    accumulators: *mut c_void,
    count: usize,
) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    let comm = unsafe { Comm::open(comm)? };
    let payload = or_refuse(&comm, kind.payload(fold).map_err(|error| error.to_string()))?;
    // SAFETY: the caller's promise.
    let bytes = unsafe { slice::from_raw_parts_mut(accumulators.cast(), count * payload.size()) };
    let arguments = Arguments::new(Method::AllReduce);
    protocol::all_reduce(&comm, &arguments, &mut Part(payload, bytes))
}

/// Tells this library that an MPI session is open, which MPI gives no way to find out.
///
/// A program that calls `MPI_Session_init` and never `MPI_Init` needs this before it uses
/// [`datatype`], [`operation`] or [`Merge`](super::Merge). A `Reducer` or `Grid` on a session's
/// communicator does it unasked. From then on, a use with no session open is left to MPI, which
/// ends the process.
pub fn use_sessions() {
    mpi_ext::handles::use_sessions();
}
