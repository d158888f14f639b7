//! Properties of `Binned`: one state for each multiset of terms, and the right one.

use std::fmt::Debug;
use std::iter::{Sum, repeat_n};

use num_bigint::BigInt;
use proptest::prelude::*;
use reproblas::raw::{self, Fold};
use reproblas::{Binned, Complex, Exact, SumSquares, Vector};

use crate::support::oracle::{self, exact, interleave, parts, products};
use crate::support::{Item, Random, Word, bits, each_level, items};
use crate::{for_each_type, seeded};

/// The state that the scalar code reaches one term at a time.
fn one_by_one<R: Word>(fold: usize, parts: &[Vec<R>]) -> Vec<u64> {
    let fold = Fold::<R>::new(fold).unwrap();
    let state = |terms: &Vec<R>| {
        let mut state = vec![R::of(0.0); fold.words()];
        for &term in terms {
            raw::update(fold, &mut state, term);
            raw::deposit(fold, &mut state, term);
            raw::renorm(fold, &mut state);
        }
        state
    };
    interleave(&parts.iter().map(state).collect::<Vec<_>>())
}

fn any_fold<T: Item>(random: &mut Random) -> Fold<T> {
    let any = 2 + random.below(T::MAX_FOLD - 1);
    Fold::new([2, 3, 3, 4, 5, any, T::MAX_FOLD][random.below(7)]).unwrap()
}

/// Hard elements, now and then with Inf or NaN among them.
pub fn elements<T: Item>(random: &mut Random, n: usize) -> Vec<T> {
    let mut words = random.hard_words::<T::Real>(n * T::WORDS);
    while n > 0 && random.below(6) == 0 {
        let infinity = T::Real::of(f64::INFINITY).raw();
        let payload = [0, 0, 0, 1, 1 << (T::Real::P - 2)][random.below(5)];
        let sign = (random.next() & 1) << (T::Real::SIZE - 1);
        words[random.below(n * T::WORDS)] = T::Real::from_raw(sign | infinity | payload);
    }
    items(&words)
}

/// A length that is often short, and sometimes several blocks.
pub fn length(random: &mut Random) -> usize {
    let longest = [10, 70, 600, 600, 20_000][random.below(5)];
    random.below(longest)
}

fn scalar_code_matches_the_oracle<T: Item>(random: &mut Random) {
    let (fold, n) = (any_fold::<T>(random), random.below(40));
    let x = elements::<T>(random, n);
    let mut state = vec![T::Real::of(0.0); fold.words()];
    x.iter().for_each(|&x| raw::add(fold, &mut state, x));

    let expected: Vec<_> = parts(&x)
        .iter()
        .map(|terms| oracle::binned(fold.get(), terms))
        .collect();
    let each = |get: fn(&oracle::Expected<_>) -> Vec<T::Real>| {
        interleave(&expected.iter().map(get).collect::<Vec<_>>())
    };
    assert_eq!(bits(&state), each(|part| part.state.clone()));
    assert_eq!(bits(&state), one_by_one(fold.get(), &parts(&x)));
    assert_eq!(
        bits(&[raw::convert(fold, &state)]),
        each(|part| vec![part.value])
    );
    assert_eq!(
        bits(&[raw::convert_nearest(fold, &state)]),
        each(|part| vec![part.nearest])
    );
}

fn kernels_match_the_scalar_code<T: Item>(random: &mut Random) {
    let (fold, n) = (any_fold::<T>(random), length(random));
    let n = if fold.get() > 5 { n / 4 } else { n };
    let (x, mut y) = (elements::<T>(random, n), elements::<T>(random, n));
    if random.below(4) > 0 {
        // Factors near 1, or nearly every product would overflow or vanish.
        let one = T::Real::MAX_EXP as u64 - 1;
        let words = (0..n * T::WORDS).map(|_| random.word(one - 2, one, 3, None));
        y = items(&words.collect::<Vec<_>>());
    }
    let magnitudes = parts(&x)
        .concat()
        .iter()
        .map(|x| T::Real::of(x.to_f64().abs()))
        .collect();
    let terms = [
        parts(&x),
        products(&x, &y, false),
        products(&x, &y, true),
        vec![magnitudes],
    ];
    let expected = terms.map(|parts| one_by_one(fold.get(), &parts));

    // Two calls, so that the second starts from a state with terms, and at any alignment.
    let cut = random.below(n + 1);
    let real = Fold::new(fold.get()).unwrap();
    each_level(|level| {
        let mut states = expected
            .clone()
            .map(|state| vec![T::Real::of(0.0); state.len()]);
        for range in [0..cut, cut..n] {
            let (x, y) = (&x[range.clone()], &y[range]);
            raw::add_sum(fold, &mut states[0], x);
            raw::add_dot(fold, &mut states[1], x, y);
            raw::add_dotc(fold, &mut states[2], x, y);
            raw::add_asum(real, &mut states[3], x);
        }
        assert_eq!(states.map(|state| bits(&state)), expected, "at {level}");
    });
}

