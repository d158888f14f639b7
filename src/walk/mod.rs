//! What is to be summed, and the one walk over its shapes and strides.
//!
//! A [`Reduction`] describes the terms: an operation and its [`Operands`]. The walk turns their
//! axes into a [`Nest`] of as few loops as it can, in the order of memory, and a [`Reader`] hands
//! the kernels dense blocks: the user's own memory where that is dense, and otherwise a copy in a
//! small buffer, widened and masked. So the kernels know nothing of strides, masks or formats.

#![allow(unsafe_code)]

mod mask;
mod nest;
mod operand;
mod plane;
mod reader;
mod reduction;
mod stream;

pub(crate) use nest::{Axis, Nest, OUT, Offsets, step};
pub(crate) use operand::{Operand, Operands, X, Y};
pub(crate) use plane::Plane;
pub(crate) use reader::{Block, LONG_RUN, Reader};
pub use reduction::Operation;
pub(crate) use reduction::{Reduction, Take};
pub(crate) use stream::Stream;
