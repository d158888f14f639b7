//! Ranks that disagree all get one error that names the cause, and lose nothing.

use mpi::topology::{Color, InterCommunicator, SimpleCommunicator};
use mpi::traits::*;
use reproblas::dist::{Blocks, Error, Reducer};
use reproblas::{Binned, Complex, Exact, SumSquares};

use crate::launch::{by_mpi, on_ranks};
use crate::samples::{Sample, rank_and_size};

const RANKS: &[usize] = &[2, 3, 4, 7];

/// Every rank checks against the same text, so they all have the same error.
#[track_caller]
fn assert_fails<T>(world: &SimpleCommunicator, outcome: Result<T, Error>, message: &str) {
    assert_eq!(
        outcome.err().map(|error| error.to_string()).as_deref(),
        Some(message)
    );
    let still_works = Reducer::new(world).sum(&[1.0]);
    assert_eq!(still_works, Ok(f64::from(world.size())));
}

/// The last rank passes `found` where the others pass `expected`.
#[track_caller]
fn assert_differ<T>(
    world: &SimpleCommunicator,
    outcome: Result<T, Error>,
    what: &str,
    found: &str,
    expected: &str,
) {
    let last = world.size() - 1;
    let message =
        format!("ranks disagree on the {what}: {found} on rank {last}, {expected} on rank 0");
    assert_fails(world, outcome, &message);
}

fn is_last(world: &SimpleCommunicator) -> bool {
    world.rank() == world.size() - 1
}

