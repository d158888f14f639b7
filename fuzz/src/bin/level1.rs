//! The vector kernels and the merge kernel, at each instruction set, against the scalar code.

#![no_main]

use reproblas::raw::{self, Fold};
use reproblas::{Blas, Complex, SumSquares, Vector};
use reproblas_fuzz::support::{Item, Word, bits, each_level};
use reproblas_fuzz::{Input, Strided, conj, fuzz_types, product_terms, scalar_state, words};

fuzz_types!(check: f32, f64, Complex<f32>, Complex<f64>);

fn check<T: Item>(mut input: Input) {
    let path = input.path();
    let (operation, fold, n) = (input.up_to(5), input.fold::<T>(), input.length(9000));
    let (x, y) = (input.items::<T>(n), input.items::<T>(n));
    let layouts = [&x, &y].map(|x| Strided::new(&mut input, x));
    let (u, v) = (layouts[0].view(), layouts[1].view());
    let blas = Blas::<T>::with_fold(fold).unwrap();
    let values = |blas: Blas<T>, u: Vector<T>, v: Vector<T>| match operation {
        0 => bits(&[blas.sum(&u)]),
        1 => bits(&[blas.dot(&u, &v)]),
        2 => bits(&[blas.dotc(&u, &v)]),
        3 => bits(&[blas.asum(&u)]),
        _ => bits(&[blas.nrm2(&u)]),
    };
    let (alone, shared) = (values(blas, u, v), blas.parallel(true));
    if path.is_shared() {
        path.each_level(|level| assert_eq!(values(shared, u, v), alone, "{level}"));
    }
    if let Some([u, v]) = input.padded(&x, &y) {
        assert_eq!(values(shared, u.view(), v.view()), alone);
    }
    let products = |first: fn(T) -> T| {
        let pairs = x.iter().zip(&y);
        pairs
            .flat_map(move |(&x, &y)| product_terms(first(x), y))
            .flatten()
            .collect()
    };
    match operation {
        0 => compare(
            input,
            fold,
            x.clone(),
            |k, s| raw::add_sum(k, s, &u),
            || blas.sum(&u),
        ),
        1 => compare(
            input,
            fold,
            products(|x| x),
            |k, s| raw::add_dot(k, s, &u, &v),
            || blas.dot(&u, &v),
        ),
        2 => compare(
            input,
            fold,
            products(conj),
            |k, s| raw::add_dotc(k, s, &u, &v),
            || blas.dotc(&u, &v),
        ),
        3 => {
            let terms = x
                .iter()
                .flat_map(words)
                .map(|x| T::Real::of(x.to_f64().abs()))
                .collect();
            compare(
                input,
                fold,
                terms,
                |k, s| raw::add_asum(k, s, &u),
                || blas.asum(&u),
            );
        }
        4 => {
            let mut start = SumSquares::<T::Real>::ZERO;
            let before = input.up_to(3);
            input
                .items::<T>(before)
                .into_iter()
                .for_each(|x| start.add_square(x));
            let mut expected = start;
            x.iter().for_each(|&x| expected.add_square(x));
            each_level(|level| {
                let mut squares = start;
                squares.add_squares(&u);
                assert_eq!(squares, expected, "{level}");
                if before == 0 {
                    assert_eq!(reproblas::nrm2(&u).raw(), expected.norm().raw(), "{level}");
                }
            });
        }
        _ => merge_all(input, fold, &x, &y),
    }
}

/// `add` must add the terms to any state, and `value` must give their sum.
fn compare<T: Item>(
    mut input: Input,
    fold: usize,
    terms: Vec<T>,
    add: impl Fn(Fold<T>, &mut [T::Real]),
    value: impl Fn() -> T,
) {
    let (fold, before) = (Fold::new(fold).unwrap(), input.up_to(3));
    let earlier = input.items::<T>(before);
    let start = scalar_state(fold, earlier.clone());
    let expected = scalar_state(fold, earlier.into_iter().chain(terms));
    each_level(|level| {
        let mut state = start.clone();
        add(fold, &mut state);
        assert_eq!(bits(&state), bits(&expected), "{level}");
        if before == 0 {
            assert_eq!(
                bits(&[value()]),
                bits(&[raw::convert(fold, &expected)]),
                "{level}"
            );
        }
    });
}

fn merge_all<T: Item>(mut input: Input, fold: usize, x: &[T], y: &[T]) {
    let (fold, size) = (Fold::new(fold).unwrap(), 1 + x.len() / 30 + input.up_to(3));
    let (mut ours, mut theirs, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for (x, y) in x.chunks(size).zip(y.chunks(size)) {
        ours.extend(scalar_state(fold, x.to_vec()));
        theirs.extend(scalar_state(fold, y.to_vec()));
        expected.extend(scalar_state(fold, [x, y].concat()));
    }
    each_level(|level| {
        let mut states = ours.clone();
        raw::merge_all(fold, &mut states, &theirs);
        assert_eq!(bits(&states), bits(&expected), "{level}");
    });
}
