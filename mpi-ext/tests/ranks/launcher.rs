//! The launcher can fail a test.

use mpi::traits::*;

use crate::launch::{is_rank, on_failing_ranks, on_ranks};

#[test]
#[should_panic(expected = "the job failed")]
fn a_panic_on_one_rank_fails_the_test() {
    on_ranks(&[2], |world| {
        assert_eq!(world.rank(), 0);
        world.barrier();
    });
}

#[test]
#[should_panic(expected = "didn't finish")]
fn ranks_that_skip_the_body_fail_the_test() {
    if is_rank() {
        std::process::exit(0);
    }
    on_ranks(&[2], |_| ());
}

#[test]
fn a_job_can_be_expected_to_fail() {
    on_failing_ranks(2, "on purpose", |_| panic!("on purpose"));
}
