//! Borrowed views of users' data, and the traits that turn containers into them.

#![allow(unsafe_code)]

mod arrays;
mod buffer;
mod containers;
mod disjoint;
#[cfg(feature = "faer-0_24")]
mod faer;
mod matrices;
mod matrix;
mod matrix_mut;
#[cfg(feature = "nalgebra-0_35")]
mod nalgebra;
mod nd;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod scratch;
mod sparse;
#[cfg(feature = "sprs-0_11")]
mod sprs;
mod states;
mod vector;

pub use arrays::AsNdView;
pub(crate) use buffer::Buffer;
pub use containers::{AsVector, AsVectorMut};
pub(crate) use disjoint::Disjoint;
pub use matrices::{AsMatrix, AsMatrixMut};
pub use matrix::Matrix;
pub use matrix_mut::MatrixMut;
pub use nd::NdView;
pub(crate) use nd::{PerAxis, element_count};
pub(crate) use scratch::{as_flags, with_scratch};
pub(crate) use sparse::{Indices, with_indices};
pub use sparse::{Pattern, Sparse, SparseIndex};
pub(crate) use states::States;
pub use vector::{Vector, VectorMut};

/// How far the last element of an array lies from the first, unless that overflows.
#[inline]
fn reach(shape: &[usize], strides: &[usize]) -> Option<usize> {
    shape
        .iter()
        .zip(strides)
        .try_fold(0usize, |sum, (len, &stride)| {
            sum.checked_add(len.saturating_sub(1).checked_mul(stride)?)
        })
}

/// Whether every element of an array lies among the first `available`.
#[inline]
fn fits(available: usize, shape: &[usize], strides: &[usize]) -> bool {
    shape.contains(&0) || reach(shape, strides).is_some_and(|last| last < available)
}
