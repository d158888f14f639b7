//! Reductions by key, and terms by index. `spec/groups.md` has the proofs.

// Each module imports only from those before it.
mod slices;

mod limbs;
mod rough;

pub(crate) mod totals;

pub(crate) mod keys;
pub(crate) mod rows;

pub(crate) mod parts;

mod results;
mod sparse;

pub(crate) mod engine;

mod cumsum;
