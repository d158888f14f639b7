//! gemv and gemm, in every layout.

use reproblas::raw::{self, Fold};
use reproblas::{Blas, Vector, VectorMut};

use crate::support::cases::{Case, cases};
use crate::support::layouts::{LAYOUTS, Laid, scaled};
use crate::support::{Item, bits, each_level};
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
    let [m, n, k, fold] = ["m", "n", "k", "fold"].map(|name| case.number(name));
    let [a, b, c, expected] = ["a", "b", "c", "value"].map(|name| case.items::<T>(name));
    let [alpha, beta] = ["alpha", "beta"].map(|name| case.items::<T>(name)[0]);
    let (blas, expected) = (Blas::<T>::with_fold(fold).unwrap(), bits(&expected));
    let gemv = case.text("op") == "gemv";

    for layout in 0..2 * LAYOUTS {
        let a = Laid::new(&a, [m, k], layout);
        if gemv {
            let mut y = c.clone();
            blas.gemv(alpha, &a.view(), &b, beta, &mut y);
            assert_eq!(bits(&y), expected, "{at}, layout {layout}");

            let x: Vec<T> = b.iter().rev().flat_map(|&x| [x; 2]).collect();
            y = c.iter().rev().copied().collect();
            let x = Vector::strided(&x, k, 2).rev();
            blas.gemv(
                alpha,
                &a.view(),
                &x,
                beta,
                &mut VectorMut::new(&mut y).rev(),
            );
            y.reverse();
            assert_eq!(bits(&y), expected, "{at}, layout {layout}, backwards");
            continue;
        }
        for other in 0..4 {
            let b = Laid::new(&b, [k, n], layout / 2 + 3 * other);
            let mut c = Laid::new(&c, [m, n], (layout + other / 2) % LAYOUTS);
            blas.gemm(alpha, &a.view(), &b.view(), beta, &mut c.view_mut());
            assert_eq!(
                bits(&c.into_items()),
                expected,
                "{at}, layouts {layout} and {other}"
            );
        }
    }

    let fold = Fold::<T>::new(fold).unwrap();
    let mut states = vec![T::Real::default(); m * n * fold.words()];
    let a = Laid::new(&a, [m, k], 1);
    if gemv {
        raw::add_gemv(fold, alpha, &a.view(), &b, &mut states, 1);
    } else {
        let b = Laid::new(&b, [k, n], 0);
        raw::add_gemm(
            fold,
            alpha,
            &a.view(),
            &b.view(),
            &mut states,
            n as isize,
            1,
        );
    }
    let finish = |(state, &c): (&mut [T::Real], &T)| {
        if beta != T::default() {
            raw::add(fold, state, scaled(beta, c));
        }
        raw::convert(fold, state)
    };
    let values: Vec<T> = states
        .chunks_mut(fold.words())
        .zip(&c)
        .map(finish)
        .collect();
    assert_eq!(bits(&values), expected, "{at}, into states");
}

#[test]
fn gemv() {
    check_all("gemv", 44);
}

#[test]
fn gemm() {
    check_all("gemm", 44);
}
