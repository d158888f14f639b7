//! Inputs of kinds that have broken other libraries, C ReproBLAS among them, with known answers.

use std::time::Duration;

use mpi::Threading;
use mpi::collective::reduce_local_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use reproblas::dist::{Merge, Reducer, abort_on_panic};
use reproblas::{Binned, Complex, SumSquares};

use crate::launch::{by_mpi, on_failing_ranks, on_ranks, on_ranks_with, rank_counts};
use crate::samples::{Number, own};

/// Exact at every exponent, which `powi` is not.
fn two_to(exponent: i32) -> f64 {
    libm::scalbn(1.0, exponent)
}

/// Checks a reduction of the terms in blocks, in both orders.
#[track_caller]
fn check<T: Number>(
    world: &SimpleCommunicator,
    terms: &[T],
    expected: T,
    reduce: impl Fn(&[T]) -> T,
) {
    let reversed: Vec<T> = terms.iter().rev().copied().collect();
    for terms in [terms, &reversed] {
        let found = reduce(own(terms, world));
        assert_eq!(found.bits(), expected.bits(), "{found:?}, not {expected:?}");
    }
}

#[test]
fn sums() {
    on_ranks(rank_counts(), |world| {
        let reducer = Reducer::new(world);
        let (inf, nan) = (f64::INFINITY, f64::from_bits(0x7ff8 << 48));
        let payloads = [1, 2, !0].map(|bits| f64::from_bits(0x7ff0 << 48 | bits));
        let cases: [(&[f64], f64); 12] = [
            (&[1e44, 2e44], 3.0000000000000003e44),
            (&[3e-50, 4e-50], 7e-50),
            (&[1.0, inf, 2.0], inf),
            (&[inf, 1.0, -inf], nan),
            (&payloads, nan),
            (&[f64::MAX, f64::MAX, -inf], -inf),
            (&vec![2.0 - two_to(-52); 100_000], 199999.99999999997),
            (&[two_to(53), 1.0, two_to(-30)], two_to(53)),
            (&[1.5e308, 1.5e308, -1.25e308, -1.5e308], 2.5e307),
            (&[-4.0, two_to(-51)], -3.9999999999999996),
            (&[1e16, 1.0, -1e16, 1.0].repeat(10_000), 20000.0),
            (&[two_to(-1040); 3], 3.0 * two_to(-1040)),
        ];
        for (terms, sum) in cases {
            check(world, terms, sum, |x| reducer.sum(x).unwrap());
        }
        check(world, &[1e308, -1e308, 1e-300], 1e-300, |x| {
            reducer.with_fold::<52>().sum(x).unwrap()
        });
        check(world, &[16777216f32, 1.0, 1.0], 16777218.0, |x| {
            reducer.sum(x).unwrap()
        });
        check(world, &vec![0.1f32; 1_000_000], 100000.0, |x| {
            reducer.sum(x).unwrap()
        });
        check(
            world,
            &[two_to(53), 1.0, two_to(-30)],
            two_to(53) + 2.0,
            |x| {
                let mut total: Binned<f64> = x.iter().sum();
                reducer.all_reduce(&mut total).unwrap();
                total.value_nearest()
            },
        );

        let z = Complex::new;
        check(world, &[z(1.0, 2.0), z(10.0, 20.0)], z(11.0, 22.0), |x| {
            reducer.sum(x).unwrap()
        });
        check(world, &[z(0.6, 0.6); 4096], z(2949.12, 0.0), |x| {
            reducer.dotc(x, x).unwrap()
        });
        let z = Complex::<f32>::new;
        check(world, &[z(40.0, 40.0); 1024], z(3276800.0, 0.0), |x| {
            reducer.dotc(x, x).unwrap()
        });
    });
}

#[test]
fn norms() {
    on_ranks(rank_counts(), |world| {
        let reducer = Reducer::new(world);
        let (inf, nan, tiny) = (f64::INFINITY, f64::from_bits(0x7ff8 << 48), two_to(-600));
        let cases: [(&[f64], f64); 6] = [
            (&[3.0 * tiny, 4.0 * tiny], 5.0 * tiny),
            (&[3.0 * tiny, 4.0 * tiny, 0.0], 5.0 * tiny),
            (&[0.0, f64::NAN, 0.0], nan),
            (&[inf, 1.0, -inf], inf),
            (&[inf, two_to(520)], inf),
            (&[1e20, 1.0], 1e20),
        ];
        for (terms, norm) in cases {
            check(world, terms, norm, |x| reducer.nrm2(x).unwrap());
        }
        for scale in [70, -90, -149].map(|exponent| two_to(exponent) as f32) {
            check(world, &[3.0 * scale, 4.0 * scale], 5.0 * scale, |x| {
                reducer.nrm2(x).unwrap()
            });
        }
    });
}

