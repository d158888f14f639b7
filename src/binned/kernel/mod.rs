//! Bulk operations on states, on the lanes of the current instruction set.
//!
//! From the inside out: `terms` says how words become terms, `chunks` is the one loop over them,
//! `deposit` and `prescan` are what that loop feeds, `blocks` drives those over a slice, and
//! `reduction` takes users' views. `short` and `single` spare a few terms the loop's set-up, and
//! `unoptimised` replaces it in debug builds. The entries here are compiled once, in this crate.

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