fn any_order_split_and_tree_agree<T: Item, const K: usize>(random: &mut Random) {
    let n = length(random);
    let mut x = elements::<T>(random, n);
    let mut whole = Binned::<T, K>::ZERO;
    whole.add_sum(&x);

    random.shuffle(&mut x);
    let (mut pieces, mut rest) = (vec![Binned::ZERO], &x[..]);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(random.below(rest.len() + 1));
        pieces.push(match random.below(3) {
            0 => piece.iter().sum(),
            1 => piece.iter().fold(Binned::ZERO, |total, x| total + x),
            _ => -piece.iter().fold(Binned::ZERO, |total, x| total - x),
        });
    }
    assert_eq!(pieces.iter().sum::<Binned<T, K>>(), whole);
    while pieces.len() > 1 {
        let piece = pieces.swap_remove(random.below(pieces.len()));
        let into = random.below(pieces.len());
        match random.below(2) {
            0 => pieces[into] += piece,
            _ => pieces[into] -= -piece,
        }
    }
    assert_eq!(pieces[0], whole);
}

fn orders_agree<T: Item>(random: &mut Random) {
    any_order_split_and_tree_agree::<T, 3>(random);
    any_order_split_and_tree_agree::<T, 7>(random);
}

fn views_match_their_copies<T: Item>(random: &mut Random) {
    let n = length(random) / 4;
    let (fold, data) = (any_fold::<T>(random), elements::<T>(random, 3 * n + 1));
    let mut view = || {
        let (stride, reversed) = (random.below(4), random.below(2) == 0);
        let view = Vector::strided(&data, n, stride);
        let mut copy: Vec<T> = (0..n).map(|i| data[i * stride]).collect();
        if reversed {
            copy.reverse();
        }
        (if reversed { view.rev() } else { view }, copy)
    };
    let ((x, x_copy), (y, y_copy)) = (view(), view());
    let states = |x: Vector<'_, T>, y: Vector<'_, T>| {
        let mut states = [(); 2].map(|()| vec![T::Real::of(0.0); fold.words()]);
        raw::add_sum(fold, &mut states[0], &x);
        raw::add_dotc(fold, &mut states[1], &x, &y);
        (
            states.map(|state| bits(&state)),
            bits(&[reproblas::nrm2(&x), reproblas::asum(&y)]),
        )
    };
    assert_eq!(
        states(x, y),
        states(Vector::new(&x_copy), Vector::new(&y_copy))
    );
}

fn array_merges_match_single_ones<T: Item>(random: &mut Random) {
    let (fold, count) = (any_fold::<T>(random), random.below(9));
    // Slices of one list, so that counterparts often have the same index, but not always.
    let x = elements::<T>(random, 12 * count);
    let mut arrays = [(); 2].map(|()| vec![T::Real::of(0.0); count * fold.words()]);
    for array in &mut arrays {
        for (state, x) in array.chunks_mut(fold.words()).zip(x.chunks(12)) {
            raw::add_sum(fold, state, &x[random.below(13)..]);
        }
    }
    let [ours, theirs] = arrays;
    let mut expected = ours.clone();
    for (ours, theirs) in expected
        .chunks_mut(fold.words())
        .zip(theirs.chunks(fold.words()))
    {
        raw::merge(fold, ours, theirs);
    }
    each_level(|level| {
        let mut merged = ours.clone();
        raw::merge_all(fold, &mut merged, &theirs);
        assert_eq!(bits(&merged), bits(&expected), "at {level}");
    });
}

