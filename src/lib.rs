//! Sums, means, variances, norms and matrix products that give the same bits whatever the order
//! of the terms, the instruction set, the thread count or the number of MPI ranks.
//!
//! Start with [`exact`]. Each of its results is the true value, rounded once.
//!
//! ```
//! use reproblas::exact::{self, Reduce};
//!
//! assert_eq!(exact::sum(&[1e36, 1.0, -1e36]), 1.0);
//!
//! let field = [[1.0, f64::NAN], [4.0, 5.0]];
//! assert_eq!(Reduce::of(&field).skip_nan().axes(&[0]).mean(), [2.5, 5.0]);
//! ```
//!
//! | For | Use |
//! |---|---|
//! | Reductions with axes, masks, weights or groups | [`exact::Reduce`] |
//! | Dense and sparse matrix products | [`exact::gemv`], [`exact::gemm`] |
//! | Terms that come in pieces | [`Exact`], [`exact::Sums`], [`exact::Moments`] |
//! | The same over MPI ranks | `dist`, with the feature `mpi` |
//!
//! # The binned family
//!
//! The functions at the crate's root, such as [`sum`] and [`gemm`], and the accumulator [`Binned`],
//! are reproducible but not exact. Use them for a small state of fixed size, or for the bits that
//! the C library ReproBLAS 2.1 gives for finite terms. The method is by Ahrens, Nguyen and Demmel:
//! *Efficient Reproducible Floating Point Summation and BLAS* (UCB/EECS-2015-229).
//!
//! ```
//! use reproblas::Binned;
//!
//! // Partial sums are not rounded until the end, so the split doesn't matter.
//! let x = [1e16, 1.0, -1e16, 1.0];
//! let (left, right): (Binned<f64>, Binned<f64>) = (x[..1].iter().sum(), x[1..].iter().sum());
//! assert_eq!([(left + right).value(), reproblas::sum(&x)], [2.0; 2]);
//! ```

#![no_std]
#![warn(unreachable_pub)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Each module imports only from those before it.
mod error;
mod memory;

mod float;

mod simd;

mod view;

mod threads;

mod walk;

#[cfg(feature = "std")]
mod cores;

mod accumulator;

mod binned;

pub mod exact;

// Public for bindings to other languages, and no part of the stable interface.
#[doc(hidden)]
pub mod protocol;

#[cfg(feature = "std")]
#[doc(hidden)]
#[path = "binding.rs"]
pub mod __binding;

/// Not part of the API: the lanes and threads that this project's drop-in BLAS is built on.
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod __blas {
    pub use crate::cores::allowed_threads;
    pub use crate::simd::fused::{
        Fma, Fused, FusedKernel, Native, Word, choose_level_or_warn, prefetch,
    };
    pub use crate::threads::{POOL, Pool};
}

#[cfg(feature = "mpi")]
pub mod dist;

pub use accumulator::scalar::{DEFAULT_FOLD, Real, Scalar};
pub use accumulator::{Accumulator, Summation};
#[doc(hidden)]
pub use binned::accumulators::unoptimised as __unoptimised;
pub use binned::accumulators::{Binned, SumSquares};
pub use binned::blas::*;
pub use binned::raw;
pub use error::Error;
pub use exact::api::accumulator::Exact;
pub use num_complex::Complex;
#[doc(hidden)]
pub use simd::overrides as __overrides;
pub use simd::simd_level;
pub use view::{AsMatrix, AsMatrixMut, Matrix, MatrixMut, Sparse, SparseIndex};
pub use view::{AsNdView, AsVector, AsVectorMut, NdView, Vector, VectorMut};

/// The functions of the crate's root on rayon's threads, with the same bits.
///
/// They use the current pool, and the calling thread works too. Short inputs stay on it.
#[cfg(feature = "rayon")]
pub mod par {
    pub use crate::binned::blas::par_level1::*;
    pub use crate::binned::blas::par_matrix::*;
}

/// Runs the examples in the README and the manual.
#[cfg(all(doctest, feature = "rayon"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/binned.md")]
struct Manual;
