//! One part of a product, and sharing it among threads.

use alloc::vec::Vec;

use super::output::Target;
use crate::exact::request::{Numbers, Stop};
use crate::threads::{self, Claims, Plan};
use crate::walk::Plane;

/// A sum of products of real matrices, and where it goes.
pub(crate) struct RealProduct<'a> {
    /// One or two, of the same shapes and formats.
    pub(crate) pairs: Vec<Pair<'a>>,
    pub(crate) target: Target<'a>,
    pub(crate) parallel: bool,
    pub(crate) stop: Option<Stop<'a>>,
}

impl RealProduct<'_> {
    /// m, k and n, for an m×k matrix times a k×n one.
    pub(crate) fn shape(&self) -> [usize; 3] {
        let [m, n] = self.target.plane.shape;
        [m, self.pairs[0].b.shape[0], n]
    }

    /// The transpose of a dense product.
    pub(crate) fn t(&self) -> Self {
        Self {
            pairs: self.pairs.iter().map(|pair| pair.t()).collect(),
            target: self.target.t(),
            ..*self
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop())
    }

    /// How many threads are worth using for work that costs as much as summing so many bytes.
    pub(crate) fn threads(&self, bytes: usize) -> usize {
        match self.parallel && !threads::is_short(2, bytes / 2) {
            true => threads::available(),
            false => 1,
        }
    }

    /// Calls `work` on each thread with its share of `0..len`, which ends early on a stop. Each
    /// item costs as much as summing `bytes` bytes.
    pub(crate) fn share(
        &self,
        len: usize,
        bytes: usize,
        work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync),
    ) {
        let work =
            |claims: Claims<'_>| work(&mut claims.flatten().take_while(|_| !self.is_stopped()));
        match Plan::new(self.parallel, len, bytes.max(1)) {
            Some(plan) => plan.fold(work, drop),
            None => work(&mut core::iter::once(0..len)),
        }
    }
}

/// A product of real matrices. Each part of a complex product is the sum of two.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    /// For a sparse matrix, its values as one column.
    pub(crate) a: Plane<'a>,
    pub(crate) b: Plane<'a>,
}

impl<'a> Pair<'a> {
    /// The products that make up one part of A·B.
    pub(crate) fn all(a: &'a Numbers<'_>, b: &'a Numbers<'_>, part: usize) -> Vec<Self> {
        let pair = |a_part: usize| {
            let b_part = part ^ a_part;
            (b_part < b.parts).then(|| Self {
                a: Plane::new(a.operand(), a_part).negated(a_part + b_part == 2),
                b: Plane::new(b.operand(), b_part),
            })
        };
        (0..a.parts).filter_map(pair).collect()
    }

    /// The transpose of a dense product.
    pub(crate) fn t(self) -> Self {
        Self {
            a: self.b.t(),
            b: self.a.t(),
        }
    }
}
