//! The binned accumulators.

mod accumulator;
mod bulk;
#[cfg(feature = "ndarray-0_17")]
mod nd;
mod sum_squares;

pub use accumulator::Binned;
pub use sum_squares::SumSquares;
