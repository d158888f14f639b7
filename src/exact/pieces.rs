//! Several results at once, each the sum of many *pieces*: the tiles of a solver's vectors.
//!
//! An accumulator must keep every bit of every term, since it can't ask for them again. That is ten
//! times as slow as a quick pass on a solver's terms, which span hundreds of binades. A piece keeps
//! a ball instead, and remembers where its arrays are:
//!
//! ```text
//! to add a piece:   read it by the quick pass, on the thread that adds it
//! for the results:  add up each result's balls, here and then over the ranks
//!                   read again, exactly, the pieces of any result that its ball doesn't decide
//! ```
//!
//! In C and Fortran nothing keeps an array from changing or going away in between. A ball is right
//! even so. A second reading would not be, so a *watched* list repeats the quick pass first, and
//! refuses a piece whose ball differs. That is rare, and a mistake should show in the first run, so
//! the list also compares a few elements whenever it gives results.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;

use smallvec::{SmallVec, smallvec};

use super::ball::{Ball, probe};
use super::quick::certificate;
use super::reduce::job::Job;
use super::request::{Request, Statistic, Sum, Totals};
use super::total::{Total, digits};
use crate::float::{Float, Format};
use crate::threads::pieces;

/// The most pieces whose elements are compared. They may be in other cores' caches.
const SAMPLED: usize = 16;

/// How many rounded products are squared at a time.
const PRODUCTS: usize = 1024;

/// One item for each result. A few need no allocation.
pub(crate) type PerResult<T> = SmallVec<[T; 4]>;

/// How a piece's terms are made from its elements. The Fortran modules have the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Formula {
    /// x, or with weights wx.
    Sum = 1,
    /// |x|.
    Asum,
    /// xy.
    Dot,
    /// x².
    Squares,
    /// The square of xy, once that has been rounded to `f64`.
    ScaledSquares,
}

impl Formula {
    /// The statistic whose one total reads the same arrays.
    fn statistic(self) -> Statistic {
        match self {
            Self::Sum => Statistic::Sum,
            Self::Asum => Statistic::Asum,
            Self::Dot | Self::ScaledSquares => Statistic::Dot,
            Self::Squares => Statistic::Norm,
        }
    }

    /// The quick pass.
    fn ball(self, request: &Request<'_>) -> Result<Ball, String> {
        if self == Self::ScaledSquares {
            let mut ball = Ball::ZERO;
            read_products(&Job::new(request, Statistic::Dot, false)?, &mut |x| {
                ball = ball.plus(certificate::enclose(x, Some(x)));
            });
            return Ok(ball);
        }
        Ok(match request.small(self.statistic()) {
            Some(small) => small.tight_ball(),
            None => Job::new(request, self.statistic(), false)?.only_ball(),
        })
    }

    /// The exact pass.
    fn add_to(self, total: &mut Total, request: &Request<'_>) -> Result<(), String> {
        let job = Job::new(request, self.statistic(), false)?;
        match self {
            Self::ScaledSquares => read_products(&job, &mut |x| total.add_all(x, Some(x))),
            _ => job.for_totals(&mut (0..1), request.parallel, &mut |_, totals| {
                total.merge(&totals.sums[0], false);
            }),
        }
        Ok(())
    }
}

/// Gives `take` the rounded products of a dot product with one output.
fn read_products(job: &Job<'_>, take: &mut dyn FnMut(&[f64])) {
    if job.terms.len() == 0 {
        return;
    }
    let mut products = [0.0; PRODUCTS];
    job.read::<f64>(&[job.outputs.offsets(0)], 0..job.terms.len(), |_, block| {
        for range in pieces(0..block.len, PRODUCTS) {
            let factors = zip(
                &block.streams[0][range.clone()],
                &block.streams[1][range.clone()],
            );
            zip(&mut products, factors).for_each(|(product, (x, y))| *product = x * y);
            take(&products[..range.len()]);
        }
    });
}

#[expect(clippy::large_enum_variant, reason = "nearly all are arrays")]
enum Origin<'a> {
    Arrays {
        request: Request<'a>,
        formula: Formula,
        sample: u64,
    },
    Total(Total),
}

/// Terms of one result, which have been read once.
pub struct Piece<'a> {
    result: usize,
    ball: Ball,
    origin: Origin<'a>,
}

impl<'a> Piece<'a> {
    /// Reads all of a request's elements, in the default floating-point mode.
    ///
    /// # Errors
    ///
    /// If an operand is complex, and as [`Request::check`] gives them.
    #[inline]
    pub fn read(result: usize, formula: Formula, request: Request<'a>) -> Result<Self, String> {
        let (x_parts, y_parts) = request.parts();
        if x_parts.max(y_parts) > 1 {
            return Err("a piece must be real".into());
        }
        Ok(Self {
            result,
            ball: formula.ball(&request)?,
            origin: Origin::Arrays {
                sample: request.operands().sample(),
                request,
                formula,
            },
        })
    }

    /// A copy of the sum in the words of an `Exact<f64>`.
    #[must_use]
    pub fn of_words(result: usize, words: &[i64]) -> Self {
        let mut total = Total::ZERO;
        total.add(digits::special(words[0]));
        for (at, &digit) in words[1..].iter().enumerate() {
            total.add_at(at, digit.into());
        }
        Self {
            result,
            ball: total.ball(),
            origin: Origin::Total(total),
        }
    }
}

/// The pieces that one rank has of some results.
#[derive(Default)]
pub struct PieceList<'a> {
    pieces: Vec<Piece<'a>>,
    /// What was wrong with the first bad piece. It waits for the results, so that all ranks hear.
    fault: Option<String>,
    /// Whether the arrays can change.
    is_watched: bool,
    /// What messages call the first result.
    first: usize,
}

