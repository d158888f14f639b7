//! The cost of reproducibility across ranks, as ratios to `MPI_SUM`. Run it by `make bench-mpi`.
//! With the argument `exact` it runs only the correctly rounded rows, and with `gram` only AᵀA.
//!
//! The two sides of a row take turns, and each reports its median round on the slowest rank.

use std::env;
use std::ffi::c_int;
use std::hint::black_box;
use std::time::Instant;

use mpi::collective::{SystemOperation, reduce_local_into};
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{Merge, Reducer, abort_on_panic};
use reproblas::exact::{Multiply, Reduce, Sums};
use reproblas::{Binned, Matrix, MatrixMut, NdView, SumSquares};

const ROUNDS: usize = 101;
/// A slow row stops after so many seconds of timing, if it has had three rounds.
const ROW_TIME: f64 = 3.0;

/// Uniform in (-1, 1).
fn uniform(len: usize, seed: i32) -> Vec<f64> {
    let mut state = 0x2545_f491_4f6c_dd1d ^ u64::from(seed.cast_unsigned());
    let next = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state.cast_signed() >> 11) as f64 / (1u64 << 52) as f64
    };
    (0..len).map(next).collect()
}

fn accumulators(len: usize, seed: i32) -> Vec<Binned<f64>> {
    uniform(4 * len, seed)
        .chunks(4)
        .map(|terms| terms.iter().sum())
        .collect()
}

/// One side of a row. A round makes `calls` calls, each on a fresh copy of `input`.
fn side<T: Clone>(
    calls: usize,
    input: &[T],
    mut call: impl FnMut(&mut [T]),
) -> impl FnMut(&SimpleCommunicator) -> f64 {
    let mut copies = vec![input.to_vec(); calls];
    move |world| {
        copies
            .iter_mut()
            .for_each(|copy| copy.clone_from_slice(input));
        world.barrier();
        let start = Instant::now();
        copies.iter_mut().for_each(|copy| call(black_box(copy)));
        let (mine, mut slowest) = (start.elapsed().as_secs_f64() / calls as f64, 0.0);
        world.all_reduce_into(&mine, &mut slowest, SystemOperation::max());
        slowest
    }
}

fn row(
    world: &SimpleCommunicator,
    name: &str,
    target: Option<f64>,
    mut ours: impl FnMut(&SimpleCommunicator) -> f64,
    mut peer: impl FnMut(&SimpleCommunicator) -> f64,
) {
    // Every rank gets the same times, so all stop together.
    let mut rounds = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        if round >= 3 && rounds.iter().flatten().sum::<f64>() > ROW_TIME {
            break;
        }
        rounds[0].push(ours(world));
        rounds[1].push(peer(world));
    }
    let [ours, peer] = rounds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        1e6 * seconds[seconds.len() / 2]
    });
    let ratio = ours / peer;
    let verdict = target.map_or(String::new(), |most| {
        format!("{most}: {}", if ratio <= most { "met" } else { "MISSED" })
    });
    if world.rank() == 0 {
        println!("| {name:<38} | {ours:9.2} | {peer:9.2} | {ratio:5.2} | {verdict:<12} |");
    }
}

fn heading(world: &SimpleCommunicator, peer: &str) {
    if world.rank() == 0 {
        println!("\n| {peer:<38} |  ours, µs |  peer, µs | ratio | at most      |");
        println!(
            "|{:-<40}|{:->11}|{:->11}|{:->7}|{:-<14}|",
            "", ":", ":", ":", ""
        );
    }
}

/// `MPI_Allreduce` with `MPI_SUM`.
fn plain_sum(world: &SimpleCommunicator, len: usize) -> impl FnMut(&mut [f64]) {
    let mut total = vec![0.0; len];
    move |x| world.all_reduce_into(x, &mut total, SystemOperation::sum())
}

