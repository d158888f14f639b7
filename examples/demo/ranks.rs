//! The same row, with the data split over MPI ranks.

use std::path::Path;
use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::traits::*;
use reproblas::dist::{Blocks, Reducer};

use crate::{Outcome, data, print_row};

pub fn on_ranks(world: &impl Communicator, ranks: usize, file: Option<&Path>) -> Outcome {
    let (rank, size) = (world.rank(), world.size());
    if size as usize != ranks {
        return Err(
            format!("this job has {size} of {ranks} ranks: is mpirun from another MPI?").into(),
        );
    }
    let Some(all) = load_everywhere(world, file) else {
        return Ok(ExitCode::FAILURE);
    };
    let x = &all[Blocks::new(all.len(), ranks)?.range(rank as usize)?];

    let mut plain = 0.0;
    world.all_reduce_into(&x.iter().sum::<f64>(), &mut plain, SystemOperation::sum());

    let reducer = Reducer::new(world);
    let sum = reducer.sum(x)?;
    let dot = reducer.dot(x, x)?;

    if rank == 0 {
        print_row("ranks", ranks, [plain, sum, dot]);
    }
    Ok(ExitCode::SUCCESS)
}

/// If any rank can't load the data, the lowest of them says why, and no rank goes on.
fn load_everywhere(world: &impl Communicator, file: Option<&Path>) -> Option<Vec<f64>> {
    let loaded = data::load(file);
    let failed = if loaded.is_err() {
        world.rank()
    } else {
        world.size()
    };
    let mut lowest = failed;
    world.all_reduce_into(&failed, &mut lowest, SystemOperation::min());
    let loaded = loaded.inspect_err(|error| {
        if lowest == world.rank() {
            eprintln!("demo: {error}");
        }
    });
    loaded.ok().filter(|_| lowest == world.size())
}
