//! The public types and functions. They only check types, and fill in a request.

pub(crate) mod accumulator;
pub(crate) mod number;

pub(crate) mod reduce;
pub(crate) mod words;

pub(crate) mod buffered;
mod covariance;
pub(crate) mod functions;
pub(crate) mod moving;
pub(crate) mod multiply;
pub(crate) mod pieces;
pub(crate) mod sums;

pub(crate) mod assembly;
pub(crate) mod groups;
