//! Whatever goes wrong in `cg`, every rank ends, and one of them says why.

use crate::{example, scratch_file};

fn assert_fails(args: &[&str], cause: &str) {
    let job = example("cg", 2, args);
    let messages: Vec<&str> = job
        .stderr
        .lines()
        .filter(|line| line.starts_with("cg: "))
        .collect();
    assert!(
        matches!(messages[..], [only] if only.contains(cause)),
        "no lone {cause:?} on {job}"
    );
    assert!(!job.success && !job.stdout.contains("digest"), "{job}");
    assert!(!job.stderr.contains("panicked"), "{job}");
}

fn assert_matrix_fails(name: &str, body: &str, cause: &str) {
    let text = format!("%%MatrixMarket matrix coordinate real general\n{body}");
    assert_fails(&[&scratch_file(name, &text)], cause);
}

#[test]
fn unreadable_files() {
    assert_fails(&["no such.mtx"], "no such.mtx: No such file");
    assert_fails(
        &[&scratch_file("empty.mtx", "")],
        "the first line is not like",
    );
    let complex = "%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 0\n";
    assert_fails(
        &[&scratch_file("complex.mtx", complex)],
        "the header says complex",
    );
    for (body, cause) in [
        ("% only a comment\n", "ends too early"),
        ("2 2 2\n1 1 1\n", "ends too early"),
        (
            "2 2 2\n1 1 1\n2 2 1,5\n",
            "line 4 is not valid Matrix Market: \"2 2 1,5\"",
        ),
        ("2 2 2\n1 1 1\n2 2 1\n2 1 5\n", "goes on after line 4"),
        ("2 2 2\n1 1 1\n3 2 1\n", "outside the size"),
        ("2 2 99999999999999\n1 1 1\n", "ends too early"),
    ] {
        assert_matrix_fails("unreadable.mtx", body, cause);
    }
}

#[test]
fn unsuitable_matrices() {
    for (body, cause) in [
        ("2 3 2\n1 1 1\n2 2 1\n", "2 x 3, not square"),
        ("0 0 0\n", "0 rows and 0 entries"),
        ("2 2 2\n1 1 1\n2 2 nan\n", "entry (2, 2) is NaN"),
        ("2 2 2\n1 1 1\n2 1 1\n", "diagonal entry 2 is not positive"),
        ("2 2 4\n1 1 1\n1 2 -1\n2 1 -1\n2 2 1\n", "singular"),
    ] {
        assert_matrix_fails("unsuitable.mtx", body, cause);
    }
}

#[test]
fn a_symmetric_file_with_both_triangles() {
    let text =
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 4\n1 1 9\n2 1 1\n2 2 9\n1 2 1\n";
    assert_fails(
        &[&scratch_file("both.mtx", text)],
        "both (2, 1) and (1, 2) are listed",
    );
}

#[test]
fn solves_that_fail() {
    let indefinite = "2 2 4\n1 1 1\n1 2 -3\n2 1 -3\n2 2 2\n";
    assert_matrix_fails(
        "indefinite.mtx",
        indefinite,
        "breakdown in iteration 1: the matrix is not",
    );
    assert_matrix_fails(
        "huge.mtx",
        "2 2 2\n1 1 1.5e308\n2 2 1.5e308\n",
        "overflowed",
    );
    assert_fails(&["--max-iterations", "3"], "no convergence in 3 iterations");
}

#[test]
fn bad_options() {
    assert_fails(&["--plian"], "unexpected argument \"--plian\"");
    assert_fails(&["--size", "0"], "--size must be from 1 to 46340");
    assert_fails(&["--tolerance", "nan"], "--tolerance must be");
}
