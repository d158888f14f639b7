#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod attendance;
mod blocks;
#[doc(hidden)]
pub mod channel;
mod checks;
mod datatype;
mod dims;
mod error;
mod grid;
mod halo;
#[doc(hidden)]
pub mod handles;
mod memory;
mod stencil;
mod timer;

pub use blocks::Blocks;
pub use datatype::TypeLayout;
pub use dims::{balanced_dims, balanced_dims_for};
pub use error::Error;
pub use grid::Grid;
pub use halo::Halo;
pub use memory::MemoryUse;
pub use stencil::{Stencil5, Stencil9};
pub use timer::{Timer, Timings, time, time_resolution};
