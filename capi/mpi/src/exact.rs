//! `reproblas_exact_mpi.h`: correctly rounded reductions over the ranks of a communicator.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use mpi::ffi::{self, MPI_Comm};
use reproblas::dist::{self, raw};
use reproblas::exact::__engine::{Format, Numbers, Request, Statistic, Table, words};
use reproblas::protocol::{self, Arguments, Batch, Method, Shaped, Transport};
use reproblas::raw::with_default_float_env;
use reproblas::{Complex, Exact, NdView, Scalar};

use crate::{Result, allow_sessions, or_abort};

/// `reproblas_exact_accumulator` in `reproblas_exact.h`.
#[repr(C)]
pub(crate) struct Accumulator {
    pending: u64,
    sum: Exact<f64>,
    terms: [f64; 128],
}

/// The start of `Sums` in the serial library, whose totals only that library can read.
#[derive(Clone, Copy)]
#[repr(C)]
struct Sums {
    to_bytes: unsafe extern "C" fn(*const Self, *mut u8, usize) -> usize,
    from_bytes: unsafe extern "C" fn(*mut Self, *const u8, usize) -> *const c_char,
}

/// Runs a collective in the default floating-point mode, or ends the job with the reason.
pub(crate) fn collective<V>(function: &str, work: impl FnOnce() -> Result<V>) -> V {
    with_default_float_env(|| or_abort(function, work))
}

/// `comm` must be null or valid.
pub(crate) unsafe fn open(comm: MPI_Comm) -> Result<impl Transport<Error = dist::Error>> {
    allow_sessions();
    // SAFETY: the first is a constant, and the caller promises the rest.
    unsafe {
        if comm == ffi::RSMPI_COMM_NULL {
            return Err("comm is MPI_COMM_NULL".into());
        }
        Ok(raw::__transport(comm)?)
    }
}

/// As for [`open`].
unsafe fn all_reduce(comm: MPI_Comm, batch: &mut impl Batch) -> Result<()> {
    // SAFETY: the caller's promise.
    let (comm, arguments) = (unsafe { open(comm)? }, Arguments::new(Method::AllReduce));
    Ok(protocol::all_reduce(&comm, &arguments, batch)?)
}

/// Checks that `x[0]`, `x[inc]` and so on could be `n` elements in memory.
fn check<T>(name: &str, n: usize, x: *const T, inc: isize) -> Result<()> {
    let reach = n.saturating_sub(1).saturating_mul(inc.unsigned_abs());
    let fault = match n as isize {
        0 => return Ok(()),
        n @ ..0 => return Err(format!("n is {n}").into()),
        _ if x.is_null() => "is a null pointer",
        _ if !x.is_aligned() => "is not aligned for its type",
        _ if reach.max(n) >= isize::MAX as usize / size_of::<T>() => "would be larger than memory",
        _ => return Ok(()),
    };
    Err(format!("{name} {fault}").into())
}

/// A first element and an increment.
type Vector<T> = (*const T, isize);

/// The statistic of all ranks' elements. Its type is `V`: a number, or a `u64`. The vectors must
/// be readable.
unsafe fn reduce<T: Scalar, V: Default>(
    statistic: Statistic,
    n: usize,
    (x, y): (Vector<T>, Option<Vector<T>>),
    comm: MPI_Comm,
) -> Result<V> {
    let (format, is_complex) = match (size_of::<T::Real>(), size_of::<T>()) {
        (4, size) => (Format::F32, size > 4),
        (_, size) => (Format::F64, size > 8),
    };
    let numbers = |name, (x, inc): Vector<T>| {
        // SAFETY: the caller's promise.
        check(name, n, x, inc).map(|()| unsafe {
            Numbers::new(NdView::from_raw_parts(x, &[n], &[inc]), format, is_complex)
        })
    };
    let (mut request, mut result) = (Request::new(numbers("x", x)?), V::default());
    request.y = y.map(|y| numbers("y", y)).transpose()?;
    // SAFETY: any bytes are a valid `V`, and the caller promises the communicator.
    unsafe {
        let bytes = slice::from_raw_parts_mut((&raw mut result).cast(), size_of::<V>());
        protocol::reduce(&open(comm)?, &request, statistic, format, bytes)?;
    }
    Ok(result)
}

