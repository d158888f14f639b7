//! Prints a plain sum beside a reproducible sum and dot product of the same data.
//!
//! ```text
//! demo threads 4 [FILE.npy]
//! mpirun -n 4 demo ranks 4 [FILE.npy]      (built with the feature `mpi`)
//! ```
//!
//! The file holds `float64` or `float32`, which is summed in double precision too.
//! `make demo` runs it at several counts, and compares the rows.

mod data;
#[cfg(feature = "mpi")]
mod ranks;

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use rayon::prelude::*;

type Outcome = Result<ExitCode, Box<dyn Error>>;

fn on_threads(threads: usize, file: Option<&Path>) -> Outcome {
    let x = data::load(file)?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global()?;

    let blocks = x.par_chunks(x.len().div_ceil(threads).max(1));
    let partial_sums: Vec<f64> = blocks.map(|block| block.iter().sum()).collect();
    let plain = partial_sums.iter().sum();

    let sum = reproblas::par::sum(&x);
    let dot = reproblas::par::dot(&x, &x);

    print_row("threads", threads, [plain, sum, dot]);
    Ok(ExitCode::SUCCESS)
}

fn print_row(workers: &str, count: usize, values: [f64; 3]) {
    let [plain, sum, dot] =
        values.map(|v| format!("{:<20} {:016x}", format!("{v:?}"), v.to_bits()));
    println!("{workers:<7} {count} | {plain} | {sum} | {dot}");
}

fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let word = |i: usize| args.get(i).and_then(|arg| arg.to_str());
    let count = word(1).and_then(|count| count.parse().ok());
    let file = args.get(2).map(Path::new);
    let outcome = match (word(0), count, args.len()) {
        (Some("threads"), Some(threads @ 1..), ..=3) => on_threads(threads, file),
        #[cfg(feature = "mpi")]
        (Some("ranks"), Some(ranks), ..=3) => Ok(reproblas::dist::run(|world| {
            ranks::on_ranks(world, ranks, file)
        })),
        _ => Err(
            "usage: demo threads COUNT [FILE.npy], or with MPI: demo ranks COUNT [FILE.npy]".into(),
        ),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("demo: {error}");
        ExitCode::FAILURE
    })
}
