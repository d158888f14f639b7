//! Dense and sparse matrix products. `spec/products.md` proves the bounds of their quick passes.
//!
//! Each part of the output is a sum of one or two products of real matrices (`real`). Their
//! outputs climb the ladder of passes a tile at a time, with kernels that depend on the operands:
//!
//! - `sparse`: a sparse matrix times anything.
//! - `dense::batch`: a few lines of outputs with few terms, and a `stack` of small products.
//! - `dense::blocks`: two dense matrices.
//! - `dense::gemv`: a dense matrix times a few vectors.
//! - Any other dense product is a dot product of broadcast arrays, for the engine of reductions.

// Each module imports only from those before it.
mod real;

mod dense;
mod sparse;

pub(crate) mod request;

mod shares;
pub(crate) mod stack;
