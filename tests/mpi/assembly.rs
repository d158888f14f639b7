//! Assembly on real ranks. `tests/exact/ranks` has the sweeps.

use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{self, Assembly, Reducer};
use reproblas::exact;

use crate::launch::{by_mpi, is_rank, on_failing_ranks, on_ranks, rank_counts, run_this_test};
use crate::samples::rank_and_size;

/// A chain, of which each rank has one link and its two ends.
fn chain(world: &SimpleCommunicator) -> Assembly<'_> {
    let ids = [world.rank(), world.rank() + 1];
    Assembly::new(&ids, &[0, 1], &Reducer::new(world)).unwrap()
}

#[test]
fn ranks_get_the_sums_of_one_process() {
    on_ranks(rank_counts(), |world| {
        // The messages are too long to be sent before they are received.
        let ((rank, ranks), nodes) = (rank_and_size(world), 5003);
        let target = |term: usize| term * term % nodes;
        let value = |i: usize| (i as f64).sin() * 2f64.powi((i % 90) as i32);
        let (all, mut expected) = (0..8 * nodes, vec![0.0; 3 * nodes]);
        let serial = exact::Assembly::new(nodes, &Vec::from_iter(all.clone().map(target))).unwrap();
        serial.sum(
            3,
            &Vec::from_iter((0..3 * all.end).map(value)),
            &mut expected,
        );

        // Each rank has a numbering of its own.
        let mine = all.skip(rank).step_by(ranks);
        let ids = Vec::from_iter((0..nodes).map(|node| (node + rank) % nodes));
        let targets = Vec::from_iter(
            mine.clone()
                .map(|term| (target(term) + nodes - rank) % nodes),
        );
        let terms = Vec::from_iter(mine.flat_map(|term| 3 * term..3 * term + 3).map(value));
        expected.rotate_left(3 * rank);

        // The program's own message is not disturbed.
        let next = world.process_at_rank(((rank + 1) % ranks) as i32);
        mpi::request::scope(|scope| {
            let request = next.immediate_send(scope, &42u64);
            let mut assembly = Assembly::new(&ids, &targets, &Reducer::new(world)).unwrap();
            assert_eq!(assembly.neighbours().len(), ranks - 1);
            let mut sums = vec![7.0; 3 * nodes];
            assembly.sum(3, &terms, &mut sums);
            assert_eq!(sums, expected);
            assert_eq!(world.any_process().receive::<u64>().0, 42);
            request.wait();
        });
    });
}

#[test]
fn a_checked_call_gives_every_rank_the_same_error() {
    on_ranks(&[3], |world| {
        let (is_last, reducer) = (world.rank() == 2, Reducer::new(world));
        let (mut first, mut second, mut sums) = (chain(world), chain(world), [7.0; 4]);
        let refused = |outcome: Result<(), dist::Error>, message: &str| {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        };
        let (terms, more) = ([1.0; 4], usize::from(is_last));
        refused(
            Assembly::new(&[0, 1], &[1 + more], &reducer).map(drop),
            "on rank 2: term 0 has the target 2",
        );
        refused(
            first.try_sum(1, &terms[..2 + more], &mut sums[..2]),
            "on rank 2: terms has 3 elements, but the plan has 2 terms",
        );
        refused(
            first.try_sum(1 + more, &terms[..2 << more], &mut sums[..2 << more]),
            "plan 1 with 2 x f64 on rank 2, plan 1 with 1 x f64 on rank 0",
        );
        refused(
            [&mut first, &mut second][more].try_sum_arrays(&[&terms[..2]], &mut [&mut sums[..2]]),
            "plan 2 with 1 x f64 on rank 2, plan 1 with 1 x f64 on rank 0",
        );
        let other_call = match is_last {
            true => exact::Reduce::of(&terms).over(&reducer).sum().map(drop),
            false => first.try_sum(2, &terms, &mut sums),
        };
        refused(other_call, "ranks disagree on the operation");
        assert_eq!(sums, [7.0; 4]);

        second.try_sum(2, &terms, &mut sums).unwrap();
        let [left, right] = [0, 2].map(|end| if world.rank() == end { 1.0 } else { 2.0 });
        assert_eq!(sums, [left, left, right, right]);
    });
}

#[test]
fn a_bad_length_ends_the_job() {
    let message = "on rank 2: sums has 1 elements, but the plan has 2 nodes";
    on_failing_ranks(3, message, |world| {
        let len = if world.rank() == 2 { 1 } else { 2 };
        chain(world).sum(1, &[1.0; 2], &mut [0.0; 2][..len]);
    });
}

#[test]
fn another_plan_ends_the_job() {
    let message = "plan 2 with 1 x f32 on rank 1, plan 1 with 1 x f32 on rank 0";
    on_failing_ranks(2, message, |world| {
        let mut plans = [chain(world), chain(world)];
        plans[world.rank() as usize].sum(1, &[1f32; 2], &mut [0.0; 2]);
    });
}

#[test]
fn a_rank_that_returns_instead_ends_the_job() {
    if is_rank() {
        return dist::run(|world| {
            let mut assembly = chain(world);
            if world.rank() != 1 {
                assembly.sum(1, &[1.0; 2], &mut [0.0; 2]);
            }
            Ok(())
        });
    }
    let job = run_this_test(by_mpi(3, 2));
    assert!(
        !job.success && job.stderr.contains("rank 1 has returned"),
        "{job}"
    );
}

#[test]
fn plans_and_their_communicators_are_freed() {
    on_ranks(&[2], |world| {
        // MPICH has 2048 communicators.
        for _ in 0..by_mpi(50, 2100) {
            let (comm, mut sums) = (world.duplicate(), [0.0; 2]);
            chain(&comm).sum(1, &[1.0; 2], &mut sums);
            assert_eq!(sums[0] + sums[1], 3.0);
        }
    });
}
