//! The correctly rounded reductions on real ranks. `tests/exact/ranks` has the sweeps.

use std::ops::Range;

use mpi::traits::*;
use reproblas::dist::{Blocks, Error, Reducer};
use reproblas::exact::{self, Moments, Multiply, Reduce, Sums};
use reproblas::{Complex, Exact, Matrix, NdView, Sparse};

use crate::launch::{on_ranks, rank_counts};
use crate::samples::{own, rank_and_size};

#[test]
fn cases_with_known_answers() {
    on_ranks(rank_counts(), |world| {
        let (reducer, (rank, ranks)) = (Reducer::new(world), rank_and_size(world));
        let of = |x: &[f64], result: fn(Reduce<f64, f64, _>) -> Result<f64, Error>| {
            result(Reduce::of(own(x, world)).over(&reducer)).unwrap()
        };
        assert_eq!(of(&[f64::MAX, -f64::MAX, 3e-9], |x| x.sum()), 3e-9);
        assert_eq!(
            of(&[f64::MAX, 2f64.powi(970), -1e10], |x| x.sum()),
            f64::MAX
        );
        assert_eq!(of(&[5e-324; 3], |x| x.sum()).to_bits(), 3);
        assert_eq!(
            of(&[f64::INFINITY, 1.0, -f64::INFINITY], |x| x.sum()).to_bits(),
            0x7ff8 << 48
        );
        assert_eq!(of(&[], |x| x.sum()).to_bits(), 0);
        assert_eq!(of(&[0.1; 3], |x| x.mean()), 0.1);
        assert_eq!(of(&[1.2e308, 1.6e308, 1.7e308], |x| x.mean()), 1.5e308);
        assert_eq!(of(&[0.1; 3], |x| x.var(0)).to_bits(), 0);
        assert_eq!(
            of(&[0.0, 1.0, 2.0, 4.0].map(|x| 3e9 + x), |x| x.var(0)),
            2.1875
        );
        assert_eq!(of(&[0.1, f64::NAN, 0.2, 0.3], |x| x.skip_nan().mean()), 0.2);
        assert_eq!(of(&[3e-200, 4e-200], |x| x.nrm2()), 5e-200);

        let mine = [rank as f64, if rank == ranks - 1 { f64::NAN } else { 1.0 }];
        let found = Reduce::of(&mine).over(&reducer).first_nonfinite();
        assert_eq!(found, Ok(Some((ranks as i32 - 1, vec![1]))));
        let each = Reduce::of(&mine[..1]).axes(&[]).over(&reducer).sum();
        assert_eq!(each, Ok(vec![(ranks * (ranks - 1) / 2) as f64]));

        let (x, weights) = (
            own(&[f64::NAN, 1.5, 4.0], world),
            own(&[2.0, 1.0, 3.0], world),
        );
        assert_eq!(
            Reduce::of(x)
                .weights(weights)
                .over(&reducer)
                .skip_nan()
                .mean(),
            Ok(3.375)
        );
        let rows = own(&[[1e16, 1.0], [1.0, 2.0], [-1e16, 3.0]], world);
        assert_eq!(
            Reduce::of(rows).axes(&[0]).over(&reducer).sum(),
            Ok(vec![1.0, 6.0])
        );

        let mut sum = Sums::zeros(&[]);
        for block in [[1e16, 1.0], [-1e16, 1.0], [0.25, 0.5]]
            .iter()
            .skip(rank)
            .step_by(ranks)
        {
            sum.add_terms(&Reduce::of(block));
        }
        reducer.all_reduce(&mut sum).unwrap();
        assert_eq!(sum.values::<f64>(), [2.75]);

        let (inf, big) = (f64::INFINITY, 1.5e308);
        let (x, keys) = (
            [inf, 3.0, inf, inf, -inf, inf, big, big, -big],
            [0, 0, 1, 1, 2, 2, 3, 3, 3],
        );
        let sums = Reduce::of(own(&x, world))
            .groups(own(&keys, world), 4)
            .over(&reducer)
            .sum();
        assert_eq!(format!("{sums:?}"), "Ok([inf, inf, NaN, 1.5e308])");

        // Ghost cells are added to their owners.
        let ring = Blocks::new(6, ranks).unwrap();
        let cells = ring.range(rank).unwrap();
        let to = Vec::from_iter(cells.clone().flat_map(|i| [(i + 5) % 6, i, (i + 1) % 6]));
        let terms = Vec::from_iter(
            cells
                .clone()
                .flat_map(|i| [0.1, 0.7, 0.3].map(|x| (i + 1) as f64 * x)),
        );
        let expected = [
            2.6999999999999997,
            2.0,
            3.0999999999999996,
            4.199999999999999,
            5.3,
            5.799999999999999,
        ];
        assert_eq!(
            Reduce::of(&terms)
                .scatter(&to, &ring, &reducer)
                .sum()
                .unwrap(),
            expected[cells]
        );

        let rows = Vec::from_iter((0..30).map(|i| 1.0 / f64::from(i + 1)));
        let (all, mine) = (
            Matrix::row_major(&rows, 10, 3),
            own(rows.as_chunks::<3>().0, world),
        );
        let mine = Matrix::row_major(mine.as_flattened(), mine.len(), 3);
        let [mut serial, mut split] = [[[0.0; 3]; 3]; 2];
        exact::gemm(&all.t(), &all, &mut serial);
        Multiply::new()
            .over(&reducer)
            .gemm(&mine.t(), &mine, &mut split)
            .unwrap();
        assert_eq!(split, serial);

        let (values, mut y) = (own(&[1e16, 1.0, -1e16, 0.5], world), [4.0]);
        let (pointers, columns) = ([0, values.len()], Vec::from_iter(0..values.len()));
        let a = Sparse::csr(1, values.len(), &pointers, &columns, values).unwrap();
        let residual = Multiply::new().subtract_from_output().over(&reducer);
        residual.gemv(&a, &vec![1.0; values.len()], &mut y).unwrap();
        assert_eq!(y, [2.5]);
    });
}

