//! What a call asks of the system. No result depends on getting it.

mod allocator;
mod pool;
pub(crate) mod scratch;
pub(crate) mod threads;
