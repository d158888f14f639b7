//! One part of a product, and sharing it among threads.

use alloc::vec::Vec;

use super::output::Target;
use super::plane::Pair;
use crate::exact::request::Stop;
use crate::threads::{self, Claims, Plan};

/// A sum of products of real matrices, and where it goes.
pub(super) struct RealProduct<'a> {
    /// One or two, of the same shapes and formats.
    pub(super) pairs: Vec<Pair<'a>>,
    pub(super) target: Target<'a>,
    pub(super) parallel: bool,
    pub(super) stop: Option<Stop<'a>>,
}

impl RealProduct<'_> {
    /// m, k and n, for an m×k matrix times a k×n one.
    pub(super) fn shape(&self) -> [usize; 3] {
        let [m, n] = self.target.plane.shape;
        [m, self.pairs[0].b.shape[0], n]
    }

    /// The transpose of a dense product.
    pub(super) fn t(&self) -> Self {
        Self {
            pairs: self.pairs.iter().map(|pair| pair.t()).collect(),
            target: self.target.t(),
            ..*self
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop())
    }

    /// How many threads are worth using for work that costs as much as summing so many bytes.
    pub(super) fn threads(&self, bytes: usize) -> usize {
        match self.parallel && !threads::is_short(2, bytes / 2) {
            true => threads::available(),
            false => 1,
        }
    }

    /// Calls `work` on each thread with its share of `0..len`, which ends early on a stop. Each
    /// item costs as much as summing `bytes` bytes.
    pub(super) fn share(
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
