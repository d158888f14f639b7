#![doc = include_str!("../README.md")]

mod blocks;
mod error;
#[doc(hidden)]
pub mod handles;

pub use blocks::Blocks;
pub use error::Error;
