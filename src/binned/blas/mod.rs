//! The BLAS-like functions: one call from data to a result.

mod level1;
mod matrix;
#[cfg(feature = "rayon")]
pub(crate) mod par_level1;
#[cfg(feature = "rayon")]
pub(crate) mod par_matrix;
mod settings;

pub use level1::*;
pub use matrix::*;
pub use settings::Blas;