/// Defines a reduction for each name. It returns its result, or with `into` writes it.
macro_rules! reductions {
    ($($name:ident: $statistic:ident of $t:ty $([$y:ident, $incy:ident])? $(=> $value:ty)? $(, into $result:ident)?;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            n: usize,
            x: *const $t,
            incx: isize,
            $($y: *const $t, $incy: isize,)?
            comm: MPI_Comm,
            $($result: *mut $t,)?
        ) $(-> $value)? {
            // SAFETY: the header says what each pointer must point to.
            collective(stringify!($name), || unsafe {
                $(check("result", 1, $result, 1)?;)?
                let vectors = ((x, incx), None $(.or(Some(($y, $incy))))?);
                reduce(Statistic::$statistic, n, vectors, comm) $(.map(|value| *$result = value))?
            })
        }
    )+};
}

reductions! {
    reproblas_exact_global_dsum: Sum of f64 => f64;
    reproblas_exact_global_ssum: Sum of f32 => f32;
    reproblas_exact_global_zsum: Sum of Complex<f64>, into result;
    reproblas_exact_global_csum: Sum of Complex<f32>, into result;
    reproblas_exact_global_dmean: Mean of f64 => f64;
    reproblas_exact_global_smean: Mean of f32 => f32;
    reproblas_exact_global_zmean: Mean of Complex<f64>, into result;
    reproblas_exact_global_cmean: Mean of Complex<f32>, into result;
    reproblas_exact_global_dnrm2: Norm of f64 => f64;
    reproblas_exact_global_snrm2: Norm of f32 => f32;
    reproblas_exact_global_dznrm2: Norm of Complex<f64> => f64;
    reproblas_exact_global_scnrm2: Norm of Complex<f32> => f32;
    reproblas_exact_global_ddot: Dot of f64 [y, incy] => f64;
    reproblas_exact_global_sdot: Dot of f32 [y, incy] => f32;
    reproblas_exact_global_zdotu: Dot of Complex<f64> [y, incy], into result;
    reproblas_exact_global_cdotu: Dot of Complex<f32> [y, incy], into result;
    reproblas_exact_global_zdotc: Dotc of Complex<f64> [y, incy], into result;
    reproblas_exact_global_cdotc: Dotc of Complex<f32> [y, incy], into result;
    reproblas_exact_global_ddigest: Digest of f64 => u64;
    reproblas_exact_global_sdigest: Digest of f32 => u64;
    reproblas_exact_global_zdigest: Digest of Complex<f64> => u64;
    reproblas_exact_global_cdigest: Digest of Complex<f32> => u64;
}

/// `s` must point to an array of this shape, and `comm` is as for [`open`].
pub(crate) unsafe fn all_reduce_accumulators(
    shape: &[usize],
    s: *mut Accumulator,
    comm: MPI_Comm,
) -> Result<()> {
    let n = shape.iter().product();
    check("s", n, s, 1)?;
    // SAFETY: the caller's promise.
    let each = || (0..n).map(|i| unsafe { &mut *s.add(i) });
    let mut sums = Vec::with_capacity(n);
    for s in each() {
        let pending = (s.terms.get(..s.pending as usize))
            .filter(|_| words::is_valid(&s.sum))
            .ok_or("an accumulator was never initialised, or has been overwritten")?;
        let mut sum = s.sum;
        sum.add_sum(pending);
        sums.push(sum);
    }
    // SAFETY: as above.
    unsafe { all_reduce(comm, &mut Shaped(shape, &mut sums))? };
    each()
        .zip(sums)
        .for_each(|(s, sum)| (s.pending, s.sum) = (0, sum));
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_allreduce(n: usize, s: *mut Accumulator, comm: MPI_Comm) {
    // SAFETY: the header asks for so many accumulators, and a communicator.
    collective("reproblas_exact_allreduce", || unsafe {
        all_reduce_accumulators(&[n], s, comm)
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn reproblas_exact_sums_allreduce(sums: *mut Sums, comm: MPI_Comm) {
    // SAFETY: the header asks for a handle and a communicator, and each buffer has the length given.
    collective("reproblas_exact_sums_allreduce", || unsafe {
        check("sums", 1, sums, 1)?;
        let Sums {
            to_bytes,
            from_bytes,
        } = *sums;
        let mut bytes = vec![0; to_bytes(sums, ptr::null_mut(), 0)];
        to_bytes(sums, bytes.as_mut_ptr(), bytes.len());
        let mut table = Table::from_bytes(&bytes, false)?;
        all_reduce(comm, &mut table)?;
        let bytes = table.to_bytes();
        match from_bytes(sums, bytes.as_ptr(), bytes.len()) {
            reason if reason.is_null() => Ok(()),
            reason => Err(CStr::from_ptr(reason).to_string_lossy().into()),
        }
    });
}
