//! Why a collective call failed.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

/// A rank's number, as in MPI.
pub(crate) type Rank = core::ffi::c_int;

/// Why a call failed. Its arguments are as they were, and the communicator can still be used.
///
/// Every rank gets the same error, except for [`Error::Mpi`]. Where ranks disagree, `rank` is the
/// lowest that differs from rank 0, `found` is what it passed, and `expected` what rank 0 passed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are explained above")]
pub enum Error {
    /// MPI has not been initialised.
    NotInitialized,
    /// MPI has been finalised.
    Finalized,
    /// The communicator joins two groups. A reduction there would give each the other's total.
    InterCommunicator,
    /// The ranks called different methods.
    #[non_exhaustive]
    OperationMismatch {
        rank: Rank,
        expected: &'static str,
        found: &'static str,
    },
    /// The ranks passed different types of number, accumulator or tuple, or asked a `Reduce` for
    /// different results.
    #[non_exhaustive]
    TypeMismatch {
        rank: Rank,
        expected: String,
        found: String,
    },
    /// The ranks' results, `Sums` or `Moments` have different shapes.
    #[non_exhaustive]
    ShapeMismatch {
        rank: Rank,
        expected: Vec<usize>,
        found: Vec<usize>,
    },
    /// The ranks reduce along different axes. These are the ones that they keep.
    #[non_exhaustive]
    AxesMismatch {
        rank: Rank,
        expected: Vec<usize>,
        found: Vec<usize>,
    },
    /// The ranks made different calls of a binding.
    #[doc(hidden)]
    CallMismatch {
        rank: Rank,
        expected: String,
        found: String,
    },
    /// `rank` passed a bad shape, axis, key, index or fold, which `message` names.
    #[non_exhaustive]
    InvalidArguments { rank: Rank, message: String },
    /// Some rank of a binding ran out of memory between two messages.
    #[doc(hidden)]
    OutOfMemory,
    /// The ranks use different folds.
    #[non_exhaustive]
    FoldMismatch {
        rank: Rank,
        expected: usize,
        found: usize,
    },
    /// The ranks passed different numbers of accumulators, or to `all_sum` of elements.
    #[non_exhaustive]
    CountMismatch {
        rank: Rank,
        expected: usize,
        found: usize,
    },
    /// The ranks named different roots.
    #[non_exhaustive]
    RootMismatch {
        rank: Rank,
        expected: Rank,
        found: Rank,
    },
    /// On `rank`, the operands of a dot product have the different lengths `x` and `y`.
    #[non_exhaustive]
    LengthMismatch { rank: Rank, x: usize, y: usize },
    /// `rank` named a root outside the communicator, which has `ranks` ranks.
    #[non_exhaustive]
    InvalidRoot {
        rank: Rank,
        root: Rank,
        ranks: usize,
    },
    /// On `rank`, the blocks split `items` into `parts`, not `count` accumulators into `ranks`.
    #[non_exhaustive]
    InvalidBlocks {
        rank: Rank,
        items: usize,
        parts: usize,
        count: usize,
        ranks: usize,
    },
    /// The fold given to `dist::raw` is out of range.
    IllegalFold(crate::Error),
    /// The ranks' messages don't fit together: some rank was in another collective.
    OutOfStep,
    /// An MPI `function` returned the error `code`, on this rank and maybe no other.
    ///
    /// By default MPI aborts instead; `mpi4py` has it return. A batch may be partly reduced.
    #[non_exhaustive]
    Mpi { function: &'static str, code: i32 },
}

/// Whether two types are those of results, such as "var(1) of real terms", that differ before the "of".
fn differ_in_statistic(first: &str, second: &str) -> bool {
    let statistics = [first, second].map(|name| {
        let (statistic, operands) = name.split_once(" of ")?;
        operands.contains(" terms").then_some(statistic)
    });
    matches!(statistics, [Some(first), Some(second)] if first != second)
}

/// Implements `Display` from a table of patterns and format strings.
macro_rules! messages {
    ($($error:pat $(if $guard:expr)? => $text:literal,)*) => {
        impl fmt::Display for Error {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $($error $(if $guard)? => write!(f, $text)),* }
            }
        }
    };
}

messages! {
    Self::OperationMismatch { rank, expected, found } =>
        "ranks disagree on the operation: {found} on rank {rank}, {expected} on rank 0",
    Self::TypeMismatch { rank, expected, found } if differ_in_statistic(expected, found) =>
        "ranks disagree on the statistic: {found} on rank {rank}, {expected} on rank 0",
    Self::TypeMismatch { rank, expected, found } =>
        "ranks disagree on the type: {found} on rank {rank}, {expected} on rank 0",
    Self::ShapeMismatch { rank, expected, found } =>
        "ranks disagree on the shape: {found:?} on rank {rank}, {expected:?} on rank 0",
    Self::AxesMismatch { rank, expected, found } =>
        "ranks disagree on the axes that are kept: {found:?} on rank {rank}, {expected:?} on rank 0",
    Self::CallMismatch { rank, expected, found } =>
        "ranks disagree on the call: {found} on rank {rank}, {expected} on rank 0",
    Self::InvalidArguments { rank, message } => "on rank {rank}: {message}",
    Self::OutOfMemory => "a rank ran out of memory",
    Self::FoldMismatch { rank, expected, found } =>
        "ranks disagree on the fold: {found} on rank {rank}, {expected} on rank 0",
    Self::CountMismatch { rank, expected, found } =>
        "ranks disagree on the count: {found} on rank {rank}, {expected} on rank 0",
    Self::RootMismatch { rank, expected, found } =>
        "ranks disagree on the root: {found} on rank {rank}, {expected} on rank 0",
    Self::LengthMismatch { rank, x, y } =>
        "lengths differ on rank {rank}: x has {x} elements and y has {y}",
    Self::InvalidRoot { rank, root, ranks } =>
        "rank {rank} named the root {root}, but there are {ranks} ranks",
    Self::InvalidBlocks { rank, items, parts, count, ranks } =>
        "the blocks on rank {rank} split {items} items into {parts} parts, \
         but there are {count} accumulators and {ranks} ranks",
    Self::IllegalFold(error) => "{error}",
    Self::NotInitialized => "MPI has not been initialised",
    Self::Finalized => "MPI has been finalised",
    Self::InterCommunicator =>
        "can't reduce over an inter-communicator: merge it, or use one group's own",
    Self::OutOfStep => "ranks are out of step: one is in another collective",
    Self::Mpi { function, code } => "{function} failed with error code {code}",
}

impl core::error::Error for Error {}
