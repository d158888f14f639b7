//! The 5-point Laplacian on a square with zero boundary values, split over a grid of ranks.

use std::fmt;
use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use reproblas::dist::{Grid, Halo, balanced_dims_for};

use crate::Result;
use crate::solver::Problem;

pub struct Poisson {
    size: usize,
    extents: Vec<usize>,
    rows: Range<usize>,
    columns: Range<usize>,
    halo: Halo<f64>,
    /// This rank's block and its ghost cells. Those at an open edge stay zero: the boundary values.
    field: Vec<f64>,
}

impl Poisson {
    pub fn new(world: &SimpleCommunicator, size: usize) -> Result<Self> {
        let extents = balanced_dims_for(world, &[None; 2])?;
        let grid = Grid::new(world, &extents, &[false; 2])?.expect("no rank is spare");
        let (rows, columns) = (grid.block(0, size)?, grid.block(1, size)?);
        let halo = Halo::new(&grid, &[rows.len(), columns.len()], 1)?;
        let field = vec![0.0; halo.shape().iter().product()];
        Ok(Self {
            size,
            extents,
            rows,
            columns,
            halo,
            field,
        })
    }

    /// The global row and column of each of this rank's cells.
    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        let row = |i| self.columns.clone().map(move |j| (i, j));
        self.rows.clone().flat_map(row)
    }
}

impl Problem for Poisson {
    fn indices(&self) -> Vec<usize> {
        self.cells().map(|(i, j)| i * self.size + j).collect()
    }

    fn solution(&self) -> Vec<f64> {
        // From the global index. Adding steps to the block's origin would round differently.
        let position = |index: usize| (index + 1) as f64 / (self.size + 1) as f64;
        let bump = |s: f64, t: f64| s * (1.0 - s) * t * (1.0 - t) * (s + 3.0 * t);
        self.cells()
            .map(|(i, j)| bump(position(i), position(j)))
            .collect()
    }

    fn diagonal(&self) -> Vec<f64> {
        vec![4.0; self.rows.len() * self.columns.len()]
    }

    fn apply(&mut self, x: &[f64], y: &mut [f64]) -> Result<()> {
        let (height, width) = (self.rows.len(), self.columns.len());
        let at = |i: usize, j: usize| i * (width + 2) + j;
        for i in 0..height {
            self.field[at(i + 1, 1)..][..width].copy_from_slice(&x[i * width..][..width]);
        }
        self.halo.exchange(&mut self.field)?;

        // One expression for every cell, whether its neighbours are ghosts or not.
        let line = |i, j| &self.field[at(i, j)..][..width];
        for i in 0..height {
            let (above, below) = (line(i, 1), line(i + 2, 1));
            let (left, centre, right) = (line(i + 1, 0), line(i + 1, 1), line(i + 1, 2));
            let y = &mut y[i * width..][..width];
            for j in 0..width {
                y[j] = 4.0 * centre[j] - ((above[j] + below[j]) + (left[j] + right[j]));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Poisson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (n, p, q) = (self.size, self.extents[0], self.extents[1]);
        write!(f, "Poisson, {n} x {n} unknowns on {p} x {q} ranks")
    }
}
