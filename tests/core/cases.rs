//! Small inputs of kinds that have broken other libraries, C ReproBLAS among them.

use reproblas::{Binned, Blas, Complex, Error, SumSquares, Vector, dotc, nrm2, sum};

use crate::support::{Word, bits, data_file, each_level};

/// 2^`exponent`, subnormal ones too.
fn pow2(exponent: i32) -> f64 {
    2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The accumulator of `terms`, once every rotation, reversal and split is seen to give it.
fn total<R: Word, const K: usize>(terms: &[R]) -> Binned<R, K> {
    let expected = terms.iter().fold(Binned::ZERO, |total, x| total + x);
    let mut terms = terms.to_vec();
    each_level(|level| {
        for step in 0..2 * terms.len().min(4) {
            terms.rotate_left(step % 2);
            terms.reverse();
            for cut in 0..=terms.len().min(4) {
                let (mut left, mut right) = (Binned::ZERO, Binned::ZERO);
                left.add_sum(&terms[..cut]);
                right.add_sum(&terms[cut..]);
                assert_eq!(left + right, expected, "at {level}");
            }
        }
    });
    expected
}

#[track_caller]
fn assert_sum<R: Word>(terms: &[R], expected: R) {
    assert_eq!(
        bits(&[total::<R, 3>(terms).value(), sum(terms)]),
        bits(&[expected; 2])
    );
}

fn squares(x: &[f64]) -> SumSquares<f64> {
    let mut total = SumSquares::ZERO;
    total.add_squares(x);
    total
}

const QUIET_NAN: f64 = f64::from_bits(0x7ff8 << 48);

#[test]
fn the_range_is_not_fixed() {
    assert_sum(&[1e44, 2e44], 3.0000000000000003e44);
    assert_sum(&[3e-50, 4e-50], 7e-50);
}

#[test]
fn infinities_are_not_numbers() {
    assert_sum(&[1.0, f64::INFINITY, 2.0], f64::INFINITY);
    assert_sum(&[f64::INFINITY, 1.0, f64::NEG_INFINITY], QUIET_NAN);
    assert_sum(&[f64::MAX, f64::MAX, f64::NEG_INFINITY], f64::NEG_INFINITY);
    assert_sum(&[1.0, f64::from_bits(0xfff0_0000_0000_1234)], QUIET_NAN);
}

#[test]
fn carries_count() {
    assert_sum(&[2.0 - f64::EPSILON; 100_000], 199999.99999999997);
}

#[test]
fn the_last_rounding_does_not_depend_on_the_split() {
    let double = total::<f64, 3>(&[pow2(53), 1.0, pow2(-30)]);
    assert_eq!(
        [double.value(), double.value_nearest()],
        [pow2(53), pow2(53) + 2.0]
    );
    let single = total::<f32, 6>(&[16777216.0, 1.0, pow2(-30) as f32]);
    assert_eq!(
        [single.value(), single.value_nearest()],
        [16777216.0, 16777218.0]
    );
}

#[test]
fn nothing_overflows_or_vanishes_on_the_way() {
    assert_sum(&[1.5e308, 1.5e308, -1.25e308, -1.5e308], 2.5e307);
    assert_sum(&[f64::MAX, f64::MAX], f64::INFINITY);
    assert_eq!(total::<f64, 52>(&[1e308, -1e308, 1e-300]).value(), 1e-300);
}

#[test]
fn negative_sums_round_right() {
    assert_sum(&[-4.0, pow2(-51)], -3.9999999999999996);
}

#[test]
fn f32_does_not_stall_in_any_layout() {
    assert_sum(&[16777216f32, 1.0, 1.0], 16777218.0);
    let tenths = vec![0.1f32; 2_000_000];
    assert_eq!(sum(&tenths[..1_000_000]), 100000.0);
    assert_eq!(sum(&Vector::strided(&tenths, 1_000_000, 2)), 100000.0);
}

#[test]
fn the_documented_losses_are_as_stated() {
    assert_sum(&[1e36, 1.0, -1e36], 0.0);
    assert_sum(&[5e-324], 0.0);
    let mut x = vec![0.1f32 / 256.0; 1_000_001];
    x[0] = 4096.0;
    let truth = 4096.0 + 1e6 * f64::from(x[1]);
    let error = |fold| (f64::from(Blas::with_fold(fold).unwrap().sum(&x)) / truth - 1.0).abs();
    approx::assert_relative_eq!(error(3), 0.005, max_relative = 0.2);
    assert!(error(4) < 4e-7);
}

#[test]
fn merges_keep_tiny_and_exceptional_norms() {
    let tiny = squares(&[3.0 * pow2(-600), 4.0 * pow2(-600)]);
    for (a, b, expected) in [
        (tiny, squares(&[]), 5.0 * pow2(-600)),
        (tiny, squares(&[0.0]), 5.0 * pow2(-600)),
        (squares(&[0.0, f64::NAN]), squares(&[0.0]), QUIET_NAN),
        (
            squares(&[f64::INFINITY]),
            squares(&[pow2(520)]),
            f64::INFINITY,
        ),
        (
            squares(&[f64::INFINITY, 1.0]),
            squares(&[f64::NEG_INFINITY]),
            f64::INFINITY,
        ),
        (squares(&[1e20]), squares(&[1.0]), 1e20),
    ] {
        assert_eq!(a + b, b + a);
        assert_eq!((a + b).norm().to_bits(), expected.to_bits());
    }
}

#[test]
fn f32_norms_neither_overflow_nor_vanish() {
    for s in [70, -90, -149].map(|exponent| pow2(exponent) as f32) {
        assert_eq!(nrm2(&[3.0 * s, 4.0 * s]), 5.0 * s);
        assert_eq!(nrm2(&[Complex::new(3.0 * s, 4.0 * s)]), 5.0 * s);
    }
}

#[test]
fn complex_dots_respect_their_halved_endurance() {
    each_level(|_| {
        let x = [Complex::new(40f32, 40.0); 1024];
        assert_eq!(dotc(&x, &x), Complex::new(3276800.0, 0.0));
        let x = vec![Complex::new(0.6, 0.6); 4096];
        assert_eq!(dotc(&x, &x), Complex::new(2949.12, 0.0));
    });
}

#[test]
fn the_bound_does_not_underflow() {
    let total = total::<f64, 3>(&[pow2(-1057); 1000]);
    assert_eq!(total.value(), 0.0);
    assert!(total.error_bound(1000, pow2(-1057)) >= 1000.0 * pow2(-1057));
}

/// Merging doubles the terms, so the capacity is reached in some thirty steps.
#[test]
fn f32_holds_its_capacity_and_then_turns_nan() {
    let largest = 2048f32.next_down();
    for term in [largest, -largest] {
        let (mut total, mut power) = (Binned::<f32>::ZERO, Binned::<f32>::from(term));
        for bit in 0..32 {
            if Binned::<f32>::CAPACITY >> bit & 1 == 1 {
                total += power;
            }
            power += power;
        }
        assert_eq!(
            total.value_nearest(),
            (Binned::<f32>::CAPACITY as f64 * f64::from(term)) as f32
        );
        let twice = total + total;
        assert_eq!(twice.value(), 2.0 * total.value());
        assert_eq!(twice + twice, Binned::from(f32::NAN));
    }
    assert_eq!(Binned::<f64>::CAPACITY, 2048 * ((1 << 52) - 1));
}

#[test]
fn every_route_to_a_carry_overflow_gives_nan() {
    let mut words = Binned::<f32>::from(1024.0).as_words().to_vec();
    words[3] = 16777215.0;
    let (brim, nan) = (
        Binned::<f32>::from_words(&words).unwrap(),
        Binned::from(f32::NAN),
    );
    let (x, fold) = (
        [1024f32; 1024],
        reproblas::raw::Fold::<f32>::new(3).unwrap(),
    );
    assert_eq!(x.iter().fold(brim, |total, x| total + x), nan);
    assert_eq!(-brim, nan);
    each_level(|_| {
        let mut total = brim;
        total.add_sum(&x);
        assert_eq!(total, nan);
        let mut states = words.clone();
        reproblas::raw::merge_all(fold, &mut states, &words);
        assert_eq!(bits(&states), bits(nan.as_words()));
    });
}

#[test]
fn illegal_folds_are_refused() {
    for fold in [0, 1, 53, usize::MAX] {
        let error = Blas::<f64>::with_fold(fold).unwrap_err();
        assert!(matches!(error, Error::IllegalFold { max: 52, .. }));
        assert_eq!(
            error.to_string(),
            format!("fold {fold} is illegal: this type takes 2 to 52")
        );
    }
    assert!(Blas::<Complex<f32>>::with_fold(21).is_ok());
    assert!(Blas::<Complex<f32>>::with_fold(22).is_err());
}

#[test]
#[should_panic = "x has 2 elements and y has 3"]
fn a_dot_of_unequal_lengths_panics() {
    let _ = reproblas::dot(&[1.0; 2], &[1.0; 3]);
}

#[test]
#[should_panic = "3 elements at stride 2 overruns its slice of 4"]
fn a_view_that_overruns_panics() {
    let _ = Vector::strided(&[1.0; 4], 3, 2);
}

#[test]
#[should_panic = "overruns its slice"]
fn a_view_whose_extent_overflows_panics() {
    let _ = Vector::strided(&[1.0; 4], 3, 1 << (usize::BITS - 1));
}

#[test]
#[should_panic = "a state of fold 3 has 6 words, but the slice has 5"]
fn a_raw_state_of_the_wrong_length_panics() {
    reproblas::raw::add(reproblas::raw::Fold::new(3).unwrap(), &mut [0.0; 5], 1.0);
}

#[test]
#[ignore = "needs NIST's Statistical Reference Datasets in REPROBLAS_TEST_DATA"]
fn nist_sums_are_the_certified_ones() {
    for (name, expected) in [
        ("Michelso", 29985.24),
        ("Lew", -35487.0),
        ("NumAcc2", 1201.2),
        ("NumAcc4", 10010000200.2),
    ] {
        let file = std::fs::File::open(data_file(&format!("nist/{name}.npy"))).unwrap();
        assert_sum(
            &npyz::NpyFile::new(file).unwrap().into_vec::<f64>().unwrap(),
            expected,
        );
    }
}
