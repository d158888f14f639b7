//! The collective behind the Fortran module `reproblas_mpi`. It is in no header, and for that
//! module's use alone.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;

use mpi::environment::{is_finalized, is_initialized};
use mpi::ffi;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::SimpleCommunicator;
use reproblas::dist::raw::{self, Kind};
use reproblas::dist::{self, Batch, Reducer};
use reproblas::{Accumulator, Binned, Complex, DEFAULT_FOLD, SumSquares};

use crate::{Result, or_abort};

/// Replaces one accumulator by the merge of all ranks'. `kind` is BLAS's letter for the type, in
/// capitals for a sum of squares. The serial library has checked the fold.
#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_fortran_all_reduce(
    routine: *const c_char,
    kind: c_char,
    fold: c_int,
    words: *mut c_void,
    comm: c_int,
) {
    let fold = fold as usize;
    // SAFETY: the module passes a C string, an accumulator of that kind and fold, and its user's
    // communicator.
    unsafe {
        or_abort(&CStr::from_ptr(routine).to_string_lossy(), || {
            let comm = borrow(comm)?;
            let call = Call {
                comm: &comm,
                fold,
                words,
            };
            match kind as u8 {
                b's' => call.all_reduce::<Binned<f32>>(Kind::BinnedF32),
                b'd' => call.all_reduce::<Binned<f64>>(Kind::BinnedF64),
                b'c' => call.all_reduce::<Binned<Complex<f32>>>(Kind::BinnedComplexF32),
                b'z' => call.all_reduce::<Binned<Complex<f64>>>(Kind::BinnedComplexF64),
                b'S' => call.all_reduce::<SumSquares<f32>>(Kind::SumSquaresF32),
                _ => call.all_reduce::<SumSquares<f64>>(Kind::SumSquaresF64),
            }
        });
    }
}

/// The communicator with this Fortran handle, which stays the caller's.
unsafe fn borrow(handle: c_int) -> Result<ManuallyDrop<SimpleCommunicator>> {
    if !is_initialized() {
        return Err(dist::Error::NotInitialized.into());
    } else if is_finalized() {
        return Err(dist::Error::Finalized.into());
    }
    // SAFETY: MPI is running, and checks the handle before it is wrapped. It is never freed.
    unsafe {
        let (comm, mut inter) = (ffi::RSMPI_Comm_f2c(handle), 0);
        if comm == ffi::RSMPI_COMM_NULL || ffi::MPI_Comm_test_inter(comm, &mut inter) != 0 {
            return Err("comm is MPI_COMM_NULL, or no communicator".into());
        } else if inter != 0 {
            return Err(dist::Error::InterCommunicator.into());
        }
        Ok(ManuallyDrop::new(if comm == ffi::RSMPI_COMM_WORLD {
            SimpleCommunicator::world()
        } else if comm == ffi::RSMPI_COMM_SELF {
            SimpleCommunicator::self_comm()
        } else {
            SimpleCommunicator::from_raw(comm)
        }))
    }
}

struct Call<'a> {
    comm: &'a SimpleCommunicator,
    fold: usize,
    words: *mut c_void,
}

impl Call<'_> {
    /// `A` is the accumulator of this kind at the default fold.
    unsafe fn all_reduce<A: Accumulator + Batch>(&self, kind: Kind) -> Result<()>
    where
        [A]: Batch,
    {
        let reducer = Reducer::new(self.comm);
        if self.fold == DEFAULT_FOLD {
            // SAFETY: an `A` is laid out as these words are.
            return reducer
                .all_reduce(unsafe { &mut *self.words.cast::<A>() })
                .map_err(explain);
        }
        // A reducer's fold is fixed when it is compiled. But it checks counts, so a count can
        // stand for the fold, and then the ranks are known to agree on the real collective.
        reducer
            .all_reduce(&mut vec![A::default(); self.fold][..])
            .map_err(explain)?;
        let (datatype, merge) = (
            raw::datatype(kind, self.fold)?,
            raw::operation(kind, self.fold)?,
        );
        // SAFETY: the words are one element of the datatype, which has no gaps.
        let code = unsafe {
            let mut size = 0;
            ffi::MPI_Type_size(datatype, &mut size);
            let mut ours = vec![0u64; (size as usize).div_ceil(8)];
            let ours = ours.as_mut_ptr().cast::<c_void>();
            ours.copy_from(self.words, size as usize);
            ffi::MPI_Allreduce(ours, self.words, 1, datatype, merge, self.comm.as_raw())
        };
        match code {
            0 => Ok(()),
            _ => Err(format!("MPI_Allreduce failed with error code {code}").into()),
        }
    }
}

/// Only the fold can make counts differ here.
fn explain(error: dist::Error) -> Box<dyn std::error::Error> {
    match error {
        dist::Error::CountMismatch { .. } => "ranks disagree on the fold".into(),
        other => other.into(),
    }
}
