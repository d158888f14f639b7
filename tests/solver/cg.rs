//! The digests written here tie the two MPIs, and all machines, to one result. Each run's error
//! against the known solution shows that the result is right.

use std::collections::HashSet;
use std::env;

use crate::launch::{Job, by_mpi};
use crate::{example, scratch_file};

const EVERY_COUNT: &[usize] = &[1, 2, 3, 4, 6, 7];

/// For long solves: MPICH takes minutes over them on more ranks than cores.
fn affordable_counts() -> &'static [usize] {
    by_mpi(EVERY_COUNT, &[1, 2])
}

/// What follows `label` on its line of the report.
pub fn line<'a>(job: &'a Job, label: &str) -> &'a str {
    let found = job.stdout.lines().find_map(|line| line.strip_prefix(label));
    found
        .unwrap_or_else(|| panic!("no {label:?} on {job}"))
        .trim()
}

fn solved(ranks: usize, args: &[&str]) -> Job {
    let job = example("cg", ranks, args);
    assert!(job.success, "{job}");
    assert_eq!(job.stdout.matches("digest").count(), 1, "{job}");
    let number = |label| line(&job, label).parse::<f64>().unwrap();
    assert!(number("residual") < 1e-8 && number("error") < 1e-6, "{job}");
    job
}

fn assert_digest(counts: &[usize], args: &[&str], digest: &str) {
    let figures = |job: Job| {
        assert_eq!(line(&job, "digest"), digest, "{job}");
        ["iterations", "residual", "error"].map(|label| line(&job, label).to_owned())
    };
    let seen: HashSet<_> = counts
        .iter()
        .map(|&ranks| figures(solved(ranks, args)))
        .collect();
    assert_eq!(seen.len(), 1, "{seen:?}");
}

#[test]
fn the_default_problem_has_one_digest() {
    assert_digest(affordable_counts(), &[], "b73db98b46cf8ba5");
}

#[test]
fn ranks_with_empty_blocks_change_nothing() {
    assert_digest(EVERY_COUNT, &["--size", "4"], "0a37c82ab1c1d2a8");
}

#[test]
fn plain_sums_solve_it_too_but_with_other_bits() {
    let digest = |ranks| line(&solved(ranks, &["--plain"]), "digest").to_owned();
    assert_ne!(digest(1), digest(2));
}

#[test]
fn the_digest_is_fnv_1a_of_the_solution() {
    // A diagonal of powers of two is solved exactly: the digest is that of three ones.
    let text = "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 1 2\n2 2 4\n3 3 8\n";
    assert_digest(
        &[2],
        &[&scratch_file("diagonal.mtx", text)],
        "439bb40fbb1a9658",
    );
}

#[test]
fn a_matrix_has_one_digest_however_it_is_saved() {
    let lower = [
        "1 1 4.1", "2 1 -0.7", "2 2 3.3", "3 3 50", "4 1 1e-3", "4 3 -2.9", "4 4 0.9", "5 2 0.3",
        "5 5 7",
    ];
    let upper = ["1 2 -0.7", "1 4 .001", "3 4 -2.9E0", "2 5 +0.3"];
    let header = "%%MatrixMarket matrix coordinate real";
    let symmetric = format!(
        "{header} symmetric\n% a comment\n5 5 9\n{}\n",
        lower.join("\n")
    );
    assert_digest(
        EVERY_COUNT,
        &[&scratch_file("it's a $matrix.mtx", &symmetric)],
        "628426aeb175a8b8",
    );

    let entries = [&upper[..], &lower].concat().join("\r\n");
    let general = format!("{header} general\r\n\r\n%\r\n \r\n 5\t5  13\r\n{entries}\r\n\r\n");
    assert_digest(
        &[2],
        &[&scratch_file("general.mtx", &general)],
        "628426aeb175a8b8",
    );
}

#[test]
fn integers_and_either_triangle_give_the_same_matrix() {
    let digest = |kind: &str, count: usize, off_diagonal: &str| {
        let text = format!(
            "%%MatrixMarket matrix coordinate {kind}\n3 3 {count}\n1 1 7\n2 2 5\n3 3 11\n{off_diagonal}"
        );
        line(&solved(2, &[&scratch_file("integer.mtx", &text)]), "digest").to_owned()
    };
    let real = digest("real general", 7, "2 1 -3\n1 2 -3\n3 2 1\n2 3 1\n");
    assert_eq!(digest("integer symmetric", 5, "2 1 -3\n3 2 1\n"), real);
    assert_eq!(digest("INTEGER Symmetric", 5, "1 2 -3\n3 2 1\n"), real);
}

#[test]
#[ignore = "needs the SuiteSparse matrices in REPROBLAS_TEST_DATA"]
fn suite_sparse_matrices_have_one_digest() {
    let data = env::var("REPROBLAS_TEST_DATA").expect("REPROBLAS_TEST_DATA is set");
    let file = |name| format!("{data}/matrices/{name}.mtx");
    assert_digest(EVERY_COUNT, &[&file("LFAT5")], "a69ad09cb2766de1");
    assert_digest(
        affordable_counts(),
        &[&file("1138_bus")],
        "963e6390e5a20541",
    );
}

#[test]
fn the_report_gives_time_and_memory_over_the_ranks() {
    let job = solved(2, &["--size", "8"]);
    assert_eq!(
        line(&job, "problem"),
        "Poisson, 8 x 8 unknowns on 2 x 1 ranks"
    );
    assert!(line(&job, "time").contains(" s, mean "), "{job}");
    assert!(line(&job, "memory").contains("MiB resident"), "{job}");
}
