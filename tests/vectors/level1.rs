//! sum, asum, dot, dotc and nrm2.

use reproblas::raw::{self, Fold};
use reproblas::{Binned, Blas, SumSquares};

use crate::support::cases::{Case, cases};
use crate::support::{Item, Word, bits, each_level};
use crate::with_case_type;

fn check_all(op: &str, count: usize) {
    let cases = cases(op);
    assert_eq!(cases.len(), count);
    each_level(|level| {
        for case in &cases {
            with_case_type!(case, check(case, &format!("line {} at {level}", case.line)));
        }
    });
}

fn check<T: Item>(case: &Case, at: &str) {
    let (x, y) = (case.items::<T>("x"), case.items::<T>("y"));
    let blas = Blas::<T>::with_fold(case.number("fold")).unwrap();
    let mut binned = Binned::<T>::ZERO;
    match case.text("op") {
        "sum" => {
            binned.add_sum(&x);
            let results = [blas.sum(&x), reproblas::sum(&x)];
            check_binned(case, at, results, binned, |fold, state| {
                raw::add_sum(fold, state, &x)
            });
            let one_by_one = x.iter().fold(Binned::ZERO, |total, x| total + x);
            check_binned(case, at, results, one_by_one, |fold, state| {
                x.iter().for_each(|&x| raw::add(fold, state, x));
            });
        }
        "dot" => {
            binned.add_dot(&x, &y);
            let results = [blas.dot(&x, &y), reproblas::dot(&x, &y)];
            check_binned(case, at, results, binned, |fold, state| {
                raw::add_dot(fold, state, &x, &y)
            });
        }
        "dotc" => {
            binned.add_dotc(&x, &y);
            let results = [blas.dotc(&x, &y), reproblas::dotc(&x, &y)];
            check_binned(case, at, results, binned, |fold, state| {
                raw::add_dotc(fold, state, &x, &y)
            });
        }
        "asum" => {
            let mut binned = Binned::<T::Real>::ZERO;
            binned.add_asum(&x);
            let results = [blas.asum(&x), reproblas::asum(&x)];
            check_binned(case, at, results, binned, |fold, state| {
                raw::add_asum(fold, state, &x)
            });
        }
        _ => check_norm(case, at, &x),
    }
}

/// `results` are at the case's fold and at the default one, and `binned` at the default one.
fn check_binned<T: Item>(
    case: &Case,
    at: &str,
    results: [T; 2],
    binned: Binned<T>,
    add: impl Fn(Fold<T>, &mut [T::Real]),
) {
    let expected = |name| bits(&case.words::<T::Real>(name));
    let fold = Fold::<T>::new(case.number("fold")).unwrap();
    let mut state = vec![T::Real::of(0.0); fold.words()];
    add(fold, &mut state);
    assert_eq!(bits(&state), expected("state"), "{at}");
    assert_eq!(
        bits(&[raw::convert(fold, &state)]),
        expected("value"),
        "{at}"
    );
    assert_eq!(
        bits(&[raw::convert_nearest(fold, &state)]),
        expected("nearest"),
        "{at}"
    );
    assert_eq!(bits(&results[..1]), expected("value"), "{at}");
    if fold.get() == 3 {
        assert_eq!(bits(&results[1..]), expected("value"), "{at}");
        assert_eq!(bits(binned.as_words()), expected("state"), "{at}");
        assert_eq!(bits(&[binned.value_nearest()]), expected("nearest"), "{at}");
        assert_eq!(Binned::from_words(&state), Ok(binned), "{at}");
    }
}

fn check_norm<T: Item>(case: &Case, at: &str, x: &[T]) {
    let expected = |name| bits(&case.words::<T::Real>(name));
    let fold = Fold::<T::Real>::new(case.number("fold")).unwrap();
    let mut state = vec![T::Real::of(0.0); 1 + fold.words()];
    raw::add_squares(fold, &mut state, x);
    // Above these folds only the norm is promised.
    if fold.get() <= if T::Real::SIZE == 64 { 24 } else { 8 } {
        assert_eq!(bits(&state), expected("state"), "{at}");
    }
    let norms = [
        raw::norm(fold, &state),
        Blas::with_fold(fold.get()).unwrap().nrm2(x),
    ];
    assert_eq!(bits(&norms), expected("value").repeat(2), "{at}");
    if fold.get() == 3 {
        let mut one_by_one = SumSquares::<T::Real>::ZERO;
        x.iter().for_each(|&x| one_by_one.add_square(x));
        assert_eq!(bits(one_by_one.as_words()), expected("state"), "{at}");
        assert_eq!(SumSquares::from_words(&state), Ok(one_by_one), "{at}");
        assert_eq!(bits(&[reproblas::nrm2(x)]), expected("value"), "{at}");
    }
}

#[test]
fn sum() {
    check_all("sum", 199);
}

#[test]
fn asum() {
    check_all("asum", 172);
}

#[test]
fn dot() {
    check_all("dot", 172);
}

#[test]
fn dotc() {
    check_all("dotc", 86);
}

#[test]
fn nrm2() {
    check_all("nrm2", 172);
}
