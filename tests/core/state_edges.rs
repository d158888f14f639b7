//! Boundaries of the scalar code that random terms hardly ever land on.

use num_bigint::BigInt;
use reproblas::exact;
use reproblas::raw::{self, Fold};

use crate::support::oracle::{self, TINY};
use crate::support::{Random, Word, bits};

fn pow2<R: Word>(exponent: i32) -> R {
    oracle::nearest(&(BigInt::from(1) << (exponent + TINY)))
}

/// log2 of the smallest subnormal.
fn least<R: Word>() -> i32 {
    3 - R::MAX_EXP - R::P as i32
}

/// Returns the value and the nearest value, having checked them and the state.
fn specified<R: Word>(fold: usize, terms: &[R]) -> [R; 2] {
    let (expected, fold) = (oracle::binned(fold, terms), Fold::<R>::new(fold).unwrap());
    let mut state = vec![R::of(0.0); fold.words()];
    terms.iter().for_each(|&x| raw::add(fold, &mut state, x));
    let results = [
        raw::convert(fold, &state),
        raw::convert_nearest(fold, &state),
    ];
    assert_eq!(bits(&state), bits(&expected.state), "{terms:?}");
    assert_eq!(
        bits(&results),
        bits(&[expected.value, expected.nearest]),
        "{terms:?}"
    );
    results
}

#[test]
fn each_power_of_two_and_the_float_below_it_have_the_right_index() {
    fn check<R: Word>() {
        for power in (least::<R>()..R::MAX_EXP).map(pow2::<R>) {
            specified(2, &[power]);
            specified(2, &[R::from_raw(power.raw() - 1)]);
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn every_bin_past_the_last_has_its_offset() {
    for bin in (52..300).chain([usize::MAX]) {
        assert_eq!(raw::offset::<f64>(bin), 1.5 * pow2::<f64>(52 - 1055));
        assert_eq!(raw::offset::<f32>(bin), 1.5 * pow2::<f32>(23 - 144));
    }
}

#[test]
fn any_two_neighbouring_bits_below_a_tie_break_it() {
    fn check<R: Word>() {
        let (one, half_ulp) = (R::of(1.0), pow2(-(R::P as i32)));
        for exponent in -120..-(R::P as i32) {
            let terms = [one, half_ulp, pow2(exponent), pow2(exponent - 1)];
            assert_eq!(specified(12, &terms)[1].raw(), one.raw() + 1);
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn the_lowest_level_survives_when_the_top_bins_cancel_each_other() {
    let (unit, tiny) = (pow2::<f64>(905), pow2::<f64>(-1050));
    let terms = [&[f64::MAX, -f64::MAX, unit, tiny][..], &[-unit / 4.0; 4]].concat();
    assert_eq!(specified(52, &terms), [tiny; 2]);
}

#[test]
fn results_below_the_smallest_subnormal_round_to_it_or_to_zero() {
    fn check<R: Word>() {
        let smallest = R::from_raw(1);
        for (factor, expected) in [(0.75, 1), (0.5, 0), (0.375, 0), (smallest.to_f64(), 0)] {
            assert_eq!(exact::dot(&[smallest], &[R::of(factor)]).raw(), expected);
        }
    }
    check::<f32>();
    check::<f64>();
}

fn bound<R: Word>(n: u64, max_abs: R, value: R) -> R {
    raw::error_bound(Fold::<R>::new(3).unwrap(), n, max_abs, value)
}

#[test]
fn there_is_no_bound_without_a_finite_largest_term() {
    for max_abs in [f64::NAN, f64::INFINITY] {
        assert_eq!(bound(0, max_abs, 1.0), f64::INFINITY);
    }
}

#[test]
fn the_bound_is_never_rounded_down() {
    fn check<R: Word>() {
        let (mut random, one) = (Random(530), R::MAX_EXP as u64 - 1);
        for _ in 0..200 {
            let (n, max_abs) = (random.next(), random.word::<R>(one, one, R::P - 1, Some(0)));
            let formula = (oracle::exact(max_abs) * n) >> (2 * R::W);
            assert!(oracle::exact(bound(n, max_abs, R::of(0.0))) >= formula);
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn the_bound_has_the_reports_floor_and_conversion_factor() {
    let assert_just_above = |bound: f64, formula: f64, slack: f64| {
        assert!(
            formula <= bound && bound <= formula * (1.0 + slack),
            "{bound:e}, not {formula:e}"
        );
    };
    // Half the last bin's unit for each term.
    assert_just_above(bound(1 << 60, 0.0, 0.0), pow2(60 - 1056), 1e-14);
    assert_just_above(bound(1 << 30, 0f32, 0.0).into(), pow2(30 - 145), 3e-7);
    let eps = pow2::<f64>(-24);
    let factor = 7.0 * eps / (1.0 - 6.0 * eps.sqrt() - 7.0 * eps);
    assert_just_above(bound(0, 0f32, 1.0).into(), factor, 3e-7);
}
