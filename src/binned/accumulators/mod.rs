//! The binned accumulators.

mod accumulator;
mod bulk;
mod sum_squares;
pub mod unoptimised;

pub use accumulator::Binned;
pub use sum_squares::SumSquares;
