//! Bulk operations on states, on the lanes of the current instruction set.
//!
//! From the inside out: `terms` says how words become terms, `chunks` is the one loop over them,
//! `deposit` and `prescan` are what that loop feeds, `blocks` drives those over a slice, and
//! `reduction` takes users' views. `short` and `single` spare a few terms the loop's set-up, and
//! `unoptimised` replaces it in debug builds. `matrix` has the products.
//!
//! 1. Each lane has its own primaries, which start at the offsets of the state's index. An empty
//!    state guesses its index from a few terms.
//! 2. One pass over a block deposits the terms, and tracks the largest.
//! 3. If that fits the index, the lanes' primaries are summed as integers and added to the state.
//!    If not, `blocks` moves the index and tries again.
//!
//! On AVX2 and AVX-512 the instructions that track the maximum also test the terms' last bits, and
//! nearly every iteration can then deposit with a `nudge`.
//!
//! The fold `K` only sizes an accumulator. Its bulk methods call through static tables, so the
//! kernels are compiled once, in this crate, and a user's build doesn't grow with the folds they
//! use. Folds 2, 3 and 4 are unrolled; one more kernel takes the rest, and the top bin. To keep the
//! build short, those for short inputs and for folds 2 and 4 are left out at SSE2, and at the scalar
//! level on x86-64 and AArch64.

mod ahead;
mod blocks;
mod chunks;
mod deposit;
pub(crate) mod matrix;
mod merge;
mod merge_all;
mod nudge;
mod prescan;
mod reduction;
mod renorm;
mod short;
mod single;
mod terms;
pub(crate) mod unoptimised;

pub(crate) use merge::merge;
pub(crate) use reduction::with_empty_state;
pub(crate) use renorm::renorm;
pub(crate) use single::{FEW, add, add_few};
