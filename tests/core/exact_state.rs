//! `Exact`: one state for one multiset of terms, its limits, and its checkpoints.

use proptest::prelude::*;
use reproblas::{Binned, Error, Exact};

use crate::exact_data::Problem;
use crate::exact_sums::{accumulate, held};
use crate::support::{Random, Word};

fn any_grouping<R: Word>(seed: u64) {
    let random = &mut Random(seed);
    let mut x = Problem::<R>::hard(random, false).x;
    x.truncate(3000);
    for _ in 0..random.below(8).saturating_sub(5) {
        x.push(R::of(
            [f64::INFINITY, f64::NEG_INFINITY, f64::NAN][random.below(3)],
        ));
    }
    let whole = accumulate(&Problem::sum(&x));

    random.shuffle(&mut x);
    assert_eq!(x.iter().fold(Exact::ZERO, |total, x| total + x), whole);
    assert_eq!(x.iter().sum::<Exact<R>>(), whole);
    let parts = x.chunks(1 + random.below(200));
    assert_eq!(parts.map(Exact::from_iter).sum::<Exact<R>>(), whole);

    assert_eq!(x.iter().fold(Exact::ZERO, |total, x| total - x), -whole);
    let (left, right) = x.split_at(x.len() / 2);
    assert_eq!(
        whole,
        Exact::from_iter(left) - right.iter().map(|&x| -x).sum::<Exact<R>>()
    );

    let mut magnitudes = Exact::ZERO;
    magnitudes.add_asum(&x);
    assert_eq!(magnitudes, x.iter().map(|x| R::of(x.to_f64().abs())).sum());

    assert_eq!(Exact::from_words(whole.as_words()), Ok(whole));
    assert_eq!(Exact::from_bytes(&whole.to_bytes()), Ok(whole));
}

/// Digits at the ends of their range make every carry and borrow.
fn any_digits<R: Word>(seed: u64) {
    let random = &mut Random(seed);
    let len = Exact::<R>::ZERO.as_words().len();
    let [a, b] = [(); 2].map(|()| {
        let mut words = vec![0; len];
        words[0] = 3;
        for digit in &mut words[1..1 + random.below(len - 1)] {
            let any = random.next() as i64;
            *digit = [0, 0, 1, -1, i64::MIN, i64::MAX, any, any << 52][random.below(8)];
        }
        Exact::<R>::from_words(&words).unwrap()
    });
    assert_eq!(held(&(a + b)), held(&a) + held(&b));
    assert_eq!(held(&-a), -held(&a));
    assert_eq!(
        a.value().raw(),
        crate::support::oracle::nearest::<R>(&held(&a)).raw()
    );
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn the_state_depends_only_on_the_terms(seed: u64) {
        any_grouping::<f32>(seed);
        any_grouping::<f64>(seed);
    }

    #[test]
    fn digits_carry_and_round(seed: u64) {
        for seed in (0..10).map(|i| seed ^ i) {
            any_digits::<f32>(seed);
            any_digits::<f64>(seed);
        }
    }
}

#[test]
fn negation_swaps_the_zeros() {
    let (plus, minus) = (Exact::from(0.0f64), Exact::from(-0.0f64));
    assert_eq!((-plus, -minus), (minus, plus));
    assert_eq!(-Exact::<f64>::ZERO, Exact::ZERO);
    assert_ne!(minus, Exact::ZERO);
    for zero in [plus, minus, Exact::ZERO, -(plus + minus)] {
        assert_eq!(zero.value().to_bits(), 0);
    }
}

#[test]
fn far_past_its_capacity_the_state_is_nan() {
    fn of<R: Word>(spare_bits: u32) {
        for sign in [1.0, -1.0] {
            let max = R::from_raw(R::of(f64::INFINITY).raw() - 1);
            let problem = Problem::dot(&[max], &[max * R::of(sign)]);
            let mut total = accumulate(&problem);
            for _ in 0..spare_bits {
                total += total;
            }
            assert_eq!(held(&total), problem.total() << spare_bits);
            assert!(u128::from(Exact::<R>::CAPACITY) < 1 << spare_bits);
            assert_eq!(total + total, Exact::from(R::of(f64::NAN)));
        }

        let mut words = vec![i64::MAX; Exact::<R>::ZERO.as_words().len()];
        words[0] = 3;
        let full = Exact::<R>::from_words(&words).unwrap();
        assert!((full + R::of(1.0)).value().to_f64().is_nan());
        let mut bulk = full;
        bulk.add_sum(&[R::of(1.0); 100]);
        assert_eq!(bulk, full + R::of(1.0));
        words[1..].fill(i64::MIN);
        assert_eq!(-Exact::<R>::from_words(&words).unwrap(), bulk);
    }
    of::<f32>(85);
    of::<f64>(91);
}

#[test]
fn damaged_words_and_bytes_are_refused() {
    let mut words = [0; 11];
    for status in (-1..17).chain([i64::MIN, 1 << 32 | 3]) {
        for digit in [0, 1] {
            (words[0], words[10]) = (status, digit);
            let is_valid = status == 3 || digit == 0 && [0, 1, 2, 7, 11, 15].contains(&status);
            match Exact::<f32>::from_words(&words) {
                Ok(_) => assert!(is_valid, "{words:?}"),
                Err(error) => assert!(!is_valid && matches!(error, Error::InvalidState { .. })),
            }
        }
    }
    let message = |result: Result<Exact<f64>, Error>| result.unwrap_err().to_string();
    assert!(message(Exact::from_words(&words)).contains("68 words"));
    let bytes = Exact::from(1.0f64).to_bytes();
    assert!(message(Exact::from_bytes(&bytes[..551])).contains("too short"));
    assert!(message(Exact::from_bytes(&Exact::from(1.0f32).to_bytes())).contains("type is f32"));
    assert!(message(Exact::from_bytes(&Binned::<f64>::ZERO.to_bytes())).contains("is Binned"));
    let error = Binned::<f64>::from_bytes(&bytes).unwrap_err();
    assert!(error.to_string().contains("kind is Exact"));
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_the_state() {
    let total = Exact::from(1e300) + 1e-300;
    let text = serde_json::to_string(&total).unwrap();
    assert_eq!(serde_json::from_str::<Exact<f64>>(&text).unwrap(), total);
}

#[cfg(feature = "ndarray-0_17")]
mod arrays {
    use reproblas::Exact;

    #[test]
    fn any_layout() {
        let a = ndarray::Array::from_shape_fn((5, 6, 7), |(i, j, k)| 0.1 * (i + 10 * j * k) as f64);
        for view in [a.view(), a.t(), a.slice(ndarray::s![..;2, 1.., ..;-3])] {
            let mut total = Exact::ZERO;
            total.add_sum_nd(&view);
            assert_eq!(total, view.iter().sum());
        }
    }
}
