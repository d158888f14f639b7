//! What is to be summed, and the one walk over its shapes and strides.
//!
//! A [`Reduction`] describes the terms: an operation and its operands. The walk turns their axes
//! into a [`Nest`] of as few loops as it can, in the order of memory, and a [`Reader`] hands the
//! kernels dense blocks: the user's own memory where that is dense, and otherwise a copy in a
//! small buffer. So the kernels know nothing of strides.

#![allow(unsafe_code)]

mod nest;
mod reader;
mod reduction;

pub use reduction::Operation;
pub(crate) use reduction::Reduction;
