//! What passes between libreproblas, which has the arithmetic, and libbinnedmpi, which has MPI.
//!
//! Both crates compile this file, as they would a C header. A collective goes to and fro:
//!
//! ```text
//! libbinnedmpi   checks the communicator, and describes it as `Ranks`
//! libreproblas   `Bridge::reduce` checks the other arguments, and adds this rank's terms
//! libbinnedmpi   `Ranks::all_reduce` calls MPI_Allreduce, which calls our operation
//! libreproblas   `Bridge::merge` adds one rank's items to another's
//! ```
//!
//! With any change here, raise the number in the symbol `reproblas_bridge_2`. Libraries of
//! different releases then fail to load together, and don't misread each other.

use std::ffi::{c_int, c_void};

/// What a reduction computes. `fortran/reproblas_binding.f90.in` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) enum Operation {
    Sum = 1,
    Mean,
    Dot,
    Dotc,
    Norm,
    Digest,
    /// A sum for each index of a Fortran array's last axis.
    Sums,
}

/// The name of the function that the user called: a `&'static str`, in a layout that is fixed.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Name(*const u8, usize);

impl Name {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self(name.as_ptr(), name.len())
    }

    pub(crate) fn get(self) -> &'static str {
        // SAFETY: only `new` makes one.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(self.0, self.1)) }
    }
}

/// What it takes to refuse a call in an MPI program.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Caller {
    pub(crate) function: Name,
    /// Ends every rank, so that none waits for this one.
    pub(crate) end_job: extern "C" fn() -> !,
}

/// One element of a message, such as an accumulator. MPI gets a datatype for each kind.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Item {
    /// Tells libreproblas how two of them merge.
    pub(crate) code: u32,
    /// In bytes.
    pub(crate) size: u32,
    /// The bytes in each of the floats that it consists of, or 0 if it is 64-bit integers.
    pub(crate) float_size: u32,
}

/// A communicator, during one collective.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Ranks {
    pub(crate) caller: Caller,
    /// The bytes of an `MPI_Comm`, whose type differs between MPIs.
    pub(crate) comm: u64,
    /// This rank's number, and how many there are. Few calls need them.
    pub(crate) rank_and_size: extern "C" fn(&Self, rank: &mut c_int, size: &mut c_int),
    /// Merges every rank's `count` items into `receive`, or ends the job.
    pub(crate) all_reduce:
        unsafe extern "C" fn(&Self, Item, count: usize, send: *const u8, receive: *mut u8),
    /// Starts the same, and gives the bytes of an `MPI_Request`. The buffers must last until `wait`.
    pub(crate) start_all_reduce:
        unsafe extern "C" fn(&Self, Item, count: usize, send: *const u8, receive: *mut u8) -> u64,
    pub(crate) wait: unsafe extern "C" fn(&Self, request: u64),
}

/// Gives the ranks of the communicator with this Fortran handle, or ends the job.
pub(crate) type OpenRanks = extern "C" fn(Name, handle: c_int) -> Ranks;

/// The elements `first[0]`, `first[inc]` and so on, as the user passed them.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Operand {
    pub(crate) first: *const c_void,
    pub(crate) inc: isize,
}

/// The functions of libreproblas that libbinnedmpi calls. Each ends the job on a bad argument. An
/// `element` is BLAS's letter for a type.
#[repr(C)]
pub(crate) struct Bridge {
    /// A binned state of this fold, or a scale and such a state.
    pub(crate) binned_item:
        extern "C" fn(&Caller, element: u8, is_scaled: bool, fold: c_int) -> Item,
    /// Merges each of `count` items into its counterpart. The two arrays must not overlap.
    pub(crate) merge: unsafe extern "C" fn(Item, count: usize, from: *const u8, into: *mut u8),
    /// Reduces every rank's `n` elements. Only a dot product reads the second operand.
    pub(crate) reduce: unsafe extern "C" fn(
        &Ranks,
        Operation,
        element: u8,
        n: usize,
        &[Operand; 2],
        result: *mut c_void,
    ),
    /// `reproblas_exact_allreduce`.
    pub(crate) all_reduce_accumulators: unsafe extern "C" fn(&Ranks, n: usize, s: *mut c_void),
    /// `reproblas_exact_sums_allreduce`.
    pub(crate) all_reduce_sums: unsafe extern "C" fn(&Ranks, sums: *mut c_void) -> c_int,
    /// `reproblas_exact_pieces_global_results`.
    pub(crate) pieces_results:
        unsafe extern "C" fn(&Ranks, pieces: *mut c_void, n: usize, roots: *const bool, *mut f64),
    /// `reproblas_exact_pieces_start`.
    pub(crate) start_pieces:
        unsafe extern "C" fn(&Ranks, pieces: *mut c_void, n: usize, roots: *const bool),
    /// `reproblas_exact_global_dreduce` and its kin.
    pub(crate) reduce_with_options: unsafe extern "C" fn(
        &Ranks,
        element: u8,
        statistic: c_int,
        n: usize,
        &Operand,
        options: *const c_void,
        results: *mut c_void,
    ) -> c_int,
    /// `reproblas_exact_global_dfirst_nonfinite` and its kin.
    pub(crate) first_nonfinite: unsafe extern "C" fn(
        &Ranks,
        element: u8,
        n: usize,
        &Operand,
        mask: *const c_void,
        rank: *mut c_int,
    ) -> isize,
}
