//! What messages cost on this machine, and what a reproducible reduction adds.
//!
//! ```text
//! cargo build --release --features mpi --example pingpong
//! mpirun -n 2 target/release/examples/pingpong
//! ```

use std::error::Error;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{self, Reducer, Timer};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 3;
/// A timing repeats its work for at least this many seconds.
const LONG_ENOUGH: f64 = 0.01;

fn main() {
    dist::run(print_tables);
}

fn print_tables(world: &SimpleCommunicator) -> Result<()> {
    if world.size() < 2 {
        return Err("pingpong needs at least 2 ranks; start it with mpirun -n 2".into());
    }
    let show = |line: String| {
        if world.rank() == 0 {
            println!("{line}");
        }
    };

    show("Between ranks 0 and 1, one way".into());
    show(format!(
        "{:>10} {:>14} {:>18}",
        "bytes", "latency (us)", "bandwidth (MB/s)"
    ));
    for bytes in [8, 256, 8 << 10, 256 << 10, 4 << 20] {
        let micros = one_way(world, bytes)?;
        show(format!(
            "{bytes:>10} {micros:>14.3} {:>18.3}",
            bytes as f64 / micros
        ));
    }

    show(format!(
        "\nElement-wise allreduce on {} ranks",
        world.size()
    ));
    show(format!(
        "{:>10} {:>14} {:>18} {:>8}",
        "doubles", "MPI_SUM (us)", "reproducible (us)", "ratio"
    ));
    for len in [1, 16, 1 << 10, 64 << 10] {
        let (plain, ours) = all_reduces(world, len)?;
        show(format!(
            "{len:>10} {plain:>14.3} {ours:>18.3} {:>8.2}",
            ours / plain
        ));
    }
    Ok(())
}

/// Microseconds for half a round trip.
fn one_way(world: &SimpleCommunicator, bytes: usize) -> Result<f64> {
    let (rank, mut ball) = (world.rank(), vec![1_u8; bytes]);
    let other = world.process_at_rank(i32::from(rank == 0));
    let mut round_trip = || {
        for sender in [0, 1] {
            if rank == sender {
                other.send(&ball);
            } else if rank < 2 {
                other.receive_into(&mut ball);
            }
        }
        Ok(())
    };
    let mut best = f64::INFINITY;
    for _ in 0..ROUNDS {
        best = best.min(micros(world, &mut round_trip)?);
    }
    Ok(best / 2.0)
}

/// Microseconds for a plain and for a reproducible sum, timed in turn.
fn all_reduces(world: &SimpleCommunicator, len: usize) -> Result<(f64, f64)> {
    let reducer = Reducer::new(world);
    let terms: Vec<f64> = (0..len)
        .map(|i| (i as f64 + f64::from(world.rank()) + 0.5).sin())
        .collect();
    let mut sums = terms.clone();
    let (mut plain, mut ours) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        plain = plain.min(micros(world, || {
            world.all_reduce_into(&terms, &mut sums, SystemOperation::sum());
            Ok(())
        })?);
        ours = ours.min(micros(world, || {
            sums.copy_from_slice(&terms);
            Ok(reducer.all_sum(&mut sums)?)
        })?);
    }
    Ok((plain, ours))
}

/// Microseconds for one call of `work` on the slowest rank. All ranks see that time, so they agree
/// on when to stop.
fn micros(world: &SimpleCommunicator, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut repeats = 1_u32;
    loop {
        world.barrier();
        let timer = Timer::start();
        (0..repeats).try_for_each(|_| work())?;
        let seconds = timer.all_reduce_elapsed(world)?.max;
        if seconds >= LONG_ENOUGH {
            return Ok(1e6 * seconds / f64::from(repeats));
        }
        repeats *= 2;
    }
}
