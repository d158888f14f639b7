//! `Pieces` on real ranks. `tests/exact/ranks` has the sweeps.

use mpi::traits::*;
use reproblas::dist::{Error, Reducer};
use reproblas::exact::Pieces;

use crate::launch::{on_ranks, rank_counts};
use crate::samples::{own, rank_and_size};

#[test]
fn results_with_and_without_overlap() {
    on_ranks(rank_counts(), |world| {
        let (reducer, (rank, ranks)) = (Reducer::new(world), rank_and_size(world));
        let x = own(&[1e200, 3.0, 0.1, -1e200, -0.1], world);
        for len in [2, 21] {
            let mut pieces = Pieces::with_roots(&Vec::from_iter((0..len).map(|k| k == 1)));
            pieces.add_sum(0, x);
            pieces.add_squares(1, own(&[3e-200, 4e-200], world));
            let mut expected = vec![0.0; len];
            expected[..2].copy_from_slice(&[3.0, 5e-200]);
            assert_eq!(pieces.global_results(&reducer), Ok(expected.clone()));
            let overlapped = pieces.overlap(&reducer, || {
                reproblas::exact::Reduce::of(&[1.0]).over(&reducer).sum()
            });
            assert_eq!(overlapped, Ok((expected, Ok(ranks as f64))));

            pieces.add_sum(if rank == ranks - 1 { len } else { 0 }, x);
            let outcome = pieces.overlap(&reducer, || world.barrier());
            assert!(
                matches!(outcome, Err(Error::InvalidArguments { rank, .. }) if rank as usize == ranks - 1)
            );
        }
    });
}
