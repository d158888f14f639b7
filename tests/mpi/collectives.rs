//! Every accumulator through every collective, against the serial state.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use reproblas::dist::{Batch, Blocks, Merge, Reducer};
use reproblas::{Binned, Complex, Exact, SumSquares};

use crate::launch::{by_mpi, on_ranks, rank_counts};
use crate::samples::{Sample, assert_match, rank_and_size, six_types};

/// Runs each collective that takes a batch. `make` gives the serial batch of some ranks.
fn each_collective<B: Batch>(
    world: &SimpleCommunicator,
    make: impl Fn(Range<usize>) -> B,
    compare: impl Fn(&B, &B, &str),
) {
    let (rank, size) = rank_and_size(world);
    let reducer = Reducer::new(world);
    let check = |what, ranks, collective: &dyn Fn(&mut B)| {
        let mut batch = make(rank..rank + 1);
        collective(&mut batch);
        compare(&batch, &make(ranks), what);
    };
    let root = size / 2;
    let reduced = if rank == root {
        0..size
    } else {
        rank..rank + 1
    };
    check("all_reduce", 0..size, &|b| reducer.all_reduce(b).unwrap());
    check("reduce", reduced, &|b| {
        reducer.reduce(root as i32, b).unwrap()
    });
    check("scan", 0..rank + 1, &|b| reducer.scan(b).unwrap());
    check("exclusive_scan", 0..rank, &|b| {
        reducer.exclusive_scan(b).unwrap()
    });
    check("overlap", 0..size, &|b| {
        assert_eq!(reducer.overlap(b, || 7), Ok(7))
    });
}

pub fn arrays<A: Sample>(world: &SimpleCommunicator, lengths: &[usize]) {
    let (rank, size) = rank_and_size(world);
    for &len in lengths {
        each_collective(
            world,
            |ranks| A::array(ranks, len),
            |a, b, what| assert_match(a, b, what),
        );

        let blocks = Blocks::new(len, size).unwrap();
        let mut array = A::array(rank..rank + 1, len);
        let mut expected = array.clone();
        for slot in blocks.range(rank).unwrap() {
            expected[slot] = A::serial(0..size, slot);
        }
        Reducer::new(world)
            .reduce_scatter(&mut array, &blocks)
            .unwrap();
        assert_match(&array, &expected, "reduce_scatter");
    }
}

#[test]
fn six_types_at_the_default_fold() {
    on_ranks(rank_counts(), |world| {
        let lengths: &[usize] = &[0, 1, 2, 5, 37, 1000];
        six_types!(arrays(world, lengths), 3, 3);
    });
}

#[test]
fn six_types_at_the_least_and_largest_folds() {
    on_ranks(rank_counts(), |world| {
        let lengths: &[usize] = &[1, 37];
        six_types!(arrays(world, lengths), 2, 2);
        six_types!(arrays(world, lengths), 21, 52);
    });
}

#[test]
fn exact_accumulators() {
    fn mixed(ranks: Range<usize>) -> (SumSquares<f32>, Exact<f64>, Vec<Exact<f32>>) {
        (
            Sample::serial(ranks.clone(), 0),
            Sample::serial(ranks.clone(), 4),
            Sample::array(ranks, 16),
        )
    }
    on_ranks(rank_counts(), |world| {
        arrays::<Exact<f32>>(world, &[0, 2, 37]);
        arrays::<Exact<f64>>(world, &[1, 37]);
        each_collective(world, mixed, |a, b, what| assert_eq!(a, b, "{what}"));
    });
}

#[test]
fn long_arrays_go_in_pieces() {
    on_ranks(by_mpi(&[3], &[2]), |world| {
        // Each is over 8 MiB, which is more than two pieces.
        arrays::<Binned<Complex<f64>, 52>>(world, &[5_209]);
        arrays::<SumSquares<f32>>(world, &[300_007]);
    });
}

#[test]
fn tuples_of_any_size() {
    fn mixed(ranks: Range<usize>, len: usize) -> impl Batch + Eq + std::fmt::Debug {
        // The 28-byte accumulators would misalign the next ones, if packed in order.
        let odd = SumSquares::<f32>::serial(ranks.clone(), 1);
        let doubles = Binned::<f64>::array(ranks.clone(), len);
        let none: [Binned<Complex<f64>, 7>; 0] = [];
        let singles = SumSquares::<f32, 2>::array(ranks.clone(), len).into_boxed_slice();
        (
            odd,
            doubles,
            (none, singles),
            SumSquares::<f64>::serial(ranks, 4),
        )
    }
    /// More parts than one message can describe.
    fn many(ranks: Range<usize>) -> impl Batch + Eq + std::fmt::Debug {
        let one = |slot| Binned::<f32, 2>::serial(ranks.clone(), slot);
        let five = |i| (one(i), one(i + 1), one(i + 2), one(i + 3), one(i + 4));
        (five(0), five(5), five(10))
    }
    on_ranks(rank_counts(), |world| {
        for len in [0, 1, 2, 100, 255, 256, 1000] {
            each_collective(
                world,
                |ranks| mixed(ranks, len),
                |a, b, what| assert_eq!(a, b, "{what}, {len}"),
            );
        }
        each_collective(world, many, |a, b, what| assert_eq!(a, b, "{what}"));
    });
}