fn error_is_within_the_bound<T: Item>(random: &mut Random) {
    let (fold, n) = (any_fold::<T>(random), 1 + random.below(300));
    let words = random.hard_words::<T::Real>(n * T::WORDS);
    let x = items::<T>(&words);
    let mut state = vec![T::Real::of(0.0); fold.words()];
    raw::add_sum(fold, &mut state, &x);
    let value = raw::convert(fold, &state);
    let max_abs = words.iter().fold(0.0, |max, x| x.to_f64().abs().max(max));
    let bound = raw::error_bound(fold, n as u64, T::Real::of(max_abs), value);
    if value
        .to_words()
        .iter()
        .any(|part| part.to_f64().is_infinite())
    {
        return assert_eq!(bound.to_f64(), f64::INFINITY);
    }
    let error = |(terms, value): (Vec<T::Real>, T::Real)| {
        (terms.into_iter().map(exact).sum::<BigInt>() - exact(value)).pow(2)
    };
    let squared: BigInt = parts(&x).into_iter().zip(value.to_words()).map(error).sum();
    assert!(
        squared <= exact(bound).pow(2),
        "{value:?} is further off than {bound:?}"
    );
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn the_scalar_code_gives_the_specified_state(seed: u64) {
        for_each_type!(scalar_code_matches_the_oracle(&mut Random(seed)));
    }

    #[test]
    fn every_kernel_gives_the_scalar_state(seed: u64) {
        for_each_type!(kernels_match_the_scalar_code(&mut Random(seed)));
    }

    #[test]
    fn order_split_and_merge_tree_do_not_matter(seed: u64) {
        for_each_type!(orders_agree(&mut Random(seed)));
    }

    #[test]
    fn strided_and_reversed_views_give_the_bits_of_a_copy(seed: u64) {
        for_each_type!(views_match_their_copies(&mut Random(seed)));
    }

    #[test]
    fn arrays_merge_as_their_states_do(seed: u64) {
        for_each_type!(array_merges_match_single_ones(&mut Random(seed)));
    }

    #[test]
    fn the_error_bound_holds(seed: u64) {
        for_each_type!(error_is_within_the_bound(&mut Random(seed)));
    }
}

/// The largest slices that there are, all of one sign, for every length near a lane's endurance.
#[test]
fn no_lane_outlasts_its_endurance() {
    fn check<T: Item>() {
        let (bin_top, endurance) = match T::Real::SIZE {
            32 => (2f64.powi(11), 512),
            _ => (2f64.powi(24), 2048),
        };
        // One fills level 0. The other is a tie there, which leaves level 1 the most it can get.
        let fullest = T::Real::from_raw(T::Real::of(bin_top).raw() - 1);
        let tie = T::Real::of(bin_top * 2f64.powi(-(T::Real::W as i32)));
        let fold = Fold::<T>::new(3).unwrap();
        for word in [fullest, -fullest, tie, -tie] {
            for n in [1, 2, 4, 8, 16, 32]
                .into_iter()
                .flat_map(|lanes| [lanes * endurance, lanes * endurance + 1])
            {
                let x = items::<T>(&vec![word; n * T::WORDS]);
                let ones = items::<T>(&vec![T::Real::of(1.0); n * T::WORDS]);
                let expected =
                    [parts(&x), products(&x, &ones, true)].map(|parts| one_by_one(3, &parts));
                each_level(|level| {
                    let mut states = [(); 2].map(|()| vec![T::Real::of(0.0); fold.words()]);
                    raw::add_sum(fold, &mut states[0], &x);
                    raw::add_dotc(fold, &mut states[1], &x, &ones);
                    assert_eq!(states.map(|state| bits(&state)), expected, "{n} at {level}");
                });
            }
        }
    }
    for_each_type!(check());
}