impl<'a> PieceList<'a> {
    /// A list for a language that doesn't borrow, and counts its results from `first`. No piece
    /// may be read on several threads, whose ball would differ from one time to the next.
    #[must_use]
    pub fn watched(first: usize) -> Self {
        Self {
            is_watched: true,
            first,
            ..Self::default()
        }
    }

    /// Takes a piece, or the reason why there is none.
    #[inline]
    pub fn push(&mut self, piece: Result<Piece<'a>, String>) {
        match piece {
            Ok(piece) => self.pieces.push(piece),
            Err(fault) => drop(self.fault.get_or_insert(fault)),
        }
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        self.pieces.append(&mut other.pieces);
        self.fault = self.fault.take().or(other.fault);
    }

    /// The number by which the caller knows a result. One that was negative shows as such.
    pub(crate) fn number(&self, result: usize) -> isize {
        result.wrapping_add(self.first).cast_signed()
    }

    #[cold]
    fn changed(&self, piece: &Piece<'_>) -> String {
        format!(
            "an array of result {} has changed or gone since it was added, but must last until the results are there",
            self.number(piece.result)
        )
    }

    /// Compares a few elements of a few pieces with what they were.
    ///
    /// # Errors
    ///
    /// If the list is watched, and one has changed.
    pub fn check_samples(&self) -> Result<(), String> {
        let step = self.pieces.len().div_ceil(SAMPLED).max(1);
        for piece in (self.pieces.iter().step_by(step)).take_while(|_| self.is_watched) {
            if let Origin::Arrays {
                request, sample, ..
            } = &piece.origin
                && request.operands().sample() != *sample
            {
                return Err(self.changed(piece));
            }
        }
        Ok(())
    }

    /// A ball around each of `len` sums.
    pub(crate) fn balls(&self, len: usize) -> Result<PerResult<Ball>, String> {
        self.fault.clone().map_or(Ok(()), Err)?;
        self.check_samples()?;
        let mut balls: PerResult<Ball> = smallvec![Ball::ZERO; len];
        for piece in &self.pieces {
            let Some(ball) = balls.get_mut(piece.result) else {
                return Err(format!(
                    "a piece is for result {}, but there are {len} results, counted from {}",
                    self.number(piece.result),
                    self.first
                ));
            };
            *ball = ball.plus(piece.ball);
        }
        Ok(balls)
    }

    /// The exact sums of these results, which are in rising order.
    pub(crate) fn totals(&self, results: &[usize]) -> Result<Vec<Totals<Total>>, String> {
        let bits = |ball: Ball| [ball.high, ball.low, ball.radius].map(|x| x.canonical().bits());
        let mut totals = Vec::from_iter(results.iter().map(|_| Totals::<Total>::default()));
        for piece in &self.pieces {
            let Ok(at) = results.binary_search(&piece.result) else {
                continue;
            };
            let total = &mut totals[at].sums[0];
            match &piece.origin {
                Origin::Total(own) => total.merge(own, false),
                _ if piece.ball.is_exact() && piece.ball.high.is_finite() => {
                    total.add_ball(piece.ball);
                }
                Origin::Arrays {
                    request,
                    formula,
                    sample,
                } => {
                    if self.is_watched
                        && (request.operands().sample() != *sample
                            || bits(formula.ball(request)?) != bits(piece.ball))
                    {
                        return Err(self.changed(piece));
                    }
                    formula.add_to(total, request)?;
                }
            }
        }
        Ok(totals)
    }

    /// Writes each sum, or its square root where `roots` has a true. That may be short.
    ///
    /// # Errors
    ///
    /// If a piece was bad, is for no result or has changed. Nothing is then written.
    pub fn results(&self, roots: &[bool], results: &mut [f64]) -> Result<(), String> {
        let balls = self.balls(results.len())?;
        settle(balls.into_iter(), roots, results, |left| self.totals(left))
    }
}

/// Writes the results that their balls decide, and the others from the exact totals that `read`
/// gives for their numbers. If that fails it writes none.
pub(crate) fn settle<E>(
    balls: impl Iterator<Item = Ball>,
    roots: &[bool],
    results: &mut [f64],
    read: impl FnOnce(&[usize]) -> Result<Vec<Totals<Total>>, E>,
) -> Result<(), E> {
    let is_root = |i: usize| roots.get(i) == Some(&true);
    let (mut found, mut left) = (PerResult::new(), Vec::new());
    for (i, ball) in balls.enumerate() {
        let is_probed = probe::is_on() && probe::record(Some((i, ball)));
        let result = round(&Totals::of(ball), is_root(i)).filter(|_| !is_probed);
        found.push(result.unwrap_or_default());
        left.extend(result.is_none().then_some(i));
    }
    if !left.is_empty() {
        for (&i, totals) in zip(&left, read(&left)?) {
            probe::count_exact_output();
            found[i] = round(&totals.as_ref(), is_root(i)).expect("exact totals decide");
        }
    }
    results.copy_from_slice(&found);
    Ok(())
}

#[inline(always)]
fn round<N: Sum>(totals: &Totals<N>, is_root: bool) -> Option<f64> {
    let result = match is_root {
        // A norm's total is never −Inf, but here any sum can be under the root.
        true => (Statistic::Norm.finish(totals, 0, false, Format::F64))
            .map(|root| if root < 0.0 { f64::NAN } else { root }),
        false => totals.sums[0].round(Format::F64),
    };
    result.map(Float::canonical)
}
