use mpi::traits::*;
use mpi_ext::{Error, balanced_dims, balanced_dims_for};

use crate::launch::on_ranks;

fn free(ranks: usize, axes: usize) -> Vec<usize> {
    balanced_dims(ranks, &vec![None; axes]).unwrap()
}

/// Every way to write `n` as `axes` descending factors of at most `limit`.
fn factorisations(n: usize, axes: usize, limit: usize) -> Vec<Vec<usize>> {
    if axes == 0 {
        return if n == 1 { vec![vec![]] } else { vec![] };
    }
    let firsts = (1..=limit).filter(|&first| n.is_multiple_of(first));
    let starting_with = |first| {
        let rests = factorisations(n / first, axes - 1, first).into_iter();
        rests.map(move |rest| [vec![first], rest].concat())
    };
    firsts.flat_map(starting_with).collect()
}

#[test]
fn counts_that_other_libraries_get_wrong() {
    assert_eq!(free(72, 2), [9, 8]);
    assert_eq!(free(25, 2), [5, 5]);
    assert_eq!(free(361, 2), [19, 19]);
    assert_eq!(free(16, 3), [4, 2, 2]);
    assert_eq!(free(360, 3), [9, 8, 5]);
}

#[test]
fn the_answer_is_the_smallest_of_all() {
    for (ranks, axes) in (1..=1000).flat_map(|ranks| (1..=5).map(move |axes| (ranks, axes))) {
        let smallest = factorisations(ranks, axes, ranks).into_iter().min();
        assert_eq!(Some(free(ranks, axes)), smallest);
    }
}

#[test]
fn the_largest_counts_have_answers() {
    assert_eq!(free(i32::MAX as usize, 3), [i32::MAX as usize, 1, 1]);
    assert_eq!(free(1 << 30, 30), [2; 30]);
    // The count with the most divisors, and one with many and a large prime.
    for ranks in [2_095_133_040, 720_720 * 2971] {
        for axes in (1..=16).chain([1000]) {
            let extents = free(ranks, axes);
            assert_eq!((extents.len(), extents.iter().product()), (axes, ranks));
            assert!(extents.iter().rev().is_sorted());
        }
    }
}

#[test]
fn fixed_extents_stay_where_they_are() {
    assert_eq!(
        balanced_dims(24, &[Some(2), None, None]).unwrap(),
        [2, 4, 3]
    );
    assert_eq!(balanced_dims(7, &[None, Some(7), None]).unwrap(), [1, 7, 1]);
    assert_eq!(balanced_dims(6, &[Some(2), Some(3)]).unwrap(), [2, 3]);
}

#[test]
fn bad_arguments_are_named() {
    assert_eq!(balanced_dims(0, &[None]), Err(Error::ZeroParts));
    assert_eq!(balanced_dims(4, &[]), Err(Error::NoAxes));
    assert_refused!(
        balanced_dims(4, &[None, Some(0)]),
        "axis 1 has an extent of zero"
    );
    assert_refused!(balanced_dims(7, &[Some(3), None]), "divide 7 ranks");
    assert_refused!(
        balanced_dims(12, &[Some(2), Some(3)]),
        "fixed extents [2, 3]"
    );
    assert_refused!(balanced_dims(4, &[Some(1 << 32); 2]), "divide 4 ranks");
    assert_refused!(balanced_dims(1 << 31, &[None]), "above MPI's limit");
}

#[test]
fn a_communicator_stands_for_its_size() {
    on_ranks(&[2], |world| {
        let extents = balanced_dims_for(world, &[Some(1), None]).unwrap();
        assert_eq!(extents, [1, world.size() as usize]);
    });
}
