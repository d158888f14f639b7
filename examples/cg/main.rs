//! A conjugate gradient solver whose iterates have the same bits on any number of ranks.
//!
//! ```text
//! cargo build --release --features mpi --example cg
//! mpirun -n 2 target/release/examples/cg --size 512
//! ```
//!
//! Only its dot products come from the library. So `poisson` has one expression for every cell, and
//! `rows` keeps each row in the order of its global columns. It uses the recurrences of Chronopoulos
//! and Gear, in which an iteration's two dot products are ready together and travel in one message.
//!
//! It prints the iterations, the residual ‖b − Ax‖/‖b‖, the error against the known solution, time
//! and memory over the ranks, and a digest: the FNV-1a hash of the solution's bytes in global order.
//! A bad file, a breakdown or a failure to converge ends all ranks, with one message.
//!
//! A file is in Matrix Market's `coordinate` form, `real` or `integer`, and a `symmetric` one lists
//! one triangle. Each rank receives the whole matrix once, and gathers the whole vector in every
//! iteration, so files suit matrices that fit one machine.

mod digest;
mod dots;
mod matrix_market;
mod options;
mod poisson;
mod rows;
mod solver;

use std::process::ExitCode;

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{self, MemoryUse, Reducer, Timer};

use dots::Dots;
use options::Options;
use poisson::Poisson;
use rows::Rows;
use solver::Problem;

/// Every error here arises on all ranks together, so one of them can report it.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    dist::run(|world| {
        let outcome = report(world);
        match (&outcome, world.rank()) {
            (Ok(report), 0) => println!("{report}"),
            (Err(error), 0) => eprintln!("cg: {error}"),
            _ => {}
        }
        Ok(outcome.map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS))
    })
}

fn report(world: &SimpleCommunicator) -> Result<String> {
    let Some(options) = Options::from_env()? else {
        return Ok(options::USAGE.into());
    };
    match &options.file {
        Some(file) => solve_and_report(world, Rows::read(world, file)?, &options),
        None => solve_and_report(world, Poisson::new(world, options.size)?, &options),
    }
}

fn solve_and_report(
    world: &SimpleCommunicator,
    mut a: impl Problem,
    options: &Options,
) -> Result<String> {
    let reducer = Reducer::new(world);
    let dots = if options.plain {
        Dots::Plain(world)
    } else {
        Dots::Reproducible(&reducer)
    };
    let solution = a.solution();
    let mut b = vec![0.0; solution.len()];
    a.apply(&solution, &mut b)?;

    let timer = Timer::start();
    let progress = |iteration, residual| {
        if world.rank() == 0 {
            eprintln!("iteration {iteration}: residual {residual:.3e}");
        }
    };
    let (x, iterations) = solver::solve(&mut a, &b, &dots, options, progress)?;
    let time = timer.all_reduce_elapsed(world)?;
    let memory = MemoryUse::all_gather(world, "memory after the solve")?;

    let relative_distance = |u: &[f64], v: &[f64]| -> Result<f64> {
        let difference: Vec<f64> = u.iter().zip(v).map(|(u, v)| u - v).collect();
        Ok(reducer.nrm2(&difference)? / reducer.nrm2(v)?)
    };
    let mut ax = vec![0.0; b.len()];
    a.apply(&x, &mut ax)?;
    let lines = [
        format!("problem {a}"),
        format!("iterations {iterations}"),
        format!("residual {:.3e}", relative_distance(&ax, &b)?),
        format!("error {:.3e}", relative_distance(&x, &solution)?),
        format!("time {time:.4}"),
        format!("per iteration {:.1} us", 1e6 * time.max / iterations as f64),
        memory.to_string(),
        format!("digest {:016x}", digest::digest(world, &a.indices(), &x)),
    ];
    Ok(lines.join("\n"))
}
