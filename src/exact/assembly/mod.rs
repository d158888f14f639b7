//! Assembly: each term has a *target*, and each *node* gets the sum of the terms that target it.
//!
//! Adding the terms to their nodes in turn would need an exact total for every node. But the targets
//! stay the same from call to call. So a plan turns them round, once, into a list of each node's
//! terms. A call then takes one node in each lane, gathers its terms, and rounds its ball. It keeps
//! nothing for a node, and threads never write to the same one.

// Each module imports only from those before it.
pub(crate) mod components;
pub(crate) mod lists;

pub(crate) mod sums;

use alloc::vec;
use alloc::vec::Vec;

use crate::error::Error;
use components::{Components, Shape};
use lists::Lists;
use sums::Threads;

/// The most nodes in one process. Each takes two words of a message, which an `int` counts.
const MOST_NODES: usize = (1 << 30) - 1;

/// The most terms in one process, whose places are `u32`.
pub(crate) const MOST_TERMS: usize = u32::MAX as usize;

/// The target of each term, known to be a node.
pub struct Targets {
    pub(crate) nodes: usize,
    pub(crate) list: Vec<u32>,
}

impl Targets {
    /// Targets among so many nodes, which like the terms are numbered from `first`.
    ///
    /// # Errors
    ///
    /// If one is no node, or there are too many nodes or terms.
    pub fn new<I: Copy + TryInto<i128>>(
        nodes: usize,
        targets: &[I],
        first: u8,
    ) -> Result<Self, Error> {
        let sizes = [
            ("nodes", nodes, MOST_NODES),
            ("terms", targets.len(), MOST_TERMS),
        ];
        if let Some((items, found, most)) = sizes.into_iter().find(|size| size.1 > size.2) {
            return Err(Error::TooMany { items, found, most });
        }
        let mut list = Vec::with_capacity(targets.len());
        for (term, &target) in targets.iter().enumerate() {
            let target = target.try_into().unwrap_or(i128::MAX);
            match usize::try_from(target - i128::from(first)) {
                Ok(node) if node < nodes => list.push(node as u32),
                _ => {
                    return Err(Error::TargetOutOfRange {
                        term: term + usize::from(first),
                        target,
                        nodes,
                        first,
                    });
                }
            }
        }
        Ok(Self { nodes, list })
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape {
            terms: self.list.len(),
            nodes: self.nodes,
        }
    }

    /// How many terms each node has.
    pub(crate) fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.nodes];
        (self.list.iter()).for_each(|&node| counts[node as usize] += 1);
        counts
    }

    /// Each term's node and place.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, u32)> {
        (self.list.iter().enumerate()).map(|(place, &node)| (node as usize, place as u32))
    }
}

/// The plan for nodes whose terms are all in this process.
#[derive(Clone)]
pub struct LocalPlan {
    shape: Shape,
    lists: Lists,
}

impl LocalPlan {
    /// The plan for all the nodes.
    #[must_use]
    pub fn new(targets: &Targets) -> Self {
        Self::of(targets, &targets.counts(), |_| true)
    }

    /// The plan for those that are `wanted`. It leaves the others' sums as they are.
    pub(crate) fn of(targets: &Targets, counts: &[u32], wanted: impl Fn(usize) -> bool) -> Self {
        Self {
            shape: targets.shape(),
            lists: Lists::new(counts, wanted, targets.pairs()),
        }
    }

    /// The numbers of terms and of nodes.
    #[must_use]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Writes the sums.
    ///
    /// # Panics
    ///
    /// If the components were checked against another shape.
    pub fn sum(&self, components: &mut Components<'_>, threads: Threads<'_>) {
        assert_eq!(components.terms.rows, self.shape.terms);
        self.lists.sum(&components.terms, &components.sums, threads);
    }
}