/// Runs `collective` on an array, and checks that the array stays as it was.
fn keeps<A: Sample>(
    len: usize,
    collective: impl FnOnce(&mut [A]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut array = A::array(0..2, len);
    let outcome = collective(&mut array);
    assert_eq!(array, A::array(0..2, len));
    outcome
}

#[test]
fn on_the_operation() {
    on_ranks(by_mpi(&[2, 4], &[2]), |world| {
        let reducer = Reducer::new(world);
        for len in by_mpi(&[1, 50][..], &[50]).iter().copied() {
            let blocks = Blocks::new(len, world.size() as usize).unwrap();
            let call = |name: &str| {
                let mut x = vec![1.5; len];
                let outcome = keeps::<Binned<f64>>(len, |batch| match name {
                    "sum" => reducer.sum(&x).map(drop),
                    "asum" => reducer.asum(&x).map(drop),
                    "nrm2" => reducer.nrm2(&x).map(drop),
                    "dot" => reducer.dot(&x, &x).map(drop),
                    "dotc" => reducer.dotc(&x, &x).map(drop),
                    "all_reduce" => reducer.all_reduce(batch),
                    "reduce" => reducer.reduce(0, batch),
                    "scan" => reducer.scan(batch),
                    "exclusive_scan" => reducer.exclusive_scan(batch),
                    "reduce_scatter" => reducer.reduce_scatter(batch, &blocks),
                    _ => reducer.all_sum(&mut x),
                });
                assert_eq!(x, vec![1.5; len]);
                outcome
            };
            let names = "sum asum nrm2 dot dotc all_reduce reduce scan exclusive_scan reduce_scatter all_sum";
            for expected in names.split(' ') {
                for found in names.split(' ').filter(|&name| name != expected) {
                    let outcome = call(if is_last(world) { found } else { expected });
                    assert_differ(world, outcome, "operation", found, expected);
                }
            }
        }
    });
}

#[test]
fn on_the_type_or_fold() {
    fn arrays<Found: Sample, Expected: Sample>(
        world: &SimpleCommunicator,
        what: &str,
        found: &str,
        expected: &str,
    ) {
        let reducer = Reducer::new(world);
        for len in [0, 1, 50] {
            let outcome = match is_last(world) {
                true => keeps::<Found>(len, |batch| reducer.all_reduce(batch)),
                false => keeps::<Expected>(len, |batch| reducer.all_reduce(batch)),
            };
            assert_differ(world, outcome, what, found, expected);
        }
    }
    on_ranks(by_mpi(RANKS, &[2, 3]), |world| {
        // The first two pairs have equal sizes, so MPI itself would notice nothing.
        arrays::<Binned<Complex<f32>>, Binned<f64>>(
            world,
            "type",
            "Binned<Complex<f32>>",
            "Binned<f64>",
        );
        arrays::<Binned<f32, 6>, Binned<f64>>(world, "type", "Binned<f32>", "Binned<f64>");
        arrays::<SumSquares<f64>, Binned<f64>>(world, "type", "SumSquares<f64>", "Binned<f64>");
        arrays::<Exact<f32>, Exact<f64>>(world, "type", "Exact<f32>", "Exact<f64>");
        arrays::<Binned<f64, 52>, Binned<f64>>(world, "fold", "52", "3");

        let (reducer, last) = (Reducer::new(world), is_last(world));
        let (dot, norm) = (Binned::<f64>::ZERO, SumSquares::<f64>::ZERO);
        let outcome = match last {
            true => reducer.all_reduce(&mut (norm, dot)),
            false => reducer.all_reduce(&mut (dot, norm, dot)),
        };
        let found = "(SumSquares<f64>, Binned<f64>)";
        assert_differ(
            world,
            outcome,
            "type",
            found,
            "(Binned<f64>, SumSquares<f64>, Binned<f64>)",
        );

        let outcome = match last {
            true => reducer.asum(&[Complex::new(1.0, 2.0)]),
            false => reducer.asum(&[1.0]),
        };
        assert_differ(
            world,
            outcome,
            "type",
            "Binned<f64> of complex input",
            "Binned<f64>",
        );
        let outcome = match last {
            true => reducer.all_sum(&mut [1f32; 1000]),
            false => reducer.all_sum(&mut [1f64; 1000]),
        };
        assert_differ(world, outcome, "type", "Binned<f32>", "Binned<f64>");
        let outcome = match last {
            true => reducer.with_fold::<4>().all_sum(&mut [1.0; 4]),
            false => reducer.all_sum(&mut [1.0; 4]),
        };
        assert!(matches!(
            outcome,
            Err(Error::FoldMismatch {
                expected: 3,
                found: 4,
                ..
            })
        ));
    });
}

#[test]
fn on_a_count_or_the_root() {
    on_ranks(by_mpi(RANKS, &[2]), |world| {
        let (reducer, last) = (Reducer::new(world), is_last(world));
        for (found, expected) in [(0, 1), (1, 0), (4, 5), (1000, 1), (1000, 1001)] {
            let len = if last { found } else { expected };
            let check = |outcome| {
                assert_differ(
                    world,
                    outcome,
                    "count",
                    &found.to_string(),
                    &expected.to_string(),
                )
            };
            let blocks = Blocks::new(len, world.size() as usize).unwrap();
            check(keeps::<Binned<f64>>(len, |batch| reducer.all_reduce(batch)));
            check(keeps::<Binned<f64>>(len, |batch| {
                reducer.exclusive_scan(batch)
            }));
            check(keeps::<Binned<f64>>(len, |batch| {
                reducer.all_reduce(&mut (Binned::<f32>::ZERO, batch))
            }));
            check(keeps::<Binned<f64>>(len, |batch| {
                reducer.reduce_scatter(batch, &blocks)
            }));
            check(reducer.all_sum(&mut vec![1.0; len]));
            // Ranks on either side of 192 bytes must all do their work, or this barrier hangs.
            check(keeps::<Binned<f64>>(len, |batch| {
                reducer.overlap(batch, || world.barrier())
            }));
        }
        let outcome = keeps::<Binned<f64>>(1, |batch| reducer.reduce(last.into(), batch));
        assert_differ(world, outcome, "root", "1", "0");
    });
}

#[test]
fn one_ranks_bad_arguments_fail_everywhere() {
    on_ranks(by_mpi(&[1, 2, 4], &[1, 3]), |world| {
        let (rank, size) = rank_and_size(world);
        let reducer = Reducer::new(world);
        // The lowest of the culprits is named.
        for first in [0, size - 1] {
            let bad = rank >= first;
            let y = &[1.0; 3][..if bad { 2 } else { 3 }];
            let message = format!("lengths differ on rank {first}: x has 3 elements and y has 2");
            assert_fails(world, reducer.dot(&[1.0; 3], y), &message);
            assert_fails(world, reducer.dotc(&[1.0; 3], y), &message);

            for root in [-1, size as i32] {
                let outcome = keeps::<Binned<f64>>(9, |batch| {
                    reducer.reduce(if bad { root } else { 0 }, batch)
                });
                let message =
                    format!("rank {first} named the root {root}, but there are {size} ranks");
                assert_fails(world, outcome, &message);
            }
            for (items, parts) in [(8, size), (9, size + 1)] {
                let blocks = if bad {
                    Blocks::new(items, parts)
                } else {
                    Blocks::new(9, size)
                };
                let outcome = keeps::<Binned<f64>>(9, |batch| {
                    reducer.reduce_scatter(batch, &blocks.unwrap())
                });
                let message = format!(
                    "the blocks on rank {first} split {items} items into {parts} parts, \
                     but there are 9 accumulators and {size} ranks"
                );
                assert_fails(world, outcome, &message);
            }
        }
    });
}

#[test]
fn an_inter_communicator_is_refused() {
    on_ranks(&[2], |world| {
        let alone = world
            .split_by_color(Color::with_value(world.rank()))
            .unwrap();
        // SAFETY: each rank leads a group of one, and names the other as the remote leader.
        let inter = unsafe {
            let mut raw = mpi::ffi::RSMPI_COMM_NULL;
            mpi::ffi::MPI_Intercomm_create(
                alone.as_raw(),
                0,
                world.as_raw(),
                1 - world.rank(),
                0,
                &mut raw,
            );
            InterCommunicator::from_raw(raw)
        };
        let reducer = Reducer::new(&inter);
        assert_eq!(reducer.sum(&[1.0]), Err(Error::InterCommunicator));
        assert_eq!(reducer.all_sum(&mut [1.0]), Err(Error::InterCommunicator));
        let mut runs = 0;
        let outcome = reducer.overlap(&mut [Binned::<f64>::ZERO], || runs += 1);
        assert_eq!((outcome, runs), (Err(Error::InterCommunicator), 1));
    });
}
