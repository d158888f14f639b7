#![doc = include_str!("../README.md")]

mod blocks;
mod error;

pub use blocks::Blocks;
pub use error::Error;
