//! Borrowed views of users' data, and the traits that turn containers into them.

#![allow(unsafe_code)]

mod buffer;
mod containers;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
mod vector;

pub(crate) use buffer::Buffer;
pub use containers::{AsVector, AsVectorMut};
pub use vector::{Vector, VectorMut};
