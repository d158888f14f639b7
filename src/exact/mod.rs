//! Correctly rounded reductions.
//!
//! Each gives the true result rounded once, ties to even. Subnormals count, nothing overflows on
//! the way, and products are exact even outside the type's range. [`Reduce`] has them all, for
//! arrays of any shape, and the functions here are its shorthands. [`Sums`] and [`Moments`] gather
//! terms that come a few at a time, and [`Pieces`] a solver's dot products over its tiles.
//!
//! ```
//! use reproblas::exact;
//!
//! assert_eq!(reproblas::sum(&[1e36, 1.0, -1e36]), 0.0);
//! assert_eq!(exact::sum(&[1e36, 1.0, -1e36]), 1.0);
//! assert_eq!(exact::dot(&[1e300, 2.0, 1e300], &[1e300, 3.0, -1e300]), 6.0);
//! ```
//!
//! With Inf or NaN among the terms, the result is the IEEE sum of those terms alone. A true zero
//! is +0, even with no terms. A result that only rounds to zero keeps its sign.
//!
//! One quick pass bounds each result, and nearly always decides how it rounds. If not, a second
//! pass adds its terms exactly.

// Each module imports only from those before it.
pub(crate) mod ball;

pub(crate) mod quick;

pub(crate) mod total;

pub(crate) mod request;

pub(crate) mod sink;

pub(crate) mod reduce;

pub(crate) mod pieces;
pub(crate) mod table;

pub(crate) mod assembly;
pub(crate) mod covariance;
pub(crate) mod groups;
pub(crate) mod moving;
pub(crate) mod products;

pub(crate) mod api;

pub use api::assembly::Assembly;
pub use api::buffered::Accumulator;
pub use api::functions::*;
pub use api::groups::Groups;
pub use api::moving::{Moving, Window};
pub use api::multiply::{DenseOrSparse, Multiply, gemm, gemv};
pub use api::number::{Fixed, Number, Precision, Rounding};
pub use api::pieces::Pieces;
pub use api::reduce::{Along, Local, Outputs, Reduce, Whole};
pub use api::sums::{Moments, Sums};
pub use groups::keys::Key;
pub use moving::bounds::Coordinate;

/// Not part of the API: the engine with formats known at run time, for this project's own
/// bindings to other languages, and what its tests look at.
#[doc(hidden)]
pub mod __engine {
    pub use super::assembly::components::{Components, Shape};
    pub use super::assembly::{LocalPlan, Targets, sums::Threads};
    pub use super::ball::Ball;
    #[cfg(feature = "std")]
    pub use super::ball::probe::{Offers, exact_outputs, offers};
    pub use super::covariance::Pairwise;
    pub use super::groups::{engine::GroupError, keys::Keys};
    pub use super::moving::bounds::{Windows, find_windows};
    pub use super::pieces::{Formula, Piece, PieceList};
    pub use super::products::request::{Factor, ProductRequest};
    pub use super::products::stack::StackRequest;
    pub use super::request::{Numbers, Request, Statistic, Stop};
    pub use super::sink::{NumbersMut, Update};
    pub use super::table::Table;
    pub use crate::float::Format;
    pub use crate::view::Pattern;

    /// Operations on an `Exact<f64>`.
    pub mod words {
        pub use crate::exact::api::words::{round, scaled};
    }
}
