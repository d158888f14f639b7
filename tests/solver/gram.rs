//! The example `gram`.

use crate::{example, launch};

#[test]
fn the_gram_matrix_has_the_serial_bits_on_any_number_of_ranks() {
    for &ranks in launch::rank_counts() {
        let job = example("gram", ranks, &[]);
        assert!(job.success, "{job}");
        let lines: Vec<&str> = job.stdout.lines().collect();
        assert_eq!(lines.len(), 10, "{job}");
        assert_eq!(lines[0], format!("on {ranks} ranks:"));
        assert_eq!(lines[1..5], lines[6..], "{job}");
        // The first element is the sum of 1/i², which is near π²/6.
        assert!(lines[1].starts_with("[1.644834071848"), "{job}");
    }
}
