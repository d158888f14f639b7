//! The Gram matrix AᵀA of a matrix whose rows are spread over MPI ranks.
//!
//! Each rank adds the products of its own rows to a matrix of accumulators, and one reduction
//! merges those. The result has the bits of the serial `gemm`, on any number of ranks:
//!
//! ```text
//! cargo build --release --features mpi --example gram
//! mpirun -n 3 target/release/examples/gram
//! ```

use std::error::Error;
use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use reproblas::dist::{self, Blocks, Reducer};
use reproblas::{AsMatrix, Binned, add_gemm, gemm};

const ROWS: usize = 10_000;
const COLS: usize = 4;

/// Some rows of A, which has Aᵢⱼ = (−1)^(i·j) / (1 + i + j).
fn rows_of_a(rows: Range<usize>) -> Vec<[f64; COLS]> {
    let element = |i: usize, j: usize| [1.0, -1.0][i * j % 2] / (1 + i + j) as f64;
    rows.map(|i| std::array::from_fn(|j| element(i, j)))
        .collect()
}

fn main() {
    dist::run(print_gram);
}

fn print_gram(world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    let own = Blocks::new(ROWS, world.size() as usize)?.range(world.rank() as usize)?;
    let a = rows_of_a(own);

    let mut sums = [[Binned::<f64>::ZERO; COLS]; COLS];
    add_gemm(1.0, &a.as_matrix().t(), &a, &mut sums);
    Reducer::new(world).all_reduce(sums.as_flattened_mut())?;
    let gram = sums.map(|row| row.map(|sum| sum.value()));

    if world.rank() == 0 {
        let (a, mut serial) = (rows_of_a(0..ROWS), [[0.0; COLS]; COLS]);
        gemm(1.0, &a.as_matrix().t(), &a, 0.0, &mut serial);
        // A float prints with as many digits as tell it from every other.
        println!("on {} ranks:", world.size());
        gram.iter().for_each(|row| println!("{row:?}"));
        println!("serial:");
        serial.iter().for_each(|row| println!("{row:?}"));
    }
    Ok(())
}
