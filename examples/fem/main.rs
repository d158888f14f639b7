//! A finite-element solver whose solution has the same bits on any number of ranks and threads,
//! and under any numbering of its nodes and elements.
//!
//! ```text
//! cargo build --release --features mpi --example fem
//! mpirun -n 2 target/release/examples/fem --size 512 --numbering 7
//! ```
//!
//! `docs/solver.md` walks through it.

mod assembly;
mod mesh;
mod sums;

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::Sparse;
use reproblas::dist::{self, Assembly, Blocks, MemoryUse, Reducer, Timer};
use reproblas::exact::Reduce;

use assembly::System;
use mesh::Mesh;
use sums::Summing;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: fem [OPTIONS]

Assembles a Poisson problem on a triangle mesh, and solves it by conjugate gradients.

  --size N        the mesh has N x N unknowns, N at most 8192 [64]
  --numbering S   shuffle the nodes and the elements with the seed S; 0 doesn't [0]
  --iterations N  stop after this many, converged or not [100000]
  --parallel      use threads on each rank, as many as RAYON_NUM_THREADS says
  --plain         use plain sums and MPI_SUM";

fn main() {
    dist::run(|world| {
        let report = report(world)?;
        if world.rank() == 0 {
            println!("{report}");
        }
        Ok(())
    });
}

fn report(world: &SimpleCommunicator) -> Result<String> {
    let mut args = pico_args::Arguments::from_env();
    if args.contains(["-h", "--help"]) {
        return Ok(USAGE.into());
    }
    let (plain, parallel) = (args.contains("--plain"), args.contains("--parallel"));
    let size = args.opt_value_from_str("--size")?.unwrap_or(64);
    let numbering = args.opt_value_from_str("--numbering")?.unwrap_or(0);
    let most = args.opt_value_from_str("--iterations")?.unwrap_or(100_000);
    if let Some(unknown) = args.finish().first() {
        return Err(format!("unexpected argument {unknown:?}; see --help").into());
    } else if !(1..=8192).contains(&size) {
        return Err("--size must be from 1 to 8192".into());
    }

    let (side, rank, ranks) = (size + 2, world.rank() as usize, world.size() as usize);
    let mesh = Mesh::new(
        side,
        Blocks::new(side * side, ranks)?.range(rank)?,
        numbering,
    );
    let reducer = Reducer::new(world).parallel(parallel);
    let summing = Summing {
        world,
        reducer,
        plain,
        parallel,
    };

    let timer = Timer::start();
    let system = assembly::assemble(&mesh, &summing)?;
    let assembly = timer.all_reduce_elapsed(world)?.max;
    // With one term for each node, from its owner, an assembly is a halo exchange.
    let mut halo = Assembly::new(&mesh.ids, &Vec::from_iter(0..mesh.own), &reducer)?;
    let timer = Timer::start();
    let (x, iterations, residual) = solve(&system, (&mut halo, mesh.ids.len()), &summing, most)?;
    let solving = timer.all_reduce_elapsed(world)?.max;

    let errors =
        (x.iter().zip(&mesh.places)).map(|(x, &at)| x - assembly::solution(mesh.point(at)));
    let error = Reduce::of(&Vec::from_iter(errors)).over(&reducer).nrm2()? / size as f64;
    let lines = [
        format!(
            "problem {} unknowns, {} triangles, on {ranks} ranks",
            size * size,
            2 * (size + 1) * (size + 1)
        ),
        format!("iterations {iterations}"),
        format!("residual {residual:.3e}"),
        format!("error {error:.3e}"),
        format!("assembly {:.1} ms", 1e3 * assembly),
        format!(
            "per iteration {:.1} us",
            1e6 * solving / iterations.max(1) as f64
        ),
        MemoryUse::all_gather(world, "memory after the solve")?.to_string(),
        format!("digest {:016x}", Reduce::of(&x).over(&reducer).digest()?),
    ];
    Ok(lines.join("\n"))
}

/// Conjugate gradients. Gives this rank's part of x, the iterations, and the relative residual.
fn solve(
    system: &System,
    (halo, nodes): (&mut Assembly, usize),
    summing: &Summing,
    most: usize,
) -> Result<(Vec<f64>, usize, f64)> {
    let System {
        pointers,
        columns,
        values,
        b,
    } = system;
    let (n, mut with_ghosts) = (b.len(), vec![0.0; nodes]);
    let a = Sparse::csr(n, nodes, pointers, columns, values)?;
    let (mut x, mut ap, mut r, mut p) = (vec![0.0; n], vec![0.0; n], b.clone(), b.clone());
    let bb = summing.dot(b, b)?;
    let (mut rr, mut iterations) = (bb, 0);
    while rr > 1e-20 * bb && iterations < most {
        halo.sum(1, &p, &mut with_ghosts);
        summing.multiply(system, &a, &with_ghosts, &mut ap);
        let alpha = rr / summing.dot(&p, &ap)?;
        x.iter_mut().zip(&p).for_each(|(x, p)| *x += alpha * p);
        r.iter_mut().zip(&ap).for_each(|(r, ap)| *r -= alpha * ap);
        let old = std::mem::replace(&mut rr, summing.dot(&r, &r)?);
        let beta = rr / old;
        p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + beta * *p);
        iterations += 1;
    }
    Ok((x, iterations, (rr / bb).sqrt()))
}
