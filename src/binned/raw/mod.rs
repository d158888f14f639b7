//! The steps of the method on plain word slices, for bindings and hand-written loops.
//!
//! A state of `T` is laid out as [`Binned::as_words`](crate::Binned::as_words) is, and a sum of
//! squares as [`SumSquares::as_words`](crate::SumSquares::as_words). All-zero words are the state
//! with no terms.
//!
//! # The contract
//!
//! To add terms one at a time, [`update`] the state for the largest of them, [`deposit`] at most
//! [`Fold::ENDURANCE`] of them, and [`renorm`]. Everything else here takes states that are
//! renormalised, and leaves them so. Breaking the contract gives wrong sums, but is never unsafe.
//!
//! ```
//! use reproblas::raw::{self, Fold};
//!
//! let x: Vec<f64> = (1..=5000).map(|i| 1.0 / f64::from(i)).collect();
//! let fold = Fold::<f64>::new(3)?;
//! let mut state = vec![0.0; fold.words()];
//! for block in x.chunks(Fold::<f64>::ENDURANCE) {
//!     raw::update(fold, &mut state, block.iter().fold(0.0, |max, x| x.abs().max(max)));
//!     block.iter().for_each(|&x| raw::deposit(fold, &mut state, x));
//!     raw::renorm(fold, &mut state);
//! }
//! assert_eq!(raw::convert(fold, &state), reproblas::sum(&x));
//! # Ok::<(), reproblas::Error>(())
//! ```
//!
//! # Panics
//!
//! Each function panics if a slice has not the number of words that its fold gives.

mod bulk;
mod fold;
mod matrix;
mod squares;
mod steps;

pub use crate::float::with_default_float_env;
pub use crate::walk::Operation;
pub use bulk::*;
pub use fold::Fold;
pub use matrix::*;
pub use squares::*;
pub use steps::*;
