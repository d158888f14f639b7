//! The reducer's sums, dot products and norms, against the serial functions.

use mpi::topology::SimpleCommunicator;
use reproblas::dist::Reducer;
use reproblas::{Blas, Complex, Vector};

use crate::launch::{by_mpi, on_ranks, rank_counts};
use crate::samples::{Number, own, rank_and_size};

fn data<T: Number>(slot: usize, len: usize) -> (Vec<T>, Vec<T>) {
    (0..len as u64)
        .map(|i| (T::sample(slot, 2 * i), T::sample(0, 2 * i + 1)))
        .unzip()
}

/// `mine` is this rank's share of `all`.
fn check<T: Number<Real: Number>, const K: usize>(
    reducer: Reducer<K>,
    all: [&[T]; 2],
    mine: [Vector<T>; 2],
) {
    let blas = Blas::<T>::with_fold(K).unwrap();
    let ([all_x, all_y], [x, y]) = (all, mine);
    assert_eq!(reducer.sum(&x).unwrap().bits(), blas.sum(all_x).bits());
    assert_eq!(reducer.asum(&x).unwrap().bits(), blas.asum(all_x).bits());
    assert_eq!(reducer.nrm2(&x).unwrap().bits(), blas.nrm2(all_x).bits());
    assert_eq!(
        reducer.dot(&x, &y).unwrap().bits(),
        blas.dot(all_x, all_y).bits()
    );
    assert_eq!(
        reducer.dotc(&x, &y).unwrap().bits(),
        blas.dotc(all_x, all_y).bits()
    );
}

#[test]
fn blocks_give_the_serial_bits() {
    fn blocks<T: Number<Real: Number>, const MAX_FOLD: usize>(world: &SimpleCommunicator) {
        let reducer = Reducer::new(world);
        let slots: &[usize] = by_mpi(&[0, 3, 5, 6, 7, 8, 9], &[0, 7]);
        for (slot, len) in slots
            .iter()
            .map(|&slot| (slot, 5001))
            .chain([(0, 0), (0, 2)])
        {
            let (x, y) = data::<T>(slot, len);
            let mine = [own(&x, world), own(&y, world)].map(Vector::new);
            check(reducer, [&x, &y], mine);
            if slot == 0 && len > 2 || slot == 3 {
                check(reducer.with_fold::<2>(), [&x, &y], mine);
                check(reducer.with_fold::<MAX_FOLD>(), [&x, &y], mine);
            }
        }
    }
    on_ranks(rank_counts(), |world| {
        blocks::<f32, 21>(world);
        blocks::<f64, 52>(world);
        blocks::<Complex<f32>, 21>(world);
        blocks::<Complex<f64>, 52>(world);
    });
}

#[test]
fn so_do_other_splits_and_threads() {
    on_ranks(by_mpi(&[3], &[2]), |world| {
        let (rank, size) = rank_and_size(world);
        let reducer = Reducer::new(world);
        let (x, y) = data::<Complex<f64>>(0, 804_000);
        let all = [&x[..], &y[..]];

        let cyclic = all.map(|v| Vector::strided(&v[rank..], v.len() / size, size).rev());
        check(reducer, all, cyclic);
        let on_the_last = all.map(|v| Vector::new(if rank == size - 1 { v } else { &[] }));
        check(reducer, all, on_the_last);
        // Ranks needn't agree on threads.
        check(
            reducer.parallel(rank == 0),
            all,
            all.map(|v| Vector::new(own(v, world))),
        );
    });
}
