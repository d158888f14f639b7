//! A request as variables and observations, and copying slabs of them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::iter::zip;
use core::ops::Range;

use super::pair::Pairwise;
use super::tiles::SIDE;
use crate::exact::reduce::job::Job;
use crate::exact::request::{MAX_STREAMS, Request, Statistic};
use crate::threads::{Claims, Plan, pieces};
use crate::view::Matrix;
use crate::walk::{Offsets, Reader};

/// The most observations in a slab. A reader gives this many in one block, and so in their order.
pub(super) const LONGEST_SLAB: usize = Reader::<f64, MAX_STREAMS>::CAPACITY;

/// The variables x of some pairs, and their variables y.
pub(super) type Block = [Range<usize>; 2];

/// A request that has been checked.
pub(crate) struct Variables<'a> {
    pub(super) job: Job<'a>,
    pub(super) statistic: Pairwise,
    /// 1 for real variables, and 2 for complex ones.
    pub(crate) parts: usize,
    /// The real numbers in an observation: its parts, or its halves.
    pub(super) width: usize,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(request: &'a Request<'a>, statistic: Pairwise) -> Result<Self, String> {
        let job = Job::new(request, Statistic::Sum, true)?;
        let len = job.outputs.len();
        statistic.check()?;
        if request.y.is_some() {
            return Err("a covariance or a correlation takes no weights".into());
        } else if len
            .checked_mul(len)
            .is_none_or(|pairs| pairs > isize::MAX as usize / 16)
        {
            return Err(format!("no array can hold the pairs of {len} variables"));
        }
        Ok(Self {
            statistic,
            parts: request.parts().0,
            width: job.recipe.len(),
            job,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.job.outputs.len()
    }

    pub(super) fn observations(&self) -> usize {
        self.job.terms.len()
    }

    /// Whether an observation can be missing.
    pub(super) fn may_lack(&self) -> bool {
        self.job.request.skip_nan || self.job.request.mask.is_some()
    }

    /// Blocks that cover the pairs whose x is not after their y.
    pub(super) fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        let (len, most) = (self.len(), SIDE / self.parts);
        // Whole tiles fill a multiple of a quarter of the largest side.
        let side = len
            .div_ceil(len.div_ceil(most).max(1))
            .max(1)
            .next_multiple_of(most / 4);
        pieces(0..len, side).flat_map(move |y| pieces(0..y.end, side).map(move |x| [x, y.clone()]))
    }

    /// Gathers all the observations, in slabs of `depth`. `work` is called once on each thread,
    /// with its slabs. An observation costs as much as summing `bytes` bytes.
    pub(super) fn fold_slabs<S: Send>(
        &self,
        (depth, bytes, parallel): (usize, usize, bool),
        work: impl Fn(Claims<'_>) -> S + Sync,
        merge: impl Fn(&mut S, S) + Sync,
    ) -> S {
        let len = self.observations();
        let work = |claims: Claims<'_>| {
            let slabs = claims
                .flat_map(|claim| pieces(claim.start * depth..len.min(claim.end * depth), depth));
            work(&mut slabs.take_while(|_| !self.job.is_stopped()))
        };
        let (slabs, mut whole) = (len.div_ceil(depth), None);
        if let Some(plan) = Plan::new(parallel, slabs, bytes.saturating_mul(depth)) {
            plan.fold(work, |part| match &mut whole {
                Some(whole) => merge(whole, part),
                None => whole = Some(part),
            });
        }
        whole.unwrap_or_else(|| work(&mut core::iter::once(0..slabs)))
    }
}

/// Some observations of some variables. Each real number of a variable has a dense column, in which
/// a missing observation is 0.
pub(super) struct Slab {
    variables: Vec<Offsets>,
    width: usize,
    /// The observations that it holds.
    pub(super) len: usize,
    /// The distance between columns, which keeps them from sharing their cache sets.
    stride: usize,
    numbers: Vec<f64>,
    /// For each variable, 1 where it is present and 0 elsewhere. Empty if none can be missing.
    presence: Vec<f64>,
}

impl Slab {
    /// Room for `depth` observations of these variables.
    pub(super) fn new(
        all: &Variables<'_>,
        variables: impl Iterator<Item = usize>,
        depth: usize,
    ) -> Self {
        let variables = Vec::from_iter(variables.map(|i| all.job.outputs.offsets(i)));
        let stride = depth.min(all.observations()).next_multiple_of(8) + 8;
        let columns = |each: usize| alloc::vec![0.0; each * variables.len() * stride];
        Self {
            width: all.width,
            len: 0,
            stride,
            numbers: columns(all.width),
            presence: columns(all.may_lack().into()),
            variables,
        }
    }

    /// Loads these observations, less `centres[c]` from each number of column c that is present.
    /// There may be no centres.
    pub(super) fn load(
        &mut self,
        all: &Variables<'_>,
        observations: Range<usize>,
        centres: &[f64],
    ) {
        let (len, stride) = (observations.len(), self.stride);
        self.len = len;
        all.job
            .read::<f64>(&self.variables, observations, |i, block| {
                assert_eq!(block.len, len);
                if let Some(kept) = block.kept {
                    let presence = &mut self.presence[i * stride..][..len];
                    zip(presence, kept).for_each(|(one, &kept)| *one = kept.into());
                }
                for (c, numbers) in zip(i * self.width.., &block.streams[..self.width]) {
                    let column = zip(&mut self.numbers[c * stride..][..len], *numbers);
                    match (centres.get(c).copied().unwrap_or(0.0), block.kept) {
                        (centre, None) => column.for_each(|(slot, x)| *slot = x - centre),
                        (centre, Some(_)) => zip(column, &self.presence[i * stride..])
                            .for_each(|((slot, x), one)| *slot = x - centre * one),
                    }
                }
            });
    }

    /// All its columns.
    pub(super) fn matrix(&self) -> Matrix<'_, f64> {
        Matrix::strided(
            &self.numbers,
            self.len,
            self.numbers.len() / self.stride,
            1,
            self.stride,
        )
    }

    /// A column for the presence of each variable, if any can be missing.
    pub(super) fn presences(&self) -> Matrix<'_, f64> {
        Matrix::strided(
            &self.presence,
            self.len,
            self.presence.len() / self.stride,
            1,
            self.stride,
        )
    }

    /// Real number `which` of each observation of its variable number `i`.
    #[inline(always)]
    pub(super) fn column(&self, i: usize, which: usize) -> &[f64] {
        &self.numbers[(i * self.width + which) * self.stride..][..self.len]
    }

    /// Where its variable number `i` is present. Empty if none can be missing.
    #[inline(always)]
    pub(super) fn presence(&self, i: usize) -> &[f64] {
        let start = i * self.stride;
        self.presence
            .get(start..start + self.len)
            .unwrap_or_default()
    }
}
