//! Many ranks, many calls and many threads. `make test-scale-mpi` runs these.

use std::ffi::c_int;
use std::time::Duration;
use std::{fs, thread};

use mpi::Threading;
use mpi::traits::*;
use reproblas::dist::{Blocks, Reducer};
use reproblas::{Binned, Complex, SumSquares};

use crate::launch::{by_mpi, on_failing_ranks, on_ranks, on_ranks_with};
use crate::samples::{Number, Sample, own, rank_and_size, six_types};
use crate::{all_sum, collectives::arrays, handles};

/// Checks that 100,000 calls, after a warm-up, leak under 8 bytes each.
pub fn assert_flat_memory(mut call: impl FnMut()) {
    let resident_kib = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"));
        line.unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse::<i64>()
            .unwrap()
    };
    (0..5_000).for_each(|_| call());
    let before = resident_kib();
    (0..100_000).for_each(|_| call());
    let growth = resident_kib() - before;
    println!("memory grew by {growth} KiB");
    assert!(growth < 780);
}

#[test]
#[ignore = "slow: make test-scale-mpi"]
fn thirty_two_ranks() {
    on_ranks(&[32], |world| {
        let x: Vec<f64> = (0..100_003).map(|i| f64::sample(0, i)).collect();
        let dot = Reducer::new(world).dot(own(&x, world), own(&x, world));
        assert_eq!(dot.map(f64::to_bits), Ok(reproblas::dot(&x, &x).to_bits()));
        all_sum::check::<f64, 3>(world, &[3, 100, 10_001]);
        if by_mpi(true, false) {
            six_types!(arrays(world, &[1, 45]), 3, 3);
        } else {
            arrays::<SumSquares<f64>>(world, &[45]);
        }
    });
}

#[test]
#[ignore = "slow: make test-scale-mpi"]
fn memory_is_flat_over_100_000_of_each_reduction() {
    let jobs = on_ranks_with(Threading::Single, &[2], |universe| {
        let world = universe.world();
        let (reducer, rank) = (Reducer::new(&world), rank_and_size(&world).0);
        let mine = Binned::<f64>::array(rank..rank + 1, 8);
        let blocks = Blocks::new(8, 2).unwrap();
        assert_flat_memory(|| {
            assert_eq!(reducer.dot(&[1.0], &[2.0]), Ok(4.0));
            reducer
                .all_reduce(&mut (mine.clone(), SumSquares::<f32>::ZERO))
                .unwrap();
            reducer.scan(&mut mine.clone()).unwrap();
            reducer.reduce_scatter(&mut mine.clone(), &blocks).unwrap();
            reducer.overlap(&mut mine.clone(), || ()).unwrap();
            reducer.all_sum(&mut [1.0; 100]).unwrap();
            reducer.dot(&[1.0], &[1.0][rank..]).unwrap_err();
        });
    });
    jobs.iter()
        .for_each(|job| assert!(!job.stderr.contains("leaked"), "{job}"));
}

#[test]
#[ignore = "slow: make test-scale-mpi"]
fn threads_reduce_at_once_on_their_own_communicators() {
    on_ranks_with(Threading::Multiple, by_mpi(&[2, 3], &[2]), |universe| {
        handles::reduce_on_threads(&universe.world(), 4, by_mpi(200, 20));
    });
}

#[test]
#[ignore = "slow: make test-scale-mpi"]
fn a_rank_killed_in_mid_reduction_ends_the_job() {
    unsafe extern "C" {
        safe fn raise(signal: c_int) -> c_int;
    }
    const SIGKILL: c_int = 9;

    let job = on_failing_ranks(3, "rank 1 is being killed", |world| {
        let mut batch = vec![Binned::<f64>::ZERO; 100_000];
        let reducer = Reducer::new(world);
        reducer.all_reduce(&mut batch).unwrap();
        if world.rank() == 1 {
            eprintln!("rank 1 is being killed");
            thread::spawn(|| {
                thread::sleep(Duration::from_millis(300));
                raise(SIGKILL);
            });
        }
        // Only the launcher can end this.
        loop {
            let _ = reducer.all_reduce(&mut batch);
        }
    });
    job.inspect(|job| assert!(job.elapsed < Duration::from_secs(30), "{job}"));
}
