//! The solver's only sums over ranks, and all that `--plain` changes.

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::Binned;
use reproblas::dist::Reducer;

use crate::Result;

pub enum Dots<'a> {
    Reproducible(&'a Reducer<'a>),
    Plain(&'a SimpleCommunicator),
}

impl Dots<'_> {
    /// r·u and w·u over all ranks, in one message.
    pub fn fused(&self, r: &[f64], w: &[f64], u: &[f64]) -> Result<[f64; 2]> {
        match self {
            Self::Reproducible(reducer) => {
                let mut sums = [Binned::<f64>::ZERO; 2];
                sums[0].add_dot(r, u);
                sums[1].add_dot(w, u);
                reducer.all_reduce(&mut sums)?;
                Ok(sums.map(|sum| sum.value()))
            }
            Self::Plain(world) => {
                let (local, mut sums) = ([plain_dot(r, u), plain_dot(w, u)], [0.0; 2]);
                world.all_reduce_into(&local, &mut sums, SystemOperation::sum());
                Ok(sums)
            }
        }
    }
}

/// Sixteen independent sums, which the compiler keeps in vector registers.
fn plain_dot(x: &[f64], y: &[f64]) -> f64 {
    let ((xs, x_rest), (ys, y_rest)) = (x.as_chunks::<16>(), y.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (x, y) in xs.iter().zip(ys) {
        for lane in 0..16 {
            lanes[lane] += x[lane] * y[lane];
        }
    }
    let rest = x_rest.iter().zip(y_rest).map(|(x, y)| x * y);
    lanes.into_iter().chain(rest).sum()
}
