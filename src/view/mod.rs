//! Borrowed views of users' data, and the traits that turn containers into them.

#![allow(unsafe_code)]

mod buffer;
mod containers;
mod matrices;
mod matrix;
mod matrix_mut;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod scratch;
mod states;
mod vector;

pub(crate) use buffer::Buffer;
pub use containers::{AsVector, AsVectorMut};
pub use matrices::{AsMatrix, AsMatrixMut};
pub use matrix::Matrix;
pub use matrix_mut::MatrixMut;
pub(crate) use scratch::with_scratch;
pub(crate) use states::States;
pub use vector::{Vector, VectorMut};
