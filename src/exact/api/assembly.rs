//! Assembly in one process.

use alloc::string::String;
use core::fmt;

use crate::accumulator::scalar::Real;
use crate::error::Error;
use crate::exact::assembly::components::Components;
use crate::exact::assembly::sums::Threads;
use crate::exact::assembly::{LocalPlan, Targets};
use crate::exact::groups::keys::Key;

/// A plan for adding terms to the nodes of a mesh, again and again: `sums[targets[i]] += terms[i]`
/// from zero, with each sum correctly rounded.
///
/// So the sums depend on neither the order of the terms nor the numbering of the nodes. The plan
/// takes 4 bytes for each term and 5 for each node. `dist::Assembly` is the same over ranks.
///
/// ```
/// use reproblas::exact::Assembly;
///
/// // Three bars join three nodes, and each pulls on both its ends.
/// let assembly = Assembly::new(3, &[0, 1, 0, 2, 0, 1])?;
/// let mut forces = [0.0; 3];
/// assembly.sum(1, &[1e16, -1e16, 1.0, -1.0, -1e16, 1e16], &mut forces);
/// assert_eq!(forces, [1.0, 0.0, -1.0]);
/// # Ok::<(), reproblas::Error>(())
/// ```
#[derive(Clone)]
pub struct Assembly {
    plan: LocalPlan,
    parallel: bool,
}

impl Assembly {
    /// The plan for so many nodes, and a term for each target.
    ///
    /// # Errors
    ///
    /// If a target is negative or not below `nodes`, and from 2^30 nodes or 2^32 terms on.
    pub fn new<I: Key + TryInto<i128>>(nodes: usize, targets: &[I]) -> Result<Self, Error> {
        Ok(Self {
            plan: LocalPlan::new(&Targets::new(nodes, targets, 0)?),
            parallel: false,
        })
    }

    /// Whether rayon's threads share each call, which changes no bits. It is off at first.
    #[cfg(feature = "rayon")]
    #[must_use]
    pub fn parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// Overwrites each node's sum. Each term, and each sum, is `components` adjacent numbers. A
    /// node with no terms gets +0.
    ///
    /// # Panics
    ///
    /// If a length doesn't fit the plan, or there are no components. Nothing has then been written.
    #[track_caller]
    pub fn sum<T: Real>(&self, components: usize, terms: &[T], sums: &mut [T]) {
        let shape = self.plan.shape();
        self.run(Components::interleaved(shape, components, terms, sums));
    }

    /// The same, where each component has an array of terms and one of sums.
    ///
    /// # Panics
    ///
    /// As for [`sum`](Self::sum), and if the numbers of arrays differ.
    #[track_caller]
    pub fn sum_arrays<T: Real>(&self, terms: &[&[T]], sums: &mut [&mut [T]]) {
        self.run(Components::arrays(self.plan.shape(), terms, sums));
    }

    #[track_caller]
    fn run(&self, components: Result<Components<'_>, String>) {
        match components {
            Ok(mut components) => (self.plan).sum(&mut components, Threads::of(self.parallel)),
            Err(reason) => panic!("{reason}"),
        }
    }
}

impl fmt::Debug for Assembly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.plan.shape();
        (f.debug_struct("Assembly"))
            .field("nodes", &shape.nodes)
            .field("terms", &shape.terms)
            .finish_non_exhaustive()
    }
}
