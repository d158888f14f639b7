//! `binned.h`: states, and single steps on them.

mod bins;
pub(crate) mod merge;
mod print;
pub(crate) mod squares;
mod steps;
mod storage;
