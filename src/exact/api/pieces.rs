//! `Pieces`: the typed way to fill a list of pieces.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use super::accumulator::Exact;
use super::number::Precision;
use super::reduce::{Reduce, or_panic};
use crate::exact::pieces::{Formula, PerResult, Piece, PieceList};
use crate::exact::request::Request;
use crate::float::with_default_float_env;
use crate::view::NdView;

/// Several real sums, dot products and norms at once, each of any number of pieces: the tiles of a
/// solver's vectors, say. Over ranks, one collective gives them all.
///
/// Each result is the true value rounded once to `f64`, however its terms are cut up. A piece is
/// read when it is added, by the quick pass. It stays borrowed, since the exact pass must read it
/// again if that leaves its result undecided. On terms of wide range this is about ten times as
/// quick as an [`Exact`] or a [`Sums`](crate::exact::Sums).
///
/// A piece is a reference to an array, an [`NdView`], or a [`Reduce`] with a mask or other options.
///
/// ```
/// use reproblas::exact::{Pieces, Reduce};
///
/// let r = [vec![3.0, 1e20], vec![4.0, -1e20]];
/// let w = [vec![1.0, 1.0], vec![0.5, 1.0]];
/// let mut pieces = Pieces::with_roots(&[false, true]);
/// for (r, w) in r.iter().zip(&w) {
///     pieces.add_dot(0, r, w);
///     pieces.add_squares(1, Reduce::of(r).mask(&[true, false]));
/// }
/// assert_eq!(pieces.results(), [5.0, 5.0]);
/// ```
///
/// Threads each fill their own, and [`merge`](Self::merge) them. A bad piece is reported only by
/// the call for results, so that every rank hears of it.
#[must_use]
pub struct Pieces<'a> {
    pub(crate) list: PieceList<'a>,
    pub(crate) roots: PerResult<bool>,
}

impl<'a> Pieces<'a> {
    /// So many sums, with no terms yet.
    pub fn new(results: usize) -> Self {
        Self {
            list: PieceList::default(),
            roots: PerResult::from_elem(false, results),
        }
    }

    /// A result for each flag. Where that is true, it is the square root of its sum, rounded once.
    pub fn with_roots(roots: &[bool]) -> Self {
        Self {
            list: PieceList::default(),
            roots: roots.into(),
        }
    }

    fn add(&mut self, result: usize, formula: Formula, request: Request<'a>) {
        let piece = with_default_float_env(|| Piece::read(result, formula, request));
        self.list.push(piece);
    }

    /// Adds the elements of `x` to a result.
    pub fn add_sum<T: Precision>(&mut self, result: usize, x: impl Into<Reduce<'a, T>>) {
        self.add(result, Formula::Sum, x.into().request);
    }

    /// Adds their magnitudes.
    pub fn add_asum<T: Precision>(&mut self, result: usize, x: impl Into<Reduce<'a, T>>) {
        self.add(result, Formula::Asum, x.into().request);
    }

    /// Adds their exact squares.
    pub fn add_squares<T: Precision>(&mut self, result: usize, x: impl Into<Reduce<'a, T>>) {
        self.add(result, Formula::Squares, x.into().request);
    }

    /// Adds the exact products xy. `y` broadcasts to the shape of `x`.
    pub fn add_dot<T: Precision, Y: Precision>(
        &mut self,
        result: usize,
        x: impl Into<Reduce<'a, T>>,
        y: impl Into<NdView<'a, Y>>,
    ) {
        self.add(result, Formula::Dot, times(x.into(), y.into()));
    }

    /// Adds (xy)², as in the weighted norms of ODE solvers. Each xy is rounded to `f64`, and its
    /// square is exact.
    pub fn add_scaled_squares<T: Precision, Y: Precision>(
        &mut self,
        result: usize,
        x: impl Into<Reduce<'a, T>>,
        y: impl Into<NdView<'a, Y>>,
    ) {
        self.add(result, Formula::ScaledSquares, times(x.into(), y.into()));
    }

    /// Adds the terms that an [`Exact`] or an [`Accumulator`](crate::exact::Accumulator) has now.
    pub fn add_accumulator(&mut self, result: usize, sum: impl Into<Exact<f64>>) {
        let piece = with_default_float_env(|| Piece::of_words(result, sum.into().as_words()));
        self.list.push(Ok(piece));
    }

    /// The pieces of both, which must be for the same results.
    pub fn merge(mut self, other: Self) -> Self {
        self.list.append(other.list);
        if self.roots != other.roots {
            let fault =
                "pieces were merged that differ in their number of results, or in their roots";
            self.list.push(Err(fault.into()));
        }
        self
    }

    /// The results. One with no terms is +0.
    ///
    /// # Panics
    ///
    /// If a piece is for no result, or is one for which a [`Reduce`] would panic.
    #[must_use]
    #[track_caller]
    pub fn results(&self) -> Vec<f64> {
        let mut results = vec![0.0; self.roots.len()];
        or_panic(with_default_float_env(|| {
            self.list.results(&self.roots, &mut results)
        }));
        results
    }
}

fn times<'a, T: Precision, Y: Precision>(x: Reduce<'a, T>, y: NdView<'a, Y>) -> Request<'a> {
    let mut request = x.request;
    request.set_factor(y.into());
    request
}

impl fmt::Debug for Pieces<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pieces")
            .field("roots", &self.roots)
            .finish_non_exhaustive()
    }
}
