//! The binned accumulators.

mod accumulator;
mod bulk;
mod sum_squares;

pub use accumulator::Binned;
pub use sum_squares::SumSquares;
