//! The example `fem`.

use std::collections::HashSet;

use crate::cg::line;
use crate::example;
use crate::launch::by_mpi;

/// The digest and the error against the true solution.
fn solve(ranks: usize, args: &str) -> (String, f64) {
    let job = example("fem", ranks, &Vec::from_iter(args.split(' ')));
    assert!(job.success, "{job}");
    let number = |label| line(&job, label).parse::<f64>().unwrap();
    assert!(number("residual") <= 1e-10, "{job}");
    (line(&job, "digest").into(), number("error"))
}

#[test]
fn the_digest_is_the_same_on_any_ranks_and_under_any_numbering() {
    for &ranks in by_mpi(&[1, 2, 3, 4, 7][..], &[1, 2]) {
        let (digest, _) = solve(ranks, &format!("--size 16 --numbering {}", ranks - 1));
        assert_eq!(digest, "9109e97ca79b41ba", "{ranks} ranks");
    }
}

#[test]
fn threads_change_nothing_and_the_error_falls_with_the_square_of_the_spacing() {
    let (coarse, fine) = (solve(1, "--size 16"), solve(1, "--size 135"));
    assert_eq!(fine, solve(1, "--size 135 --parallel --numbering 5"));
    assert!(
        coarse.1 < 1e-2 && fine.1 < coarse.1 / 40.0,
        "{coarse:?} {fine:?}"
    );
}

#[test]
fn a_plain_digest_changes_with_the_ranks_and_with_the_numbering() {
    let runs = [(1, 0), (2, 0), (1, 1)];
    let solved =
        runs.map(|(ranks, seed)| solve(ranks, &format!("--size 16 --plain --numbering {seed}")));
    assert!(solved.iter().all(|(_, error)| *error < 1e-2), "{solved:?}");
    assert_eq!(HashSet::from(solved.map(|(digest, _)| digest)).len(), 3);
}

#[test]
fn a_rank_may_have_no_unknowns() {
    assert_eq!(solve(by_mpi(7, 3), "--size 1"), solve(1, "--size 1"));
}
