//! Properties of `SumSquares`.

use proptest::prelude::*;
use reproblas::raw::{self, Fold};
use reproblas::{Blas, SumSquares};

use crate::binned::{elements, length};
use crate::support::oracle;
use crate::support::{Item, Random, Word, bits, each_level};
use crate::{for_each_type, seeded};

/// The scale and the state, from the specification.
fn specified<R: Word>(fold: usize, x: &[R]) -> Vec<R> {
    oracle::squares(fold, x).state
}

fn every_way_agrees<T: Item>(random: &mut Random) {
    let n = length(random);
    let mut x = elements::<T>(random, n);
    let mut expected = SumSquares::<T::Real>::ZERO;
    x.iter().for_each(|&x| expected.add_square(x));
    if n < 100 {
        let words: Vec<_> = x.iter().flat_map(|x| x.to_words()).collect();
        assert_eq!(bits(expected.as_words()), bits(&specified(3, &words)));
    }
    each_level(|level| {
        let cut = random.below(n + 1);
        let mut parts = [SumSquares::ZERO; 3];
        parts[0].add_squares(&x[..cut]);
        parts[2].add_squares(&x[cut..]);
        let mut continued = parts[0];
        continued.add_squares(&x[cut..]);
        random.shuffle(&mut parts);
        assert_eq!([continued, parts.iter().sum()], [expected; 2], "at {level}");
        random.shuffle(&mut x);
    });
}

/// Where the state may depend on the split, the norm must not.
fn norms_agree_at_any_fold<T: Item>(random: &mut Random) {
    let (n, fold) = (random.below(60), 2 + random.below(T::MAX_FOLD - 1));
    let (x, fold) = (
        elements::<T>(random, n),
        Fold::<T::Real>::new(fold).unwrap(),
    );
    let expected = specified(
        fold.get(),
        &x.iter().flat_map(|x| x.to_words()).collect::<Vec<_>>(),
    );
    let mut total = vec![T::Real::of(0.0); expected.len()];
    for piece in x.chunks(1 + random.below(9)) {
        let mut part = vec![T::Real::of(0.0); expected.len()];
        raw::add_squares(fold, &mut part, piece);
        raw::merge_squares(fold, &mut total, &part);
    }
    let norms = [
        raw::norm(fold, &total),
        Blas::with_fold(fold.get()).unwrap().nrm2(&x),
    ];
    assert_eq!(bits(&norms), bits(&[raw::norm(fold, &expected); 2]));
    if fold.get() <= if T::Real::SIZE == 64 { 24 } else { 8 } {
        assert_eq!(bits(&total), bits(&expected));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn kernels_splits_and_merges_give_the_specified_state(seed: u64) {
        for_each_type!(every_way_agrees(&mut Random(seed)));
    }

    #[test]
    fn the_norm_is_the_same_at_every_fold_and_split(seed: u64) {
        for_each_type!(norms_agree_at_any_fold(&mut Random(seed)));
    }
}

/// The largest element's bits are all in the lower half of the word, and the highest of those is set.
#[test]
fn a_lone_subnormal_is_its_own_norm() {
    let mut x = [0.0; 100];
    x[40] = 2e-314;
    each_level(|level| assert_eq!(reproblas::nrm2(&x), 2e-314, "at {level}"));
}

/// Kernels keep tiny elements' squares out of the subnormals, but only where no level can tell.
#[test]
fn elements_of_every_binade_count_at_every_fold() {
    fn check<R: Word + Item<Real = R>>() {
        let (mut random, one) = (Random(3), R::MAX_EXP as u64 - 1);
        for fold in (2..=R::MAX_FOLD).map(|fold| Fold::<R>::new(fold).unwrap()) {
            for top in [one, 2 * one] {
                let x: Vec<R> = (0..=top)
                    .rev()
                    .map(|exponent| random.word(exponent, exponent, R::P - 1, None))
                    .collect();
                let expected = bits(&specified(fold.get(), &x));
                each_level(|level| {
                    for cut in [0, 1] {
                        let mut state = vec![R::of(0.0); expected.len()];
                        raw::add_squares(fold, &mut state, &x[..cut]);
                        raw::add_squares(fold, &mut state, &x[cut..]);
                        assert_eq!(bits(&state), expected, "{fold:?} at {level}");
                    }
                });
            }
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn rescaling_by_hand_is_what_a_larger_element_does() {
    let fold = Fold::<f64>::new(3).unwrap();
    let (x, large) = ([3.0, 0.1, 1e9], 2f64.powi(45));
    let mut by_hand = [0.0; 7];
    raw::add_squares(fold, &mut by_hand, &x);
    raw::rescale(fold, &mut by_hand, raw::scale(large));
    raw::rescale(fold, &mut by_hand, raw::scale(1.0));
    assert_eq!(by_hand[0], 2f64.powi(40));
    raw::add(fold, &mut by_hand[1..], 32.0 * 32.0);
    assert_eq!(bits(&by_hand), bits(&specified(3, &[3.0, 0.1, 1e9, large])));
}
