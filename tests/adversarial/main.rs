//! Every operation against the big-integer oracle, on inputs that are meant to break it.
//!
//! `operations` lists the operations. `binades` and `seeded` each run them all, on each type and
//! at each instruction set.

mod binades;
mod data;
#[allow(dead_code, reason = "shared with tests/core")]
#[path = "../core/exact_data.rs"]
mod exact_data;
mod groups;
mod operations;
mod seeded;
#[path = "../support/mod.rs"]
mod support;
