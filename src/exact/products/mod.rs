//! Dense and sparse matrix products.

// Each module imports only from those before it.
mod plane;

pub(crate) mod output;

mod sparse;

pub(crate) mod request;

pub(crate) mod multiply;
