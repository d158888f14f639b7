//! Products of hard data against big integers, at every level, in any layout and on threads.

use proptest::prelude::any;
use proptest::test_runner::{Config, TestRunner};
use reproblas::__overrides::{Method, Split};
use reproblas::exact::Multiply;

use super::problem::{Element, Product};
use crate::for_each_type;
use crate::properties::seeds;
use crate::support::layouts::{LAYOUTS, Laid};
use crate::support::{Random, bits, each_level, forced};

/// Holds a product to its true result.
pub fn check<T: Element>(product: &Product<T>, random: &mut Random) {
    let expected = product.expected();
    each_level(|level| {
        for split in [Split::Auto, Split::Outputs] {
            let found = product.found(random, split);
            if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
                panic!(
                    "word {at} of {:?} in {} is {:#x}, not {:#x}, at {level} with {split:?}",
                    product.shape,
                    std::any::type_name::<T>(),
                    found[at],
                    expected[at]
                );
            }
        }
    });
}

/// `PROPTEST_CASES` multiplies the cases, which are so many for its default of 256.
fn hard<T: Element>(cases: u32, is_sparse: bool, shape: fn(&mut Random) -> [usize; 3]) {
    let config = Config {
        cases: (cases * Config::default().cases).div_ceil(256),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let seeded = TestRunner::deterministic().new_rng();
    let outcome = TestRunner::new_with_rng(config, seeded).run(&any::<u64>(), |seed| {
        let random = &mut Random(seed);
        let shape = shape(random);
        check(&Product::<T>::hard(random, shape, is_sparse), random);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn small_dense_products_are_correctly_rounded() {
    for_each_type!(hard(150, false, |random| [20, 24, 20]
        .map(|end| random.below(end))));
}

#[test]
fn deep_dense_products_are_correctly_rounded() {
    for_each_type!(hard(25, false, |random| [
        4 + random.below(9),
        200 + random.below(400),
        4 + random.below(9)
    ]));
}

#[test]
fn dense_products_of_many_blocks_are_correctly_rounded() {
    for_each_type!(hard(6, false, |random| {
        let (long, short, k) = (
            500 + random.below(200),
            4 + random.below(12),
            1 + random.below(9),
        );
        random.pick(&[[long, k, short], [short, k, long]])
    }));
}

#[test]
fn symmetric_products_are_correctly_rounded() {
    fn run<T: Element>() {
        for seed in seeds(24) {
            let random = &mut Random(seed);
            let [m, k] = random.pick(&[[20, 60], [20, 60], [20, 60], [9, 600], [50, 9]]);
            let [m, k] = [4 + random.below(m), 20 + random.below(k)];
            let a = Product::<T>::hard(random, [m, k, 1], false).a;
            let b = (0..k * m).map(|at| a[at % m * k + at / m]).collect();
            let product = Product::new([m, k, m], a, b);
            let expected = product.expected();
            each_level(|level| {
                for split in [Split::Auto, Split::Outputs] {
                    let a = Laid::new(&product.a, [m, k], random.below(LAYOUTS));
                    let mut c = Laid::new(&product.old, [m, m], random.below(LAYOUTS));
                    let multiply = Multiply::new();
                    #[cfg(feature = "rayon")]
                    let multiply = multiply.parallel(split != Split::Auto);
                    forced(split, Method::Auto, || {
                        multiply.gemm(&a.view(), &a.view().t(), &mut c.view_mut());
                    });
                    assert!(bits(&c.into_items()) == expected, "seed {seed}, {level}");
                }
            });
        }
    }
    for_each_type!(run());
}

#[test]
fn dense_matrices_times_vectors_are_correctly_rounded() {
    for_each_type!(hard(100, false, |random| {
        let [long, k] = random
            .pick(&[[40, 40], [40, 40], [40, 40], [12, 700], [3000, 4]])
            .map(|end| random.below(end));
        let few = random.pick(&[1, 1, 1, 2, 3]);
        random.pick(&[[long, k, few], [few, k, long]])
    }));
}

#[test]
fn sparse_products_are_correctly_rounded() {
    for_each_type!(hard(150, true, |random| {
        let [m, k] = random
            .pick(&[[20, 12], [20, 12], [40, 70], [40, 70], [6, 2500], [700, 9]])
            .map(|end| random.below(end));
        [m, k, random.pick(&[0, 1, 1, 1, 1, 2, 9])]
    }));
}
