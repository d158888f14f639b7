//! Threads change nothing.

use rayon::prelude::*;
use reproblas::__overrides::{Method, Split};
use reproblas::{Binned, Blas, SumSquares, Vector, par};

use crate::binned::elements;
use crate::for_each_type;
use crate::support::{Item, Random, bits, each_level, forced};

/// Runs `test` on pools of several sizes, where every parallel call shares its work.
pub fn on_pools(test: impl Fn() + Sync) {
    for threads in [1, 2, 3, 7] {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| forced(Split::Outputs, Method::Auto, &test));
    }
}

fn threads_give_the_serial_bits<T: Item>(random: &mut Random) {
    for n in [0, 1, 2, 5, 100, 1000, 40_013] {
        let (x, y) = (elements::<T>(random, n), elements::<T>(random, n));
        let y = Vector::new(&y).rev();
        let start = Binned::<T>::from(T::default());
        let mut expected = (
            [start; 3],
            Binned::<T::Real>::ZERO,
            SumSquares::<T::Real>::ZERO,
        );
        expected.0[0].add_sum(&x);
        expected.0[1].add_dot(&x, &y);
        expected.0[2].add_dotc(&x, &y);
        expected.1.add_asum(&x);
        expected.2.add_squares(&x);
        let wide = Blas::<T>::with_fold(6).unwrap();
        let wide_sum = wide.sum(&x);
        let check = |_| {
            let mut found = ([start; 3], Binned::ZERO, SumSquares::ZERO);
            found.0[0].par_add_sum(&x);
            found.0[1].par_add_dot(&x, &y);
            found.0[2].par_add_dotc(&x, &y);
            found.1.par_add_asum(&x);
            found.2.par_add_squares(&x);
            assert_eq!(found, expected);

            let values = [par::sum(&x), par::dot(&x, &y), par::dotc(&x, &y)];
            assert_eq!(bits(&values), bits(&expected.0.map(|total| total.value())));
            assert_eq!(
                bits(&[par::asum(&x), par::nrm2(&x)]),
                bits(&[expected.1.value(), expected.2.norm()])
            );
            assert_eq!(bits(&[wide.parallel(true).sum(&x)]), bits(&[wide_sum]));
        };
        on_pools(|| each_level(check));
    }
}

#[test]
fn any_thread_count_gives_the_serial_bits() {
    for seed in 0..3 {
        for_each_type!(threads_give_the_serial_bits(&mut Random(seed)));
    }
}

/// With nothing forced, and so with the claims that real inputs get.
#[test]
fn a_long_input_gives_the_serial_bits() {
    let x = Random(1).hard_words::<f64>(100_003).repeat(50);
    let expected = bits(&[reproblas::sum(&x), reproblas::nrm2(&x)]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build();
    let found = pool.unwrap().install(|| [par::sum(&x), par::nrm2(&x)]);
    assert_eq!(bits(&found), expected);
}

#[test]
fn work_stealing_does_not_change_the_sum() {
    let x = [1e16, 1.0, -1e16, 1.0].repeat(10_000);
    let expected: Binned<f64> = x.iter().sum();
    assert_eq!(expected.value(), 20000.0);
    on_pools(|| {
        assert_eq!(x.par_iter().sum::<Binned<f64>>(), expected);
        assert_eq!(x.iter().par_bridge().sum::<Binned<f64>>(), expected);
        assert_eq!(x.par_iter().map(|&x| x).collect::<Binned<f64>>(), expected);
        assert_eq!(
            x.par_iter()
                .filter(|x| x.is_finite())
                .collect::<Binned<f64>>(),
            expected
        );
    });
}
