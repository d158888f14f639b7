//! Dense and sparse matrix products. `spec/products.md` proves the bounds of their quick passes.
//!
//! Each part of the output is a sum of one or two products of real matrices (`real`). A quick pass
//! gives each of its elements a ball, a `strip` rounds those together, and an exact pass redoes
//! the few that are left. The quick pass depends on the operands:
//!
//! - `sparse_rows`, `sparse_columns`: a sparse matrix times anything.
//! - `blocks`: two dense matrices.
//! - `gemv`: a dense matrix that is stored by columns, times a few vectors.
//! - Any other dense product is a dot product of broadcast arrays, for the engine of reductions.

// Each module imports only from those before it.
pub(crate) mod output;

mod real;
mod strip;

mod dense;
mod sparse;

pub(crate) mod request;