#[test]
fn a_tuple_may_borrow_its_parts() {
    on_ranks(&[2], |world| {
        let rank = world.rank() as usize;
        let mut one = SumSquares::<f64>::serial(rank..rank + 1, 0);
        let mut array = Binned::<f32>::array(rank..rank + 1, 5);
        let untouched = array[4];
        Reducer::new(world)
            .all_reduce(&mut (&mut one, &mut array[..4]))
            .unwrap();
        assert_eq!(one, Sample::serial(0..2, 0));
        assert_match(&array[..4], &Sample::array(0..2, 4), "all_reduce");
        assert_eq!(array[4], untouched);
    });
}

#[test]
fn merge_works_in_the_mpi_crates_own_collectives() {
    fn check<A: Sample>(world: &SimpleCommunicator) {
        let (rank, size) = rank_and_size(world);
        let len = 6 * size;
        let (mine, total) = (A::array(rank..rank + 1, len), A::array(0..size, len));
        let result = |len, collective: &dyn Fn(&mut [A])| {
            let mut out = vec![A::default(); len];
            collective(&mut out);
            out
        };

        let out = result(len, &|out| world.all_reduce_into(&mine, out, Merge));
        assert_match(&out, &total, "all_reduce_into");
        let out = result(len, &|out| world.scan_into(&mine, out, Merge));
        assert_match(&out, &A::array(0..rank + 1, len), "scan_into");
        let out = result(6, &|out| world.reduce_scatter_block_into(&mine, out, Merge));
        assert_match(&out, &total[6 * rank..][..6], "reduce_scatter_block_into");
        let out = result(len, &|out| {
            mpi::request::scope(|scope| {
                world
                    .immediate_all_reduce_into(scope, &mine, out, Merge)
                    .wait()
            });
        });
        assert_match(&out, &total, "immediate_all_reduce_into");
        let out = result(len, &|out| {
            mpi::request::scope(|scope| world.immediate_scan_into(scope, &mine, out, Merge).wait());
        });
        assert_match(&out, &A::array(0..rank + 1, len), "immediate_scan_into");

        let root = world.process_at_rank(0);
        if rank == 0 {
            let out = result(len, &|out| root.reduce_into_root(&mine, out, Merge));
            assert_match(&out, &total, "reduce_into_root");
        } else {
            root.reduce_into(&mine, Merge);
        }
    }
    on_ranks(rank_counts(), |world| {
        assert!(Merge.is_commutative());
        six_types!(check(world), 3, 3);
        check::<Exact<f64>>(world);
    });
}

#[test]
fn any_intra_communicator_will_do() {
    on_ranks(by_mpi(&[5], &[3]), |world| {
        let (rank, size) = rank_and_size(world);
        let half = world
            .split_by_color(Color::with_value((rank < 2).into()))
            .unwrap();
        let mut total = Binned::<f64>::serial(rank..rank + 1, 0);
        let alone = total;
        Reducer::new(&SimpleCommunicator::self_comm())
            .all_reduce(&mut total)
            .unwrap();
        assert_eq!(total, alone);
        Reducer::new(&half as &dyn Communicator)
            .all_reduce(&mut total)
            .unwrap();
        assert_eq!(
            total,
            Sample::serial(if rank < 2 { 0..2 } else { 2..size }, 0)
        );
    });
}

#[test]
fn the_work_in_overlap_may_communicate_or_panic() {
    on_ranks(by_mpi(&[3], &[2]), |world| {
        let (rank, size) = rank_and_size(world);
        let reducer = Reducer::new(world);
        for len in [1, 1000] {
            let mut array = Binned::<f64>::array(rank..rank + 1, len);
            let mine = array.clone();
            // `resume_unwind` passes by the hook that ends the job.
            let panics = || reducer.overlap(&mut array, || panic::resume_unwind(Box::new(())));
            assert!(panic::catch_unwind(AssertUnwindSafe(panics)).is_err());
            assert_match(&array, &mine, "an overlap that panicked");

            let inner = reducer.overlap(&mut array, || reducer.sum(&[1.0]));
            assert_eq!(inner, Ok(Ok(size as f64)));
            assert_match(&array, &Sample::array(0..size, len), "overlap");
        }
    });
}
