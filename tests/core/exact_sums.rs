//! `exact::sum` and `exact::dot`, against big integers.

use std::cell::RefCell;
use std::collections::BTreeMap;

use num_bigint::BigInt;
use proptest::prelude::any;
use proptest::test_runner::TestRunner;
use reproblas::{Exact, Vector, exact};

use crate::exact_data::{Problem, least_exponent};
use crate::support::oracle::TINY;
use crate::support::{Random, Word, data_file, each_level};

fn solve<R: Word>(problem: &Problem<R>) -> R {
    match &problem.y {
        Some(y) => exact::dot(&problem.x, y),
        None => exact::sum(&problem.x),
    }
}

pub fn accumulate<R: Word>(problem: &Problem<R>) -> Exact<R> {
    let mut total = Exact::ZERO;
    match &problem.y {
        Some(y) => total.add_dot(&problem.x, y),
        None => total.add_sum(&problem.x),
    }
    total
}

/// The integer that the digits stand for, in the oracle's units.
pub fn held<R: Word>(total: &Exact<R>) -> BigInt {
    let digits = total.as_words()[1..].iter().rev();
    digits.fold(BigInt::ZERO, |high, &digit| (high << 64) + digit)
        << (TINY + 2 * least_exponent::<R>())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Path {
    Certified,
    BallTooWide,
    NoBall,
}

/// Checks the result, the state and the ball at every level, and reports each path taken.
pub fn check<R: Word>(problem: &Problem<R>, mut took: impl FnMut(&'static str, Path)) {
    let total = problem.total();
    let expected = crate::support::oracle::nearest::<R>(&total).raw();
    each_level(|level| {
        assert_eq!(solve(problem).raw(), expected, "{level}");
        let state = accumulate(problem);
        assert_eq!(held(&state), total, "{level}");
        assert_eq!(state.value().raw(), expected, "{level}");

        let found = exact::__certificate(&problem.x, problem.y.as_deref());
        let Some((ball, result)) = found else {
            return took(level, Path::NoBall);
        };
        let [high, low, radius] = ball.map(crate::support::oracle::exact);
        assert!(
            (high + low - &total).magnitude() <= radius.magnitude(),
            "{level}"
        );
        took(level, result.map_or(Path::BallTooWide, |_| Path::Certified));
    });
}

fn hard_problems<R: Word>(is_dot: bool) {
    const CASES: u32 = 500;
    let counts = RefCell::new(BTreeMap::new());
    let mut runner = TestRunner::new(crate::seeded(CASES));
    let outcome = runner.run(
        &proptest::strategy::Strategy::no_shrink(any::<u64>()),
        |seed| {
            check(
                &Problem::<R>::hard(&mut Random(seed), is_dot),
                |level, path| {
                    *counts.borrow_mut().entry((level, path)).or_insert(0) += 1;
                },
            );
            Ok(())
        },
    );
    outcome.unwrap();
    let counts = counts.into_inner();
    println!("paths taken: {counts:?}");
    each_level(|level| {
        for path in [Path::Certified, Path::BallTooWide] {
            assert!(counts[&(level, path)] > CASES / 5, "{counts:?}");
        }
    });
}

#[test]
fn hard_f64_sums() {
    hard_problems::<f64>(false);
}

#[test]
fn hard_f64_dots() {
    hard_problems::<f64>(true);
}

#[test]
fn hard_f32_sums() {
    hard_problems::<f32>(false);
}

#[test]
fn hard_f32_dots() {
    hard_problems::<f32>(true);
}

pub fn ordinary<R: Word>(seed: u64, n: usize) -> Vec<R> {
    let (mut random, one) = (Random(seed), R::MAX_EXP as u64 - 1);
    (0..n)
        .map(|_| random.word(one - 20, one, R::P - 1, None))
        .collect()
}

/// Long inputs that are too wide for the lanes go through a table, whose entries can wrap.
#[test]
fn long_and_wide_data() {
    fn of<R: Word>() {
        let (mut random, top) = (Random(8), 2 * R::MAX_EXP as u64 - 2);
        for repeated in [
            R::of(f64::from(f32::MAX)),
            R::of(-1.9),
            R::from_raw((1 << (R::P - 1)) - 1),
        ] {
            let mut draw = |i| match i % 2 {
                0 => random.word(0, top, R::P - 1, None),
                _ => repeated,
            };
            let x: Vec<R> = (0..20_000).map(&mut draw).collect();
            check(&Problem::sum(&x), |_, _| {});
            check(&Problem::dot(&x, &x), |_, _| {});
            let x: Vec<R> = x
                .into_iter()
                .filter(|x| (1e-200..1e200).contains(&x.to_f64().abs()))
                .collect();
            check(&Problem::dot(&x, &ordinary(9, x.len())), |_, _| {});
        }
    }
    of::<f32>();
    of::<f64>();
}

/// Checks a few terms by themselves, and at places among enough zeros to fill the lanes.
fn gives<R: Word>(terms: &[(f64, f64)], expected: f64) {
    let quiet_nan = R::of(f64::INFINITY).raw() | 1 << (R::P - 2);
    let expected = if expected.is_nan() {
        quiet_nan
    } else {
        R::of(expected).raw()
    };
    for (n, step) in [(terms.len(), 1), (70, 23), (9000, 1), (9000, 2999)] {
        let (mut x, mut y) = (vec![R::of(-0.0); n], vec![R::of(1.0); n]);
        for (i, &(a, b)) in terms.iter().enumerate() {
            (x[n - 1 - i * step], y[n - 1 - i * step]) = (R::of(a), R::of(b));
        }
        let mut problems = vec![Problem::dot(&x, &y), Problem::dot(&y, &x)];
        if terms.iter().all(|&(_, y)| y == 1.0) {
            assert_eq!(
                x.iter().fold(Exact::ZERO, |total, &x| total + x),
                accumulate(&problems[0])
            );
            problems.push(Problem::sum(&x));
        }
        each_level(|level| {
            for problem in &problems {
                let state = accumulate(problem);
                let results = [solve(problem).raw(), state.value().raw()];
                assert_eq!(results, [expected; 2], "{terms:?} among {n} at {level}");
                assert_eq!(Exact::from_words(state.as_words()), Ok(state));
            }
        });
    }
}

#[test]
fn zeros_infinities_and_nan() {
    fn of<R: Word>() {
        let (inf, nan) = (f64::INFINITY, f64::NAN);
        let max = R::from_raw(R::of(inf).raw() - 1).to_f64();
        let least = R::from_raw(1).to_f64();
        let sum_gives = |x: &[f64], expected| {
            gives::<R>(&x.iter().map(|&x| (x, 1.0)).collect::<Vec<_>>(), expected);
        };
        sum_gives(&[], 0.0);
        sum_gives(&[-0.0, -0.0], 0.0);
        sum_gives(&[-0.0, 0.0], 0.0);
        sum_gives(&[-1.0, 1.0], 0.0);
        sum_gives(&[-least, least], 0.0);
        sum_gives(&[1.0, inf, 2.0], inf);
        sum_gives(&[max, max, -inf], -inf);
        sum_gives(&[max, max], inf);
        sum_gives(&[max, max, -max], max);
        sum_gives(&[inf, 1.0, -inf], nan);
        sum_gives(&[1.0, -nan], nan);
        sum_gives(&[f64::from_bits(u64::MAX), inf], nan);
        sum_gives(&[f64::from_bits(u64::MAX >> 1), 1.0], nan);

        gives::<R>(&[(0.0, -3.0), (-0.0, 0.0)], 0.0);
        gives::<R>(&[(-0.0, -0.0)], 0.0);
        gives::<R>(&[(-least, least), (0.0, 1.0)], -0.0);
        gives::<R>(&[(least, least)], 0.0);
        gives::<R>(&[(-least, least), (least, least)], 0.0);
        gives::<R>(&[(least, 0.5)], 0.0);
        gives::<R>(&[(least, 0.5), (least, least)], least);
        gives::<R>(&[(max, max), (3.0, 1.0), (max, -max)], 3.0);
        gives::<R>(&[(max, max), (-inf, least)], -inf);
        gives::<R>(&[(max, -max)], -inf);
        gives::<R>(&[(inf, 0.0), (1.0, 1.0)], nan);
        gives::<R>(&[(inf, -1.0), (-inf, -inf)], nan);
    }
    of::<f32>();
    of::<f64>();
}

#[test]
fn f32_is_rounded_once() {
    let terms = [2f64.powi(24), 1.0, 2f64.powi(-30)].map(|x| (x, 1.0));
    gives::<f32>(&terms, 2f64.powi(24) + 2.0);
    gives::<f32>(&terms[..2], 2f64.powi(24));
}

#[test]
fn strides_change_nothing() {
    let (x, y) = (ordinary::<f64>(3, 9000), ordinary::<f64>(4, 9000));
    for (x_stride, y_stride) in [(1, 1), (3, 1), (2, 3), (0, 2)] {
        let copy = |x: &[f64], stride: usize| (0..2500).map(|i| x[i * stride]).collect::<Vec<_>>();
        let dot = Problem::dot(&copy(&x, x_stride), &copy(&y, y_stride));
        let sum = Problem::sum(&dot.x);
        let (x, y) = (
            Vector::strided(&x, 2500, x_stride),
            Vector::strided(&y, 2500, y_stride),
        );
        for (x, y) in [(x, y), (x.rev(), y.rev())] {
            assert_eq!(exact::sum(&x).to_bits(), solve(&sum).to_bits());
            assert_eq!(exact::dot(&x, &y).to_bits(), solve(&dot).to_bits());
            let mut total = Exact::ZERO;
            total.add_sum(&x);
            total.add_dot(&x, &y);
            assert_eq!(total, accumulate(&sum) + accumulate(&dot));
        }
    }
    assert_eq!(
        exact::dot(&Vector::new(&[1.0, 2.0]).rev(), &[10.0, 1.0]),
        21.0
    );
}

#[cfg(feature = "rayon")]
#[test]
fn threads_change_nothing() {
    let n = 20_001;
    let (plain, y) = (ordinary::<f64>(5, n), ordinary::<f64>(6, n));
    let with = |changes: &[(usize, f64)]| {
        let mut x = plain.clone();
        changes.iter().for_each(|&(i, value)| x[i] = value);
        x
    };
    let cases = [
        with(&[]),
        with(&[(0, 1e200), (n - 1, -1e200)]),
        with(&[(n / 2, f64::NEG_INFINITY)]),
        with(&[(n - 1, f64::NAN)]),
        vec![-0.0; n],
    ];
    crate::threads::on_pools(|| {
        for x in &cases {
            assert_eq!(exact::par_sum(x).to_bits(), exact::sum(x).to_bits());
            assert_eq!(exact::par_dot(x, &y).to_bits(), exact::dot(x, &y).to_bits());
            let [mut serial, mut shared] = [Exact::from(-0.0); 2];
            serial.add_sum(x);
            shared.par_add_sum(x);
            assert_eq!(shared, serial);
            serial.add_dot(x, &y);
            serial.add_asum(x);
            shared.par_add_dot(x, &y);
            shared.par_add_asum(x);
            assert_eq!(shared, serial);
        }
    });
}

#[test]
#[should_panic(expected = "x has 2 elements and y has 1")]
fn unequal_lengths_panic() {
    let _ = exact::dot(&[1.0, 2.0], &[1.0]);
}

#[test]
#[ignore = "reads REPROBLAS_TEST_DATA"]
fn the_public_sums_of_test262() {
    let text = std::fs::read_to_string(data_file("sums/test262_sumprecise.tsv")).unwrap();
    let rows: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(rows.len(), 43);
    for row in rows {
        let fields: Vec<_> = row.split('\t').collect();
        let number = |text: &str| text.parse::<f64>().unwrap();
        let x: Vec<f64> = fields[4].split_whitespace().map(number).collect();
        each_level(|level| {
            let results = [exact::sum(&x), x.iter().sum::<Exact<f64>>().value()];
            // Where test262 has −0, our true zero is +0.
            let expected = [(number(fields[1]) + 0.0).to_bits(); 2];
            assert_eq!(
                results.map(f64::to_bits),
                expected,
                "sum {} at {level}",
                fields[0]
            );
        });
    }
}

#[test]
#[ignore = "sums 2^32 elements on each path"]
fn more_than_2_to_the_32_elements() {
    let (n, term) = ((1 << 32) + 5, [2.0 - f64::EPSILON]);
    let x = Vector::strided(&term, n, 0);
    let expected = Problem::sum(&term).total() * n;
    assert_eq!(
        exact::sum(&x),
        crate::support::oracle::nearest::<f64>(&expected)
    );
    let mut total = Exact::ZERO;
    total.add_sum(&x);
    assert_eq!(held(&total), expected);
}
