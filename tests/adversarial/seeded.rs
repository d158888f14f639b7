//! Seeded inputs, for as long as there is time. `make test-adversarial` runs them.

use std::any::type_name;
use std::collections::BTreeMap;
use std::time::Instant;

use reproblas::__overrides::Split;

use crate::operations::{self, Route};
use crate::support::layouts::LAYOUTS;
use crate::support::{Item, METHODS, Random, each_level};
use crate::{data, for_each_type};

#[derive(Default)]
struct Counts {
    /// The inputs and their elements, for each operation.
    operations: BTreeMap<&'static str, [usize; 2]>,
    /// The results that were compared at each level.
    levels: BTreeMap<&'static str, usize>,
}

/// Gives one input to every operation.
fn check<T: Item>(seed: u64, counts: &mut Counts) {
    let mut random = Random(Random(seed).next() ^ (T::WORDS as u64) << size_of::<T>());
    let input = data::input::<T>(&mut random);
    for operation in operations::all::<T>() {
        let expected = (operation.expected)(&input);
        let (any, split) = (
            random.below(input.x.len() + 1),
            random.pick(&[Split::Outputs, Split::Terms]),
        );
        let route = Route {
            cut: random.pick(&[0, any, any]),
            reversed: random.below(4) == 0,
            layout: {
                let among = random.pick(&[2, 2 * LAYOUTS]);
                random.below(among)
            },
            columns: random.pick(&[1, 2, 4, 5]),
            split: if random.below(8) == 0 {
                split
            } else {
                Split::Auto
            },
            method: random.pick(&METHODS),
        };
        each_level(|level| {
            assert_eq!(
                operation.found(&input, route),
                expected,
                "SEED={seed}: {} of {} × {} at fold {} and {level}, {route:?}",
                operation.name,
                input.x.len(),
                type_name::<T>(),
                input.fold,
            );
            *counts.levels.entry(level).or_default() += 1;
        });
        let [inputs, elements] = counts.operations.entry(operation.name).or_default();
        (*inputs, *elements) = (*inputs + 1, *elements + input.x.len());
    }
}

#[test]
#[ignore = "takes the time in REPROBLAS_TEST_SECONDS"]
fn every_operation_agrees_with_the_oracle() {
    let number = |name| {
        let text = std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
        text.parse::<u64>()
            .unwrap_or_else(|_| panic!("{name} is {text:?}, not a whole number"))
    };
    let (first, seconds) = (
        number("REPROBLAS_TEST_SEED"),
        number("REPROBLAS_TEST_SECONDS"),
    );
    let (start, mut counts, mut seed) = (Instant::now(), Counts::default(), first);
    while seed == first || start.elapsed().as_secs() < seconds {
        for_each_type!(check(seed, &mut counts));
        seed = seed.wrapping_add(1);
    }

    println!(
        "\nSeeds {first} to {}, each on every type:",
        seed.wrapping_sub(1)
    );
    for (name, [inputs, elements]) in counts.operations {
        println!("{name:>12} {inputs:>10} inputs {elements:>13} elements");
    }
    for (level, results) in counts.levels {
        println!("{level:>12} {results:>10} results agree with the oracle");
    }
}
