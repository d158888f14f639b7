//! A sparse matrix from a file, split over the ranks by blocks of rows.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use mpi::Count;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::Blocks;
use sprs::CsMat;

use crate::solver::Problem;
use crate::{Result, matrix_market};

pub struct Rows<'a> {
    world: &'a SimpleCommunicator,
    rows: Range<usize>,
    /// This rank's rows, each in the order of its global columns.
    matrix: CsMat<f64>,
    counts: Vec<Count>,
    starts: Vec<Count>,
    whole_x: Vec<f64>,
}

impl<'a> Rows<'a> {
    /// Rank 0 reads the file, and all ranks learn the outcome.
    pub fn read(world: &'a SimpleCommunicator, file: &Path) -> Result<Self> {
        let (mut error, mut parts) = Default::default();
        if world.rank() == 0 {
            match matrix_market::read(file) {
                Ok(matrix) => parts = matrix.into_raw_storage(),
                Err(cause) => error = format!("{}: {cause}", file.display()),
            }
        }
        let error = String::from_utf8(broadcast(world, String::into_bytes(error)))?;
        if !error.is_empty() {
            return Err(error.into());
        }
        let (offsets, columns, values) = parts;
        let offsets = broadcast(world, offsets);
        let n = offsets.len() - 1;
        let whole = CsMat::new(
            (n, n),
            offsets,
            broadcast(world, columns),
            broadcast(world, values),
        );

        let blocks = Blocks::new(n, world.size() as usize)?;
        let rows = blocks.range(world.rank() as usize)?;
        Ok(Self {
            world,
            matrix: whole.slice_outer(rows.clone()).to_owned(),
            rows,
            counts: blocks.counts()?,
            starts: blocks.displacements()?,
            whole_x: vec![0.0; n],
        })
    }
}

/// Rank 0's `values`.
fn broadcast<T: Equivalence + Default + Clone>(
    world: &SimpleCommunicator,
    mut values: Vec<T>,
) -> Vec<T> {
    let (root, mut len) = (world.process_at_rank(0), values.len());
    root.broadcast_into(&mut len);
    values.resize(len, T::default());
    // Open MPI takes the address of an empty `Vec<u8>` for `MPI_IN_PLACE`, and aborts.
    if len > 0 {
        root.broadcast_into(&mut values);
    }
    values
}

impl Problem for Rows<'_> {
    fn indices(&self) -> Vec<usize> {
        self.rows.clone().collect()
    }

    fn solution(&self) -> Vec<f64> {
        vec![1.0; self.rows.len()]
    }

    fn diagonal(&self) -> Vec<f64> {
        let rows = self.matrix.outer_iterator().zip(self.rows.clone());
        rows.map(|(row, i)| row[i]).collect()
    }

    fn apply(&mut self, x: &[f64], y: &mut [f64]) -> Result<()> {
        let mut whole_x = PartitionMut::new(&mut self.whole_x, &self.counts[..], &self.starts[..]);
        self.world.all_gather_varcount_into(x, &mut whole_x);
        // A plain sum will do: a row is never split, and its terms always come in one order.
        for (y, row) in y.iter_mut().zip(self.matrix.outer_iterator()) {
            *y = row.iter().map(|(j, a)| a * self.whole_x[j]).sum();
        }
        Ok(())
    }
}

impl fmt::Display for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (n, ranks) = (self.whole_x.len(), self.world.size());
        write!(f, "sparse matrix, {n} unknowns on {ranks} ranks")
    }
}
