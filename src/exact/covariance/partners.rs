//! One result for each output: that of its terms of x with the same terms of y.
//!
//! The outputs share nothing, so there is no product of matrices. Each total is a plain sum or dot
//! product: first as a ball, and exactly for the outputs that those leave.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::iter::zip;

use super::pair::{COUNT, Outcome, PRODUCTS, Pair, Pairwise, SQUARES, SUMS};
use crate::exact::ball::Ball;
use crate::exact::quick::certificate;
use crate::exact::reduce::job::Job;
use crate::exact::request::{Request, Statistic, Summand};
use crate::exact::sink::{Output, Run};
use crate::exact::total::Total;
use crate::float::Format;
use crate::threads::pieces;
use crate::walk::{OUT, Offsets};

/// The outputs that go down the observations together, so that they share cache lines.
const TOGETHER: usize = 32;

/// A total of either pass.
trait Gathers: Clone + Default + Send {
    fn of(x: &[f64], y: Option<&[f64]>) -> Self;
    fn absorb(&mut self, other: &Self, negated: bool);
}

impl Gathers for Ball {
    fn of(x: &[f64], y: Option<&[f64]>) -> Self {
        certificate::enclose(x, y)
    }
    fn absorb(&mut self, other: &Self, negated: bool) {
        *self = self.plus(if negated { other.negated() } else { *other });
    }
}

impl Gathers for Total {
    fn of(x: &[f64], y: Option<&[f64]>) -> Self {
        let mut total = Self::ZERO;
        total.add_all(x, y);
        total
    }
    fn absorb(&mut self, other: &Self, negated: bool) {
        self.merge(other, negated);
    }
}

/// The real sums that make up a pair's totals, from the streams of a dot product.
fn recipe(request: &Request<'_>, statistic: Pairwise) -> Vec<Summand> {
    let ((x, y), [x_halved, y_halved]) = (request.parts(), request.halved());
    // Each stream of an operand, and the part that it belongs to.
    let streams = |first: usize, parts: usize, second_halves: Option<usize>| {
        Vec::from_iter(zip(first.., 0..parts).chain(second_halves.map(|stream| (stream, 0))))
    };
    let sides = [
        streams(0, x, x_halved.then_some(x + y)),
        streams(x, y, y_halved.then_some(x + y + usize::from(x_halved))),
    ];
    let mut recipe = Vec::new();
    let mut push = |total, negated, factors| {
        recipe.push(Summand {
            total,
            negated,
            factors,
            triple: None,
        });
    };
    for (side, streams) in sides.iter().enumerate() {
        for &(a, part) in streams {
            push(SUMS[side][part], false, (a, None));
            let alike = streams.iter().filter(|other| other.1 == part);
            for &(b, _) in alike.filter(|_| statistic == Pairwise::Correlation) {
                push(SQUARES[side], false, (a, Some(b)));
            }
        }
    }
    for &(a, i) in &sides[0] {
        for &(b, j) in &sides[1] {
            push(PRODUCTS[i ^ j], i < j, (a, Some(b)));
        }
    }
    recipe
}

/// The totals of a few outputs.
fn gather<N: Gathers>(
    job: &Job<'_>,
    recipe: &[Summand],
    outputs: &[Offsets],
    parallel: bool,
) -> Vec<Pair<N>> {
    job.fold_terms(
        (outputs.len(), 0..job.terms.len()),
        parallel,
        || vec![Pair::<N>::default(); outputs.len()],
        |pairs, terms| {
            job.read::<f64>(outputs, terms, |i, block| {
                let (totals, count) = (&mut pairs[i].0, block.count());
                if count == 0 {
                    return;
                }
                totals[COUNT].absorb(&N::of(&[count as f64], None), false);
                for summand in recipe {
                    let (x, y) = summand.pick(&block.streams);
                    totals[summand.total].absorb(&N::of(x, y), summand.negated);
                }
            });
        },
        |ours, theirs| {
            for (ours, theirs) in zip(ours, &theirs) {
                zip(&mut ours.0, &theirs.0).for_each(|(ours, theirs)| ours.absorb(theirs, false));
            }
        },
    )
}

impl Request<'_> {
    /// Writes for each output the result of x with y, as a row-major array. To skip NaNs is to leave
    /// out the observations in which either has one.
    ///
    /// # Errors
    ///
    /// As [`check`](Self::check) gives them for a dot product, or if `out` has another length.
    /// Nothing is then written.
    pub fn run_partners(
        &self,
        statistic: Pairwise,
        format: Format,
        out: &mut [u8],
    ) -> Result<(), String> {
        statistic.check()?;
        let job = Job::new(self, Statistic::Dotc, false)?;
        let (len, parts) = (job.outputs.len(), self.parts().0.max(self.parts().1));
        if len.checked_mul(parts * format.size()) != Some(out.len()) {
            return Err(format!("there are {} bytes for {len} results", out.len()));
        }
        let out = Output::of_bytes(out, Statistic::Dotc, format, self.parts());
        let (recipe, kind) = (recipe(self, statistic), (parts == 2, false));
        let put = |at: &Offsets, outcome: Outcome| {
            for (part, result) in outcome.into_iter().enumerate().take(parts) {
                out.part(part).put(Run::new(at[OUT] as usize, 1), &[result]);
            }
        };
        job.for_tiles(0..len, &|tile, parallel| {
            for some in pieces(tile, TOGETHER) {
                let (outputs, mut left) = (Vec::from_iter(job.outputs.each(some)), Vec::new());
                for (at, pair) in zip(&outputs, gather::<Ball>(&job, &recipe, &outputs, parallel)) {
                    match statistic.finish(&pair, kind, format) {
                        Some(outcome) => put(at, outcome),
                        None => left.push(*at),
                    }
                }
                if left.is_empty() {
                    continue;
                }
                for (at, pair) in zip(&left, gather::<Total>(&job, &recipe, &left, parallel)) {
                    put(at, statistic.exact(&pair, kind, format));
                }
            }
        });
        Ok(())
    }
}
