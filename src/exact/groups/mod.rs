//! Reductions by key, and terms by index. `spec/groups.md` has the proofs.

// Each module imports only from those before it.
mod slices;

mod limbs;

pub(crate) mod totals;

pub(crate) mod keys;
mod rows;

mod parts;

pub(crate) mod engine;
pub(crate) mod typed;
