//! The three places where the solver sums: correctly rounded, or with `--plain` as usual.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::Sparse;
use reproblas::dist::{Assembly, Reducer};
use reproblas::exact::{Multiply, Reduce};

use crate::Result;
use crate::assembly::System;

pub struct Summing<'a> {
    pub world: &'a SimpleCommunicator,
    pub reducer: Reducer<'a>,
    pub plain: bool,
    pub parallel: bool,
}

impl Summing<'_> {
    /// For each node that this rank holds, the sum of every rank's rows of terms for it.
    pub fn assemble(
        &self,
        ids: &[u64],
        targets: &[u32],
        width: usize,
        terms: &[f64],
    ) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; ids.len() * width];
        if !self.plain {
            Assembly::new(ids, targets, &self.reducer)?.sum(width, terms, &mut sums);
            return Ok(sums);
        }
        let mut mine = sums.clone();
        for (&node, row) in targets.iter().zip(terms.chunks(width)) {
            let sums = mine[node as usize * width..].iter_mut();
            sums.zip(row).for_each(|(sum, term)| *sum += term);
        }
        // The plan only carries these to the neighbours. They have been rounded, so it is too late.
        let each = Vec::from_iter(0..ids.len());
        Assembly::new(ids, &each, &self.reducer)?.sum(width, &mine, &mut sums);
        Ok(sums)
    }

    /// y = A x for this rank's rows, given x at its own nodes and its ghosts. `a` is a view of the system's matrix.
    pub fn multiply(&self, system: &System, a: &Sparse<f64>, x: &[f64], y: &mut [f64]) {
        if !self.plain {
            return Multiply::new().parallel(self.parallel).gemv(a, x, y);
        }
        for (y, ends) in y.iter_mut().zip(system.pointers.windows(2)) {
            let row = ends[0] as usize..ends[1] as usize;
            let entries = system.values[row.clone()].iter().zip(&system.columns[row]);
            *y = entries.map(|(a, &j)| a * x[j as usize]).sum();
        }
    }

    pub fn dot(&self, x: &[f64], y: &[f64]) -> Result<f64> {
        if !self.plain {
            return Ok(Reduce::of(x).over(&self.reducer).dot(y)?);
        }
        // Eight sums side by side let the compiler use vectors.
        let mut sums = [0.0; 8];
        let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<8>(), y.as_chunks::<8>());
        for (x, y) in x.iter().zip(y) {
            sums = std::array::from_fn(|i| sums[i] + x[i] * y[i]);
        }
        let rest = x_rest.iter().zip(y_rest).map(|(x, y)| x * y);
        let (mine, mut all) = (rest.chain(sums).sum::<f64>(), 0.0);
        self.world
            .all_reduce_into(&mine, &mut all, SystemOperation::sum());
        Ok(all)
    }
}