fn small_messages(world: &SimpleCommunicator) {
    let reducer = Reducer::new(world);
    for (len, target) in [(16, Some(1.3)), (4096, None)] {
        let (x, y) = (uniform(len, world.rank()), uniform(len, !world.rank()));
        let calls = if len == 16 { 500 } else { 4 };
        let ours = side(calls, &x, |x| _ = black_box(reducer.dot(x, &y).unwrap()));
        let mut sum = plain_sum(world, 1);
        let plain = side(calls, &x, |x| {
            sum(&mut [x.iter().zip(&y).map(|(x, y)| x * y).sum()])
        });
        row(
            world,
            &format!("checked dot, {len} a rank"),
            target,
            ours,
            plain,
        );
    }

    let (x, dots) = (uniform(3, world.rank()), accumulators(2, world.rank()));
    let mut norm = SumSquares::<f64>::ZERO;
    norm.add_squares(&x);
    let batch = [(dots[0], dots[1], norm)];
    let ours = side(500, &batch, |batch| {
        reducer.all_reduce(&mut batch[0]).unwrap()
    });
    row(
        world,
        "all_reduce, two dots and a norm",
        None,
        ours,
        side(500, &x, plain_sum(world, 3)),
    );
    let ours = side(500, &batch, |batch| {
        reducer.overlap(&mut batch[0], || ()).unwrap()
    });
    row(
        world,
        "overlap, two dots and a norm",
        Some(2.5),
        ours,
        side(500, &x, plain_sum(world, 3)),
    );
}

fn arrays(world: &SimpleCommunicator) {
    let reducer = Reducer::new(world);
    for len in [4, 32, 100, 1000, 10_000, 100_000, 1_000_000] {
        let (x, calls) = (uniform(len, world.rank()), 2000usize.div_ceil(len));
        let ours = side(calls, &x, |x| reducer.all_sum(x).unwrap());
        let target = match len {
            32 | 100 => Some(2.5),
            100_000 => Some(3.0),
            _ => None,
        };
        row(
            world,
            &format!("all_sum, {len}"),
            target,
            ours,
            side(calls, &x, plain_sum(world, len)),
        );
    }
    for len in [100, 100_000] {
        let (x, calls) = (uniform(len, world.rank()), 2000usize.div_ceil(len));
        let batch = accumulators(len, world.rank());
        let ours = side(calls, &batch, |batch| reducer.all_reduce(batch).unwrap());
        let name = format!("all_reduce, {len} accumulators");
        row(
            world,
            &name,
            None,
            ours,
            side(calls, &x, plain_sum(world, len)),
        );
    }
}

fn correctly_rounded(world: &SimpleCommunicator) {
    let reducer = Reducer::new(world);
    let (x, y) = (uniform(16, world.rank()), uniform(16, !world.rank()));
    let ours = side(500, &x, |x| {
        _ = black_box(Reduce::of(x).over(&reducer).dot(&y).unwrap())
    });
    let mut sum = plain_sum(world, 1);
    let plain = side(500, &x, |x| {
        sum(&mut [x.iter().zip(&y).map(|(x, y)| x * y).sum()])
    });
    row(world, "exact dot, 16 a rank", Some(2.0), ours, plain);

    for (fields, len, target) in [
        (40, 16, None),
        (40, 100, Some(3.0)),
        (40, 1024, Some(3.0)),
        (10_000, 1, None),
    ] {
        // Thirds have all their bits, as computed values do.
        let x = Vec::from_iter(uniform(fields * len, world.rank()).iter().map(|x| x / 3.0));
        let calls = 20_000usize.div_ceil(x.len());
        let ours = side(calls, &x, |x| {
            let x = NdView::row_major(x, &[fields, len]);
            black_box(Reduce::of(&x).axes(&[1]).over(&reducer).sum().unwrap());
        });
        let (mut sum, mut sums) = (plain_sum(world, fields), vec![0.0; fields]);
        let plain = side(calls, &x, |x| {
            (sums.iter_mut().zip(x.chunks(len))).for_each(|(sum, x)| *sum = x.iter().sum());
            sum(&mut sums);
        });
        row(
            world,
            &format!("exact sums, {fields} fields of {len}"),
            target,
            ours,
            plain,
        );
    }

    let (x, mut sums) = (uniform(10_000, world.rank()), [Sums::zeros(&[10_000])]);
    sums[0].add_terms(&Reduce::of(&x).axes(&[]));
    let ours = side(1, &sums, |sums| reducer.all_reduce(sums).unwrap());
    row(
        world,
        "all_reduce, Sums of 10000",
        None,
        ours,
        side(1, &x, plain_sum(world, x.len())),
    );
}