#[test]
fn the_three_operations_that_c_gets_wrong() {
    fn merged<A: Equivalence>(from: A, mut into: A) -> A {
        reduce_local_into(&from, &mut into, Merge);
        into
    }
    fn square<R: reproblas::Real>(x: R) -> SumSquares<R> {
        let mut squares = SumSquares::ZERO;
        squares.add_square(x);
        squares
    }
    on_ranks(&[1], |_| {
        let z = |re, im| Binned::<Complex<f64>>::from(Complex::new(re, im));
        assert_eq!(
            merged(z(1.0, 2.0), z(10.0, 20.0)).value(),
            Complex::new(11.0, 22.0)
        );
        assert_eq!(merged(square(1e20), square(1f64)).norm(), 1e20);
        assert_eq!(
            merged(square(1e20), square(1f32)).norm(),
            square(1e20f32).norm()
        );
        approx::assert_relative_eq!(square(1e20f32).norm(), 1e20);
    });
}

#[test]
fn each_index_is_owned_once() {
    on_ranks(by_mpi(&[1, 3, 4, 12], &[3]), |world| {
        let terms: Vec<f64> = (1..=10).map(f64::from).collect();
        assert_eq!(Reducer::new(world).sum(own(&terms, world)), Ok(55.0));
    });
}

#[test]
fn a_fused_batch_has_the_bits_of_three_calls() {
    on_ranks(rank_counts(), |world| {
        let reducer = Reducer::new(world);
        let [p, q, r] =
            [0, 1, 2].map(|slot| (0..999).map(|i| f64::sample(slot, i)).collect::<Vec<_>>());
        let [p, q, r] = [&p, &q, &r].map(|all| own(all, world));
        let mut fused = (
            Binned::<f64>::ZERO,
            Binned::<f64>::ZERO,
            SumSquares::<f64>::ZERO,
        );
        fused.0.add_dot(p, q);
        fused.1.add_dot(q, r);
        fused.2.add_squares(r);
        reducer.all_reduce(&mut fused).unwrap();
        let apart = [reducer.dot(p, q), reducer.dot(q, r), reducer.nrm2(r)];
        let fused = [fused.0.value(), fused.1.value(), fused.2.norm()];
        assert_eq!(
            fused.map(f64::to_bits),
            apart.map(|result| result.unwrap().to_bits())
        );
    });
}

#[test]
fn non_blocking_reductions_of_any_length() {
    on_ranks(&[3], |world| {
        for len in [0, 1, 3, 100_000] {
            let slots = (0..len).map(|j| Binned::<f64>::from(f64::from(world.rank() + j)));
            let mut mine: Vec<_> = slots.collect();
            let mut total = vec![Binned::<f64>::ZERO; mine.len()];
            mpi::request::scope(|scope| {
                world
                    .immediate_all_reduce_into(scope, &mine, &mut total, Merge)
                    .wait()
            });
            Reducer::new(world).overlap(&mut mine, || ()).unwrap();
            assert!(
                total
                    .iter()
                    .map(Binned::value)
                    .eq((0..len).map(|j| f64::from(3 * j + 3)))
            );
            assert!(mine == total);
        }
    });
}

#[test]
fn reductions_leak_nothing() {
    let jobs = on_ranks_with(Threading::Single, by_mpi(&[2], &[1]), |universe| {
        let world = universe.world();
        let reducer = Reducer::new(&world);
        crate::scale::assert_flat_memory(|| assert!(reducer.dot(&[1.0], &[2.0]).is_ok()));
    });
    jobs.iter()
        .for_each(|job| assert!(!job.stderr.contains("leaked"), "{job}"));
}

#[test]
fn a_reducer_may_outlive_mpi() {
    on_ranks_with(Threading::Single, &[2], |universe| {
        let world = universe.world();
        let reducer = Reducer::new(&world);
        assert_eq!(reducer.sum(&[1.0]), Ok(2.0));
        drop(universe);
        assert_eq!(reducer.sum(&[1.0]), Err(reproblas::dist::Error::Finalized));
    });
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    let job = on_failing_ranks(3, "rank 1 gives up", |world| {
        abort_on_panic();
        assert!(world.rank() != 1, "rank 1 gives up");
        Reducer::new(world).sum(&[1.0]).unwrap();
    });
    job.inspect(|job| assert!(job.elapsed < Duration::from_secs(30), "{job}"));
}
