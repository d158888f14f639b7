//! Not part of the API: what the Python package needs beyond `raw` and the exact engine. That is
//! threads of its own, binned states with a run-time fold on threads, in checkpoints and over
//! ranks, and, as for C, a way to outlive a lack of memory.

use alloc::vec::Vec;

use crate::accumulator::checkpoint;
use crate::accumulator::form::{Form, Kind};
use crate::binned::kernel::matrix::{Output, Product};
use crate::binned::raw::{self, Fold, Operation};
use crate::binned::state::parts;
pub use crate::memory::{
    Allocator, OutOfMemory, attempt, check, has_room, require_room, reserve, with_spares,
};
use crate::protocol::{Batch, Part, Payload, bytes};
pub use crate::threads::{POOL, Pool};
use crate::view::States;
use crate::{Blas, Error, Matrix, NdView, Scalar};

/// [`raw::add_nd`] on threads.
pub fn par_add_nd<T: Scalar>(
    fold: Fold<T>,
    state: &mut [T::Real],
    operation: Operation,
    operands: [&NdView<'_, T>; 2],
) {
    raw::add_nd_on(true, fold, state, operation, operands);
}

/// [`raw::add_gemm`] on threads, for states in row-major order.
pub fn par_add_gemm<T: Scalar>(
    fold: Fold<T>,
    alpha: T,
    [a, b]: [Matrix<'_, T>; 2],
    states: &mut [T::Real],
) {
    let shape = [a.rows(), b.cols()];
    let states = States::strided(states, fold.words(), shape, [shape[1] as isize, 1]);
    Product::gemm(fold.get(), alpha, a, b, shape).run(Output::States(states), true);
}

/// The same functions on threads, with or without the feature `rayon`.
#[must_use]
pub fn parallel<T>(mut blas: Blas<T>) -> Blas<T> {
    blas.parallel = true;
    blas
}

fn form<T: Scalar>(kind: Kind, fold: Fold<T>) -> Form {
    Form::of(kind, T::TYPE, fold.get())
}

/// The checkpoint of a binned state.
pub fn to_bytes<T: Scalar>(fold: Fold<T>, state: &[T::Real]) -> Vec<u8> {
    checkpoint::write(form(Kind::Binned, fold), state)
}

/// Reads a binned state from its checkpoint.
///
/// # Errors
///
/// As [`Binned::from_bytes`](crate::Binned::from_bytes) gives them.
pub fn from_bytes<T: Scalar>(
    fold: Fold<T>,
    bytes: &[u8],
    state: &mut [T::Real],
) -> Result<(), Error> {
    checkpoint::read(form(Kind::Binned, fold), bytes, state)?;
    parts::validate::<T>(state, fold.get())?;
    checkpoint::require_canonical(to_bytes(fold, state) == bytes)
}

/// Whole binned states, or sums of squares of a real `T`, for the protocol to reduce.
pub fn batch<T: Scalar>(fold: Fold<T>, are_squares: bool, states: &mut [T::Real]) -> impl Batch {
    let kind = if are_squares {
        Kind::SumSquares
    } else {
        Kind::Binned
    };
    Part(
        Payload::Accumulator(form(kind, fold)),
        bytes::of_numbers(states),
    )
}
