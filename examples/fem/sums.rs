//! The three places where the solver sums: correctly rounded, or with `--plain` as usual.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{Blocks, Reducer};
use reproblas::exact::{Multiply, Reduce};
use reproblas::{NdView, Sparse};

use crate::Result;
use crate::assembly::System;

pub struct Summing<'a> {
    pub world: &'a SimpleCommunicator,
    pub reducer: Reducer<'a>,
    /// Which rank owns each unknown.
    pub owners: Blocks,
    pub plain: bool,
    pub parallel: bool,
}

impl Summing<'_> {
    /// For each node that this rank owns, the sum of every rank's rows of terms for it.
    pub fn scatter(&self, nodes: &[usize], terms: &[f64], width: usize) -> Result<Vec<f64>> {
        if !self.plain {
            let rows = NdView::row_major(terms, &[nodes.len(), width]);
            return Ok(Reduce::of(&rows)
                .scatter(nodes, &self.owners, &self.reducer)
                .sum()?);
        }
        let mut mine = vec![0.0; self.owners.items() * width];
        for (node, row) in nodes.iter().zip(terms.chunks(width)) {
            (mine[node * width..].iter_mut().zip(row)).for_each(|(sum, term)| *sum += term);
        }
        let (mut all, own) = (mine.clone(), self.owners.range(self.world.rank() as usize)?);
        self.world
            .all_reduce_into(&mine, &mut all, SystemOperation::sum());
        Ok(all[own.start * width..own.end * width].to_vec())
    }

    /// y = A x for this rank's rows, given all of x. `a` is a view of the system's matrix.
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