/// AᵀA, where each rank has some rows of a tall A.
fn gram(world: &SimpleCommunicator) {
    const ROWS: usize = 100_000;
    const COLS: usize = 32;

    let reducer = Reducer::new(world);
    let a = Vec::from_iter(uniform(ROWS * COLS, world.rank()).iter().map(|x| x / 3.0));
    let (a, output) = (Matrix::row_major(&a, ROWS, COLS), [0.0; COLS * COLS]);
    let ours = side(1, &output, |c| {
        let c = &mut MatrixMut::row_major(c, COLS, COLS);
        Multiply::new().over(&reducer).gemm(&a.t(), &a, c).unwrap();
    });
    let local = side(1, &output, |c| {
        Multiply::new().gemm(&a.t(), &a, &mut MatrixMut::row_major(c, COLS, COLS));
    });
    heading(world, "Against the rank's own product");
    let name = format!("exact AᵀA, {ROWS}×{COLS} a rank");
    row(world, &name, Some(1.3), ours, local);
}

/// The operation alone, beside the routine behind C ReproBLAS's.
#[expect(unsafe_code)]
fn merges(world: &SimpleCommunicator) {
    type AddV =
        unsafe extern "C" fn(c_int, c_int, *const Binned<f64>, c_int, *mut Binned<f64>, c_int);
    const LEN: usize = 1000;

    let Some(path) = env::var_os("REPROBLAS_C_LIB") else {
        if world.rank() == 0 {
            println!("\nREPROBLAS_C_LIB is not set, so the row against C ReproBLAS is left out.");
        }
        return;
    };
    // SAFETY: the variable names C ReproBLAS, where the function has this signature.
    let library = unsafe { libloading::Library::new(path) }.expect("can't load REPROBLAS_C_LIB");
    // SAFETY: as above.
    let add = unsafe { library.get::<AddV>(b"binned_dbdbaddv") }.unwrap();

    let (from, into) = (accumulators(LEN, 1), accumulators(LEN, 2));
    // SAFETY: each array has `LEN` accumulators of fold 3, laid out as in C.
    let in_c =
        |into: &mut [_]| unsafe { add(3, LEN as c_int, from.as_ptr(), 1, into.as_mut_ptr(), 1) };
    let ours = side(4, &into, |into| reduce_local_into(&from, into, Merge));
    heading(world, "Against C's binned_dbdbaddv");
    row(
        world,
        "Merge, 1000 accumulators",
        Some(0.25),
        ours,
        side(4, &into, in_c),
    );
}

fn main() {
    let universe = mpi::initialize().unwrap();
    abort_on_panic();
    let world = universe.world();
    if world.size() == 1 {
        return println!("The MPI benchmark needs two or more ranks: run `make bench-mpi`.");
    }
    if world.rank() == 0 {
        let library = mpi::environment::library_version().unwrap();
        let library = library
            .split([',', '\n'])
            .next()
            .unwrap()
            .replace('\t', " ");
        println!(
            "\n{library}, {} ranks, {}, f64, fold 3",
            world.size(),
            reproblas::simd_level()
        );
    }
    gram(&world);
    if env::args().any(|filter| filter == "gram") {
        return;
    }
    heading(&world, "Against MPI_SUM on as many doubles");
    correctly_rounded(&world);
    if env::args().any(|filter| filter == "exact") {
        return;
    }
    small_messages(&world);
    arrays(&world);
    merges(&world);
}
