//! Rank 1 of a job whose rank 0 is the C program `capi/tests/mpi/c_rank.c`.
//!
//! The accumulators have the same layout in both languages, so plain collectives can join them.

use mpi::traits::*;
use reproblas::dist::{Merge, abort_on_panic};
use reproblas::{Binned, SumSquares};

fn main() {
    abort_on_panic();
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    assert_eq!((world.rank(), world.size()), (1, 2));

    let ours: Binned<f64, 4> = [-1e16, 0.5].iter().sum();
    let mut sum = Binned::<f64, 4>::ZERO;
    world.all_reduce_into(&ours, &mut sum, Merge);
    assert_eq!(sum.value(), 1.5);

    let unit = 2f64.powi(300);
    let (mut ours, mut squares) = (SumSquares::<f64>::ZERO, SumSquares::<f64>::ZERO);
    ours.add_square(4.0 * unit);
    world.all_reduce_into(&ours, &mut squares, Merge);
    assert_eq!(squares.norm(), 5.0 * unit);
}
