//! The BLAS-like functions: one call from data to a result.

mod level1;
#[cfg(feature = "rayon")]
pub(crate) mod par_level1;
mod settings;

pub use level1::*;
pub use settings::Blas;
