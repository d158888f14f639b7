//! Covariance and correlation matrices. `spec/covariance.md` has the proofs.
//!
//! A request's outputs are the *variables*, and its terms are their *observations*. A result is a
//! function of a few totals of its *pair* of variables (`pair`), over the observations that both
//! have. Only the pairs of one triangle are computed, a block at a time.
//!
//! The quick pass takes a number near its mean off each variable, where that is exact (`centres`),
//! and then gets all the totals from matrix products (`products`). The exact pass (`totals`) takes the
//! pairs that those leave, and all that must be merged with other observations.
//!
//! `partners` gives each output just one result, with its own terms of a second operand.

// Each module imports only from those before it.
mod pair;
mod tiles;

mod scaled;
mod variables;

mod centres;
mod products;
mod totals;

mod matrix;
mod partners;

pub use pair::Pairwise;
pub(crate) use {matrix::Results, variables::Variables};
