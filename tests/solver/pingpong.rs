use crate::example;
use crate::launch::by_mpi;

#[test]
fn both_tables_are_filled() {
    let job = example("pingpong", by_mpi(3, 2), &[]);
    assert!(job.success, "{job}");
    let numbers = |line: &str| {
        line.split_whitespace()
            .map(|word| word.parse().ok())
            .collect()
    };
    let rows: Vec<Vec<f64>> = job.stdout.lines().filter_map(numbers).collect();
    let with_columns = |columns| rows.iter().filter(|row| row.len() == columns).count();
    assert_eq!((with_columns(3), with_columns(4)), (5, 4), "{job}");
    assert!(
        rows.iter()
            .all(|row| row.iter().take(2).all(|&figure| figure > 0.0)),
        "{job}"
    );
    assert!(
        rows.iter().flatten().all(|figure| figure.is_finite()),
        "{job}"
    );
}

#[test]
fn one_rank_is_refused() {
    let job = example("pingpong", 1, &[]);
    assert!(
        !job.success && job.stderr.contains("at least 2 ranks"),
        "{job}"
    );
}