#[test]
fn tables_go_through_every_batch_call() {
    fn batch(ranks: Range<usize>) -> (Sums, Exact<f64>, [Moments; 2]) {
        let mut batch = (
            Sums::zeros(&[2]),
            Exact::ZERO,
            [(); 2].map(|()| Moments::zeros(&[])),
        );
        for rank in ranks {
            let x = [
                0.1 * 1e30f64.powi(rank as i32),
                if rank == 2 { f64::INFINITY } else { -1.0 },
            ];
            batch.0.add_terms(&Reduce::of(&x).axes(&[]));
            batch.1 += x[0];
            batch.2[0].add_terms(&Reduce::of(&x));
            if rank == 1 {
                batch.2[1].add_terms(&Reduce::of(&[Complex::new(1.0, 2.0)]));
            }
        }
        batch
    }
    on_ranks(&[3], |world| {
        let (reducer, (rank, ranks)) = (Reducer::new(world), rank_and_size(world));
        let check = |expected: Range<usize>, call: &dyn Fn(&mut _) -> Result<(), Error>| {
            let mut mine = batch(rank..rank + 1);
            call(&mut mine).unwrap();
            assert!(mine == batch(expected));
        };
        check(0..ranks, &|batch| reducer.all_reduce(batch));
        check(0..ranks, &|batch| reducer.overlap(batch, || ()));
        check(0..rank + 1, &|batch| reducer.scan(batch));
        check(0..rank, &|batch| reducer.exclusive_scan(batch));
        check(
            if rank == 2 { 0..ranks } else { rank..rank + 1 },
            &|batch| reducer.reduce(2, batch),
        );
    });
}

#[test]
fn bad_arguments_on_one_rank_are_an_error_on_all() {
    on_ranks(&[2], |world| {
        let (reducer, rank, x) = (Reducer::new(world), world.rank() as usize, [1.0; 3]);
        let (mask, huge) = (
            &[true; 3][rank..],
            NdView::strided(&x, &[1 << 30, 1 << 30], &[0, 0]),
        );
        let (blocks, mut y) = (Blocks::new(4, 2 + rank).unwrap(), [7.0]);
        let errors = [
            Reduce::of(&x).mask(mask).over(&reducer).sum().err(),
            Reduce::of(&x).over(&reducer).dot(&x[rank..]).err(),
            Reduce::of(&huge)
                .axes(&[2 * rank])
                .over(&reducer)
                .sum()
                .err(),
            Reduce::of(&x)
                .groups(&[0; 3][rank..], 1)
                .over(&reducer)
                .sum()
                .err(),
            Reduce::of(&x)
                .groups(&[0; 3], 1 + rank)
                .over(&reducer)
                .sum()
                .err(),
            Reduce::of(&x)
                .scatter(&[0; 3], &blocks, &reducer)
                .sum()
                .err(),
            Multiply::new()
                .over(&reducer)
                .gemv(&[x], &x[rank..], &mut y)
                .err(),
        ];
        let messages = [
            "on rank 1: the shape [2] of the mask does not",
            "on rank 1: the shape [2] of the second operand does not",
            "on rank 1: axis 2 is out of range",
            "on rank 1: there are 2 keys",
            "ranks disagree on the shape: [2] on rank 1, [1] on rank 0",
            "on rank 1: the blocks have 3 parts, but there are 2 ranks",
            "on rank 1: the shapes don't match",
        ];
        for (error, message) in errors.into_iter().zip(messages) {
            assert!(
                error.as_ref().unwrap().to_string().starts_with(message),
                "{error:?}"
            );
        }
        assert_eq!((y, Reduce::of(&x).over(&reducer).count()), ([7.0], Ok(6)));
    });
}

#[test]
fn a_long_scatter_goes_in_several_exchanges() {
    on_ranks(&[2], |world| {
        const EACH: usize = 40_000;
        let (reducer, rank) = (Reducer::new(world), world.rank() as usize);
        // Each total spans 2000 bits, and so rank 0 has 10 MB for rank 1, which sends nothing.
        let sent = if rank == 0 { EACH } else { 0 };
        let to = Vec::from_iter((0..sent).flat_map(|i| [EACH + i; 2]));
        let terms = Vec::from_iter((0..sent).flat_map(|i| [1e300, (i + 1) as f64 * 1e-300]));
        let (to, terms) = match rank {
            0 => (to, terms),
            _ => ((EACH..2 * EACH).collect(), vec![-1e300; EACH]),
        };
        let blocks = Blocks::new(2 * EACH, 2).unwrap();
        let sums = Reduce::of(&terms)
            .scatter(&to, &blocks, &reducer)
            .sum()
            .unwrap();
        assert!(
            sums.into_iter()
                .eq((0..EACH).map(|i| (rank * (i + 1)) as f64 * 1e-300))
        );
    });
}