/// Terms on a tie of some level or a few last bits from it, each alone among harmless ones, so that
/// the fast path's test for them must be exactly wide enough.
#[test]
fn lone_terms_near_ties_round_as_in_the_scalar_code() {
    fn check<T: Item>() {
        let (p, w, one) = (
            T::Real::P,
            u64::from(T::Real::W),
            T::Real::MAX_EXP as u64 - 1,
        );
        let (mut random, n) = (Random(7), 160 / T::WORDS);
        let ones = items::<T>(&vec![T::Real::of(1.0); n * T::WORDS]);
        // Around 1, and from the top bin down.
        let exponents = (one - 3 * w..one + w).chain(2 * one - 3 * w..=2 * one);
        for (exponent, fold) in exponents.zip([3, 3, 2, 4, 5].into_iter().cycle()) {
            let fold = Fold::<T>::new(fold).unwrap();
            // The bits of such a term that are worth half a unit of some bin.
            let first = (2 * T::Real::MAX_EXP as u64 - exponent + u64::from(p) - 2) % w;
            for bit in (first..=p.into()).step_by(w as usize) {
                for miss in [-2, -1, 0, 1] {
                    let base = if exponent < one + w { one } else { 2 * one - 1 };
                    let mut words = vec![T::Real::from_raw(base << (p - 1)); n * T::WORDS];
                    let term = random
                        .word::<T::Real>(exponent, exponent, p - 1, None)
                        .raw();
                    let below = (1 << bit.min(u64::from(p) - 1)) - 1;
                    let tie = (term & !below) | ((1 << bit) & ((1 << (p - 1)) - 1));
                    words[random.below(n * T::WORDS)] =
                        T::Real::from_raw(tie.wrapping_add_signed(miss));
                    let x = items::<T>(&words);
                    let expected = [parts(&x), products(&x, &ones, false)]
                        .map(|parts| one_by_one(fold.get(), &parts));
                    each_level(|level| {
                        let mut states = [(); 2].map(|()| vec![T::Real::of(0.0); fold.words()]);
                        raw::add_sum(fold, &mut states[0], &x);
                        raw::add_dot(fold, &mut states[1], &x, &ones);
                        assert_eq!(
                            states.map(|state| bits(&state)),
                            expected,
                            "{tie:x} at {level}"
                        );
                    });
                }
            }
        }
    }
    for_each_type!(check());
}

#[test]
fn the_error_bound_is_the_reports() {
    let total = Binned::<f64>::from(8.0);
    let expected = 1e9 * 2f64.powi(-80) * 4.0 + 7.0 * 2f64.powi(-53) * 8.0;
    approx::assert_relative_eq!(
        total.error_bound(1_000_000_000, 4.0),
        expected,
        epsilon = 0.0,
        max_relative = 1e-6
    );
    let total = Binned::<Complex<f32>, 2>::from(Complex::new(0.0, 0.0));
    let expected = 2f32.sqrt() * 10.0 * 2f32.powi(-13);
    approx::assert_relative_eq!(
        total.error_bound(10, 1.0),
        expected,
        epsilon = 0.0,
        max_relative = 1e-6
    );
    assert_eq!(Binned::<f64>::ZERO.error_bound(0, 0.0).to_bits(), 0);
    assert_eq!(
        Binned::<f64>::from(f64::NAN).error_bound(1, 1.0),
        f64::INFINITY
    );
}

#[test]
fn equal_states_hash_alike_and_others_differ() {
    let states = [
        Binned::<f64>::ZERO,
        Binned::default(),
        Binned::from(0.0),
        Binned::from(-0.0),
        Binned::from(f64::NAN),
        Binned::from(f64::INFINITY) - f64::INFINITY,
    ];
    assert_eq!(std::collections::HashSet::from(states).len(), 3);
    assert!(format!("{:?}", Binned::<f32>::from(1.5)).starts_with("Binned { value: 1.5,"));
}

#[test]
fn sums_stop_at_an_iterators_first_end() {
    fn check<A: Sum<T> + PartialEq + Debug, T: Copy>(item: T) {
        // Iterators fill a buffer of 1024 doubles at a time.
        for end in [0, 1, 2, 1023, 1024, 1025] {
            let resuming = (0..2000).map_while(|i| (i != end).then_some(item));
            assert_eq!(resuming.sum::<A>(), repeat_n(item, end).sum(), "{end}");
        }
        let fallible = [Err(1), Ok(item), Err(2)];
        assert_eq!(fallible.into_iter().sum::<Result<A, _>>(), Err(1));
    }
    let mut squares = SumSquares::<f64>::ZERO;
    squares.add_square(1.0);
    check::<SumSquares<f64>, _>(squares);
    check::<Binned<f64>, _>(1.0);
    check::<Binned<f64>, _>(Binned::from(1.0));
    check::<Binned<f64>, _>(&Binned::from(1.0));
    check::<Exact<f64>, _>(1.0);
    check::<Exact<f64>, _>(Exact::from(1.0));
}
