//! The loop of unoptimised builds, and that of short iterators, against single additions.

use reproblas::raw::{self, Fold, Operation};
use reproblas::{__unoptimised, Binned};

use crate::for_each_type;
use crate::support::{Item, Random, Word, bits, items};

#[test]
fn these_tests_run_the_kernels() {
    let in_use = std::hint::black_box(__unoptimised::IN_USE);
    assert!(
        !in_use,
        "at opt-level 0 the sums in these tests bypass the kernels"
    );
}

/// Hard words, now and then with Inf or NaN, or all just below a bin's limit.
fn words<R: Word>(random: &mut Random, len: usize) -> Vec<R> {
    let mut words = random.hard_words::<R>(len);
    let limit = R::of(2f64.powi(R::MAX_EXP % R::W as i32));
    match random.below(8) {
        0 => words.fill(R::from_raw(limit.raw() - 1)),
        1 | 2 if len > 0 => {
            for _ in 0..2 {
                let special =
                    random.pick(&[f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
                words[random.below(len)] = R::of(special);
            }
        }
        _ => {}
    }
    words
}

fn the_plain_loop_matches<T: Item>(random: &mut Random) {
    for _ in 0..200 {
        let len = random.pick(&[0, 1, 2, 9, 100, 100, 100, 7000]) * T::WORDS;
        let k = random.pick(&[2, 3, 3, 4, T::MAX_FOLD]);
        let (fold, real) = (Fold::<T>::new(k).unwrap(), Fold::<T::Real>::new(k).unwrap());
        let x = words::<T::Real>(random, len);
        let y: Vec<_> = (0..len)
            .map(|_| T::Real::of(random.pick(&[1.0, 0.7, -0.3])))
            .collect();
        for (operation, size) in [
            (Operation::Sum, fold.words()),
            (Operation::Asum, real.words()),
            (Operation::Dot, fold.words()),
        ] {
            let (mut state, mut expected) = (
                vec![T::Real::default(); size],
                vec![T::Real::default(); size],
            );
            // The second time, the state has terms already.
            for _ in 0..2 {
                let added = __unoptimised::add::<T>(&mut state, k, operation, [&x, &y]);
                assert_eq!(added, operation != Operation::Dot || T::WORDS == 1);
                match operation {
                    Operation::Sum => items(&x)
                        .into_iter()
                        .for_each(|x| raw::add(fold, &mut expected, x)),
                    Operation::Asum => x
                        .iter()
                        .for_each(|x| raw::add(real, &mut expected, x.abs())),
                    _ if added => x
                        .iter()
                        .zip(&y)
                        .for_each(|(&x, &y)| raw::add(real, &mut expected, x * y)),
                    _ => {}
                }
                assert!(
                    bits(&state) == bits(&expected),
                    "{operation:?} of {len} words at fold {k}"
                );
            }
        }
    }
}

#[test]
fn the_plain_loop_matches_single_additions() {
    for_each_type!(the_plain_loop_matches(&mut Random(1)));
}

/// Promises one item at most, whatever it has.
struct Understated<I>(I);

impl<I: Iterator> Iterator for Understated<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(1))
    }
}

fn short_iterators_match<T: Item>(random: &mut Random) {
    let mut start = Binned::<T>::ZERO;
    for round in 0..3000 {
        let len = if round % 50 == 0 {
            5000
        } else {
            random.below(20)
        };
        let x = items::<T>(&words(random, len * T::WORDS));
        let expected = x.iter().fold(start, |total, x| total + x);
        let (mut total, mut understated) = (start, start);
        total.extend(&x);
        understated.extend(Understated(x.iter()));
        assert!(
            total == expected && understated == expected,
            "round {round}"
        );
        start = random.pick(&[Binned::ZERO, expected]);
    }
}

#[test]
fn short_iterators_match_single_additions() {
    for_each_type!(short_iterators_match(&mut Random(2)));
}
