//! Sparse matrices that are malformed, and shapes that don't match.

use std::panic::{AssertUnwindSafe, catch_unwind};

use reproblas::{Error, Sparse, SparseIndex, exact};

use crate::support::each_level;

fn refusal<I: SparseIndex>(shape: [usize; 2], pointers: &[I], indices: &[I]) -> String {
    let values = vec![1.0; indices.len()];
    let error = Sparse::csr(shape[0], shape[1], pointers, indices, &values).unwrap_err();
    assert_eq!(
        Sparse::csc(shape[1], shape[0], pointers, indices, &values).unwrap_err(),
        error
    );
    error.to_string()
}

#[test]
fn the_message_names_the_first_bad_entry() {
    let cases = [
        (
            refusal([2, 3], &[0, 1], &[0]),
            "the sparse matrix needs 3 pointers, but has 2",
        ),
        (
            refusal::<u32>([0, 3], &[], &[]),
            "the sparse matrix needs 1 pointers, but has 0",
        ),
        (
            refusal([3, 3], &[0, 2, 1, 0], &[0, 9]),
            "pointer 2 of the sparse matrix is 1, outside 2..=2",
        ),
        (
            refusal([2, 3], &[0, 3, 4], &[0, 1]),
            "pointer 1 of the sparse matrix is 3, outside 0..=2",
        ),
        (
            refusal([1, 3], &[-1i64, 1], &[0]),
            "pointer 0 of the sparse matrix is -1, outside 0..=1",
        ),
        (
            refusal([1, 3], &[0, 3], &[2, 3, 4]),
            "entry 1 of the sparse matrix has the index 3, outside 0..3",
        ),
        (
            refusal([1, 0], &[0, 1], &[0]),
            "entry 0 of the sparse matrix has the index 0, outside 0..0",
        ),
        (
            refusal([1, 3], &[0, 1], &[u64::MAX]),
            "entry 0 of the sparse matrix has the index 18446744073709551615, outside 0..3",
        ),
    ];
    for (found, expected) in cases {
        assert_eq!(found, expected);
    }
    let error = Sparse::csr(1, 1, &[0, 1], &[0], &[1.0, 2.0]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the sparse matrix needs 1 values, but has 2"
    );
}

#[test]
fn a_negative_index_is_refused_however_wide_the_matrix() {
    assert!(refusal([1, usize::MAX], &[0, 1], &[i32::MIN]).contains("index -2147483648"));
    assert!(refusal([1, usize::MAX], &[0, 1], &[isize::MIN]).contains("index -"));
    assert!(refusal([usize::MAX, 1], &[0], &[0]).contains("pointers"));
}

fn each_place<I: SparseIndex + From<i32>>() {
    let len = 70;
    let good = |len| Vec::from_iter((0..len).map(I::from));
    for (at, bad) in (0..len as usize).flat_map(|at| [(at, -1), (at, len + 1)]) {
        let (mut pointers, mut indices, values) = (good(len + 1), good(len), [0.0; 70]);
        indices[at] = bad.into();
        let error = Sparse::csr(70, 70, &pointers, &indices, &values).unwrap_err();
        assert!(
            matches!(error, Error::SparseIndex { entry, index, .. } if (entry, index) == (at, bad.into()))
        );
        pointers[at] = bad.into();
        let error = Sparse::csr(70, 70, &pointers, &indices, &values).unwrap_err();
        assert!(matches!(error, Error::SparsePointer { position, .. } if position == at));
    }
}

#[test]
fn a_bad_entry_is_found_in_any_lane() {
    each_level(|_| {
        each_place::<i32>();
        each_place::<i64>();
    });
}

#[test]
fn shapes_that_differ_panic_with_nothing_written() {
    let sparse = Sparse::csr(2, 3, &[0, 0, 0], &[0; 0], &[0.0; 0]).unwrap();
    let (mut y, mut c) = ([7.0; 2], [[7.0; 2]; 2]);
    let message = |call: &mut dyn FnMut()| {
        *catch_unwind(AssertUnwindSafe(call))
            .unwrap_err()
            .downcast::<String>()
            .unwrap()
    };
    assert_eq!(
        message(&mut || exact::gemv(&sparse, &[1.0; 2], &mut y)),
        "the shapes don't match: [2, 3] times [2] into [2]"
    );
    assert_eq!(
        message(&mut || exact::gemm(&[[1.0]; 2], &[[1.0; 3]], &mut c)),
        "the shapes don't match: [2, 1] times [1, 3] into [2, 2]"
    );
    assert_eq!((y, c), ([7.0; 2], [[7.0; 2]; 2]));
}
